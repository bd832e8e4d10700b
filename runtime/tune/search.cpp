#include "runtime/tune/search.hpp"

#include <algorithm>
#include <cstring>

namespace lambdajit::tune {

namespace {

// Narrower vectors, say, may win only if more of them are in flight.
constexpr std::pair<Knob, Knob> coupled_knobs[] = {
    {Knob::width, Knob::unroll}, {Knob::items, Knob::block}, {Knob::tile_rows, Knob::tile_columns}};

Tuning with(Tuning tuning, Knob knob, std::int32_t value) {
  tuning[knob] = value;
  return tuning;
}

}  // namespace

Search::Search(Choices choices, const Tuning& start)
    : choices_(std::move(choices)), best_(start), tried_{start} {
  find_challenger();
}

void Search::conclude(bool challenger_won) {
  if (!challenger_) return;
  tried_.push_back(*challenger_);
  if (challenger_won) best_ = *challenger_;
  find_challenger();
}

void Search::find_challenger() {
  const auto challenges = [&](const Tuning& neighbour) {
    if (std::ranges::find(tried_, neighbour) != tried_.end()) return false;
    challenger_ = neighbour;
    return true;
  };
  for (std::size_t turn = 0; turn < knob_count; ++turn, knob_ = (knob_ + 1) % knob_count) {
    for (const std::int32_t value : choices_.values[knob_]) {
      if (challenges(with(best_, Knob(knob_), value))) return;
    }
  }
  for (const auto& [first, second] : coupled_knobs) {
    for (const std::int32_t a : choices_[first]) {
      for (const std::int32_t b : choices_[second]) {
        if (challenges(with(with(best_, first, a), second, b))) return;
      }
    }
  }
  challenger_.reset();
}

std::string Search::save() const {
  return std::string(reinterpret_cast<const char*>(&best_), sizeof best_)
      .append(reinterpret_cast<const char*>(tried_.data()), tried_.size() * sizeof best_);
}

void Search::restore(llvm::StringRef saved) {
  std::memcpy(&best_, saved.data(), sizeof best_);
  tried_.resize(saved.size() / sizeof best_ - 1);
  std::memcpy(tried_.data(), saved.data() + sizeof best_, tried_.size() * sizeof best_);
  find_challenger();
}

}  // namespace lambdajit::tune
