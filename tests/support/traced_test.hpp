// Lets a test see how its calls ran, as well as what they computed:
//
//   const Events events = observe(jit_on_cpu(), [&] { lambdajit::fill(v.begin(), v.end(), 1); });
//   EXPECT_EQ(events.last_call().device, "cpu") << events;
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <map>
#include <string>
#include <vector>

#include "lambdajit/options.hpp"
#include "tests/support/temporary_folder.hpp"

namespace lambdajit::test {

// One event of a trace. An argument that it lacks is empty or zero.
struct Event {
  std::string cat;
  std::string name;
  double dur = 0;  // Microseconds.
  std::string site;
  std::string lambda;
  std::string device;
  std::string code;
  std::string reason;
  std::string why;  // The reason, and then the details.
  std::int64_t n = 0;
  std::int64_t bytes = 0;
  std::map<std::string, std::string> args;  // Every argument: a string as it is, anything else as JSON.
};

struct Events {
  std::vector<Event> all;  // In the order in which they ended.

  std::vector<Event> of(const std::string& cat) const;
  int count(const std::string& cat) const;
  Event last_call() const;  // Throws if there was no call.
};

std::ostream& operator<<(std::ostream& stream, const Event& event);
std::ostream& operator<<(std::ostream& stream, const Events& events);

Events read_trace(const std::string& path);

// Threads and JIT code at any size and on any machine, so that only the proof can keep a call serial.
inline options jit_on_cpu() { return {.device = device::cpu, .jit = jit_mode::always, .threads = 4}; }

// The runtime remembers each lambda's summary and code for as long as the process lives, so a test that
// counts compilations needs a lambda of its own.
class TracedTest : public ::testing::Test {
 protected:
  // Runs `code` in a scope of these options, with this test's own cache folder unless they name one.
  Events observe(options given, const std::function<void()>& code);

  const TemporaryFolder& folder() const { return folder_; }

 private:
  TemporaryFolder folder_;
  int trace_number_ = 0;
  std::size_t events_seen_ = 0;
};

}  // namespace lambdajit::test
