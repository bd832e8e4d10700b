// Each thread owns a contiguous share of the pieces, so repeated calls find their data in the same core's
// cache. A thread that finishes early takes pieces from the other shares.
#include "runtime/cpu/run.hpp"

#include <llvm/ADT/SmallVector.h>
#include <llvm/Support/Alignment.h>

#include <atomic>

#include "runtime/support/clock.hpp"
#include "runtime/support/last_errno.hpp"
#include "runtime/support/team.hpp"

namespace lambdajit::cpu {
namespace {

void run_steps(const lambdajit_call& call, Code code, std::int64_t begin, std::int64_t end, void* total,
               bool fresh) {
  if (code.entry != nullptr)
    return reinterpret_cast<Entry>(code.entry)(code.slots, call.arguments, begin, end, total, fresh);
  call.run(call.arguments, begin, end, total, fresh);
}

class Pieces {
 public:
  Pieces(const lambdajit_call& call, Code code, Schedule schedule, std::int64_t begin, std::int64_t end)
      : call_(call), code_(code), begin_(begin), end_(end), grain_(schedule.grain) {
    count_ = (end - begin + grain_ - 1) / grain_;
    const std::int64_t threads = std::min<std::int64_t>(schedule.threads, count_);
    for (std::int64_t k = 0; k < threads; ++k) {
      shares_.push_back({count_ * k / threads, count_ * (k + 1) / threads});
    }
    if (call.skeleton == lambdajit_reduce) {
      storage_.resize_for_overwrite(count_ * call.value_size + call.value_alignment);
      parts_ = reinterpret_cast<char*>(llvm::alignAddr(storage_.data(), llvm::Align(call.value_alignment)));
    }
  }

  int threads() const { return int(shares_.size()); }
  std::int64_t busy() const { return busy_; }

  void work(int thread) {
    const std::int64_t start = now();
    for (int k = 0; k < threads(); ++k) {
      Share& share = shares_[(thread + k) % threads()];
      const std::atomic_ref next(share.next);
      while (next.load(std::memory_order_relaxed) < share.end) {
        const std::int64_t piece = next.fetch_add(1, std::memory_order_relaxed);
        if (piece >= share.end) break;
        const std::int64_t from = begin_ + piece * grain_;
        last_errno_.watch(piece, [&] {
          run_steps(call_, code_, from, std::min(from + grain_, end_), part(piece), parts_ != nullptr);
        });
      }
    }
    busy_.fetch_add(now() - start, std::memory_order_relaxed);
  }

  void merge_in_order() {
    for (std::int64_t piece = 0; parts_ != nullptr && piece < count_; ++piece) {
      call_.merge(call_.arguments, call_.total, part(piece));
    }
  }

 private:
  struct Share {
    std::int64_t next, end;
    std::int64_t rest_of_cache_line[6];
  };

  void* part(std::int64_t piece) const {
    return parts_ != nullptr ? parts_ + piece * call_.value_size : nullptr;
  }

  const lambdajit_call& call_;
  const Code code_;
  const std::int64_t begin_, end_, grain_;
  std::int64_t count_;
  char* parts_ = nullptr;
  llvm::SmallVector<Share, 64> shares_;
  llvm::SmallVector<char, 4096> storage_;
  std::atomic<std::int64_t> busy_ = 0;
  LastErrno last_errno_;
};

}  // namespace

std::int64_t run(const lambdajit_call& call, Code code, Schedule schedule, std::int64_t begin,
                 std::int64_t end) {
  if (call.skeleton > lambdajit_reduce) {
    const std::int64_t start = now();
    call.run_whole(call.arguments, call.steps, call.total, schedule.grain != 0 ? schedule.threads : 0);
    return (now() - start) * schedule.threads;
  }
  if (schedule.head != 0) run_steps(call, code, begin, begin + schedule.head, call.total, false);
  begin += schedule.head;
  if (schedule.grain == 0) {
    const std::int64_t start = now();
    run_steps(call, code, begin, end, call.total, false);
    return now() - start;
  }
  Pieces pieces(call, code, schedule, begin, end);
  on_threads(pieces.threads(), [&](int thread) { pieces.work(thread); });
  pieces.merge_in_order();
  return pieces.busy();
}

}  // namespace lambdajit::cpu
