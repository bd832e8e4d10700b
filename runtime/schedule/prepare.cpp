#include "runtime/schedule/prepare.hpp"

#include "runtime/schedule/callees/successor.hpp"
#include "runtime/schedule/jobs.hpp"
#include "runtime/schedule/resident/arrays.hpp"

namespace lambdajit {
namespace {

// Only with steps that are known to be short, or it might take one too many.
bool can_go_on_alone(const Call& call, const Plan& plan) {
  const double slice = call.time_per_step(*plan.version) * plan.version->remarks.steps_at_once;
  return !call.may_block() && !call.surroundings.is_stage && slice > 0 && slice < millisecond;
}

// Gives the job that was started, or was under way.
const Job* start(Call& call, const Plan& plan) {
  const Need& need = plan.need;
  Kernel& kernel = *call.kernel;
  const Settings& settings = call.settings;
  switch (need.kind) {
    case Need::memory: kernel.memory.recall(*call.abi.kernel, settings); return &kernel.memory;
    case Need::summary: ask_for_summary(kernel, call.abi, settings); return &kernel.analysis;
    case Need::callees:
      call.has_seen_callees = true;
      if (kernel.callees.state == Job::unasked)
        ask_for_successor(kernel, call.abi, call.bound->evaluation, settings);
      return &kernel.callees;
    case Need::code:
      ask_for_code(kernel, *need.code_of, need.may_compile, call.abi, settings);
      if (&need.code_of->device != &host()) plan.gpu.gpu->await_at_exit(*need.code_of);
      return need.code_of;
    case Need::gpu: plan.gpu.gpu->ask_to_start(false); return plan.gpu.gpu;
    case Need::version:
      kernel.add_version(*need.device, need.demands);
      if (Version* version = kernel.find(*need.device, need.demands);
          version != nullptr && settings.schedule != nullptr)
        version->retuned(settings.schedule->first);
      break;
    case Need::binding: call.bind(); break;
    case Need::workers:
      call.worker_start.begin();
      // A call that runs as a whole goes ahead by itself, or waits once it hands out pieces.
      if (call.skeleton.is_sliceable && !can_go_on_alone(call, plan)) call.worker_start.finish();
      break;
    case Need::nothing: break;
  }
  return nullptr;
}

void provide(Call& call, const Plan& plan) {
  const Need& need = plan.need;
  if (need.urgency == Need::required && need.kind != Need::memory) prepare_to_wait();
  const Job* job = start(call, plan);
  if (need.urgency != Need::no_hurry) {
    const double work = call.time_per_step(*plan.version) * double(call.steps_left());
    if (!job->wait(need.urgency == Need::required ? never : now() + std::int64_t(work / 4)))
      call.is_out_of_patience = true;
  }
  if (need.kind == Need::callees && job->state == Job::ready) call.refresh();
}

}  // namespace

Plan prepare(Call& call) {
  call.refresh();
  ProofRest& rest = call.kernel->proof_rest;
  const bool may_rest = call.done == 0 && call.is_left_to_choose();
  if (may_rest) {
    call.is_spared_proof = rest.spares(call.abi.steps);
    if (!call.is_spared_proof) call.stands_for = rest.take_length();
  }
  const std::int64_t start = may_rest && !call.is_spared_proof && rest.is_timing_due() ? now() : 0;
  Plan plan = make_plan(call);
  bool has_only_bound = true;
  for (; plan.need; plan = make_plan(call)) {
    has_only_bound = has_only_bound && plan.need.kind == Need::binding;
    provide(call, plan);
  }
  if (start != 0 && has_only_bound && call.bound != nullptr) rest.planning.record(now() - start, 1);
  if (plan.gpu.in_region != nullptr) call.surroundings.resident->account = plan.gpu.in_region->account;
  return plan;
}

}  // namespace lambdajit
