// What a binary holds for ever, and what today's runtime does with a binary from a later release.
#include <cstring>

#include "tests/runtime/runtime_test.hpp"

namespace lambdajit::test {
namespace {

// Version 1, as released. A change here breaks every program that has been built.
static_assert(sizeof(lambdajit_kernel_state) == 24 && offsetof(lambdajit_kernel_state, runtime) == 16);
static_assert(offsetof(lambdajit_kernel, state) == 8 && offsetof(lambdajit_kernel, lambda) == 16 &&
              offsetof(lambdajit_kernel, bitcode) == 40 && offsetof(lambdajit_kernel, hash) == 72);
static_assert(offsetof(lambdajit_call, kernel) == 16 && offsetof(lambdajit_call, steps) == 48 &&
              offsetof(lambdajit_call, run) == 72 && offsetof(lambdajit_call, run_whole) == 88 &&
              offsetof(lambdajit_call, part_of) == 128);
static_assert(lambdajit_par_unseq == 4 && lambdajit_reduce == 2 && lambdajit_sort == 7 &&
              lambdajit_parts == 9);

class LaterRelease : public RuntimeTest {
 protected:
  LaterRelease() {
    std::memset(&descriptor, 0xee, sizeof descriptor);  // Only the first four members keep their meaning.
    descriptor.version = lambdajit_abi_version + 1;
    descriptor.flags = 0;
    descriptor.state = &state;
    descriptor.lambda = "later.cpp:1";
  }

  static void add_one(void* values, std::int64_t begin, std::int64_t end, void*, bool) {
    for (std::int64_t i = begin; i < end; ++i) ++static_cast<int*>(values)[i];
  }

  std::string run(const options& given = jit_on_cpu()) {
    out.assign(n, 6);
    call.arguments = out.data();
    const Event ran = observe(given, [&] { EXPECT_EQ(lambdajit_run(&call), nullptr); }).last_call();
    EXPECT_EQ(out, std::vector(n, 7));
    EXPECT_THAT(ran.reason, HasSubstr("built by a later LambdaJIT"));
    return how(ran);
  }

  lambdajit_kernel_state state{};
  lambdajit_kernel descriptor;
  lambdajit_call call{.version = lambdajit_abi_version + 1,
                      .skeleton = lambdajit_map,
                      .kernel = &descriptor,
                      .file = "later.cpp",
                      .elements = n,
                      .steps = n,
                      .run = add_one};
};

TEST_F(LaterRelease, AnUnknownDescriptorRunsAheadOfTimeCode) {
  EXPECT_EQ(run(), "serial aot");
  EXPECT_EQ(run({.device = device::cpu, .verify = true}), "serial aot");
  call.policy = lambdajit_par;
  EXPECT_EQ(run(), "cpu aot");
}

TEST_F(LaterRelease, AnUnknownSkeletonOrPolicyRunsInOrder) {
  call.policy = lambdajit_policy(77);
  EXPECT_EQ(run(), "serial aot");
  call.policy = lambdajit_par;
  call.skeleton = lambdajit_skeleton(77);
  call.run = nullptr;
  call.run_whole = [](void* values, std::int64_t steps, void*, int) {
    add_one(values, 0, steps, nullptr, false);
  };
  EXPECT_EQ(run(), "serial aot");
}

}  // namespace
}  // namespace lambdajit::test
