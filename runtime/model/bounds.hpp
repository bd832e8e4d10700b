// Schedules as users write and read them: `vectoriser=lanes width=256,512 unroll=1..8`.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <optional>
#include <vector>

#include "runtime/model/knobs.hpp"

namespace lambdajit::tune {

// The values that each knob may take.
struct Choices {
  std::array<std::vector<std::int32_t>, knob_count> values;

  std::vector<std::int32_t>& operator[](Knob knob) { return values[std::size_t(knob)]; }
  const std::vector<std::int32_t>& operator[](Knob knob) const { return values[std::size_t(knob)]; }
};

// What a user allows. A knob with no values is left to the runtime.
struct Bounds {
  Choices choices;
  Tuning first;  // Each knob's first value.
  std::uint64_t hash = 0;
};

inline constexpr const char* valid_schedules =
    "words of the form knob=value, knob=value,value or knob=low..high, from vectoriser=loop,lanes,nest "
    "streaming=off,on cache=none,shared,l1 code=aot,built threads=one,all, the powers of two width=128..512 "
    "unroll=1..8 items=1..8 "
    "block=32..1024, and the numbers streams=1..3 grid=1..65536 grain=1..1073741824 tile_rows=1..65536 "
    "tile_columns=1..65536 band=1..65536";

std::optional<Bounds> parse_bounds(llvm::StringRef text);

// Leaves out the knobs that are zero.
std::string to_text(const Tuning& tuning);

}  // namespace lambdajit::tune
