// The functions of the C boundary.
#include <span>

#include "lambdajit/abi.hpp"
#include "runtime/base/allocation.hpp"
#include "runtime/device/gpu.hpp"
#include "runtime/device/team.hpp"
#include "runtime/model/scope.hpp"
#include "runtime/proof/stencil_check.hpp"
#include "runtime/region/implicit.hpp"
#include "runtime/region/region.hpp"
#include "runtime/schedule/execute.hpp"
#include "runtime/schedule/loops.hpp"
#include "runtime/verify/critical.hpp"
#include "runtime/verify/verify.hpp"

namespace {

lambdajit::SettingTexts texts_of(const lambdajit_setting* settings, std::size_t count) {
  lambdajit::SettingTexts texts;
  for (const lambdajit_setting& setting : std::span(settings, count)) texts[setting.name] = setting.value;
  return texts;
}

[[gnu::noinline]] const char* run_at_once(const lambdajit_call& call, const lambdajit::Settings& given,
                                          bool on_gpu) {
  if (const char* error = lambdajit_fence_all()) return error;
  lambdajit::Settings settings = given;
  if (on_gpu) settings.device = lambdajit::device::cuda;
  return settings.verify ? lambdajit::verify::run(call, settings) : lambdajit::run_call(call, settings).error;
}

}  // namespace

const char* lambdajit_run(const lambdajit_call* call) {
  const lambdajit::Settings& settings = lambdajit::current_settings();
  if (std::atomic_ref(lambdajit_critical_vectors).load(std::memory_order_relaxed) != 0) {
    if (const char* error = lambdajit::critical::vote_for(*call, settings)) return error;
  }
  const bool needs_gpu = lambdajit::needs_gpu(*call, settings);
  return needs_gpu || settings.verify
             ? run_at_once(*call, settings, needs_gpu)
             : lambdajit::region::submit(*call, settings, __builtin_return_address(0));
}

std::int64_t lambdajit_run_loop(const lambdajit_loop* loop, void* arguments, std::int64_t steps,
                                void* total) noexcept {
  return lambdajit::run_loop(*loop, arguments, steps, total);
}

bool lambdajit_may_meet_gpu_memory() { return lambdajit::Gpu::of_caller(false).has_value(); }

void lambdajit_end_in_order(const lambdajit_call* call) {
  lambdajit::end_in_order(*call, lambdajit::current_settings());
}

void lambdajit::fail_allocation() { throw std::bad_alloc(); }

bool lambdajit_watches_trivial_calls() { return lambdajit::watches_trivial_calls(); }

const char* lambdajit_configure(const lambdajit_setting* settings, std::size_t count) {
  if (const char* error = lambdajit_fence_all()) return error;
  return lambdajit::configure_process(texts_of(settings, count));
}

const char* lambdajit_enter_scope(const lambdajit_setting* settings, std::size_t count) {
  if (const char* error = lambdajit_fence_all()) return error;
  return lambdajit::enter_scope(texts_of(settings, count));
}

void lambdajit_leave_scope() {
  lambdajit::region::fence_quietly();
  lambdajit::leave_scope();
}

const char* lambdajit_enter_region(const char* file) { return lambdajit::region::enter(file); }
const char* lambdajit_leave_region() { return lambdajit::region::leave(); }
const char* lambdajit_fence_all() { return lambdajit::region::fence(lambdajit::all_memory); }

const char* lambdajit_fence(const void* first, const void* last) {
  return lambdajit::region::fence(lambdajit::span_of(first, last));
}

void lambdajit_discard(const void* first, const void* last) {
  lambdajit::region::discard(lambdajit::span_of(first, last));
}

void lambdajit_meet(lambdajit_meeting meeting, const void* place, std::int64_t size,
                    const void* library) noexcept {
  const auto low = reinterpret_cast<std::int64_t>(place);
  lambdajit::region::meet(meeting, {low, std::int64_t(std::uint64_t(low) + std::uint64_t(size))}, library);
}

const char* lambdajit_check_stencil(const lambdajit_stencil* stencil) {
  return lambdajit::stencil::check(*stencil);
}

void lambdajit_add_critical(lambdajit_critical* vector) { lambdajit::critical::add(*vector); }

void lambdajit_remove_critical(lambdajit_critical* vector) {
  lambdajit::region::fence_quietly();
  lambdajit::critical::remove(*vector);
}

const char* lambdajit_vote(lambdajit_critical* vector, std::int64_t first, std::int64_t last) {
  return lambdajit::critical::vote(*vector, first, last);
}

const char* lambdajit_vote_at(const void* first, const void* last) {
  lambdajit::Span bytes = lambdajit::span_of(first, last);
  if (last == nullptr) bytes.high = lambdajit::all_memory.high;
  return lambdajit::critical::vote_from(bytes);
}

void lambdajit_spread(lambdajit_critical* vector, std::int64_t first, std::int64_t last) {
  lambdajit::region::fence_quietly();
  lambdajit::critical::spread(*vector, first, last);
}

void lambdajit_run_pieces(std::int64_t count, int threads, void (*run)(void*, std::int64_t), void* data) {
  lambdajit::run_pieces(count, threads, [&](int, std::int64_t piece) { run(data, piece); });
}

void lambdajit_run_chain(std::int64_t blocks, int threads,
                         void (*run)(void*, lambdajit_phase, int, std::int64_t), void* data) {
  lambdajit::run_chain(blocks, threads, [&](lambdajit_phase phase, int thread, std::int64_t block) {
    run(data, phase, thread, block);
  });
}
