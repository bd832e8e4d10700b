#pragma once

#include <gmock/gmock.h>

#include <filesystem>

#include "tests/support/process.hpp"
#include "tests/support/traced_test.hpp"

namespace lambdajit::test {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

struct Played : Finished {
  Events events;

  // The device and the code of each call.
  std::vector<std::string> calls() const {
    std::vector<std::string> found;
    for (const Event& call : events.of("call")) found.push_back(call.device + " " + call.code);
    return found;
  }
};

class ProcessTest : public ::testing::Test {
 protected:
  // `changes` go on top of `environment`.
  Played run(const std::vector<std::string>& command, Environment changes = {}) {
    changes.insert(environment.begin(), environment.end());
    std::filesystem::remove(trace);
    Played played{run_process(command, changes), {}};
    if (std::filesystem::exists(trace)) played.events = read_trace(trace);
    return played;
  }

  // Expects the scenario to find its results right.
  Played play(std::vector<std::string> scenario, const Environment& changes = {}) {
    scenario.insert(scenario.begin(), SUBJECT);
    Played played = run(scenario, changes);
    EXPECT_EQ(played.status, 0) << played.err;
    return played;
  }

  const TemporaryFolder folder;
  const std::string trace = folder / "trace.json";
  const std::string cache = folder / "cache";
  Environment environment{{"LAMBDAJIT_DEVICE", "cpu"},
                          {"LAMBDAJIT_JIT", "always"},
                          {"LAMBDAJIT_THREADS", "4"},
                          {"LAMBDAJIT_CACHE_DIR", cache},
                          {"LAMBDAJIT_TRACE", trace}};
};

}  // namespace lambdajit::test
