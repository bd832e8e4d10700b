#include "runtime/verify/critical.hpp"

#include <llvm/Support/MathExtras.h>

#include <cstring>
#include <set>

#include "runtime/base/process.hpp"
#include "runtime/base/program_state.hpp"
#include "runtime/device/team.hpp"
#include "runtime/model/scope.hpp"
#include "runtime/proof/bound_call.hpp"
#include "runtime/schedule/jobs.hpp"

int lambdajit_critical_vectors = 0;

namespace lambdajit::critical {
namespace {

constexpr std::int64_t block_bytes = 8 << 10, piece_bytes = 256 << 10;

// Guarded by the runtime mutex.
std::set<lambdajit_critical*>& known() {
  static std::set<lambdajit_critical*> vectors;
  return vectors;
}

std::int64_t load(std::int64_t& word) { return std::atomic_ref(word).load(std::memory_order_relaxed); }

Span first_copy_of(lambdajit_critical& vector) {
  return span_of(vector.copies[0], vector.copies[0] + load(vector.count) * vector.element_size);
}

// Calls `visit(first, last)` for blocks of elements that fit the first-level cache, on all threads.
void in_blocks(const lambdajit_critical& vector, std::int64_t first, std::int64_t last,
               llvm::function_ref<void(std::int64_t, std::int64_t)> visit) {
  const ProgramState program_state;
  const std::int64_t block = llvm::divideCeilSigned(block_bytes, vector.element_size);
  const std::int64_t piece = block * (piece_bytes / block_bytes);
  const auto on_piece = [&](int, std::int64_t k) {
    const std::int64_t end = std::min(last, first + (k + 1) * piece);
    for (std::int64_t at = first + k * piece; at < end; at += block) visit(at, std::min(at + block, end));
  };
  if (last - first <= piece) return on_piece(0, 0);
  const Settings& settings = current_settings();
  run_pieces_in_shares(llvm::divideCeilSigned(last - first, piece),
                       settings.device == device::serial ? 1 : settings.most_threads(), on_piece);
}

bool agree(const lambdajit_critical& vector, int a, int b, std::int64_t first, std::int64_t last) {
  const std::int64_t size = vector.element_size;
  return std::memcmp(vector.copies[a] + first * size, vector.copies[b] + first * size,
                     (last - first) * size) == 0;
}

void copy(const lambdajit_critical& vector, int to, int from, std::int64_t first, std::int64_t last) {
  const std::int64_t size = vector.element_size;
  std::memcpy(vector.copies[to] + first * size, vector.copies[from] + first * size, (last - first) * size);
}

// False if all three differ.
bool repair(lambdajit_critical& vector, std::int64_t i) {
  const bool first_two = agree(vector, 0, 1, i, i + 1), outer_two = agree(vector, 0, 2, i, i + 1);
  if (first_two && outer_two) return true;
  if (!first_two && !outer_two && !agree(vector, 1, 2, i, i + 1)) return false;
  const int loser = first_two ? 2 : outer_two ? 1 : 0;
  copy(vector, loser, (loser + 1) % 3, i, i + 1);
  std::atomic_ref(vector.repairs).fetch_add(1, std::memory_order_relaxed);
  return true;
}

// `reach` gives the bytes of a first copy that are to be voted on.
const char* vote_on_each(llvm::function_ref<Span(lambdajit_critical&, Span)> reach) {
  llvm::SmallVector<std::tuple<lambdajit_critical*, std::int64_t, std::int64_t>, 4> parts;
  std::unique_lock lock(runtime_mutex());
  for (lambdajit_critical* vector : known()) {
    const Span whole = first_copy_of(*vector);
    const Span part = reach(*vector, whole);
    if (!part.overlaps(whole)) continue;
    parts.emplace_back(
        vector, (std::max(part.low, whole.low) - whole.low) / vector->element_size,
        llvm::divideCeilSigned(std::min(part.high, whole.high) - whole.low, vector->element_size));
  }
  lock.unlock();
  for (const auto& [vector, first, last] : parts) {
    if (const char* error = vote(*vector, first, last)) return error;
  }
  return nullptr;
}

void count(int change) {
  std::atomic_ref(lambdajit_critical_vectors).fetch_add(change, std::memory_order_relaxed);
  // A small call may read one too.
  std::atomic_ref(lambdajit_watchers).fetch_add(change, std::memory_order_relaxed);
}

}  // namespace

void add(lambdajit_critical& vector) {
  const std::scoped_lock lock(runtime_mutex());
  known().insert(&vector);
  count(1);
}

void remove(lambdajit_critical& vector) {
  const std::scoped_lock lock(runtime_mutex());
  known().erase(&vector);
  count(-1);
}

const char* vote(lambdajit_critical& vector, std::int64_t first, std::int64_t last) {
  if (load(vector.writers) != 0) return nullptr;
  std::atomic<std::int64_t> first_lost = last;
  in_blocks(vector, first, last, [&](std::int64_t from, std::int64_t to) {
    if (agree(vector, 0, 1, from, to) && agree(vector, 0, 2, from, to)) return;
    for (std::int64_t i = from; i < to; ++i) {
      if (repair(vector, i)) continue;
      for (std::int64_t seen = first_lost; i < seen && !first_lost.compare_exchange_weak(seen, i);) {
      }
    }
  });
  if (first_lost == last) return nullptr;
  return intern("all three copies of element " + std::to_string(first_lost) + " of a critical_vector differ");
}

const char* vote_from(Span bytes) {
  return vote_on_each([&](lambdajit_critical&, Span whole) {
    return whole.contains({bytes.low, bytes.low + 1}) ? bytes : Span();
  });
}

const char* vote_for(const lambdajit_call& call, const Settings& settings) {
  if (!skeleton_of(call).has_steps || call.steps == 0 || settings.error != nullptr) return nullptr;
  const ProgramState program_state;
  const Summary* summary = await_summary(call, settings);
  std::optional<BoundCall> bound;
  if (summary != nullptr) bound.emplace(*summary, call, 0, call.steps);
  const bool knows_all = bound && bound->verdict.footprints_hold &&
                         llvm::all_of(bound->evaluation.footprints, std::mem_fn(&Footprint::is_known));
  llvm::SmallVector<std::uint64_t, 64> words(call.arguments_size / 8);
  std::memcpy(words.data(), call.arguments, 8 * words.size());
  if (bound) words.append(bound->evaluation.slots);

  return vote_on_each([&](lambdajit_critical&, Span whole) {
    const auto leads_there = [&](std::uint64_t word) {
      return word - whole.low <= std::uint64_t(whole.size());
    };
    if (!knows_all) return llvm::any_of(words, leads_there) ? whole : Span();
    Span read;
    for (const Footprint& print : bound->evaluation.footprints) {
      if (print.span().overlaps(whole)) read.include(print.span());
    }
    for (const Slot& slot : summary->slots) {
      const Span place{bound->evaluation.address_of(slot), bound->evaluation.address_of(slot) + 8};
      if (place.overlaps(whole)) read.include(place);
    }
    return read;
  });
}

// What has not changed is not written again.
void spread(lambdajit_critical& vector, std::int64_t first, std::int64_t last) {
  in_blocks(vector, first, last, [&](std::int64_t from, std::int64_t to) {
    if (agree(vector, 0, 1, from, to)) return;
    copy(vector, 1, 0, from, to);
    copy(vector, 2, 0, from, to);
  });
}

}  // namespace lambdajit::critical
