#include "runtime/device/cuda/layout.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

namespace lambdajit::cuda {
namespace {

constexpr std::int64_t region_alignment = 256;

// Joins the parts that touch and have the same place.
template <class Part>
void join(std::vector<Part>& parts) {
  std::ranges::sort(parts, {}, &Part::offset);
  std::vector<Part> joined;
  for (const Part& part : parts) {
    Part* last = joined.empty() ? nullptr : &joined.back();
    if (last != nullptr && part.host.low <= last->host.high &&
        part.offset - part.host.low == last->offset - last->host.low) {
      last->host.include(part.host);
    } else {
      joined.push_back(part);
    }
  }
  parts = std::move(joined);
}

// The fields of one struct are strided writes that together leave no gap.
void join_fields(std::vector<Layout::Write>& writes) {
  std::ranges::sort(writes, {}, &Layout::Write::offset);
  for (auto write = writes.begin(); write != writes.end(); ++write) {
    for (auto next = write + 1; next != writes.end();) {
      const std::int64_t distance = next->host.low - write->host.low;
      if (next->step != write->step || distance > write->width || next->offset - write->offset != distance ||
          next->host.size() - next->width != write->host.size() - write->width) {
        ++next;
        continue;
      }
      write->width = std::max(write->width, distance + next->width);
      write->host.include(next->host);
      next = writes.erase(next);
    }
  }
}

}  // namespace

Layout::Layout(const Summary& summary, llvm::ArrayRef<Footprint> footprints, std::uint64_t marked,
               llvm::function_ref<bool(std::size_t)> selected)
    : shifts(summary.bases.size()), summary_(&summary), marked_(marked) {
  const auto counts = [&](std::size_t k) { return !footprints[k].is_empty() && selected(k); };
  llvm::SmallVector<Span, 16> hulls(summary.bases.size());
  for (const auto [k, access, print] : llvm::enumerate(summary.accesses, footprints)) {
    if (counts(k)) hulls[summary.base_on_gpu(access)].include({print.low, print.high});
  }
  place(hulls);
  find_reads(footprints, counts);
  find_writes(footprints, selected);
}

std::int64_t Layout::size() const { return llvm::alignTo(bits_offset() + marked_size / 8, region_alignment); }

bool Layout::results_go_straight() const {
  return llvm::all_of(writes, [&](const Write& write) {
    return !write.is_marked && write.step == 0 &&
           llvm::none_of(reads, [&](const Part& read) { return read.host.overlaps(write.host); });
  });
}

void Layout::place(llvm::ArrayRef<Span> hulls) {
  struct Region {
    Span host;
    std::uint64_t bases;
  };
  llvm::SmallVector<Region, 16> single;
  for (const auto [base, hull] : llvm::enumerate(hulls)) {
    if (!hull.is_empty()) single.push_back({hull, std::uint64_t{1} << base});
  }
  std::ranges::sort(single, {}, [](const Region& region) { return region.host.low; });
  llvm::SmallVector<Region, 16> regions;
  for (const Region& region : single) {
    if (regions.empty() || !regions.back().host.overlaps(region.host)) regions.push_back({});
    regions.back().host.include(region.host);
    regions.back().bases |= region.bases;
    bases |= region.bases;
  }

  for (const bool with_marks : {true, false}) {
    for (const Region& region : regions) {
      if (((region.bases & marked_) != 0) != with_marks) continue;
      const std::int64_t start = region.host.low & -16;  // What was aligned on the host stays so.
      for (std::uint32_t base = 0; base < hulls.size(); ++base) {
        if (has(region.bases, base)) shifts[base] = data_size - start;
      }
      data_size += llvm::alignTo(region.host.high - start, region_alignment);
    }
    if (with_marks) marked_size = data_size;
  }
}

void Layout::find_reads(llvm::ArrayRef<Footprint> footprints,
                        llvm::function_ref<bool(std::size_t)> selected) {
  std::vector<Part> doubtful;
  for (const auto [k, access, print] : llvm::enumerate(summary_->accesses, footprints)) {
    if (!is_read(access) || !selected(k)) continue;
    const std::uint32_t base = summary_->base_on_gpu(access);
    const bool is_valid =
        is_certain(access, print) || access.is_grid || summary_->bases[base].storage_end != absent;
    (is_valid ? reads : doubtful).push_back({{print.low, print.high}, print.low + shifts[base]});
  }
  join(doubtful);
  for (const Part& part : doubtful) {
    for (const Span span : readable_parts(part.host))
      reads.push_back({span, span.low + part.offset - part.host.low});
  }
  join(reads);
}

void Layout::find_writes(llvm::ArrayRef<Footprint> footprints,
                         llvm::function_ref<bool(std::size_t)> selected) {
  std::vector<Write> marked;
  std::vector<Write> strided;
  for (const auto [k, access, print] : llvm::enumerate(summary_->accesses, footprints)) {
    if (!access.writes() || print.is_empty() || !selected(k)) continue;
    const std::uint32_t base = summary_->base_on_gpu(access);
    const Part part{{print.low, print.high}, print.low + shifts[base]};
    if (has(marked_, base)) {
      marked.push_back({part, true});
    } else {
      foresees_writes = foresees_writes && is_certain(access, print);
      strided.push_back({part, false, std::abs(print.step), print.width});
    }
  }
  join_fields(strided);
  writes.clear();
  std::erase_if(strided, [&](const Write& write) {
    const bool is_dense = write.width >= write.step || write.width == write.host.size();
    if (is_dense) writes.push_back({{write.host, write.offset}});
    return is_dense;
  });
  join(writes);
  join(marked);
  llvm::append_range(writes, llvm::concat<Write>(strided, marked));
}

}  // namespace lambdajit::cuda
