// A call goes through in pieces, each with a copy of just its own footprint, so that copies overlap kernels
// and the data may be larger than the device. A piece is committed once all its results are on the host, and
// pieces are committed in order; so whatever fails, the CPU can take over at a clean boundary.
#include <llvm/ADT/Sequence.h>
#include <llvm/Support/MathExtras.h>

#include <cstring>
#include <deque>

#include "runtime/device/cuda/conveyor.hpp"
#include "runtime/device/cuda/gpu.hpp"
#include "runtime/device/cuda/sequence.hpp"
#include "runtime/device/cuda/total.hpp"

namespace lambdajit::cuda {
namespace {

// Long enough to hide the driver's calls, and short enough that staging stays in the host's cache.
constexpr std::int64_t piece_bytes = 16 << 20;
// The threads that a large device holds at once.
constexpr std::int64_t fewest_steps = 256 << 10;
constexpr std::int64_t most_steps = std::int64_t{1} << 36;
constexpr std::int64_t exact_blocks = 1024;

// Ends the program as the element would have on the host.
[[noreturn]] void abort_like(const Stop& stop) {
  using Abort = void (*)(std::uint64_t, ...);
  if (stop.callee != Stop::trap) {
    reinterpret_cast<Abort>(stop.callee)(stop.arguments[0], stop.arguments[1], stop.arguments[2],
                                         stop.arguments[3]);
  }
  __builtin_trap();
}

const Program& program_of(const Task& task) { return *static_cast<const Program*>(task.code.entry); }

class Pipeline {
 public:
  Pipeline(CudaGpu& device, const Task& task)
      : device_(device),
        pool_(device.pool),
        task_(task),
        summary_(task.bound->summary),
        evaluation_(task.bound->evaluation),
        variant_(task.code.variant),
        program_(program_of(task)),
        transfer_(task.trace, task.threads),
        map_(summary_),
        has_cells_(variant_.mode.independent && !summary_.cells.empty()),
        whole_(summary_, evaluation_, task.resident, has_cells_),
        total_(device, task.call, summary_, evaluation_, has_cells_),
        done_(task.begin) {
    words_.resize(sizeof(Launch) / 8 + map_.addresses);
    words_[offsetof(Launch, arguments) / 8] = reinterpret_cast<Address>(task.call.arguments);
    std::copy_n(evaluation_.slots.begin(), summary_.slots.size(), slots());
    for (const void* address : program_.addresses) words_.push_back(reinterpret_cast<Address>(address));
    words_.append(program_.shape.total_words(), 0);
  }

  std::int64_t done() const { return done_; }

  // When memory runs out, tries again with an empty pool, and then with ever smaller pieces.
  llvm::Error run() {
    std::int64_t length = first_length();
    for (bool has_emptied = false;; has_emptied = true) {
      bool ran_out = false;
      llvm::Error error = llvm::handleErrors(run_pieces_of(length), [&](std::unique_ptr<DriverError> cause) {
        ran_out = cause->code == DriverError::out_of_memory;
        return llvm::Error(std::move(cause));
      });
      if (!error) return error;
      for (const Lane& lane : pool_.lanes) driver().synchronise.address(lane.stream);
      const bool would_repeat = launched_ > done_ && (whole_.written & task_.resident) != 0;
      if (!ran_out || would_repeat || (has_emptied && (length == 1 || !can_split()))) return error;
      llvm::consumeError(std::move(error));
      pool_.trim(0);
      if (has_emptied) length /= 2;
    }
  }

 private:
  struct Piece {
    Lane& lane;
    std::int64_t begin, end;
    Layout layout;
  };

  std::uint64_t* slots() { return words_.data() + sizeof(Launch) / 8; }
  std::int64_t steps() const { return task_.call.steps; }
  // Steps may meet through atomics, and a region's arrays are there already.
  bool can_split() const {
    const Verdict& verdict = task_.bound->verdict;
    return (verdict.stable == Stable::all || verdict.stops_at_effects) &&
           variant_.mode.remedy == RemedyKind::none && task_.shifts.empty() &&
           skeleton_of(task_.call).is_sliceable;
  }

  bool is_copied(std::size_t k) const {
    const Access& access = summary_.accesses[k];
    if (has(task_.resident, access.base) || (has_cells_ && access.kind == AccessKind::cell)) return false;
    return !access.is_table ||
           llvm::none_of(variant_.tables, [&](const auto& table) { return table.base == access.base; });
  }

  Copies copies_for(std::int64_t length) const {
    evaluation_.narrow_to(done_, std::min(done_ + length, steps()));
    return {summary_, evaluation_, task_.resident, has_cells_};
  }

  // What no step writes and most pieces read is sent only once.
  std::uint64_t common_bases(std::int64_t length) const {
    if (length >= steps() - done_) return 0;
    const Copies piece = copies_for(length);
    std::uint64_t common = 0;
    for (const auto [base, hull] : llvm::enumerate(whole_.hulls)) {
      const bool is_written = llvm::any_of(llvm::seq(whole_.hulls.size()), [&](std::size_t other) {
        return has(whole_.written, other) && whole_.hulls[other].overlaps(hull);
      });
      if (!is_written && 4 * piece.hulls[base].size() >= 3 * hull.size()) common |= std::uint64_t{1} << base;
    }
    return common;
  }

  std::int64_t first_length() const {
    const std::int64_t all = std::min(steps() - done_, most_steps);
    const std::int64_t pieces = std::min(whole_.bytes / piece_bytes, all / fewest_steps);
    if (pieces < 2 || !can_split()) return all;
    const std::int64_t length = llvm::alignTo(llvm::divideCeil(all, pieces), 1024);
    // Pieces that each write all over the same memory would each copy all of it.
    const Copies piece = copies_for(length);
    for (const auto [base, hull] : llvm::enumerate(whole_.hulls)) {
      const std::int64_t overlap = (pieces - 1) * (piece.hulls[base].size() - hull.size() / pieces);
      if (has(whole_.written, base) && overlap > whole_.bytes / 4) return all;
    }
    return length;
  }

  void point_at(const Layout& layout, Address buffer) {
    for (std::uint32_t base = 0; base < layout.shifts.size(); ++base) {
      if (!has(layout.bases, base)) continue;
      slots()[map_.bases + base] =
          buffer + layout.shifts[base] + evaluation_.value(summary_.bases[base].node);
      slots()[map_.marks + base] = slots()[map_.bases + base] + layout.marks_offset();
    }
  }

  llvm::Error upload_common() {
    for (const auto [k, base] : llvm::enumerate(summary_.bases)) {
      slots()[map_.bases + k] = evaluation_.value(base.node) + (task_.shifts.empty() ? 0 : task_.shifts[k]);
    }
    if (common_ == 0) return llvm::Error::success();
    evaluation_.narrow_to(done_, steps());
    const Layout layout(summary_, evaluation_.footprints, 0,
                        [&](std::size_t k) { return is_copied(k) && is_common(k); });
    if (llvm::Error error = pool_.common.reserve(layout.size())) return error;
    point_at(layout, pool_.common.address());
    return convey(layout, pool_.common.address(), pool_.lanes.front());
  }

  llvm::Error convey(const Layout& layout, Address buffer, const Lane& lane) const {
    const Conveyor conveyor(pool_, transfer_, lane.stream);
    return Transfer::for_each_read(layout, buffer, [&](auto... part) { return conveyor.send(part...); });
  }

  llvm::Error run_pieces_of(std::int64_t length) {
    common_ = common_bases(length);
    if (llvm::Error error = upload_common()) return error;
    const std::size_t total_words = program_.shape.total_words();
    if (total_words != 0) llvm::copy(total_.bytes(), reinterpret_cast<char*>(words_.end() - total_words));
    std::deque<Piece> queued;
    const Lane* previous = nullptr;
    const std::size_t lanes = task_.tuning.value_or(Knob::streams, int(pool_.lanes.size()));
    for (std::int64_t next = done_, number = 0; done_ < steps();) {
      if (next == steps() || queued.size() == lanes) {
        if (llvm::Error error = commit(queued.front())) return error;
        queued.pop_front();
        continue;
      }
      const std::int64_t end = std::min(next + length, steps());
      evaluation_.narrow_to(next, end);
      Lane& lane = pool_.lanes[number++ % lanes];
      queued.push_back({lane, next, end,
                        Layout(summary_, evaluation_.footprints, variant_.mode.marked,
                               [&](std::size_t k) { return is_own(k); })});
      if (llvm::Error error = queue(queued.back(), std::exchange(previous, &lane))) {
        queued.pop_back();
        for (const Piece& earlier : queued) {
          if (llvm::errorToBool(commit(earlier))) break;
        }
        return error;
      }
      next = end;
    }
    return llvm::Error::success();
  }

  bool is_common(std::size_t k) const { return has(common_, summary_.base_on_gpu(summary_.accesses[k])); }
  bool is_own(std::size_t k) const { return is_copied(k) && !is_common(k); }
  static bool stages_results(const Layout& layout) {
    return Transfer::download_size(layout) <= StagingBuffer::largest;
  }

  std::int64_t most_blocks() const {
    const Shape& shape = program_.shape;
    if (shape.is_tunable != 0 && task_.tuning[Knob::grid] != 0) return task_.tuning[Knob::grid];
    if (shape.table_entries != 0) return 4 * device_.multiprocessors;  // Each block has tables to merge.
    if (shape.skeleton == lambdajit_map) return std::numeric_limits<std::int32_t>::max();
    // Exact maths keeps the grouping from depending on the device.
    return variant_.mode.regroup ? 8 * device_.multiprocessors : exact_blocks;
  }

  llvm::Error queue(Piece& piece, const Lane* previous) {
    if (!piece.layout.foresees_writes)
      return llvm::createStringError("the writes of a piece could not be foreseen");
    const Sequence sequence{program_.shape,          task_.call,   piece.begin, piece.end,
                            device_.multiprocessors, most_blocks()};
    const std::size_t size = piece.layout.size() + spill_size() + sequence.scratch_size();
    return in_turn([&] { return piece.lane.data.reserve(size); }, [&] { return send(piece, previous); },
                   [&] { return compute(piece, sequence, previous); }, [&] { return fetch(piece); });
  }

  std::size_t spill_size() const {
    return 8 * words_.size() > most_parameter_bytes ? llvm::alignTo(8 * words_.size(), 256) : 0;
  }

  llvm::Error send(const Piece& piece, const Lane* previous) const {
    Lane& lane = piece.lane;
    const Layout& layout = piece.layout;
    const auto zero = [&](Address at, std::size_t size) {
      return size != 0 ? driver().fill(at, 0, size, lane.stream) : llvm::Error::success();
    };
    const bool has_clear_counters = std::exchange(lane.has_clear_counters, false);
    lane.mailbox->stop.callee = Stop::none;
    const std::size_t size = Transfer::upload_size(layout);
    return in_turn(
        [&] { return zero(lane.counters.address(), has_clear_counters ? 0 : sizeof(Counters)); },
        [&] { return zero(lane.data.address() + layout.marks_offset(), layout.marked_size); },
        [&] {
          if (size > StagingBuffer::largest) return convey(layout, lane.data.address(), lane);
          return in_turn(
              [&] { return lane.in.reserve(size); },
              [&] { return transfer_.upload(layout, lane.data.address(), lane.in.data(), lane.stream); });
        },
        [&] {
          // Kernels run in the order of their pieces, and each takes its total from the one
          // before.
          return previous != nullptr ? driver().wait_for_event(lane.stream, previous->computed, 0)
                                     : llvm::Error::success();
        });
  }

  llvm::Error compute(const Piece& piece, const Sequence& sequence, const Lane* previous) {
    const Lane& lane = piece.lane;
    const Layout& layout = piece.layout;
    const Address data = lane.data.address();
    point_at(layout, data);
    slots()[map_.stopped] = lane.counters.address() + offsetof(Counters, stopped);
    slots()[map_.stop] = reinterpret_cast<Address>(&lane.mailbox->stop);
    const Launcher launch{program_, lane.stream,          lane.counters.address(),
                          words_,   data + layout.size(), task_.tuning[Knob::cache]};
    const auto total_of = [](const Lane* owner) {
      return owner != nullptr ? reinterpret_cast<Address>(owner->mailbox->total) : 0;
    };
    launched_ = piece.end;
    return in_turn(
        [&] {
          return sequence.queue(launch, launch.spill + spill_size(), total_of(previous), total_of(&lane));
        },
        [&] {
          return piece.end < steps() ? driver().record_event(lane.computed, lane.stream)
                                     : llvm::Error::success();
        },
        [&] {
          const std::int64_t words = layout.marked_size / 32;
          if (words == 0) return llvm::Error(llvm::Error::success());
          return launch(
              "pack_marks", llvm::divideCeilSigned(words, program_.shape.block),
              {.end = words, .from = data + layout.marks_offset(), .to = data + layout.bits_offset()});
        });
  }

  llvm::Error fetch(Piece& piece) const {
    Lane& lane = piece.lane;
    if (fills_only_start(task_.call) && !piece.layout.writes.empty()) {
      if (llvm::Error error = driver().synchronise(lane.stream)) return error;
      keep_selected(piece.layout, *reinterpret_cast<const std::int64_t*>(lane.mailbox->total));
    }
    if (!stages_results(piece.layout)) return llvm::Error::success();
    if (llvm::Error error = lane.out.reserve(Transfer::download_size(piece.layout))) return error;
    return Transfer::for_each_result(piece.layout, lane.data.address(), lane.out.data(),
                                     [&](auto... part) { return transfer_.download(part..., lane.stream); });
  }

  // The outputs have room only for the values that go there.
  void keep_selected(Layout& layout, std::int64_t kept) const {
    evaluation_.narrow_to(0, kept);
    auto footprints = evaluation_.footprints;
    evaluation_.narrow_to(0, steps() - kept);
    for (const auto [k, access] : llvm::enumerate(summary_.accesses)) {
      if (access.role == Role::reject) footprints[k] = evaluation_.footprints[k];
    }
    evaluation_.narrow_to(0, steps());
    for (const auto [k, access] : llvm::enumerate(summary_.accesses)) {
      if (access.role == Role::other) footprints[k] = evaluation_.footprints[k];
    }
    layout.find_writes(footprints, [&](std::size_t k) { return is_own(k); });
  }

  llvm::Error commit(const Piece& piece) {
    Lane& lane = piece.lane;
    if (llvm::Error error = driver().synchronise(lane.stream)) return error;
    const Stop stop = lane.mailbox->stop;
    if (stop.callee == Stop::needs_host)
      return llvm::createStringError("an element took a path that needs the host");
    if (stop.callee != Stop::none) abort_like(stop);
    lane.has_clear_counters = true;

    llvm::sys::OwningMemoryBlock held;
    const bool is_staged = stages_results(piece.layout);
    if (llvm::Error error = is_staged ? llvm::Error::success() : convey_results(piece, held)) return error;
    if (llvm::Error error = total_.commit(lane.mailbox->total, lane.stream)) return error;
    if (is_staged || held.base() != nullptr)
      transfer_.commit(piece.layout, is_staged ? lane.out.data() : static_cast<char*>(held.base()));
    done_ = piece.end;
    return llvm::Error::success();
  }

  // To their places if the CPU could still repeat the steps after any part of that, and otherwise to `held`.
  llvm::Error convey_results(const Piece& piece, llvm::sys::OwningMemoryBlock& held) const {
    const Conveyor conveyor(pool_, transfer_, piece.lane.stream);
    const Address data = piece.lane.data.address();
    if (!piece.layout.results_go_straight()) {
      if (llvm::Error error = holding_area(Transfer::download_size(piece.layout)).moveInto(held))
        return error;
      return Transfer::for_each_result(piece.layout, data, static_cast<char*>(held.base()),
                                       [&](auto... part) { return conveyor.fetch(part...); });
    }
    for (const Layout::Write& write : piece.layout.writes) {
      char* place = reinterpret_cast<char*>(write.host.low);
      if (llvm::Error error = conveyor.fetch(place, data + write.offset, write.host.size())) return error;
    }
    return llvm::Error::success();
  }

  CudaGpu& device_;
  Pool& pool_;
  const Task& task_;
  const Summary& summary_;
  Evaluation& evaluation_;
  const Variant& variant_;
  const Program& program_;
  const Transfer transfer_;
  const WordMap map_;
  const bool has_cells_;
  const Copies whole_;
  Total total_;
  llvm::SmallVector<std::uint64_t, 128> words_;
  std::uint64_t common_ = 0;
  std::int64_t launched_ = 0;
  std::int64_t done_;
};

}  // namespace

tune::Choices CudaGpu::offer(const Task& task) const {
  tune::Choices choices;
  if (task.code.remarks.tuning[Knob::block] != 0) {
    choices[Knob::items] = {1, 2, 4, 8};
    choices[Knob::block] = {64, 128, 256, 512, 1024};
    choices[Knob::grid] = {2 * multiprocessors, 8 * multiprocessors, 32 * multiprocessors};
  }
  const Copies copies(task.bound->summary, task.bound->evaluation, task.resident, true);
  if (copies.bytes >= 2 * piece_bytes) choices[Knob::streams] = {1, 2};  // All three are used otherwise.
  choices[Knob::cache] = {prefer_l1, prefer_shared};
  return choices;
}

Progress CudaGpu::run(const Task& task) {
  Turn turn(*this);
  if (llvm::Error error =
          in_turn([&] { return turn.check(); }, [&] { return program_of(task).load(connections); }))
    return {task.begin, Progress::failure, llvm::toString(std::move(error))};
  const std::size_t pooled = pool.size();
  Pipeline pipeline(*this, task);
  llvm::Error error = pipeline.run();
  pool.trim(memory / 8);  // The rest of the program may want the device too.
  if (error) return {pipeline.done(), Progress::failure, llvm::toString(std::move(error))};
  return {.done = pipeline.done(), .is_cold = pool.size() > pooled};
}

}  // namespace lambdajit::cuda
