#include "runtime/schedule/tune/search.hpp"

#include <llvm/ADT/STLExtras.h>

#include "runtime/base/bytes.hpp"

namespace lambdajit::tune {
namespace {

// Narrower vectors, say, may win only if more of them are in flight.
constexpr std::pair<Knob, Knob> coupled_knobs[] = {
    {Knob::width, Knob::unroll}, {Knob::items, Knob::block}, {Knob::tile_rows, Knob::tile_columns}};

Tuning with(Tuning tuning, Knob knob, std::int32_t value) {
  tuning[knob] = value;
  return tuning;
}

Tuning without_race(const Tuning& tuning) { return with(with(tuning, Knob::code, 0), Knob::threads, 0); }
Tuning only_race(const Tuning& tuning) {
  return with(with({}, Knob::code, tuning[Knob::code]), Knob::threads, tuning[Knob::threads]);
}

}  // namespace

Search::Search(Choices choices, const Tuning& start) : choices_(std::move(choices)), best_(start) {
  note(start);
  find_challenger();
}

void Search::note(const Tuning& tuning) {
  if (!llvm::is_contained(tried_, without_race(tuning))) tried_.push_back(without_race(tuning));
  if (!llvm::is_contained(raced_, only_race(tuning))) raced_.push_back(only_race(tuning));
}

void Search::conclude(bool challenger_won) {
  if (!challenger_) return;
  note(*challenger_);
  if (challenger_won) best_ = *challenger_;
  find_challenger();
}

void Search::race_again() {
  raced_ = {only_race(best_)};
  find_challenger();
}

void Search::find_challenger() {
  const auto is_new = [&](const Tuning& neighbour) {
    challenger_ = neighbour;
    return !llvm::is_contained(tried_, without_race(neighbour)) ||
           !llvm::is_contained(raced_, only_race(neighbour));
  };
  const auto varies = [&](const Tuning& from, Knob knob) {
    return llvm::any_of(choices_[knob], [&](std::int32_t value) { return is_new(with(from, knob, value)); });
  };
  // Where other code leads, only the other vectoriser could make up for that.
  const bool may_return = best_[Knob::code] == 0 || llvm::is_contained(choices_[Knob::code], 0);
  if (varies(best_, Knob::code) || (may_return && varies(with(best_, Knob::code, 0), Knob::vectoriser)) ||
      varies(best_, Knob::threads)) {
    return;
  }
  for (std::size_t turn = 0; turn < knob_count && best_[Knob::code] == 0;
       ++turn, knob_ = (knob_ + 1) % knob_count) {
    if (varies(best_, Knob(knob_))) return;
  }
  for (const auto& [first, second] : coupled_knobs) {
    for (const std::int32_t value : choices_[first]) {
      if (best_[Knob::code] == 0 && varies(with(best_, first, value), second)) return;
    }
  }
  challenger_.reset();
}

std::string Search::save() const { return to_bytes(best_, tried_, raced_); }

void Search::restore(llvm::StringRef saved) {
  take_bytes(saved, best_, tried_, raced_);
  find_challenger();
}

}  // namespace lambdajit::tune
