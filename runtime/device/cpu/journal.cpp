// Runs code that keeps a journal, block by block. Threads fill their columns side by side. Then the blocks
// take turns: one takes effect only if none of its steps has stopped, and all before it have taken effect.
#include <llvm/Support/Alignment.h>
#include <llvm/Support/MathExtras.h>

#include <cerrno>
#include <cstring>
#include <memory>

#include "runtime/base/clock.hpp"
#include "runtime/device/cpu/notes.hpp"
#include "runtime/device/cpu/run.hpp"
#include "runtime/device/host_steps.hpp"
#include "runtime/device/team.hpp"
#include "runtime/model/journal.hpp"

namespace lambdajit::cpu {
namespace {

// Columns stay in a core's own caches. Taking turns is worth that only for longer blocks.
constexpr std::int64_t bytes_of_free_block = 64 << 10, bytes_of_chained_block = 256 << 10;
constexpr double block_time = 20 * microsecond;
constexpr std::int64_t fewest_steps_to_append = 256;

struct alignas(64) Scribe {
  explicit Scribe(const Task& task) : steps(task) {}

  struct Packed {
    char* to;
    std::int64_t bytes;
  };

  HostSteps steps;
  llvm::SmallVector<Notes, 4> notes;
  llvm::SmallVector<Packed, 4> packed;
  char* stops = nullptr;
  bool has_stopped = false;
  bool takes_effect = false;
  bool has_tables = false;
};

class JournalRun {
 public:
  explicit JournalRun(const Task& task)
      : task_(task),
        summary_(task.bound->summary),
        remedy_(*task.remedy),
        words_(summary_),
        can_stop_(summary_.journal.can_stop(remedy_.kind == RemedyKind::journal_ahead)),
        is_chained_(can_stop_ || llvm::any_of(remedy_.targets,
                                              [](const auto& target) { return target.way > Remedy::table; })),
        block_(steps_in_block()),
        done_(task.end) {}

  Progress run() {
    const std::int64_t start = now();
    const std::int64_t blocks = llvm::divideCeilSigned(task_.end - task_.begin, block_);
    const int threads = int(std::min<std::int64_t>(task_.threads, blocks));
    if (!hire_scribes(threads)) return {task_.begin, Progress::no_memory};
    const auto run_phase = [&](lambdajit_phase phase, int thread, std::int64_t block) {
      const std::int64_t begin = task_.begin + block * block_, count = std::min(block_, task_.end - begin);
      Scribe& scribe = scribes_[thread];
      if (phase == lambdajit_gather) take_notes(scribe, begin, count);
      if (phase == lambdajit_advance) take_turn(scribe, begin, count);
      if (phase == lambdajit_scatter) apply_rest(scribe, begin, count);
    };
    if (is_chained_) {
      run_chain(blocks, threads, run_phase, &is_over_);
    } else {
      run_pieces_in_shares(blocks, threads, [&](int thread, std::int64_t block) {
        for (const lambdajit_phase phase : {lambdajit_gather, lambdajit_advance, lambdajit_scatter})
          run_phase(phase, thread, block);
      });
    }
    for (const Scribe& scribe : scribes_) {
      for (const Notes& notes : scribe.notes) {
        if (scribe.has_tables && notes.table != nullptr) notes.merge_table();
      }
    }
    return {.done = done_, .trouble = trouble_, .busy = (now() - start) * threads, .detour = block_};
  }

 private:
  std::int64_t steps_in_block() const {
    std::int64_t row = 1;
    for (const Note& note : summary_.journal.notes)
      row += (note.leader == absent ? 4 : 0) + (note.constant == 0 ? note.size : 0);
    std::int64_t steps = std::min((is_chained_ ? bytes_of_chained_block : bytes_of_free_block) / row,
                                  (task_.end - task_.begin) / (4 * task_.threads));
    if (task_.time_per_step > 0) steps = std::min(steps, std::int64_t(block_time / task_.time_per_step));
    // The block that finds a vector full runs again, in order.
    for (const auto [note, target] : llvm::zip(summary_.journal.notes, remedy_.targets)) {
      if (target.way == Remedy::appended)
        steps = std::min(steps, std::max(target.span.size() / note.size / 8, fewest_steps_to_append));
    }
    if (steps >= 256) steps = steps / 64 * 64;
    return std::int64_t(llvm::alignTo(std::max<std::int64_t>(steps, 1), task_.code.remarks.steps_at_once));
  }

  // Gives the bytes that it has laid out from `memory` on.
  std::size_t lay_out(Scribe& scribe, std::uintptr_t memory) const {
    std::size_t size = 0;
    const auto take = [&](std::int64_t bytes) {
      // A line apart, or the rows of one step would share a set of the cache.
      return reinterpret_cast<char*>(memory + std::exchange(size, llvm::alignTo(size + bytes + 64, 64)));
    };
    scribe.stops = take(block_);
    for (const auto [notes, target] : llvm::zip(scribe.notes, remedy_.targets)) {
      notes.places = notes.note.leader != absent ? scribe.notes[notes.note.leader].places
                                                 : reinterpret_cast<std::uint32_t*>(take(4 * block_));
      notes.values = take(notes.note.constant == 0 ? notes.note.size * block_ : 0);
      if (target.way == Remedy::table) notes.table = take(notes.table_bytes());
    }
    return size;
  }

  bool hire_scribes(int threads) try {
    Scribe first(task_);
    first.steps.resize(words_.end);
    first.packed.resize(remedy_.targets.size());
    for (const auto [k, note, target] : llvm::enumerate(summary_.journal.notes, remedy_.targets)) {
      const NodeId base =
          note.kind != Note::append ? summary_.bases[summary_.accesses[note.access].base].node : note.end;
      const Notes notes = note.leader != absent
                              ? Notes(note, first.notes[note.leader])
                              : Notes(note, target.span, task_.bound->evaluation.value(base));
      first.notes.push_back(notes);
      first.steps.set_slot(words_.of_note(k, JournalWords::low), reinterpret_cast<std::uintptr_t>(notes.low));
      first.steps.set_slot(words_.of_note(k, JournalWords::idle), notes.idle);
    }
    for (const auto [k, fence] : llvm::enumerate(remedy_.fences)) {
      first.steps.set_slot(words_.fences + 2 * k, fence.low);
      first.steps.set_slot(words_.fences + 2 * k + 1, fence.size());
    }
    for (const auto [k, read] : llvm::enumerate(summary_.journal.reads)) {
      const Span pen = task_.bound->evaluation.footprints[read.access].span();
      first.steps.set_slot(words_.pens + 2 * k, pen.low);
      first.steps.set_slot(words_.pens + 2 * k + 1, std::max<std::int64_t>(pen.size() - read.size + 1, 0));
    }

    const std::size_t size = lay_out(first, 0);
    memory_.reset(static_cast<char*>(std::malloc(size * threads + 64)));
    if (memory_ == nullptr) return false;
    scribes_.reserve(threads);
    for (int k = 0; k < threads; ++k)
      lay_out(scribes_.emplace_back(first), llvm::alignAddr(memory_.get(), llvm::Align(64)) + k * size);
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }

  void take_notes(Scribe& scribe, std::int64_t begin, std::int64_t count) const {
    const auto set_column = [&](std::uint32_t word, const void* column, std::int64_t size) {
      scribe.steps.set_slot(word, reinterpret_cast<std::uintptr_t>(column) - begin * size);
    };
    set_column(words_.stops, scribe.stops, 1);
    for (const auto [k, notes] : llvm::enumerate(scribe.notes)) {
      set_column(words_.of_note(k, JournalWords::places), notes.places, 4);
      set_column(words_.of_note(k, JournalWords::values), notes.values, notes.note.size);
    }
    scribe.steps.run(begin, begin + count);
    scribe.has_stopped = can_stop_ && std::memchr(scribe.stops, 1, count) != nullptr;
    for (const auto [notes, packed] : llvm::zip(scribe.notes, scribe.packed)) {
      if (notes.note.kind == Note::append) packed.bytes = notes.pack(count);
    }
  }

  char*& end_of(const Note& append) const {
    return *reinterpret_cast<char**>(task_.bound->evaluation.value(append.end));
  }

  Progress::Trouble trouble_of(const Scribe& scribe) const {
    if (scribe.has_stopped) return Progress::stopped;
    for (const auto [notes, packed, target] : llvm::zip(scribe.notes, scribe.packed, remedy_.targets)) {
      if (target.way == Remedy::appended &&
          packed.bytes > target.span.high - reinterpret_cast<std::int64_t>(end_of(notes.note)))
        return Progress::full;
    }
    return Progress::none;
  }

  void take_turn(Scribe& scribe, std::int64_t begin, std::int64_t count) {
    if (const Progress::Trouble trouble = is_over_ ? Progress::none : trouble_of(scribe)) {
      trouble_ = trouble;
      done_ = begin;
      is_over_ = true;
    }
    scribe.takes_effect = !is_over_;
    if (!scribe.takes_effect) return;
    llvm::SmallVector<const Notes*, 16> interleaved;
    for (const auto [notes, packed, target] : llvm::zip(scribe.notes, scribe.packed, remedy_.targets)) {
      if (target.way == Remedy::ordered) notes.apply(0, count);
      if (target.way == Remedy::interleaved) interleaved.push_back(&notes);
      if (target.way == Remedy::appended && packed.bytes != 0)
        packed.to = std::exchange(end_of(notes.note), end_of(notes.note) + packed.bytes);
    }
    for (std::int64_t i = 0; !interleaved.empty() && i < count; ++i) {
      for (const Notes* notes : interleaved) notes->apply(i, i + 1);
    }
  }

  // What the steps from `begin` on read one after another. Chained blocks go to any thread.
  llvm::SmallVector<Span, 8> input_of_block(std::int64_t begin) const {
    constexpr std::int64_t fewest_steps = 1 << 18;  // Less input than that is in a near cache.
    llvm::SmallVector<Span, 8> spans;
    if (is_chained_ || task_.call.steps < fewest_steps) return spans;
    for (const auto [access, print] : llvm::zip(summary_.accesses, task_.bound->evaluation.footprints)) {
      const std::int64_t low = print.offset + print.step * begin;
      if (!access.writes() && print.is_known && print.is_exact && print.spread == 0 && print.step > 0 &&
          print.step <= 64 &&
          llvm::none_of(spans, [&](Span other) { return std::abs(other.low - low) < 64; }))
        spans.push_back({low, std::min(low + print.step * block_, print.high)});
    }
    return spans;
  }

  void apply_rest(Scribe& scribe, std::int64_t begin, std::int64_t count) const {
    if (!scribe.takes_effect) {
      errno = 0;
      return;
    }
    const auto input = input_of_block(begin + count);
    ComingInput coming(input);
    for (const auto [notes, packed, target] : llvm::zip(scribe.notes, scribe.packed, remedy_.targets)) {
      if (target.way == Remedy::apart) notes.apply(0, count);
      if (target.way == Remedy::appended && packed.bytes != 0)
        std::memcpy(packed.to, notes.values, packed.bytes);
      if (target.way != Remedy::table) continue;
      if (!scribe.has_tables) notes.clear_table();
      notes.apply_to_table(count, coming);
    }
    scribe.has_tables = true;
  }

  const Task& task_;
  const Summary& summary_;
  const Remedy& remedy_;
  const JournalWords words_;
  const bool can_stop_;
  const bool is_chained_;
  const std::int64_t block_;
  std::unique_ptr<char, decltype(&std::free)> memory_{nullptr, std::free};
  std::vector<Scribe> scribes_;
  std::int64_t done_;
  Progress::Trouble trouble_ = Progress::none;
  std::atomic<bool> is_over_ = false;
};

}  // namespace

Progress run_with_journal(const Task& task) { return JournalRun(task).run(); }

}  // namespace lambdajit::cpu
