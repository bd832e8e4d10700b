#include "runtime/dispatch/successor.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/BLAKE3.h>

#include "runtime/callees/rewrite.hpp"
#include "runtime/support/process.hpp"

namespace lambdajit {
namespace {

llvm::Error make_successor(Kernel& kernel, const lambdajit_kernel& descriptor, const Plan& plan,
                           std::uint64_t unloaded) {
  auto next = std::make_unique<Successor>();
  if (const Successor* own = kernel.callees.made_as) {
    next->settled = own->settled;
    next->generation = own->generation;
    next->from_libraries = own->from_libraries;
    unloaded = std::min<std::uint64_t>(unloaded, own->checked_after);
  }
  ++next->generation;
  next->checked_after = unloaded;
  for (const auto& [address, callee] : plan.callees) {
    if (callee.is_in_library) next->from_libraries.push_back(callee);
  }
  Source& source = next->source;
  source.addresses = kernel.source().addresses;
  if (llvm::Error error =
          rewrite(kernel.source().bitcode, plan, source.addresses, next->settled).moveInto(source.bitcode)) {
    return error;
  }

  next->descriptor = descriptor;
  next->descriptor.state = &next->state;
  next->descriptor.bitcode = source.bitcode.data();
  next->descriptor.bitcode_size = source.bitcode.size();
  next->descriptor.addresses = source.addresses.data();
  next->descriptor.address_count = source.addresses.size();
  llvm::copy(llvm::BLAKE3::hash<sizeof descriptor.hash>(llvm::arrayRefFromStringRef(source.bitcode)),
             next->descriptor.hash);

  Kernel& heir = Kernel::of(next->descriptor);
  heir.callees.made_as = next.get();
  heir.aot_time = kernel.aot_time.load();
  if (kernel.aot_speed.is_measured())
    heir.aot_speed.record(std::int64_t(1e6 * kernel.aot_speed.per_step()), 1'000'000);
  kernel.callees.successor = next.release();
  return llvm::Error::success();
}

bool is_still_loaded(Successor& newest) {
  if (newest.from_libraries.empty()) return true;
  const std::uint64_t unloaded = unloaded_libraries();
  if (unloaded == newest.checked_after) return true;
  for (const CalleeIdentity& used : newest.from_libraries) {
    const std::optional<Callee> now = find_callee(used.address);
    if (!now || now->fingerprint != used.fingerprint) return false;
  }
  newest.checked_after = unloaded;
  return true;
}

}  // namespace

void ask_for_successor(Kernel& kernel, const lambdajit_kernel& descriptor, Plan plan,
                       std::uint64_t unloaded) {
  const std::scoped_lock lock(runtime_mutex());
  if (kernel.callees.state != State::unasked) return;
  start_job(kernel.callees,
            [&kernel, descriptor, plan = std::move(plan), unloaded]() -> llvm::Expected<State> {
              if (llvm::Error error = make_successor(kernel, descriptor, plan, unloaded)) return error;
              return State::ready;
            });
}

const lambdajit_kernel& newest_descriptor(const lambdajit_kernel& embedded) {
  Kernel::Callees& first = Kernel::of(embedded).callees;
  Successor* newest = first.successor;
  if (newest == nullptr) return embedded;
  while (Successor* later = Kernel::of(newest->descriptor).callees.successor) newest = later;
  if (is_still_loaded(*newest)) return newest->descriptor;

  wait_for(first);
  const std::scoped_lock lock(runtime_mutex());
  if (first.state == State::ready) {
    first.successor = nullptr;
    first.hopeless = 0;
    first.state = State::unasked;
  }
  return embedded;
}

}  // namespace lambdajit
