// Code that keeps a journal writes nothing of the program's. For each write it notes the place and the value
// in columns, one row for each step, and the runtime applies them. So steps run side by side although their
// writes collide, and can be taken back. These are the words that such code gets after its slots.
#pragma once

#include "runtime/model/summary.hpp"

namespace lambdajit {

struct JournalWords {
  // A column's word is where the row of step 0 would be.
  enum OfNote : std::uint32_t {
    places,  // 32 bits in each row: the bytes from `low`, or `idle` if the step does not make the write.
    values,
    low,
    idle,
    per_note
  };

  explicit JournalWords(const Summary& summary)
      : stops(summary.slots.size()),
        fences(stops + 1 + per_note * summary.journal.notes.size()),
        pens(fences + 2 * summary.journal.fences),
        end(pens + 2 * summary.journal.reads.size()) {}

  std::uint32_t of_note(std::uint32_t note, OfNote word) const { return stops + 1 + per_note * note + word; }

  std::uint32_t stops;   // A column of bytes: 1 if the step must run in the program's own code.
  std::uint32_t fences;  // For each, the start and size of written memory, which loose reads keep out of.
  std::uint32_t pens;    // For each read, the first address that it may have, and how many there are.
  std::uint32_t end;
};

}  // namespace lambdajit
