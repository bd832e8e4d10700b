// What is known of a kernel's calls, in this run and, through the disk cache, in earlier ones.
#pragma once

#include <map>

#include "runtime/base/background.hpp"
#include "runtime/model/settings.hpp"
#include "runtime/schedule/cost.hpp"

namespace lambdajit {

// The job reads what earlier runs have left. Nothing is saved before that.
class SiteMemory : public Job {
 public:
  void recall(const lambdajit_kernel& descriptor, const Settings& settings);
  // For a kernel that was derived from `parent`'s.
  void inherit(const SiteMemory& parent) { time_ = parent.longest_run(); }

  // Whether the site has had a good part of the time in calls since its first.
  bool is_leading() const { return 3 * time() >= cost::time_in_calls() - time_before_; }
  void add_time(std::int64_t time, const Settings& settings);
  std::int64_t time() const { return time_.load(std::memory_order_relaxed); }
  bool has_run_before() const { return longest_run_.load(std::memory_order_relaxed) != 0; }
  std::int64_t longest_run() const { return std::max(time(), longest_run_.load(std::memory_order_relaxed)); }
  // In all runs, since a compilation last began.
  std::int64_t unspent_time() const { return time() + unspent_at_start_.load(std::memory_order_relaxed); }

  // On the compiler thread. One that begins and does not end counts as abandoned.
  void note_compiling(const Settings& settings);
  void note_compiled(const Settings& settings);
  int abandoned_compilations() const { return abandoned_; }

  // From the race.
  void note_whether_jit_gains(bool gains);
  bool has_gained_nothing() const { return gained_nothing_; }

  // A tuner's state. Empty if there is none.
  std::string search(std::uint64_t key) const;
  void keep_search(std::uint64_t key, std::string saved, const Settings& settings);

  // Only a call that has weighed the GPU sets these.
  std::atomic<bool> gains_on_gpu = false;
  std::atomic<bool> led_gainful_region = false;  // The last region that it began would gain from the GPU.

 private:
  bool is_worth_saving() const;
  std::string bytes() const;
  void save_now(const Settings& settings) const;
  void save_later(const Settings& settings) const;

  const std::int64_t time_before_ = cost::time_in_calls();
  std::string key_;
  std::atomic<std::int64_t> time_ = 0, longest_run_ = 0, unspent_at_start_ = 0;
  std::atomic<int> abandoned_ = 0;
  std::atomic<bool> gained_nothing_ = false, has_gained_ = false;
  std::map<std::uint64_t, std::string> searches_;  // Under the runtime mutex.
};

}  // namespace lambdajit
