#include <gnu/libc-version.h>

#include "runtime/base/machine.hpp"
#include "runtime/device/cpu/run.hpp"
#include "runtime/device/cpu/tiles.hpp"
#include "runtime/device/load_compiler.hpp"

namespace lambdajit {
namespace cpu {
namespace {

void offer_grains(const Task& task, tune::Choices& choices) {
  const auto offer = [&](std::uint64_t grain) {
    if (grain >= std::uint64_t(task.code.remarks.steps_at_once) && grain <= 1 << 30)
      choices[Knob::grain].push_back(std::int32_t(grain));
  };
  const Skeleton& skeleton = skeleton_of(task.call);
  if (skeleton.is_sliceable && has_free_grain(task)) {
    for (const std::int64_t pieces : {2, 8, 32, 128})
      offer(std::bit_floor(std::uint64_t(task.call.steps / (pieces * task.threads))));
  } else if (!skeleton.is_sliceable && skeleton.fuses && task.fixed_grain == 0) {  // It goes block by block.
    for (const std::uint64_t bytes : {16 << 10, 64 << 10, 512 << 10}) {
      if (bytes / task.call.value_size < std::uint64_t(task.call.steps)) offer(bytes / task.call.value_size);
    }
  }
}

class Cpu final : public Device {
 public:
  Cpu() : Device("cpu") {}

 private:
  Target target() const override {
    return {.processor = !is_vector_level_capped() ? "" : vector_level() == 3 ? "x86-64-v3" : "x86-64"};
  }
  std::string identity() const override {
    return processor_identity() + gnu_get_libc_version();  // For libmvec.
  }
  llvm::Expected<void*> load(llvm::StringRef code, llvm::ArrayRef<const void*> addresses,
                             debug_mode tool) override {
    return link_into_process(code, addresses, tool);
  }

  tune::Choices offer(const Task& task) const override {
    const Remarks& remarks = task.code.remarks;
    tune::Choices choices;
    if (remarks.lanes_apply) choices[Knob::vectoriser] = {loop_vectoriser, lane_vectoriser};
    if (remarks.tuning[Knob::vectoriser] == nest_vectoriser)
      choices[Knob::vectoriser].push_back(nest_vectoriser);
    for (std::int32_t bits = remarks.tuning[Knob::width]; bits >= 128; bits /= 2)
      choices[Knob::width].push_back(bits);
    if (remarks.tuning[Knob::vectoriser] != 0) choices[Knob::unroll] = {8, 4, 2, 1};
    // Only where the estimate streams: the next call would pay for it otherwise, and this timing not see
    // that.
    if (remarks.tuning[Knob::streaming] != 0) choices[Knob::streaming] = {streaming_off, streaming_on};
    offer_grains(task, choices);
    if (is_stencil(task.call)) offer_tiles(task, choices);
    return choices;
  }

  Progress run(const Task& task) override {
    if (!skeleton_of(task.call).is_sliceable) return run_whole(task);
    if (task.remedy == nullptr) return run_in_pieces(task);
    return keeps_journal(task.remedy->kind) ? run_with_journal(task) : run_after_owner_pass(task);
  }
};

}  // namespace
}  // namespace cpu

Device& host() {
  static cpu::Cpu instance;
  return instance;
}

}  // namespace lambdajit
