// The functions of the C boundary.
#include <span>

#include "lambdajit/abi.hpp"
#include "runtime/region/region.hpp"
#include "runtime/settings/scope.hpp"
#include "runtime/stencil/check.hpp"
#include "runtime/support/team.hpp"

namespace {

lambdajit::SettingTexts texts_of(const lambdajit_setting* settings, std::size_t count) {
  lambdajit::SettingTexts texts;
  for (const lambdajit_setting& setting : std::span(settings, count)) texts[setting.name] = setting.value;
  return texts;
}

}  // namespace

const char* lambdajit_run(const lambdajit_call* call) { return lambdajit::region::submit(*call); }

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

const char* lambdajit_check_stencil(const lambdajit_stencil* stencil) {
  return lambdajit::stencil::check(*stencil);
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
