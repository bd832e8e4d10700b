// With a journal, steps read memory as it was before their block. That is what they would read in order, if
// no read meets a write: neither another step's, nor an earlier one of their own.
#include "runtime/proof/remedy.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <cstring>
#include <numeric>

#include "runtime/proof/mappings.hpp"
#include "runtime/proof/owners.hpp"
#include "runtime/proof/read_ahead.hpp"
#include "runtime/proof/whole_call.hpp"

namespace lambdajit {
namespace {

constexpr std::int64_t largest_table = 4 << 20;
constexpr std::int64_t widest_target = (std::int64_t{1} << 32) - 64;  // A place has 32 bits.

// Both are offsets from one base.
bool are_different_fields(const Field& a, const Field& b) {
  const std::int64_t stride = std::gcd(a.stride, b.stride);
  if (a.size == 0 || b.size == 0 || stride == 0) return false;
  const std::int64_t gap = llvm::mod(std::int64_t{b.offset} - a.offset, stride);
  return gap >= a.size && gap + b.size <= stride;
}

class JournalProver {
 public:
  JournalProver(BoundCall& bound, const lambdajit_call& call, std::int64_t steps)
      : summary_(bound.summary),
        journal_(summary_.journal),
        evaluation_(bound.evaluation),
        call_(call),
        steps_(steps),
        runs_ahead_(evaluation_.reaches_stop) {}

  bool run() {
    if (runs_ahead_ && !journal_.can_run_ahead) return false;
    remedy.kind = runs_ahead_ ? RemedyKind::journal_ahead : RemedyKind::journal;
    remedy.fences.resize(journal_.fences);
    remedy.commutes = !journal_.notes.empty() && !journal_.can_stop(runs_ahead_) && summary_.cells.empty();
    for (const Note& note : journal_.notes) {
      if (!(note.kind == Note::append ? add_append(note) : add_target(note))) return false;
    }
    if (!llvm::all_of(journal_.reads, [&](const JournalRead& read) { return allows(read); }) ||
        meets_slot() || !order_notes())
      return false;

    // A fence knows only one address of a byte, and a handler expects a fault on its own thread.
    const bool has_loose_reads = !runs_ahead_ && journal_.can_stop(false);
    return llvm::none_of(remedy.fences, is_in_shared_mapping) && !(has_loose_reads && handles_faults());
  }

  Remedy remedy;

 private:
  const Footprint& print(std::uint32_t access) const { return evaluation_.footprints[access]; }

  bool may_collide(std::uint32_t a, std::uint32_t b) const {
    const auto& on_grid = evaluation_.grid_prints;
    return (on_grid.empty() || may_conflict(on_grid[a], on_grid[b], evaluation_.grid_extents)) &&
           find_conflict(print(a), print(b));
  }

  bool may_share_bytes(const Note& note, std::uint32_t access, const Field& field) const {
    return print(note.access).span().overlaps(print(access).span()) &&
           !(summary_.accesses[note.access].base == summary_.accesses[access].base &&
             are_different_fields(note.field, field));
  }

  bool add_append(const Note& note) {
    const auto header = std::int64_t(evaluation_.value(note.end));
    Span room;
    if (!evaluation_.memory.contains(header, sizeof room)) return false;
    std::memcpy(&room, reinterpret_cast<const void*>(header), sizeof room);
    remedy.targets.push_back({room, Remedy::appended});
    remedy.commutes = false;
    remedy.fences[note.fence] = room;
    remedy.fences[note.fence + 1] = {header, header + std::int64_t(sizeof room.low)};
    return room.low <= room.high;
  }

  bool add_target(const Note& note) {
    const Footprint& written = print(note.access);
    if (!written.is_known || written.span().size() > widest_target) return false;
    const std::int64_t entries = written.span().size() / note.size;
    const std::uint64_t base = evaluation_.value(summary_.bases[summary_.accesses[note.access].base].node);
    const bool is_aligned =
        note.field.size != 0 && ((base + note.field.offset) | note.field.stride) % note.size == 0;
    const bool fits_table = note.commutes() && is_aligned && written.span().size() <= largest_table &&
                            entries * steps_for_an_entry <= steps_;
    remedy.commutes =
        remedy.commutes && note.commutes() && is_aligned && note.size >= 4 && !note.is_conditional;
    const bool collides = !written.is_empty() && may_collide(note.access, note.access);
    const Remedy::Way way = fits_table && (collides || note.is_atomic) ? Remedy::table
                            : collides                                 ? Remedy::ordered
                                                                       : Remedy::apart;
    remedy.targets.push_back({written.span(), way});
    if (way == Remedy::table) remedy.table_entries += entries;
    remedy.fences[note.fence].include(written.span());
    // The program's own code keeps one sum in a register, and waits less for it.
    return note.kind < Note::float_add || !collides || entries > 1;
  }

  bool meets_append(const Note& note, Span bytes) const {
    return remedy.fences[note.fence].overlaps(bytes) || remedy.fences[note.fence + 1].overlaps(bytes);
  }

  bool allows(const JournalRead& read) {
    if (read.is_loose && !runs_ahead_) return true;  // The code tests it.
    const Access& access = summary_.accesses[read.access];
    const Footprint& reach = print(read.access);
    if (!reach.is_known) return false;
    if (runs_ahead_ && !(read.is_penned ? is_all_readable(summary_, evaluation_, access, reach)
                                        : can_read_ahead(summary_, evaluation_, access, reach, call_)))
      return false;
    return llvm::none_of(journal_.notes, [&](const Note& note) {
      if (note.kind == Note::append) return meets_append(note, reach.span());
      return may_share_bytes(note, read.access, read.field) &&
             (read.follows_write || note.is_atomic || may_collide(note.access, read.access));
    });
  }

  bool meets_slot() const {
    return llvm::any_of(summary_.slots, [&](const Slot& slot) {
      const std::int64_t address = evaluation_.address_of(slot);
      const Span bytes{address, address + summary_.nodes[slot.node].width / 8};
      return llvm::any_of(remedy.fences, [&](Span fence) { return fence.overlaps(bytes); });
    });
  }

  // Two writes that may share a byte keep their order, unless no order could show.
  bool order_notes() {
    const std::vector<Note>& notes = journal_.notes;
    for (std::size_t pair = 0; pair < notes.size() * notes.size(); ++pair) {
      const std::size_t a = pair / notes.size(), b = pair % notes.size();
      if (a == b || !share_bytes(notes[a], notes[b])) continue;
      Remedy::Way &first = remedy.targets[a].way, &second = remedy.targets[b].way;
      if (first == Remedy::appended || second == Remedy::appended) return false;
      const bool commute = notes[a].kind == notes[b].kind && notes[a].size == notes[b].size;
      remedy.commutes = remedy.commutes && commute;
      if (first == second && (first == Remedy::interleaved || (first == Remedy::table && commute) ||
                              (first == Remedy::apart && !may_collide(notes[a].access, notes[b].access))))
        continue;
      first = second = Remedy::interleaved;
      pair = 0;  // Their other partners must follow.
    }
    return llvm::all_of(llvm::zip(notes, remedy.targets), [](const auto& both) {
      return !std::get<0>(both).is_atomic || std::get<1>(both).way == Remedy::table;
    });
  }

  bool share_bytes(const Note& a, const Note& b) const {
    if (a.kind == Note::append)
      return meets_append(a, remedy.fences[b.fence]) ||
             (b.kind == Note::append && meets_append(a, remedy.fences[b.fence + 1]));
    return b.kind != Note::append && may_share_bytes(a, b.access, b.field);
  }

  const Summary& summary_;
  const Journal& journal_;
  Evaluation& evaluation_;
  const lambdajit_call& call_;
  const std::int64_t steps_;
  const bool runs_ahead_;
};

bool may_keep_journal(const BoundCall& bound, const lambdajit_call& call) {
  const Journal& journal = bound.summary.journal;
  const Obstacle::Kind obstacle = bound.verdict.obstacle.kind;
  if (!journal.is_possible || call.skeleton != lambdajit_map || bound.evaluation.unreadable_slot != absent ||
      obstacle == Obstacle::mapped_twice || obstacle == Obstacle::guarded_file)
    return false;
  // Under a policy only atomics gain. With none, other threads could see that their order has changed.
  if (call.policy == lambdajit_no_policy) return !journal.has_atomics();
  return call.policy >= lambdajit_par && journal.has_atomics() &&
         !journal.can_stop(bound.evaluation.reaches_stop);
}

}  // namespace

Remedy find_remedy(BoundCall& bound, const lambdajit_call& call, std::int64_t steps) {
  if (bound.verdict.independent() || (call.kernel->flags & lambdajit_kernel_has_scratch) != 0) return {};
  if (bound.verdict.obstacle.kind == Obstacle::ties) {
    const bool can_check = call.policy == lambdajit_no_policy &&
                           contiguous_range(bound.summary, bound.evaluation, call) != nullptr;
    return {can_check ? RemedyKind::tie_check : RemedyKind::none};
  }
  // A journal tests each read, which is dearer than a pass only if a step makes many.
  const bool wants_pass =
      (call.kernel->flags & lambdajit_kernel_unbounded) != 0 || !bound.summary.journal.is_possible;
  if (call.policy == lambdajit_no_policy && wants_pass && is_apart_but_for_owned_storage(bound, call))
    return {RemedyKind::owner_check};
  if (!may_keep_journal(bound, call)) return {};
  JournalProver prover(bound, call, steps);
  return prover.run() ? std::move(prover.remedy) : Remedy();
}

}  // namespace lambdajit
