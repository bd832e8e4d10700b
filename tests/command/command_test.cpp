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
  EXPECT_THAT(report_on(call("a:1", 900'000, jit + R"(80000,"instructions":900000)")),
              ContainsRegex("bound by: +arithmetic"));
  // As a transposition is.
  EXPECT_THAT(report_on(call("a:1", 900'000, jit + R"(80000,"instructions":40000)")),
              AllOf(HasSubstr("not bandwidth"), Not(HasSubstr("arithmetic")), Not(HasSubstr("to gain"))));
  EXPECT_THAT(
      report_on(R"({"cat":"compile","dur":800,"args":{"site":"a:1"}},)" + call("a:1", 900, jit + "80")),
      ContainsRegex("bound by: +compiling.*run it again"));
  EXPECT_THAT(report_on(call("a:1", 1, jit + "100")), HasSubstr("fewer and larger calls"));
  EXPECT_THAT(report_on(call("a:1", 900, R"("device":"serial")")),
              AllOf(Not(HasSubstr("bound by")), Not(HasSubstr("to gain"))));
  EXPECT_THAT(report_on(R"({"cat":"copy","args":{"bytes":20000000}},)" +
                        call("a:1", 1000, R"("device":"cuda","code":"jit")")),
              ContainsRegex("copies between host and GPU, at 20.0 GB/s.*stays on the GPU"));
}

TEST_F(Command, ReportGivesTheSpeedUpAndWhatCompilingCost) {
  const std::string jit = R"("device":"cpu","code":"jit","own_time":)";
  EXPECT_THAT(
      report_on(R"({"cat":"compile","dur":7000,"args":{"site":"a:1"}},)" + call("a:1", 100, jit + "500") +
                "," + call("a:1", 300, jit + "500")),
      AllOf(ContainsRegex("speed-up: +2.50x"), ContainsRegex("compiling: +7.000 ms in 1 compilation")));
  EXPECT_THAT(report_on(call("a:1", 100, jit + "0")), ContainsRegex("speed-up: +not measured"));
}

TEST_F(Command, TheTraceHasTheTimeOfTheProgramsOwnCodeOnceThatHasRun) {
  std::vector<float> values(100'000, 2);
  const auto work = [&] { for_each(values.begin(), values.end(), [](float& x) { x = x / 2 + 1; }); };
  EXPECT_EQ(std::stod(observe(jit_on_cpu(), work).last_call().args.at("own_time")), 0);
  observe({.device = device::serial, .jit = jit_mode::off, .schedule = "code=aot"}, work);
  EXPECT_GT(std::stod(observe(jit_on_cpu(), work).last_call().args.at("own_time")), 0);
  EXPECT_EQ(values.back(), 2);
}

TEST_F(Command, ATimeThatHasTracingInItIsNotGiven) {
  std::vector<int> values(10, 2), sums(100);
  const auto work = [&] { for_each(sums.begin(), sums.end(), [&](int& sum) { sum = reduce(values); }); };
  const Events events =
      observe({.device = device::serial, .jit = jit_mode::off, .schedule = "code=aot"}, work);
  EXPECT_EQ(events.count("call"), 101);
  EXPECT_EQ(std::stod(events.last_call().args.at("own_time")), 0);
  EXPECT_EQ(sums.back(), 20);
}

TEST_F(Command, ThePageShowsSourceAndNamesAsText) {
  write_file(folder() / "<b>.cpp", "first\nrun(\"</pre><script>&\");\n");
  write_file(folder() / "secret", "password");
  const std::string trace = trace_of(call(folder() / "<b>.cpp:2", 50, R"("reason":"<img src=x>")") + "," +
                                     call(folder() / "secret:1", 25, R"("n":1)"));
  ASSERT_EQ(run({"report", "--html", folder() / "page.html", trace}).status, 0);
  EXPECT_THAT(
      read_file(folder() / "page.html"),
      AllOf(HasSubstr("&lt;b&gt;.cpp:2"), HasSubstr("<mark>    2  run(&quot;&lt;/pre&gt;&lt;script&gt;&amp;"),
            HasSubstr("&lt;img src=x&gt;"), HasSubstr("width=\"50.00%\""), HasSubstr("Timeline"),
            Not(ContainsRegex("<(script|img|b>)|password"))));
  EXPECT_EQ(run({"report", "--html", trace, trace}).status, 2);
  EXPECT_EQ(run({"report", "--html", folder() / "missing/page.html", trace}).status, 1);
}

TEST_F(Command, ABrowserShowsThePage) {
  if (!is_installed("chromium")) GTEST_SKIP() << "needs chromium";
  write_file(folder() / "<b>.cpp", "first\nrun(\"</pre><script>&\");\n");
  const std::string trace =
      trace_of(call(folder() / "<b>.cpp:2", 50, R"("reason":"<img src=x>","details":"one; <i>two")") + "," +
               call(std::string(300, 'x') + ".cpp:1", 25, R"("n":1)"));
  ASSERT_EQ(run({"report", "--html", folder() / "page.html", trace}).status, 0);
  const Finished browser =
      run_process({"chromium", "--headless", "--no-sandbox", "--disable-gpu",
                   "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
                   "--allow-file-access-from-files", "--user-data-dir=" + folder() / "profile", "--dump-dom",
                   "file://" PAGE_INSPECTOR "#" + folder() / "page.html"},
                  {{"HOME", folder().path()}});
  EXPECT_THAT(browser.out,
              HasSubstr("<output>bars 100 50; text is text; links lead somewhere; fits</output>"))
      << browser.err;
}

TEST_F(Command, ReportReadsATraceAsAnEditorMaySaveIt) {
  const std::string text =
      "{\r\n \"note\": [\"]\\\"\"],\r\n \"traceEvents\" : [\r\n" + call("a:1", 5, R"("n":1)") + "\r\n]}";
  std::string wide = "\xFF\xFE";
  for (const char c : text) wide += {c, '\0'};
  for (const std::string& saved : {text, "\xEF\xBB\xBF" + text, wide}) {
    write_file(folder() / "saved", saved);
    EXPECT_THAT(run({"report", folder() / "saved"}).out, HasSubstr("1 call at 1 site took 0.005 ms"));
  }
}

TEST_F(Command, ReportSaysWhatIsWrongWithAnEvent) {
  EXPECT_THAT(run({"report", trace_of(std::string(1'000'000, '['))}).err,
              HasSubstr("nested more than 64 deep"));
  EXPECT_THAT(run({"report", trace_of(R"({"cat":"call","dur":"5","args":{}})")}).err,
              HasSubstr("\"dur\" is not a number"));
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
