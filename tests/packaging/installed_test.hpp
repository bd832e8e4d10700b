// Installs LambdaJIT, moves the tree, and builds the program in app/ against it.
#pragma once

#include <gmock/gmock.h>

#include <filesystem>

#include "tests/support/process.hpp"
#include "tests/support/traced_test.hpp"

namespace lambdajit::test {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class InstalledTest : public ::testing::Test {
 protected:
  void SetUp() override {
    const Finished installed = run_process({CMAKE, "--install", BUILD_FOLDER, "--prefix", folder / "first"});
    ASSERT_EQ(installed.status, 0) << installed.err;
    std::filesystem::rename(folder / "first", prefix);
    std::filesystem::copy(APP_FOLDER, folder / "work");
  }

  // Runs a command line as a user would type it in the program's folder, with $prefix set.
  Finished shell(const std::string& line, Environment variables = {}) const {
    variables.insert({{"prefix", prefix},
                      {"work", folder / "work"},
                      {"clang", CLANG},
                      {"cmake", CMAKE},
                      {"PKG_CONFIG_PATH", prefix + "/lib/pkgconfig"},
                      {"LD_LIBRARY_PATH", ""}});
    return run_process({"bash", "-ec", R"(cd "$work"; PATH=$prefix/bin:$PATH; )" + line}, variables);
  }

  void build(const std::string& line) const {
    const Finished built = shell(line);
    ASSERT_EQ(built.status, 0) << built.out << built.err;
    EXPECT_EQ(built.err, "");
  }

  // Runs ./app, and gives the device and the code of each call.
  std::vector<std::string> calls(Environment variables = {}) {
    variables.insert({{"LAMBDAJIT_DEVICE", "cpu"},
                      {"LAMBDAJIT_JIT", "always"},
                      {"LAMBDAJIT_CACHE_SIZE", "0"},
                      {"LAMBDAJIT_TRACE", folder / "trace.json"}});
    const Finished ran = shell("./app", variables);
    EXPECT_EQ(ran.status, 0) << ran.err;
    events = read_trace(folder / "trace.json").of("call");
    std::vector<std::string> found;
    for (const Event& call : events) found.push_back(call.device + " " + call.code);
    return found;
  }

  void expect_jit_code() {
    EXPECT_THAT(calls(), ElementsAre("cpu jit", "cpu jit", "serial jit")) << Events{events};
    EXPECT_THAT(events.at(0).site, HasSubstr("work.cpp:"));
  }

  void expect_ahead_of_time_code(const std::string& reason) {
    EXPECT_THAT(calls(), ElementsAre("serial aot", "cpu aot", "serial aot"));
    for (const Event& call : events) EXPECT_THAT(call.reason, HasSubstr(reason));
  }

  const TemporaryFolder folder;
  std::string prefix = folder / "moved";
  std::vector<Event> events;
};

}  // namespace lambdajit::test
