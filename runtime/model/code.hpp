// A kernel before and after the compiler.
#pragma once

#include <string>
#include <vector>

#include "lambdajit/options.hpp"
#include "runtime/base/bytes.hpp"
#include "runtime/model/variant.hpp"

namespace lambdajit {

// A copy of a descriptor's contents, because its library may be unloaded while a job runs.
struct Source {
  std::string bitcode;
  std::string hash;
  std::vector<const void*> addresses;
};

// What code is made for.
struct Target {
  lambdajit::device device = device::cpu;
  std::string processor;  // Empty for this machine's.
  std::string features;
  std::string maths_library;  // The path of its bitcode, if the device has one.
};

// What a compiler says about the code that it made.
struct Remarks {
  Tuning tuning;                   // Zero for a knob that this code does not have.
  std::int32_t steps_at_once = 1;  // Pieces of a multiple of this leave no vector partly empty.
  std::int32_t least_piece = 0;    // Of a nest: fewer steps than this share too little.
  bool lanes_apply = false;        // The lane vectoriser could be asked for...
  bool is_close_call = false;      // ...and only an estimate has said for or against.
  std::uint64_t streamable = 0;    // The bases that it streams if a call asks.
  std::string text;

  void add(const std::string& more) { text += text.empty() || more.empty() ? more : "; " + more; }
  std::string bytes() const {
    return to_bytes(tuning, steps_at_once, least_piece, lanes_apply, is_close_call, streamable, text);
  }
  bool take(llvm::StringRef& bytes) {
    return take_bytes(bytes, tuning, steps_at_once, least_piece, lanes_apply, is_close_call, streamable,
                      text);
  }
};

struct Code {
  // The program's own, what the plugin has built, or what the JIT has made.
  enum Kind : std::uint8_t { own, built, jit };

  Kind kind = jit;
  void* entry = nullptr;
  Variant variant;
  Remarks remarks;
};

// Tells this build of `model` and `compile` from any other. The build writes it.
extern const char build_identity[32];

// What the plugin's own run of the compiler has made of a kernel. Only the identity is part of the ABI: a
// runtime that has another ignores the rest.
struct Built {
  static constexpr int lowest_level = 3, levels = 2;  // x86-64-v3 and v4.

  char identity[sizeof build_identity];
  // The summary as a string; then, if there is code, its mode and constants, and remarks for each entry that
  // is not null.
  const char* bytes;
  std::uint64_t size;
  void* entries[levels];
};

}  // namespace lambdajit
