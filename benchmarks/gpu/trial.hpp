// Times solutions of one problem, and checks each against `reference` on the CPU.
#pragma once

#include "cases.hpp"
#include "gpu.hpp"

class Trial {
 public:
  Trial(Inputs inputs, Solution* reference);

  // Each gives the median seconds of its calls once they are warm, and throws if the result is wrong.
  double in_gpu_memory(Solution* solution);
  double in_host_memory(Solution* solution);
  // For a peer: with plain copies from and to the same host arrays, into GPU memory that is allocated
  // already.
  double with_copies(Solution* solution);
  void once_in_host_memory(Solution* solution) { solution(on_host()); }

 private:
  Problem on_host();
  Problem on_gpu() const;
  double median_time(const std::function<void()>& prepare, const std::function<void()>& call) const;
  void download_output();
  void check() const;

  Inputs inputs_;
  double seconds_;
  gpu::Memory first_, second_, gpu_output_;
  Words output_, expected_output_;
  double value_ = 0, expected_value_ = 0;
};
