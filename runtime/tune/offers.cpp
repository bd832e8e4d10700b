#include "runtime/tune/offers.hpp"

namespace lambdajit::tune {

Choices cpu_choices(const Version& version, std::int64_t steps, int sharing_threads) {
  const Remarks& remarks = version.remarks;
  Choices choices;
  if (remarks.tuning[Knob::width] == 0) return choices;
  if (remarks.lanes_apply) choices[Knob::vectoriser] = {loop_vectoriser, lane_vectoriser};
  for (std::int32_t bits = remarks.tuning[Knob::width]; bits >= 128; bits /= 2)
    choices[Knob::width].push_back(bits);
  if (remarks.tuning[Knob::vectoriser] != 0) choices[Knob::unroll] = {8, 4, 2, 1};
  // Only where the estimate streams: the next call would pay for it otherwise, and this timing not see that.
  if (remarks.tuning[Knob::streaming] != 0) choices[Knob::streaming] = {streaming_off, streaming_on};
  if (sharing_threads == 1) return choices;

  for (const std::int64_t pieces : {2, 8, 32, 128}) {
    const std::uint64_t grain = std::bit_floor(std::uint64_t(steps / (pieces * sharing_threads)));
    if (grain >= std::uint64_t(remarks.steps_at_once) && grain <= 1 << 30)
      choices[Knob::grain].push_back(std::int32_t(grain));
  }
  return choices;
}

Choices gpu_choices(const Version& version, int multiprocessors, bool has_pieces) {
  Choices choices;
  if (version.remarks.tuning[Knob::block] != 0) {
    choices[Knob::items] = {1, 2, 4, 8};
    choices[Knob::block] = {64, 128, 256, 512, 1024};
    choices[Knob::grid] = {2 * multiprocessors, 8 * multiprocessors, 32 * multiprocessors};
  }
  if (has_pieces) choices[Knob::streams] = {1, 2};  // All three are used otherwise.
  choices[Knob::cache] = {prefer_l1, prefer_shared};
  return choices;
}

}  // namespace lambdajit::tune
