#include "tests/analysis/proof_test.hpp"

namespace lambdajit::test {

ProofTest::ProofTest() = default;
ProofTest::~ProofTest() = default;

Event ProofTest::compare(const options& given, int count, const Runs& runs) {
  const auto run = [&](const std::function<void(int)>& algorithm) {
    try {
      algorithm(count);
    } catch (int value) {
      thrown = value;
    }
  };
  Data& data = *this;
  const Data before = data;
  run(runs.reference);
  const Data expected = data;
  data = before;
  Event call = observe(given, [&] { run(runs.ours); }).last_call();
  EXPECT_TRUE(data == expected) << "the results differ: " << call;
  data = before;
  return call;
}

void ProofTest::check(const char* reason, int count, const Runs& runs) {
  options ahead_of_time = jit_on_cpu();
  ahead_of_time.jit = jit_mode::off;
  compare(ahead_of_time, count, runs);

  const Event call = compare(jit_on_cpu(), count, runs);
  if (reason == nullptr) {
    EXPECT_EQ(call.device + " " + call.code, "cpu jit") << call;
    EXPECT_TRUE(call.reason.starts_with("the elements are proven independent")) << call;
    EXPECT_EQ(call.why.find("ran in order"), std::string::npos) << call;
    return;
  }
  // No remedy serves the program's own code, so there the proof alone decides.
  const Event refused = call.device == "serial" ? call : compare(ahead_of_time, count, runs);
  EXPECT_EQ(refused.device, "serial") << refused;
  EXPECT_NE(refused.reason.find(reason), std::string::npos) << "no \"" << reason << "\" in: " << refused;
}

void ProofTest::check_remedy(const char* how, int count, const Runs& runs) {
  const Event call = compare(jit_on_cpu(), count, runs);
  EXPECT_EQ(call.device + " " + call.code, "cpu jit") << call;
  EXPECT_NE(call.why.find(how), std::string::npos) << "no \"" << how << "\" in: " << call;
}

}  // namespace lambdajit::test
