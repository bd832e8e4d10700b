// Runs a grid on one host thread. Threads take turns; a turn ends at a barrier or warp instruction, now
// and then after an atomic access, or when it has lasted long. Blocks that cannot finish alone are joined
// by later ones, so waiting on another block makes progress.
#include <algorithm>
#include <bit>
#include <cfenv>
#include <utility>

#include "ptx/thread.hpp"

namespace simulated_cuda {
namespace {

using State = Thread::State;

constexpr int turn_length = 20000;
constexpr size_t eager_blocks = 4;
constexpr uint32_t rounds_before_another_block = 16;
constexpr uint64_t max_resident_threads = 1 << 18;
constexpr uint64_t max_polls_without_progress = 1 << 25;

// Kernels must not see the caller's rounding mode or flush-to-zero setting, nor change its flags.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatEnvironment() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

std::string describe(const Thread& thread) {
  return "'" + std::string(thread.current().text) + "' in thread " + std::to_string(thread.index) +
         " of block " + std::to_string(thread.block->index);
}

template <typename Visit>
void for_each_lane(uint32_t lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(std::countr_zero(lanes));
}

void resume(Thread& thread, const Group& group) {
  const Instruction& instruction = thread.current();
  if (instruction.complete != nullptr) instruction.complete(thread, instruction, group);
  if (thread.grid->meter) thread.grid->meter->meet(thread);
  thread.state = State::ready;
}

bool wait_together(const Thread& a, const Thread& b) {
  if (a.state != b.state) return false;
  if (a.state == State::converging) return a.next == b.next;
  return a.waits_for == b.waits_for && a.current().complete == b.current().complete &&
         a.current().mode == b.current().mode;
}

bool complete_warp_instructions(Thread* warp, uint32_t live) {
  bool completed = false;
  uint32_t examined = 0;
  for_each_lane(live, [&](int first) {
    const Thread& leader = warp[first];
    const bool converging = leader.state == State::converging;
    if ((examined >> first & 1) != 0 || (!converging && leader.state != State::at_warp_sync)) return;
    Group group;
    for_each_lane(live, [&](int lane) {
      if (!wait_together(leader, warp[lane])) return;
      group.lanes |= 1U << lane;
      group.offers[lane] = warp[lane].offer;
    });
    examined |= group.lanes;
    if (!converging && group.lanes != (leader.waits_for & live)) return;
    for_each_lane(group.lanes, [&](int lane) { resume(warp[lane], group); });
    completed = true;
  });
  return completed;
}

// Barriers count whole warps, and do not wait for threads that have exited.
bool complete_barrier(Block& block, uint32_t number) {
  Barrier& barrier = block.barriers[number];
  uint32_t warps = 0;
  for (size_t warp = 0; warp < block.live.size(); ++warp) {
    if ((block.live[warp] & ~barrier.arrived[warp]) != 0) {
      if (barrier.expected == 0) return false;
    } else if (barrier.arrived[warp] != 0) {
      warps |= 1U << warp;
    }
  }
  if (std::popcount(warps) * warp_size < barrier.expected) return false;

  const auto for_each_waiting = [&](auto visit) {
    for (Thread& thread : block.threads) {
      const bool counted = (warps >> (thread.index / warp_size) & 1) != 0;
      if (counted && thread.state == State::at_barrier && thread.waits_for == number) visit(thread);
    }
  };
  Group group;
  for_each_waiting([&](const Thread& thread) {
    ++group.size;
    group.true_offers += thread.offer;
  });
  for_each_waiting([&](Thread& thread) { resume(thread, group); });
  if (auto& meter = block.threads.front().grid->meter) meter->barrier();
  for_each_lane(warps, [&](int warp) { barrier.arrived[warp] = 0; });
  if (barrier.arrived == Barrier{}.arrived) block.barriers_in_use &= ~(1U << number);
  return true;
}

class Scheduler {
 public:
  explicit Scheduler(Launch& launch) : launch_(launch), grid_{launch} {
    if (launch.counts != nullptr) grid_.meter.emplace(*launch.counts);
  }

  void run() {
    uint32_t stalled_rounds = 0;
    while (admit_block() || !resident_.empty()) {
      do {
        interrupted_ = false;
        if (run_round()) {
          stalled_rounds = 0;
        } else if (interrupted_) {
          ++stalled_rounds;
        }
        if (grid_.polls_without_progress > max_polls_without_progress) {
          throw Error{launch_timeout, "deadlock: threads keep polling memory that nobody writes"};
        }
      } while (!resident_.empty() && !(interrupted_ && resident_.size() < eager_blocks) &&
               stalled_rounds < rounds_before_another_block);
      stalled_rounds = 0;
    }
  }

 private:
  bool admit_block() {
    const uint32_t size = volume(launch_.block);
    if (next_block_ == volume(launch_.grid) || resident_.size() * size >= max_resident_threads) return false;
    auto block = spare_block_ ? std::move(spare_block_) : std::make_unique<Block>();
    block->index = next_block_++;
    block->threads.resize(size);
    block->live.assign(round_up(size, warp_size) / warp_size, 0);
    block->shared.assign(launch_.kernel->shared_bytes + launch_.dynamic_shared_bytes, garbage_byte);
    for_each_lane(std::exchange(block->barriers_in_use, 0),
                  [&](int number) { block->barriers[number] = {}; });
    for (uint32_t index = 0; index < size; ++index) {
      Thread& thread = block->threads[index];
      thread.state = State::unstarted;
      thread.index = index;
      thread.block = block.get();
      thread.grid = &grid_;
      block->live[index / warp_size] |= 1U << thread.lane();
    }
    resident_.push_back(std::move(block));
    grid_.polls_without_progress = 0;
    return true;
  }

  // Returns whether a block finished.
  bool run_round() {
    const bool backwards = grid_.one_in(2);
    for (size_t step = 0; step < resident_.size(); ++step) {
      auto& block = resident_[backwards ? resident_.size() - 1 - step : step];
      run_block(*block);
      if (std::ranges::all_of(block->live, [](uint32_t lanes) { return lanes == 0; })) {
        if (grid_.meter) grid_.meter->finish_block(block->index);
        spare_block_ = std::move(block);
      }
    }
    return std::erase(resident_, nullptr) > 0;
  }

  void run_block(Block& block) {
    // Both directions are used, so a missing barrier shows whichever way the data flows.
    const bool backwards = grid_.one_in(2);
    const size_t warps = block.live.size();
    bool moved = false;
    for (size_t step = 0; step < warps; ++step) {
      const size_t warp = backwards ? warps - 1 - step : step;
      Thread* threads = &block.threads[warp * warp_size];
      const uint32_t live = block.live[warp];
      for (uint32_t turn = 0; turn < warp_size; ++turn) {
        const uint32_t lane = backwards ? warp_size - 1 - turn : turn;
        if ((live >> lane & 1) != 0) moved |= take_turn(threads[lane]);
      }
      moved |= complete_warp_instructions(threads, block.live[warp]);
      for_each_lane(block.barriers_in_use, [&](int number) { moved |= complete_barrier(block, number); });
    }
    if (moved) return;
    const auto stuck = std::ranges::find_if(
        block.threads, [](const Thread& thread) { return thread.state != State::exited; });
    throw Error{launch_failed, "deadlock: every thread of the block waits, first " + describe(*stuck)};
  }

  bool take_turn(Thread& thread) {
    if (thread.state == State::unstarted) start(thread);
    if (thread.state != State::ready) return false;
    if (launch_.injected_fault != success && exited_ >= volume(launch_.grid) * volume(launch_.block) / 2) {
      throw Error{launch_.injected_fault, "injected fault"};
    }
    try {
      for (thread.turn_left = turn_length; thread.turn_left > 0; --thread.turn_left) {
        const Instruction& instruction = *thread.next++;
        if ((thread.read(instruction.guard) & 1) != 0) instruction.run(thread, instruction);
      }
    } catch (Error& error) {
      error.cause += " at " + describe(thread);
      throw;
    }
    interrupted_ |= thread.state == State::ready;
    if (thread.state == State::exited) retire(thread);
    return true;
  }

  void start(Thread& thread) {
    if (!spare_storage_.empty()) {
      thread.storage = std::move(spare_storage_.back());
      spare_storage_.pop_back();
    }
    thread.storage.frames.clear();
    thread.stack_top = 0;
    thread.state = State::ready;
    thread.enter(*launch_.kernel, nullptr);
  }

  void retire(Thread& thread) {
    thread.block->live[thread.index / warp_size] &= ~(1U << thread.lane());
    spare_storage_.push_back(std::exchange(thread.storage, {}));
    grid_.polls_without_progress = 0;
    ++exited_;
  }

  Launch& launch_;
  Grid grid_;
  std::vector<std::unique_ptr<Block>> resident_;
  std::unique_ptr<Block> spare_block_;
  std::vector<ThreadStorage> spare_storage_;
  uint64_t next_block_ = 0;
  uint64_t exited_ = 0;
  bool interrupted_ = false;  // Whether a thread gave way in this round although it could have gone on.
};

}  // namespace

void run_kernel(Launch& launch) {
  const DefaultFloatEnvironment environment;
  try {
    Scheduler(launch).run();
  } catch (Error& error) {
    error.cause.append(", kernel ").append(launch.kernel->name);
    throw;
  }
}

}  // namespace simulated_cuda
