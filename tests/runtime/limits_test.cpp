#include "tests/runtime/runtime_test.hpp"

namespace lambdajit::test {
namespace {

class Limits : public RuntimeTest {
 protected:
  // Runs the call that `lambdajit::for_each` would make, with a descriptor that `change` has had.
  template <class Change>
  Event with_descriptor(Change change) {
    const auto twice = [](int& x) { x *= 2; };
    using Kernel = detail::map_kernel<int*, detail::none, detail::none, decltype(twice)>;
    std::vector<int> values(n, 21);
    Kernel kernel{values.data(), {}, {}, twice};
    lambdajit_kernel descriptor = *detail::descriptor_of<detail::context<lambdajit_no_policy>, Kernel>();
    descriptor.state = &state_;
    descriptor.built = nullptr;
    change(descriptor);
    const detail::context<lambdajit_no_policy> context{detail::site::here()};
    const Events events =
        observe(jit_on_cpu(), [&] { detail::enter_runtime(context, &descriptor, kernel, n, n, nullptr); });
    EXPECT_EQ(values, std::vector(n, 42));
    return events.last_call();
  }

 private:
  lambdajit_kernel_state state_{};
};

TEST_F(Limits, BitcodeThatIsTooLargeIsNotRead) {
  const std::string padded(3 << 20, 0);
  const Event call = with_descriptor([&](lambdajit_kernel& descriptor) {
    descriptor.bitcode = padded.data();
    descriptor.bitcode_size = padded.size();
  });
  EXPECT_EQ(how(call), "serial aot");
  EXPECT_THAT(call.reason, HasSubstr("bitcode takes 3072 KiB, and the limit is"));
}

TEST_F(Limits, BitcodeThatCannotBeReadIsNoFault) {
  const Event call = with_descriptor([](lambdajit_kernel& descriptor) { descriptor.bitcode_size /= 2; });
  EXPECT_EQ(how(call), "serial aot");
  EXPECT_THAT(call.reason, HasSubstr("analysis failed"));
}

TEST_F(Limits, PastTwelveVersionsOneServesAllValues) {
  int compilations = 0;
  for (int values = 0; values < 16; ++values) {
    const Events events =
        transform(jit_on_cpu(), [a = 3 + values % 4, b = 7 + values / 4](int x) { return x / a + x % b; });
    compilations += events.count("compile");
    EXPECT_EQ(how(events.last_call()), "cpu jit");
    EXPECT_EQ(events.last_call().reason.find("specialised on") != std::string::npos, values < 12) << events;
  }
  EXPECT_EQ(compilations, 13);
}

#define FOUR_TIMES(text) text text text text

TEST_F(Limits, AVeryLongLambdaGetsScalarCode) {
  const Event call =
      transform(jit_on_cpu(), [](int x) {
        unsigned bits = x;
        FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(bits = (bits ^ bits >> 7) * 13 + 1; bits ^= bits << 9;))))
        return int(bits);
      }).last_call();
  EXPECT_EQ(how(call), "cpu jit");
  EXPECT_THAT(call.why, HasSubstr("vector code would take too long to compile"));
}

TEST_F(Limits, ASlowCompilationIsAbandonedAndTheNextIsUnharmed) {
  const auto mix = [rounds = at_run_time(24)](int x) {
    unsigned bits = x;
    for (int k = 0; k < rounds; ++k) bits = bits * 2654435761U + bits % (k + 3);
    return int(bits);
  };
  options given = jit_on_cpu();
  given.jit = jit_mode::off;
  EXPECT_EQ(how(transform(given, mix).last_call()), "cpu aot");  // The analysis is not under test.
  given = jit_on_cpu();
  given.compile_limit = 1;
  const Event call = transform(given, mix).last_call();
  EXPECT_EQ(how(call), "cpu aot");
  EXPECT_THAT(call.reason, HasSubstr("more than the 1 ms that LAMBDAJIT_COMPILE_LIMIT allows"));
  EXPECT_EQ(how(transform(jit_on_cpu(), [](int x) { return x - 77; }).last_call()), "cpu jit");
}

TEST_F(Limits, PastTheLimitOnCodeOnlyOldCodeRuns) {
  const auto old = [](int x) { return x + 78; };
  EXPECT_EQ(how(transform(jit_on_cpu(), old).last_call()), "cpu jit");
  options given = jit_on_cpu();
  given.code_limit = 4096;
  const Events events = transform(given, [](int x) { return x + 79; });
  EXPECT_EQ(how(events.last_call()), "cpu aot");
  EXPECT_THAT(events.last_call().reason, HasSubstr("the 4096 bytes that LAMBDAJIT_CODE_LIMIT allows"));
  EXPECT_EQ(events.count("compile"), 0);
  EXPECT_EQ(how(transform(given, old).last_call()), "cpu jit");
}

}  // namespace
}  // namespace lambdajit::test
