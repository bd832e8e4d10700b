#include "runtime/schedule/callees/targets.hpp"

#include <llvm/ADT/Hashing.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include <cstring>
#include <numeric>

namespace lambdajit {
namespace {

constexpr std::uint64_t longest_list = 16;
constexpr std::size_t most_switched = 8;
constexpr std::int64_t samples = 64;

auto reached_sites(const Summary& summary, const Evaluation& evaluation) {
  return llvm::make_filter_range(summary.sites, [&](const CallSite& site) {
    return (evaluation.reached_sites >> (&site - summary.sites.data()) & 1) != 0;
  });
}

// Zero unless the site walks a short list that is the same in every step.
std::uint64_t list_length(const CallSite& site, const Evaluation& evaluation) {
  return site.back_edges != absent && evaluation.value(site.back_edges) < longest_list
             ? evaluation.value(site.back_edges) + 1
             : 0;
}

// A wrong guess does no harm: it is used only if it is a known function, and then only under a comparison.
llvm::SmallSetVector<std::uintptr_t, 8> sample_targets(const CallSite& site, Evaluation& evaluation) {
  llvm::SmallSetVector<std::uintptr_t, 8> targets;
  const Footprint& print = evaluation.footprints[site.access];
  if (!print.is_known || print.is_empty()) return targets;
  const auto read = [&](std::uintptr_t address) {
    std::uintptr_t value = 0;
    if (evaluation.memory.contains(address, sizeof value))
      std::memcpy(&value, reinterpret_cast<const void*>(address), sizeof value);
    return value;
  };
  const std::int64_t unit = std::max<std::int64_t>(std::gcd(print.step, print.stride), sizeof(void*));
  const std::int64_t places = (print.high - print.low + unit - 1) / unit;
  for (std::int64_t k = 0; k < std::min(places, samples); ++k) {
    // Evenly spread, and out of step with any short period in the data.
    const std::int64_t gap = std::max<std::int64_t>(places / samples, 1);
    std::uintptr_t value = read(print.low + (k * gap + k * k / 2 % gap) * unit);
    for (std::size_t hop = site.hops; hop-- > 0;) value = read(value + site.offsets[hop]);
    targets.insert(value);
  }
  return targets;
}

}  // namespace

std::uint64_t fingerprint_of_sites(const Summary& summary, const Evaluation& evaluation) {
  llvm::hash_code hash = llvm::hash_value(evaluation.reached_sites);
  for (const CallSite& site : reached_sites(summary, evaluation)) {
    hash = llvm::hash_combine(
        hash, site.target != absent ? evaluation.value(site.target) : list_length(site, evaluation));
  }
  return hash;
}

bool has_targets_in_data(const Summary& summary, const Evaluation& evaluation) {
  return llvm::any_of(reached_sites(summary, evaluation),
                      [](const CallSite& site) { return site.access != absent; });
}

Inlining choose_inlining(const Summary& summary, Evaluation& evaluation, const Settled& settled) {
  Inlining inlining;
  const auto add = [&](const CallSite& site, std::uintptr_t address, bool is_sampled) {
    const auto* target = reinterpret_cast<const void*>(address);
    if (target == nullptr || llvm::is_contained(settled.refused, target)) return false;
    if (is_sampled && llvm::is_contained(settled.switched, target)) return false;
    const auto place = std::uint32_t(std::ranges::find(inlining.callees, target, &Callee::address) -
                                     inlining.callees.begin());
    if (place == inlining.callees.size()) {
      std::optional<Callee> callee = find_callee(target);
      if (!callee) return false;
      inlining.callees.push_back(std::move(*callee));
    }
    inlining.inlines.push_back({site.number, place, is_sampled});
    return true;
  };

  for (const CallSite& site : reached_sites(summary, evaluation)) {
    if (site.target != absent) {
      add(site, evaluation.value(site.target), false);
    } else if (const std::uint64_t length = list_length(site, evaluation)) {
      inlining.peels.push_back({site.number, site.loops_up, std::uint32_t(length)});
    } else if (site.access != absent) {
      std::size_t count = settled.switched.size();
      for (const std::uintptr_t target : sample_targets(site, evaluation)) {
        if (count < most_switched && add(site, target, true)) ++count;
      }
    }
  }
  return inlining;
}

}  // namespace lambdajit
