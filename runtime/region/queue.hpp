// The calls that wait on one thread, as a short queue of passes, and the arrays that they have left on the
// GPU. A new call joins the last pass or starts another; a call that cannot wait does the same, and then the
// queue runs.
#pragma once

#include "runtime/region/pass.hpp"
#include "runtime/schedule/resident/arrays.hpp"

namespace lambdajit::region {

class Queue {
 public:
  // Gives why a call that could wait must not, or null.
  using Veto = const char* (*)(const Recorded& call);

  Queue();
  ~Queue();
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  // Gives the message of an error, or null. Nothing touches an element around the call without a fence.
  const char* submit(const lambdajit_call& call, const Settings& settings, Veto veto = nullptr);
  // Host code may now read and write these bytes...
  void settle(Span span);
  // ...or only read them.
  void show(Span span);
  // Arrays may stay on the GPU.
  void run();
  void discard(Span span);

  const char* take_error() {
    return error_ != nullptr ? std::exchange(error_, nullptr) : resident_.take_error();
  }
  bool is_empty() const { return waiting_ == 0; }
  bool has_fused() const { return has_fused_; }
  ResidentArrays& resident() { return resident_; }

 private:
  bool is_awaited(Span span) const;
  bool is_pending(Span span) const;
  std::unique_ptr<Recorded> record(const lambdajit_call& call);
  void adopt(const Settings& settings);
  void enqueue(std::unique_ptr<Recorded> recorded);
  // Runs a sweep, or else one pass. Gives how many passes that was.
  std::size_t run_front(llvm::MutableArrayRef<Pass> passes);
  bool is_dead(Span span, llvm::ArrayRef<Pass> later) const;

  // The waiting calls were all made under these.
  const Settings* settings_ = nullptr;
  std::optional<CpuSettings> cpu_settings_;
  unsigned mode_ = 0;
  llvm::SmallVector<Pass, 4> queue_;
  ResidentArrays resident_;
  SpanSet discarded_;  // Once the queue has run, the GPU need not give these back.
  std::size_t waiting_ = 0;
  bool has_fused_ = false;
  const char* error_ = nullptr;
};

}  // namespace lambdajit::region
