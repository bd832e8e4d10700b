// What a binary holds for ever, and what today's runtime does with a binary of an earlier release.
#include <cstring>

#include "tests/runtime/runtime_test.hpp"

namespace lambdajit::test {
namespace {

// Version 1, as released. A change here breaks every program that has been built.
static_assert(offsetof(lambdajit_kernel_state, runtime) == 16);
static_assert(offsetof(lambdajit_kernel, state) == 8 && offsetof(lambdajit_kernel, lambda) == 16 &&
              offsetof(lambdajit_kernel, bitcode) == 40 && offsetof(lambdajit_kernel, hash) == 72);
static_assert(offsetof(lambdajit_call, kernel) == 16 && offsetof(lambdajit_call, steps) == 48 &&
              offsetof(lambdajit_call, run) == 72 && offsetof(lambdajit_call, run_whole) == 88 &&
              offsetof(lambdajit_call, part_of) == 128);
static_assert(lambdajit_par_unseq == 4 && lambdajit_reduce == 2 && lambdajit_sort == 7 &&
              lambdajit_parts == 9);

class EarlierRelease : public RuntimeTest {
 protected:
  // What lies behind the structures of version 1 belongs to the program.
  EarlierRelease() {
    std::memset(static_cast<void*>(&descriptor.built), 0xee, sizeof descriptor.built);
    state.sampled_below = 77;
  }

  static void add_one(void* values, std::int64_t begin, std::int64_t end, void*, bool) {
    for (std::int64_t i = begin; i < end; ++i) ++static_cast<int*>(values)[i];
  }

  std::string run(const options& given = jit_on_cpu()) {
    out.assign(n, 6);
    call.arguments = out.data();
    const Event ran = observe(given, [&] { EXPECT_EQ(lambdajit_run(&call), nullptr); }).last_call();
    EXPECT_EQ(out, std::vector(n, 7));
    EXPECT_EQ(state.sampled_below, 77);
    EXPECT_THAT(ran.reason, HasSubstr("built with an earlier LambdaJIT; rebuild it"));
    return how(ran);
  }

  lambdajit_kernel_state state{};
  lambdajit_kernel descriptor{
      .version = 1, .state = &state, .lambda = "old.cpp:1", .bitcode = "BC", .bitcode_size = 2};
  lambdajit_call call{.version = 1,
                      .skeleton = lambdajit_map,
                      .kernel = &descriptor,
                      .file = "old.cpp",
                      .elements = n,
                      .steps = n,
                      .run = add_one};
};

TEST_F(EarlierRelease, RunsItsOwnCodeAndIsToldToRebuild) {
  EXPECT_EQ(run(), "serial aot");
  EXPECT_EQ(run({.device = device::cpu, .verify = true}), "serial aot");
  call.policy = lambdajit_par;
  EXPECT_EQ(run(), "cpu aot");
}

}  // namespace
}  // namespace lambdajit::test
