#include "runtime/proof/owners.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <cstring>
#include <numeric>

#include "runtime/proof/mappings.hpp"
#include "runtime/proof/read_ahead.hpp"

namespace lambdajit {
namespace {

using format::Ownership;

constexpr std::int64_t word = sizeof(void*);
constexpr std::int64_t most_owners_for_a_step = 16, most_shared_owners = 4096;

// Of the words that say where the storage is.
Footprint headers_of(const Owner& owner, const Evaluation& evaluation) {
  Footprint print = evaluation.footprints[owner.pointer];
  if (print.is_empty()) return {};
  const std::int64_t before = owner.kind == Ownership::vector_end ? word : 0;
  const std::int64_t words = owner.kind >= Ownership::unique_ptr ? 1
                             : owner.kind == Ownership::string   ? 2
                                                                 : 3;
  print.offset -= before;
  print.low -= before;
  print.width += (words - 1) * word;
  print.high += (words - 1) * word - before;
  return print;
}

std::int64_t word_at(std::int64_t address) {
  std::int64_t value = 0;
  std::memcpy(&value, reinterpret_cast<const void*>(address), sizeof value);
  return value;
}

Span storage_of(const Owner& owner, Span offsets, std::int64_t header) {
  const std::int64_t start = word_at(header);
  const auto at = [&](std::uint64_t offset) { return std::int64_t(start + offset); };
  if (owner.kind >= Ownership::unique_ptr)
    return start != 0 ? Span{at(offsets.low), at(offsets.high)} : Span();
  if (owner.kind == Ownership::string) return {start, at(std::uint64_t(word_at(header + word)) + 1)};
  return {start, word_at(header + 2 * word)};
}

bool borrows(const Summary& summary) {
  return llvm::any_of(summary.owners, [](const Owner& owner) { return owner.kind == Ownership::borrowed; });
}

// Then two steps may have the same storage although their owners differ.
bool must_compare_storage(const Summary& summary) {
  return borrows(summary) && llvm::any_of(summary.owners, std::mem_fn(&Owner::is_written));
}

// Calls `visit(step, header)` until it gives false.
template <class Visit>
bool all_headers(const Footprint& headers, std::int64_t begin, std::int64_t end, Visit visit) {
  const std::int64_t first = std::max(begin, headers.first);
  const std::int64_t last = std::min({end - 1, headers.last, headers.step == 0 ? first : end});
  for (std::int64_t step = first; step <= last; ++step) {
    for (std::int64_t shift = 0; shift <= headers.spread;
         shift += std::max<std::int64_t>(headers.stride, 1)) {
      if (!visit(step, headers.offset + headers.step * step + shift)) return false;
    }
  }
  return true;
}

bool has_other_writes(const BoundCall& bound) {
  return llvm::any_of(llvm::zip(bound.summary.accesses, bound.evaluation.footprints), [](const auto& both) {
    const auto& [access, print] = both;
    return access.base != absent && access.writes() && !print.is_empty();
  });
}

bool can_visit(const Owner& owner, BoundCall& bound, const lambdajit_call& call) {
  const Footprint headers = headers_of(owner, bound.evaluation);
  if (headers.is_empty()) return true;
  const Access& access = bound.summary.accesses[owner.pointer];
  const std::int64_t each =
      headers.spread == 0 ? 1 : 1 + headers.spread / std::max<std::int64_t>(headers.stride, 1);
  if (!headers.is_known || !headers.is_exact ||
      each > (headers.step != 0 ? most_owners_for_a_step : most_shared_owners))
    return false;
  return can_read_ahead(bound.summary, bound.evaluation, access, headers, call) ||
         (headers.step == 0 &&
          bound.evaluation.memory.contains(headers.offset, headers.spread + headers.width));
}

// Also in one step, where it could give the owner other storage.
bool may_change(const Footprint& written, const Footprint& headers) {
  if (written.is_empty() || !written.span().overlaps(headers.span())) return false;
  if (written.step != headers.step || written.step == 0 || headers.spread != 0) return true;
  const std::int64_t period = std::abs(written.step),
                     gap = llvm::mod(written.offset - headers.offset, period);
  return gap < headers.width || gap + written.spread + written.width > period;
}

}  // namespace

bool is_apart_but_for_owned_storage(BoundCall& bound, const lambdajit_call& call) {
  const Summary& summary = bound.summary;
  Evaluation& evaluation = bound.evaluation;
  if (call.skeleton != lambdajit_map || summary.owners.empty() || evaluation.is_bounded_by_data) return false;
  if (borrows(summary) && handles_faults()) return false;  // A handler expects a fault on its own thread.
  const bool visits_all = has_other_writes(bound) || must_compare_storage(summary);
  for (const Owner& owner : summary.owners) {
    if ((owner.is_written || visits_all) && !can_visit(owner, bound, call)) return false;
    const Footprint headers = headers_of(owner, evaluation);
    for (const Owner& other : summary.owners) {
      const Footprint others = headers_of(other, evaluation);
      if (owner.is_written && headers.span().overlaps(others.span()) &&
          (!others.is_known || find_conflict(headers, others)))
        return false;
    }
    for (const auto [access, print] : llvm::zip(summary.accesses, evaluation.footprints)) {
      if (access.base != absent && access.writes() && may_change(print, headers)) return false;
    }
  }

  const auto all = evaluation.footprints;
  for (const auto [access, print] : llvm::zip(summary.accesses, evaluation.footprints)) {
    if (access.base == absent) print = {};
  }
  const bool is_apart = prove(summary, evaluation, call).independent();
  evaluation.footprints = all;
  return is_apart;
}

OwnerPass::OwnerPass(const BoundCall& bound) : compares_storage_(must_compare_storage(bound.summary)) {
  const Summary& summary = bound.summary;
  const Evaluation& evaluation = bound.evaluation;
  for (const auto [owner, offsets] : llvm::zip(summary.owners, evaluation.owner_offsets)) {
    Row row{owner, offsets, headers_of(owner, evaluation)};
    for (const auto [access, print] : llvm::zip(summary.accesses, evaluation.footprints)) {
      if (access.base == absent || !(owner.is_written || access.writes())) continue;
      row.forbidden |= print.span();
      if (access.base != summary.accesses[owner.pointer].base) row.forbidden_inside |= print.span();
    }
    for (const Slot& slot : owner.is_written ? llvm::ArrayRef(summary.slots) : llvm::ArrayRef<Slot>()) {
      const std::int64_t address = evaluation.address_of(slot);
      const Span bytes{address, address + summary.nodes[slot.node].width / 8};
      row.forbidden |= bytes;
      row.forbidden_inside |= bytes;
    }
    if ((compares_storage_ || !row.forbidden.is_empty()) && !row.headers.is_empty())
      rows_.push_back(std::move(row));
  }
}

bool OwnerPass::is_clear(std::int64_t begin, std::int64_t end) const {
  return llvm::all_of(rows_, [&](const Row& row) {
    return all_headers(row.headers, begin, end, [&](std::int64_t, std::int64_t header) {
      const Span storage = storage_of(row.owner, row.offsets, header);
      const bool is_inside = row.owner.kind == Ownership::string && storage.low == header + 2 * word;
      bool meets = false;
      for (const Span& span : is_inside ? row.forbidden_inside : row.forbidden)
        meets |= span.overlaps(storage);
      return !meets;
    });
  });
}

bool OwnerPass::is_storage_apart(std::int64_t begin, std::int64_t end) const {
  if (!compares_storage_) return true;
  struct Use {
    Span bytes;
    std::int64_t step;
  };
  const auto all_uses = [&](bool of_writes, auto visit) {
    return llvm::all_of(rows_, [&](const Row& row) {
      return row.owner.is_written != of_writes ||
             all_headers(row.headers, begin, end, [&](std::int64_t step, std::int64_t header) {
               const Span bytes = storage_of(row.owner, row.offsets, header);
               return bytes.is_empty() || visit(Use{bytes, row.headers.step != 0 ? step : -1});
             });
    });
  };
  Span hull;
  bool ascends = true;
  all_uses(true, [&](const Use& use) {
    ascends = ascends && (hull.is_empty() || use.bytes.low >= hull.high);
    hull.include(use.bytes);
    return true;
  });
  if (may_meet_shared_mapping(hull)) return false;
  if (ascends && all_uses(false, [&](const Use& use) { return !hull.overlaps(use.bytes); })) return true;

  std::vector<Use> writes;
  all_uses(true, [&](const Use& use) { return writes.push_back(use), true; });
  if (!ascends) std::ranges::sort(writes, {}, [](const Use& use) { return use.bytes.low; });
  std::size_t kept = 0;
  for (const Use& next : llvm::drop_begin(writes)) {
    if (next.bytes.low >= writes[kept].bytes.high) writes[++kept] = next;
    if (next.step != writes[kept].step) return false;
    writes[kept].bytes.include(next.bytes);
  }
  writes.resize(kept + 1);
  return all_uses(false, [&](const Use& read) {
    auto write =
        llvm::partition_point(writes, [&](const Use& use) { return use.bytes.high <= read.bytes.low; });
    for (; write != writes.end() && write->bytes.low < read.bytes.high; ++write) {
      if (write->step != read.step) return false;
    }
    return true;
  });
}

}  // namespace lambdajit
