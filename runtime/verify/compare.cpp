#include "runtime/verify/compare.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Format.h>
#include <llvm/Support/MathExtras.h>
#include <llvm/Support/ScopedPrinter.h>

#include <cfloat>
#include <cmath>
#include <cstring>

#include "runtime/proof/range.hpp"

namespace lambdajit::verify {
namespace {

template <class T>
T read(const void* bytes, std::int64_t size = sizeof(T)) {
  T value{};
  std::memcpy(&value, bytes, size);
  return value;
}

// A sum or a scan's output, which a policy lets be grouped in any way.
bool is_regrouped(const lambdajit_call& call, const Area& area) {
  if (call.policy < lambdajit_unseq) return false;
  return area.access == nullptr ? call.skeleton == lambdajit_reduce
                                : call.skeleton == lambdajit_scan && area.access->role == Role::store;
}

bool is_floating(const lambdajit_call& call, const Area& area) {
  if (area.access == nullptr)
    return call.skeleton == lambdajit_reduce && (call.flags & lambdajit_call_floating) != 0;
  return area.access->is_floating && (area.unit == 4 || area.unit == 8 || area.unit == 10);
}

const char* excuse_for(const lambdajit_call& call, const Summary& summary, const Area& area) {
  if (is_regrouped(call, area) && (call.flags & (lambdajit_call_integers | lambdajit_call_floating)) == 0)
    return "its values are no plain numbers, and their grouping may change their rounding";
  if (call.skeleton == lambdajit_sort && call.policy >= lambdajit_unseq &&
      (call.flags & lambdajit_call_stable) == 0 && !summary.key.is_whole_value) {
    return "elements that tie may come in any order";
  }
  return nullptr;
}

// The bound on the rounding of that many additions, in any order.
bool is_near(long double a, long double b, long double scale, std::int64_t terms, std::int64_t size) {
  const long double epsilon = size == 4 ? FLT_EPSILON : size == 8 ? DBL_EPSILON : LDBL_EPSILON;
  return std::isfinite(a - b) &&
         std::fabs(a - b) <= (terms + 4) * epsilon * std::max({scale, std::fabs(a), std::fabs(b)});
}

std::string show(const lambdajit_call& call, const Area& area, const std::array<char, 32>& bytes) {
  if (is_floating(call, area)) {
    return llvm::to_string(llvm::format("%.*Lg", area.unit == 4 ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG,
                                        floating_value(bytes.data(), area.unit)));
  }
  if (area.unit <= 8 && llvm::isPowerOf2_64(area.unit))
    return std::to_string(llvm::SignExtend64(read<std::uint64_t>(bytes.data(), area.unit), 8 * area.unit));
  return "bytes " + llvm::toHex(llvm::StringRef(bytes.data(), bytes.size()).take_front(area.unit), true);
}

}  // namespace

long double floating_value(const void* bytes, std::int64_t size) {
  return size == 4 ? read<float>(bytes) : size == 8 ? read<double>(bytes) : read<long double>(bytes, 10);
}

std::optional<Difference> Reference::compare(bool with_result) const {
  std::optional<Difference> first;
  const Area* settled = nullptr;
  long double scale = largest_sum;
  const auto rank = [](const Difference& d) { return std::uint64_t(d.area->step_at(d.address)); };

  const auto is_compared = [&](const Area& area, const char* address) {
    if (area.access == nullptr) return with_result;
    // Under `par` each thread may have its own copy of the callable.
    if (summary.bases[area.access->base].is_arguments) return call.policy < lambdajit_par;
    if (!fills_only_start(call) || area.access->role == Role::other) return true;
    const auto kept = read<std::int64_t>(expected.at(0));
    return area.step_at(address) < (area.access->role == Role::store ? kept : call.steps - kept);
  };
  const auto agree = [&](const Area& area, const char* wanted, const char* found) {
    if (!is_floating(call, area)) return false;
    const long double a = floating_value(wanted, area.unit);
    const long double b = floating_value(found, area.unit);
    if (std::isnan(a) && std::isnan(b)) return true;
    return is_regrouped(call, area) && (a == b || is_near(a, b, scale, call.elements, area.unit));
  };

  expected.for_each_stretch([&](const Area& area, char* start, std::int64_t size, std::int64_t offset) {
    if (&area == settled || std::memcmp(start, expected.at(offset), size) == 0) return;
    for (std::int64_t k = 0; k + area.unit <= size; k += area.unit) {
      const char* wanted = expected.at(offset + k);
      if (call.skeleton == lambdajit_scan && is_floating(call, area))
        scale = std::fmax(scale, std::fabs(floating_value(wanted, area.unit)));
      if (std::memcmp(start + k, wanted, area.unit) == 0) continue;
      // What the run in order left alone may belong to another object.
      if (!area.is_own && std::memcmp(initial.at(offset + k), wanted, area.unit) == 0) continue;
      if (!is_compared(area, start + k) || agree(area, wanted, start + k)) continue;

      using Bytes = decltype(Difference::found);
      const std::int64_t shown = std::min<std::int64_t>(area.unit, sizeof(Bytes));
      const Difference here{&area, start + k, read<Bytes>(wanted, shown), read<Bytes>(start + k, shown),
                            excuse_for(call, summary, area)};
      if (!first || rank(here) < rank(*first)) first = here;
      if (area.print.step < 0) continue;
      settled = &area;
      return;
    }
  });
  return first;
}

std::string Reference::describe(const Difference& difference, const std::string& run) const {
  const Area& area = *difference.area;
  std::string place = "the result";
  if (area.access != nullptr) {
    const std::int64_t index =
        floor_div(reinterpret_cast<std::int64_t>(difference.address) - area.origin, area.unit);
    place = "`" + summary.text(area.access->name) + "`";
    if (!summary.nodes[area.access->address].uniform) place += "[" + std::to_string(index) + "]";
  }
  const std::int64_t step = area.step_at(difference.address);
  return (step >= 0 ? "at element " + std::to_string(step) + ", " : "") + place + " is " +
         show(call, area, difference.found) + " " + run + ", but " + show(call, area, difference.expected) +
         " in order";
}

}  // namespace lambdajit::verify
