// The parts of a schedule: how a kernel runs, as opposed to what it computes.
#pragma once

#include <array>
#include <cstdint>

namespace lambdajit {

enum class Knob : std::uint8_t {
  // These are compiled into the code.
  vectoriser,
  width,   // Bits in a vector.
  unroll,  // Vectors in flight.
  streaming,
  items,  // Consecutive steps in a GPU thread.
  block,  // Threads in a block.
  // These are chosen for each call.
  grain,  // Steps in a piece.
  tile_rows,
  tile_columns,
  grid,  // The most blocks in a launch.
  streams,
  cache,
  band,  // Kibibytes that the front of a sweep advances by.
  // The race among the kinds of code, and between one thread and many.
  code,
  threads,
};
inline constexpr std::size_t knob_count = std::size_t(Knob::threads) + 1;
inline constexpr std::size_t compiled_knob_count = std::size_t(Knob::block) + 1;

// The values of the knobs that are no numbers.
enum : std::int32_t { loop_vectoriser = 1, lane_vectoriser, nest_vectoriser };
enum : std::int32_t { streaming_off = 1, streaming_on };
enum : std::int32_t { prefer_nothing = 1, prefer_shared, prefer_l1 };
enum : std::int32_t { own_code = 1, built_code };
enum : std::int32_t { one_thread = 1, all_threads };

// A value for each knob. Zero leaves the choice to the runtime's estimates.
struct Tuning {
  std::array<std::int32_t, knob_count> values{};

  std::int32_t& operator[](Knob knob) { return values[std::size_t(knob)]; }
  std::int32_t operator[](Knob knob) const { return values[std::size_t(knob)]; }
  std::int32_t value_or(Knob knob, std::int32_t estimate) const {
    return (*this)[knob] != 0 ? (*this)[knob] : estimate;
  }
  // Without the knobs that are chosen for each call.
  Tuning compiled() const {
    Tuning part;
    for (std::size_t k = 0; k < compiled_knob_count; ++k) part.values[k] = values[k];
    return part;
  }
  bool operator==(const Tuning&) const = default;
};

}  // namespace lambdajit
