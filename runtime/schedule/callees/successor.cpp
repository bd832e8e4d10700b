#include "runtime/schedule/callees/successor.hpp"

#include <dlfcn.h>
#include <llvm/ADT/DenseMap.h>

#include <bit>

#include "runtime/base/process.hpp"
#include "runtime/device/load_compiler.hpp"
#include "runtime/schedule/jobs.hpp"
#include "runtime/schedule/report.hpp"

namespace lambdajit {
namespace {

// Of the addresses, all that counts is which are null and which are equal.
std::string key_of(const Source& source, const Inlining& inlining) {
  std::string key = to_bytes(source.hash, inlining.peels, inlining.inlines);
  for (const Callee& callee : inlining.callees)
    append_bytes(key, callee.hash, callee.index, callee.speed_level, callee.size_level);
  llvm::DenseMap<const void*, std::uint32_t> numbers{{nullptr, 0}};
  for (const void* address : inlining.addresses_with(source))
    append_bytes(key, numbers.try_emplace(address, numbers.size()).first->second);
  return cache_key({"inlined", key});
}

void settle(Settled& settled, const Inlining& inlining, const Inlined& inlined) {
  for (const auto [wish, is_done] : llvm::zip(inlining.inlines, inlined.is_done)) {
    const void* target = inlining.callees[wish.callee].address;
    if (is_done == 0) {
      settled.refused.push_back(target);
      continue;
    }
    settled.inlined.insert(target);
    if (wish.is_sampled != 0 && !llvm::is_contained(settled.switched, target))
      settled.switched.push_back(target);
  }
}

llvm::Error make_successor(const Order& order, Kernel& kernel, const Source& source,
                           const lambdajit_kernel& descriptor, const Inlining& inlining,
                           std::uint64_t unloaded) {
  llvm::Expected<std::string> bytes =
      order.fill("inline", key_of(source, inlining), [&](Compiler& compiler, const auto& options) {
        return checked(compiler.inline_callees(source, inlining, options));
      });
  if (!bytes) return bytes.takeError();
  Inlined inlined;
  inlined.take(*bytes);
  Source made{inlined.bitcode, hash_of(inlined.bitcode)};
  const std::vector<const void*> known = inlining.addresses_with(source);
  for (const auto [place, name] : llvm::zip(inlined.places, inlined.names)) {
    made.addresses.push_back(place != absent ? known[place] : dlsym(RTLD_DEFAULT, name.c_str()));
    if (place == absent && made.addresses.back() == nullptr)
      return llvm::createStringError("the program has no address for `" + name + "`");
  }

  auto next = std::make_unique<Successor>();
  if (const Successor* own = kernel.callees.made_as) {
    next->settled = own->settled;
    next->generation = own->generation;
    next->from_libraries = own->from_libraries;
    unloaded = std::min<std::uint64_t>(unloaded, own->checked_after);
  }
  ++next->generation;
  next->checked_after = unloaded;
  settle(next->settled, inlining, inlined);
  for (const Callee& callee : inlining.callees) {
    if (callee.is_in_library) next->from_libraries.push_back(callee);
  }
  next->descriptor = descriptor;
  next->adopt(std::move(made), kernel).callees.made_as = next.get();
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

void ask_for_successor(Kernel& kernel, const lambdajit_call& call, Evaluation& evaluation,
                       const Settings& settings) {
  Kernel::Callees& callees = kernel.callees;
  const std::uint64_t fingerprint = fingerprint_of_sites(kernel.summary, evaluation);
  // New types in the data show in no fingerprint, so it is sampled again, ever more rarely.
  if (fingerprint == callees.hopeless && !std::has_single_bit(++callees.calls_on_data)) return;
  const std::uint64_t unloaded = unloaded_libraries();
  Inlining inlining = choose_inlining(kernel.summary, evaluation,
                                      callees.made_as != nullptr ? callees.made_as->settled : Settled{});
  callees.hopeless = inlining.is_empty() ? fingerprint : 0;
  const std::scoped_lock lock(runtime_mutex());
  if (inlining.is_empty() || callees.state != Job::unasked) return;
  callees.start([&kernel, &source = kernel.source(*call.kernel), descriptor = *call.kernel,
                 order = Order{settings, site_of(call)}, inlining = std::move(inlining),
                 unloaded]() -> llvm::Expected<Job::State> {
    if (llvm::Error error = make_successor(order, kernel, source, descriptor, inlining, unloaded))
      return error;
    return Job::ready;
  });
}

const lambdajit_kernel& newest_descriptor(const lambdajit_kernel& embedded) {
  Kernel::Callees& first = Kernel::of(embedded).callees;
  Successor* newest = first.successor;
  if (newest == nullptr) return embedded;
  while (Successor* later = Kernel::of(newest->descriptor).callees.successor) newest = later;
  if (is_still_loaded(*newest)) return newest->descriptor;

  first.wait();
  const std::scoped_lock lock(runtime_mutex());
  if (first.state == Job::ready) {
    first.successor = nullptr;
    first.hopeless = 0;
    first.state = Job::unasked;
  }
  return embedded;
}

}  // namespace lambdajit
