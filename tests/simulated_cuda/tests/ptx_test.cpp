// Hand-written PTX: corner cases of instructions, faults, and what the loader has to refuse.
#include "fixture.hpp"

namespace simulated_cuda {
namespace {

using Ptx = Simulated;

TEST_F(Ptx, CountsAreThoseOfWarps) {
  const CUfunction kernel = load(kernel_ptx(R"(
    .shared .align 16 .b8 tile[8192];
    mov.u32 %r0, %tid.x;
    mad.wide.u32 %d0, %r0, 4, %out;  ld.global.u32 %r1, [%d0+4];
    mad.wide.u32 %d0, %r0, 64, %out; st.global.v2.u32 [%d0], {%r1, %r1};
    mov.u32 %r2, tile;
    mad.lo.u32 %r3, %r0, 16, %r2;    st.shared.u32 [%r3], %r1;
    bar.sync 0;
    ld.shared.u32 %r1, [tile];
    ld.shared.v4.u32 {%r0, %r1, %r2, _}, [%r3];
    fence.acq_rel.gpu;
    atom.acq_rel.gpu.add.u32 %r1, [%out], 1;
    ret;)"));
  simulated_cuda_counts counts{};
  simulated_cuda_count("k", &counts);
  check(launch(kernel, 3, 64, allocate(4096)));
  simulated_cuda_count("another", &counts);
  check(launch(kernel, 3, 64, allocate(4096)));
  simulated_cuda_count(nullptr, nullptr);
  check(cuCtxSynchronize());

  constexpr long warps = 6, threads = 32 * warps;
  EXPECT_EQ(counts.launches, 1);
  EXPECT_EQ(counts.bytes_read, 4 * threads);
  EXPECT_EQ(counts.sectors_read, 5 * warps);
  EXPECT_EQ(counts.bytes_written, 8 * threads);
  EXPECT_EQ(counts.sectors_written, threads);
  EXPECT_EQ(counts.signal_bytes, 4 * threads);
  EXPECT_EQ(counts.shared_requests, (1 + 1 + 4) * warps);
  EXPECT_EQ(counts.bank_conflicts, 3 * warps);
  EXPECT_EQ(counts.barriers, 3);
  EXPECT_EQ(counts.fences, 2 * threads);
}

TEST_F(Ptx, InstructionsGiveTheirDefinedResults) {
  // Each leaves its result in %r0. A warp runs it, and lane 5 reports.
  const std::pair<const char*, uint32_t> cases[] = {
      {"add.rn.f32 %r0, 0f3F800000, 0f33800000;", 0x3F800000},
      {"add.rp.f32 %r0, 0f3F800000, 0f00000001;", 0x3F800001},
      {"sub.rm.f32 %r0, 0f3F800000, 0f3F800000;", 0x80000000},
      {"mul.rz.f32 %r0, 0f7F000000, 0f7F000000;", 0x7F7FFFFF},
      {"add.ftz.f32 %r0, 0f00000001, 0f00000001;", 0},
      {"add.sat.f32 %r0, 0.75, 0.75;", 0x3F800000},
      {"div.rz.f32 %r0, 1.0, 3.0;", 0x3EAAAAAA},
      {"min.f32 %r0, 0f00000000, 0f80000000;", 0x80000000},
      {"max.f32 %r0, 0f7FC00000, 2.0;", 0x40000000},
      {"max.NaN.f32 %r0, 0f7FC00000, 2.0;", 0x7FFFFFFF},
      {"cvt.rni.s32.f32 %r0, 2.5;", 2},
      {"cvt.rzi.s32.f32 %r0, 0f7F800000;", 0x7FFFFFFF},
      {"cvt.rzi.u32.f32 %r0, -1.5;", 0},
      {"cvt.rz.f32.u64 %r0, 0xFFFFFFFFFFFFFFFF;", 0x5F7FFFFF},
      {"cvt.sat.s8.s32 %r0, -200;", 0xFFFFFF80},
      {"cvt.rn.f16x2.f32 %r0, 65520.0, 0f33800000;", 0x7C000001},
      {"cvt.rz.bf16x2.f32 %r0, 0f3F80FFFF, -2.0;", 0x3F80C000},
      {"mov.b32 %r1, 0x3C004000; fma.rn.f16x2 %r0, %r1, %r1, %r1;", 0x40004600},
      {"mov.b32 %r1, 0xFFFF0002; max.s16x2 %r0, %r1, 0x00010001;", 0x00010002},
      {"mov.b64 %d0, 0x400000003F800000; fma.rn.f32x2 %d0, %d0, %d0, %d0; mov.b64 {_, %r0}, %d0;",
       0x40C00000},
      {"mov.b16 %h0, 0x4000; fma.rn.f32.f16 %r0, %h0, %h0, 1.0;", 0x40A00000},
      {"st.global.v4.b64 [%out+32], {1, 2, 3, 4}; ld.global.v8.b32 {_, _, _, _, _, _, %r0, _}, [%out+32];",
       4},
      {".reg .b128 a, b; mov.b128 a, {1, 2}; mov.b128 b, {3, 4}; st.b128 [%out+16], a;"
       "bar.sync 0; atom.cas.b128 a, [%out+16], a, b; ld.u32 %r0, [%out+24];",
       4},
      {"add.cc.u32 %r1, -1, 1; addc.u32 %r0, 5, 0;", 6},
      {"sub.cc.u32 %r1, 0, 1; subc.u32 %r0, 5, 0;", 4},
      {"mul.hi.s32 %r0, -2, 3;", 0xFFFFFFFF},
      {"shr.s32 %r0, -8, 200;", 0xFFFFFFFF},
      {"bfe.s32 %r0, 0xF00, 8, 4;", 0xFFFFFFFF},
      {"bfi.b32 %r0, 0xAB, -1, 8, 8;", 0xFFFFABFF},
      {"prmt.b32 %r0, 0x33221180, 0x77665544, 0x8741;", 0xFF774411},
      {"shf.r.clamp.b32 %r0, 1, 2, 40;", 2},
      {"lop3.b32 %r0, 0xF0, 0xCC, 0xAA, 0x1E;", 0x1E},
      {"setp.ltu.f32 %p0|%p1, 0f7FC00000, 1.0; selp.b32 %r0, 1, 2, !%p1;", 1},
      {"t: .branchtargets a, b; brx.idx 1, t; a: trap; b: mov.b32 %r0, 9;", 9},
      {".shared .u32 s; ld.shared.u32 %r0, [s];", 0x7B7B7B7B},
      {".local .u32 l; ld.local.u32 %r0, [l];", 0x7B7B7B7B},
      {"shfl.sync.down.b32 %r0, %r3, 2, 31, -1;", 7},
      {"shfl.sync.up.b32 %r0, %r3, 2, 0x1C00, -1;", 5},
      {"setp.lt.u32 %p0, %r3, 3; vote.sync.ballot.b32 %r0, !%p0, -1;", 0xFFFFFFF8},
      {"setp.gt.u32 %p0, %r3, 7; @%p0 exit; activemask.b32 %r0;", 0xFF},
      {"shr.u32 %r1, %r3, 2; match.any.sync.b32 %r0, %r1, -1;", 0xF0},
      {"redux.sync.add.u32 %r0, %r3, -1;", 496},
      {"setp.lt.u32 %p0, %r3, 9; bar.red.popc.u32 %r0, 0, %p0;", 9},
  };
  const CUdeviceptr out = allocate(64);
  for (const auto& [code, expected] : cases) {
    SCOPED_TRACE(code);
    const std::string report = "setp.eq.u32 %p3, %r3, 5; @%p3 st.global.u32 [%out], %r0;";
    check(launch(load(kernel_ptx("mov.u32 %r3, %tid.x;" + (code + report))), 1, 32, out));
    EXPECT_EQ(download<uint32_t>(out, 1)[0], expected);
  }
}

TEST_F(Ptx, FaultsAppearAtTheNextSynchronisation) {
  const std::pair<const char*, Result> cases[] = {
      {"st.u32 [%out+16], 0;", illegal_address},
      {"ld.global.u8 %r0, [%out+-1];", illegal_address},
      {"ld.v2.u32 {%r0, %r1}, [%out+4];", misaligned_address},
      {".shared .u32 s[2]; st.shared.u32 [s+8], 0;", illegal_address},
      {".shared .u32 s; cvta.shared.u64 %d0, s; st.global.u32 [%d0], 0;", illegal_address},
      {".local .u32 l; st.local.u32 [l+64], 0;", illegal_address},
      {".local .u32 l; cvta.local.u64 %d0, l; red.add.u32 [%d0], 1;", invalid_address_space},
      {"trap;", launch_failed},
      {"bar.warp.sync 1;", illegal_instruction},
      {"shr.u32 %r0, %tid.x, 5; bar.sync %r0;", launch_failed},
      {"spin: ld.volatile.u32 %r0, [%out]; bra spin;", launch_timeout},
  };
  for (const auto& [code, expected] : cases) {
    SCOPED_TRACE(code);
    check(launch(load(kernel_ptx(code)), 1, 64, allocate(16)));
    EXPECT_EQ(cuCtxSynchronize(), expected);
    simulated_cuda_reset();
  }
}

TEST_F(Ptx, HostAndFreedPointersFaultAndSayWhere) {
  CUfunction store = load(kernel_ptx("st.u32 [%out], 1;"));
  int on_host = 0;
  const CUdeviceptr freed = allocate(4);
  check(cuMemFree_v2(freed));
  allocate(4);
  for (const CUdeviceptr address : {freed, reinterpret_cast<CUdeviceptr>(&on_host)}) {
    check(launch(store, 1, 1, address));
    testing::internal::CaptureStderr();
    EXPECT_EQ(cuCtxSynchronize(), illegal_address);
    EXPECT_NE(testing::internal::GetCapturedStderr().find("st.u32 [%out], 1"), std::string::npos);
    simulated_cuda_reset();
  }
}

TEST_F(Ptx, EndlessRecursionOverflowsTheStack) {
  std::string ptx = kernel_ptx("call f;");
  ptx.insert(ptx_header.size(), ".func f() { call f; }");
  check(launch(load(ptx), 1, 1, 0ULL));
  EXPECT_EQ(cuCtxSynchronize(), illegal_address);
}

TEST_F(Ptx, BlocksWaitForLaterBlocks) {
  const CUdeviceptr counter = upload<int>({0});
  check(launch(
      load(kernel_ptx("red.release.gpu.add.u32 [%out], 1;"
                      "spin: ld.acquire.gpu.u32 %r0, [%out]; setp.lt.u32 %p0, %r0, 800; @%p0 bra spin;")),
      20, 40, counter));
  EXPECT_EQ(download<int>(counter, 1)[0], 800);
}

TEST_F(Ptx, RejectsWhatItDoesNotKnow) {
  struct Case {
    std::string ptx;
    const char* logged;
    Result result = invalid_ptx;
  };
  const Case cases[] = {
      {kernel_ptx("frobnicate.b32 %r0;"), "line 5: unknown instruction 'frobnicate.b32'"},
      {kernel_ptx("ld.global.sideways.u32 %r0, [%out];"), ".sideways"},
      {kernel_ptx("add.b32 %r0, 1, 2;"), "type"},
      {kernel_ptx("div.f32 %r0, 1.0, 2.0;"), "missing"},
      {kernel_ptx("add.u32 %r0, 1;"), "too few"},
      {kernel_ptx("mov.u32 %r4, 1;"), "%r4"},
      {kernel_ptx("bra nowhere;"), "nowhere"},
      {".version 8.0\n.target sm_90\n.address_size 64\n.entry k() { add.f32x2 _, 0, 0; }", "sm_100"},
      {ptx_header + ".entry k(.param .b8 big[32765]) {}", "parameter space"},
      {ptx_header + ".entry k() {", "syntax"},
      {".version 8.8\n.target sm_120\n.address_size 64", "sm_120"},
      {".version 9.1\n.target sm_90\n.address_size 64", "9.1", unsupported_ptx_version},
  };
  for (const Case& test : cases) {
    char log[200] = "";
    int error_log_and_size[] = {5, 6};
    void* values[] = {log, reinterpret_cast<void*>(sizeof log)};
    CUmodule module = nullptr;
    EXPECT_EQ(cuModuleLoadDataEx(&module, test.ptx.c_str(), 2, error_log_and_size, values), test.result)
        << test.ptx;
    EXPECT_NE(std::string(log).find(test.logged), std::string::npos) << log;
  }
}

}  // namespace
}  // namespace simulated_cuda
