#include <gmock/gmock.h>
#include <sys/stat.h>

#include <lambdajit/lambdajit.hpp>

#include "tests/support/process.hpp"
#include "tests/support/traced_test.hpp"

namespace lambdajit::test {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class Command : public TracedTest {
 protected:
  Finished run(std::vector<std::string> words, Environment environment = {}) const {
    words.insert(words.begin(), PREFIX "/bin/lambdajit");
    environment.emplace("LAMBDAJIT_CACHE_DIR", folder() / "cache");
    environment.emplace("LD_LIBRARY_PATH", SIMULATED_DRIVER);
    return run_process(words, environment);
  }

  static std::string call(const std::string& site, int microseconds, const std::string& arguments) {
    return R"({"cat":"call","dur":)" + std::to_string(microseconds) + R"(,"args":{"site":")" + site + "\"," +
           arguments + "}}";
  }

  std::string trace_of(const std::string& events, const std::string& name = "given.json") const {
    write_file(folder() / name, R"({"traceEvents":[)" + events + "]}");
    return folder() / name;
  }

  std::string report_on(const std::string& events) const { return run({"report", trace_of(events)}).out; }
};

TEST_F(Command, InfoListsTheMachineAndTheSettings) {
  const Finished info = run({"info"}, {{"SIMULATED_CUDA_DEVICES", "2"}, {"LAMBDAJIT_MATH", "exact"}});
  EXPECT_EQ(info.status, 0) << info.err;
  EXPECT_THAT(info.out, AllOf(ContainsRegex("LLVM 22.*oneTBB 20"), HasSubstr("lambdajit++, on clang-22"),
                              ContainsRegex("threads available: [1-9]"), HasSubstr("LAMBDAJIT_MATH=exact"),
                              ContainsRegex("GPU 1 +Simulated CUDA device 1, compute capability 9.0")));
}

TEST_F(Command, InfoSaysWhatToDoAboutWhatIsMissing) {
  EXPECT_THAT(run({"info"}, {{"SIMULATED_CUDA_DEVICES", "0"}}).out, ContainsRegex("found no device\n +-> "));
  EXPECT_THAT(run({"info"}, {{"SIMULATED_CUDA_VERSION", "10020"}}).out, HasSubstr("driver is too old"));
  EXPECT_THAT(run({"info"}, {{"SIMULATED_CUDA_CAPABILITY", "61"}}).out, HasSubstr("7.0 is needed"));
  EXPECT_THAT(run({"info"}, {{"LAMBDAJIT_CLANG", "g++"}}).out, HasSubstr("install clang-22"));
  EXPECT_THAT(run({"info"}, {{"LAMBDAJIT_THREDS", "2"}}).out, HasSubstr("LAMBDAJIT_THREDS is not a setting"));
  write_file(folder() / "cache/notes", "");
  chmod((folder() / "cache").c_str(), 0777);
  EXPECT_THAT(run({"info"}).out, HasSubstr("chmod go-w"));
}

TEST_F(Command, ABadSettingIsAnError) {
  for (const char* command : {"info", "cache"}) {
    const Finished result = run({command}, {{"LAMBDAJIT_CACHE_SIZE", "lots"}});
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.err, HasSubstr("LAMBDAJIT_CACHE_SIZE=\"lots\""));
  }
}

TEST_F(Command, ClearingTheCacheLeavesOtherFiles) {
  EXPECT_THAT(run({"cache"}).out, HasSubstr(": 0 entries, 0.00 MiB, limit 512.00 MiB"));
  std::vector<int> values(100);
  observe(jit_on_cpu(), [&] { for_each(values.begin(), values.end(), [](int& x) { x += 41; }); });
  write_file(folder() / "cache/notes", "mine");
  EXPECT_THAT(run({"cache"}).out, ContainsRegex(": [1-9] entries"));
  EXPECT_THAT(run({"cache", "clear"}).out, ContainsRegex("Removed [1-9] entries"));
  EXPECT_THAT(run({"cache"}).out, HasSubstr(": 0 entries"));
  EXPECT_EQ(read_file(folder() / "cache/notes"), "mine");
}

TEST_F(Command, ReportReadsTheRuntimesOwnTrace) {
  std::vector<float> in(100'000, 2), out(in.size());
  const Events events = observe(
      jit_on_cpu(), [&] { transform(in.begin(), in.end(), out.begin(), [](float x) { return 3 * x; }); });
  EXPECT_NEAR(std::stod(events.last_call().args.at("footprint")), 800'000, 100);
  EXPECT_THAT(
      run({"report", folder() / "trace-0.json"}).out,
      AllOf(HasSubstr("1 call at 1 site"), HasSubstr("1 compilation"), HasSubstr(events.last_call().site),
            HasSubstr("cpu with 4 threads, JIT code"), HasSubstr(events.last_call().reason)));
}

TEST_F(Command, ReportCountsAFusedPassOnce) {
  std::vector<float> in(100'000, 2), middle(in.size()), out(in.size());
  const Events events = observe(jit_on_cpu(), [&] {
    region([&] {
      transform(in.begin(), in.end(), middle.begin(), [](float x) { return 3 * x; });
      transform(middle.begin(), middle.end(), out.begin(), [](float x) { return x + 1; });
      discard(middle);
    });
  });
  EXPECT_NEAR(std::stod(events.last_call().args.at("footprint")), 800'000, 100);
  EXPECT_THAT(run({"report", folder() / "trace-0.json"}).out,
              AllOf(HasSubstr("2 calls at 1 site"), HasSubstr("and the calls fused with it")));
}

TEST_F(Command, ReportSumsTracesAndPutsTheLongestFirst) {
  const std::string serial = R"("device":"serial","code":"aot")";
  const std::string first = trace_of(call("a:1", 3000, serial) + "," + call("b:2", 2000, serial), "0.json");
  const std::string second = trace_of(call("b:2", 2000, serial) + "," + call("c:3", 1000, serial), "1.json");
  EXPECT_THAT(run({"report", "--top", "2", first, second}).out,
              AllOf(ContainsRegex(R"(4.000 ms \(50%\)  b:2.*3.000 ms \(38%\)  a:1)"), Not(HasSubstr("c:3"))));
}

TEST_F(Command, ReportTellsWhatBoundsASite) {
  const std::string jit = R"("device":"cpu","code":"jit","policy":"none","threads":2,"footprint":)";
  EXPECT_THAT(report_on(call("a:1", 20, jit + "40000000")), ContainsRegex("bound by: +memory.*region"));
  EXPECT_THAT(report_on(call("a:1", 900'000, jit + "80000")),
              ContainsRegex("bound by: +arithmetic.*-ffp-contract=fast"));
  EXPECT_THAT(
      report_on(R"({"cat":"compile","dur":800,"args":{"site":"a:1"}},)" + call("a:1", 900, jit + "80")),
      ContainsRegex("bound by: +compiling.*run it again"));
  EXPECT_THAT(report_on(call("a:1", 1, jit + "100")), HasSubstr("fewer and larger calls"));
  EXPECT_THAT(report_on(call("a:1", 900, R"("device":"serial")")), HasSubstr("more than one thread"));
  EXPECT_THAT(report_on(call("a:1", 900, R"("device":"cpu","code":"aot")")),
              HasSubstr("let it run JIT code"));
  EXPECT_THAT(report_on(R"({"cat":"copy","args":{"bytes":20000000}},)" +
                        call("a:1", 1000, R"("device":"cuda","code":"jit")")),
              ContainsRegex("copies between host and GPU, at 20.0 GB/s.*stays on the GPU"));
}

TEST_F(Command, ReportKeepsNamesAsText) {
  EXPECT_THAT(report_on(call(R"(\u001b[2J{0}%s:1)", 1, R"("n":1)")), HasSubstr("?[2J{0}%s:1"));
}

TEST_F(Command, ReportNamesAFileThatIsNoTrace) {
  write_file(folder() / "cut", R"({"traceEvents":[{)");
  write_file(folder() / "other", "[1]");
  for (const char* name : {"cut", "other", "missing", "."}) {
    const Finished result = run({"report", folder() / name});
    EXPECT_EQ(result.status, 1) << name;
    EXPECT_THAT(result.err, HasSubstr(folder() / name));
  }
  EXPECT_THAT(report_on("1,{}"), HasSubstr("0 calls at 0 sites"));
}

TEST_F(Command, MisuseShowsTheUsage) {
  using Words = std::vector<std::string>;
  for (const Words& words : {Words{}, {"cache", "empty"}, {"report"}, {"report", "x", "--top"}, {"inf"}}) {
    const Finished result = run(words);
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, HasSubstr("usage: lambdajit"));
  }
  EXPECT_EQ(run({"--help"}).status, 0);
}

}  // namespace
}  // namespace lambdajit::test
