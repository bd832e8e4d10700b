// Applies the notes that steps have made of one write; see model/journal.hpp.
#pragma once

#include "runtime/base/span.hpp"
#include "runtime/device/cpu/coming_input.hpp"
#include "runtime/model/summary.hpp"

namespace lambdajit::cpu {

// One thread's columns for one note.
struct Notes {
  // Where the columns and the table lie is left to the caller.
  Notes(const Note& note, Span target, std::uint64_t base);
  Notes(const Note& follower, const Notes& leader);

  std::int64_t table_bytes() const { return copies * table_stride; }

  // To the program's memory, in order.
  void apply(std::int64_t begin, std::int64_t end) const;

  void clear_table() const;
  void apply_to_table(std::int64_t count, ComingInput& coming) const;
  // Into the program's memory.
  void merge_table() const;

  // Moves the values of the steps that have appended one to the front. Gives their bytes.
  std::int64_t pack(std::int64_t count) const;

  Note note;
  char* low;
  std::uint32_t idle;
  // Neighbours often update one entry. With several copies of a small table, they do not wait for each other.
  std::int64_t copies;
  std::int64_t table_stride;
  // The places that a step can have: from `first_place` on, `place_stride` apart.
  std::uint32_t first_place, place_stride;

  std::uint32_t* places = nullptr;
  char* values = nullptr;
  char* table = nullptr;
};

}  // namespace lambdajit::cpu
