#include "runtime/device/cpu/notes.hpp"

#include <immintrin.h>
#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <limits>

#include "runtime/base/machine.hpp"

namespace lambdajit::cpu {
namespace {

constexpr std::int64_t most_copies = 8, largest_copied_table = 4 << 10;
constexpr std::uint32_t most_masked_entries = 8;

template <class T>
T load(const char* place) {
  T value;
  std::memcpy(&value, place, sizeof value);
  return value;
}

template <class T>
void store(char* place, T value) {
  std::memcpy(place, &value, sizeof value);
}

// Calls `use` with a zero of the unsigned type that has this size, if there is one.
template <class Use>
bool with_unsigned(std::uint32_t size, Use use) {
  switch (size) {
    case 1: return use(std::uint8_t{}), true;
    case 2: return use(std::uint16_t{}), true;
    case 4: return use(std::uint32_t{}), true;
    case 8: return use(std::uint64_t{}), true;
    default: return false;
  }
}

// Calls `use` with the size, as a constant if it is a common one.
template <class Use>
void with_size(std::size_t size, Use use) {
  if (size == 16) return use(std::integral_constant<std::size_t, 16>());
  if (!with_unsigned(size, [&]<class U>(U) { use(std::integral_constant<std::size_t, sizeof(U)>()); }))
    use(size);
}

// Calls `use(identity, operation)` for an update that commutes.
template <class Use>
void with_operation(Note::Kind kind, std::uint32_t size, Use use) {
  with_unsigned(size, [&]<class U>(U zero) {
    using S = std::make_signed_t<U>;
    const auto least = [](auto a, auto b) { return std::min(a, b); };
    const auto greatest = [](auto a, auto b) { return std::max(a, b); };
    switch (kind) {
      case Note::add: return use(zero, [](U a, U b) { return U(a + b); });
      case Note::subtract: return use(zero, [](U a, U b) { return U(a - b); });
      case Note::bit_and: return use(U(~zero), [](U a, U b) { return U(a & b); });
      case Note::bit_or: return use(zero, [](U a, U b) { return U(a | b); });
      case Note::bit_xor: return use(zero, [](U a, U b) { return U(a ^ b); });
      case Note::smin: return use(std::numeric_limits<S>::max(), least);
      case Note::smax: return use(std::numeric_limits<S>::min(), greatest);
      case Note::umin: return use(U(~zero), least);
      default: return use(zero, greatest);
    }
  });
}

// Calls `use` with a function that gives the operand of a step.
template <class T, class Use>
void with_operands(const Notes& notes, Use use) {
  if (notes.note.constant != 0)
    return use([constant = T(notes.note.constant)](std::int64_t) { return constant; });
  use([values = notes.values](std::int64_t i) { return load<T>(values + i * sizeof(T)); });
}

template <class T, class Operation>
void update(const Notes& notes, std::int64_t begin, std::int64_t end, Operation operation) {
  with_operands<T>(notes, [&, own = notes](auto operand) {  // No store can reach a copy.
    for (std::int64_t i = begin; i < end; ++i) {
      if (own.places[i] >= own.idle) continue;
      char* place = own.low + own.places[i];
      const T old = load<T>(place), result = operation(old, operand(i));
      if (!own.note.is_conditional || result != old) store(place, result);
    }
  });
}

bool are_side_by_side(const std::uint32_t* places, std::uint32_t count, std::uint32_t size) {
  if (places[count - 1] - places[0] != (count - 1) * size) return false;
  std::uint32_t differences = 0;
  for (std::uint32_t i = 0, expected = places[0]; i < count; ++i, expected += size)
    differences |= places[i] ^ expected;
  return differences == 0;
}

void store_all(const Notes& notes, std::int64_t begin, std::int64_t end) {
  const Notes own = notes;
  const std::uint32_t size = own.note.size;
  if (std::max(own.places[begin], own.places[end - 1]) < own.idle &&
      are_side_by_side(own.places + begin, end - begin, size)) {
    std::memcpy(own.low + own.places[begin], own.values + begin * size, (end - begin) * size);
    return;
  }
  const auto store_each = [&](auto bytes) {
    for (std::int64_t i = begin; i < end; ++i) {
      if (own.places[i] < own.idle) std::memcpy(own.low + own.places[i], own.values + i * bytes, bytes);
    }
  };
  with_size(size, store_each);
}

constexpr std::uint32_t entries_at_once = 4;

// With so few entries, nearly every update would wait for an earlier one. So each has a vector of its own.
// Sums the values of the first `count` steps, a multiple of eight, or without `Weighs` counts those steps.
template <class T, bool Weighs>
[[gnu::target("avx2")]] std::array<T, entries_at_once> sum_entries(const Notes& notes, std::uint32_t first,
                                                                   std::int64_t count, ComingInput& coming) {
  ComingInput input = coming;  // In registers.
  constexpr std::int64_t lanes = 32 / sizeof(T);
  using Numbers [[gnu::vector_size(32)]] = T;
  using Places [[gnu::vector_size(4 * lanes)]] = std::uint32_t;
  Numbers sums[entries_at_once] = {};
  for (std::int64_t i = 0; i < count; i += lanes) {
    Places narrow;
    Numbers values = Numbers{} + 1;
    std::memcpy(&narrow, notes.places + i, sizeof narrow);
    if constexpr (Weighs) std::memcpy(&values, notes.values + i * sizeof(T), sizeof values);
    if (i % 16 == 0) input.fetch_line();
    const Numbers places = __builtin_convertvector(narrow, Numbers);
    for (std::uint32_t k = 0; k < entries_at_once; ++k)
      sums[k] += Numbers(places == T(first + k * notes.place_stride)) & values;
  }
  coming = input;
  std::array<T, entries_at_once> totals{};
  for (std::uint32_t k = 0; k < entries_at_once; ++k) {
    for (std::int64_t lane = 0; lane < lanes; ++lane) totals[k] += sums[k][lane];
  }
  return totals;
}

template <class T>
void sum_into_table(const Notes& notes, std::int64_t count, ComingInput& coming) {
  const std::uint64_t stride = notes.place_stride;
  for (std::uint64_t first = notes.first_place; first < notes.idle; first += entries_at_once * stride) {
    const auto add = [&](const auto& totals, T factor) {
      for (std::uint64_t k = 0; k < entries_at_once && first + k * stride < notes.idle; ++k) {
        char* entry = notes.table + first + k * stride;
        store<T>(entry, load<T>(entry) + totals[k] * factor);
      }
    };
    notes.note.constant != 0
        ? add(sum_entries<std::uint32_t, false>(notes, first, count, coming), T(notes.note.constant))
        : add(sum_entries<T, true>(notes, first, count, coming), 1);
  }
}

// For each set of idle lanes among eight, the numbers of the others.
constexpr auto packings = [] {
  std::array<std::uint64_t, 256> made{};
  for (unsigned idle = 0; idle < made.size(); ++idle) {
    for (unsigned lane = 8; lane-- > 0;) {
      if ((idle >> lane & 1) == 0) made[idle] = made[idle] << 8 | lane;
    }
  }
  return made;
}();

// Of values with four or eight bytes, as far as vectors go. Gives the bytes kept, and moves `step` on.
[[gnu::target("avx2,popcnt")]] std::int64_t pack_vectors(const Notes& notes, std::int64_t count,
                                                         std::int64_t& step) {
  const std::int64_t size = notes.note.size, lanes = 32 / size;
  const std::uint32_t* places = notes.places;
  char *const values = notes.values, *to = values;
  const __m256i spread =
      size == 4 ? _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7) : _mm256_setr_epi32(0, 0, 1, 1, 2, 2, 3, 3);
  std::int64_t i = 0;
  for (; i + 8 <= count; i += lanes) {
    const __m256i idle =
        _mm256_permutevar8x32_epi32(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(places + i)), spread);
    const unsigned mask = _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_slli_epi32(idle, 31)));
    const __m256i kept =
        _mm256_permutevar8x32_epi32(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(values + i * size)),
                                    _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(std::int64_t(packings[mask]))));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), kept);
    to += 32 - 4 * std::popcount(mask);
  }
  step = i;
  return to - values;
}

}  // namespace

Notes::Notes(const Note& note, Span target, std::uint64_t base)
    : note(note),
      low(reinterpret_cast<char*>(target.low & -8)),
      idle(note.kind == Note::append ? 1 : llvm::alignTo(target.size() + target.low % 8, 8)),
      copies(idle <= largest_copied_table ? most_copies : 1),
      table_stride(std::int64_t(llvm::alignTo(std::uint64_t{idle} + 8, 64))),
      place_stride(note.field.stride != 0 ? note.field.stride : idle + 1) {
  first_place = llvm::mod(std::int64_t(base + note.field.offset) - (target.low & -8), place_stride);
}

Notes::Notes(const Note& follower, const Notes& leader) : Notes(leader) {
  note = follower;
  low += follower.distance;
}

void Notes::apply(std::int64_t begin, std::int64_t end) const {
  const auto update_floats = [&](auto operation) {
    note.size == 4 ? update<float>(*this, begin, end, operation)
                   : update<double>(*this, begin, end, operation);
  };
  if (note.kind == Note::store) return store_all(*this, begin, end);
  if (note.kind == Note::float_add) return update_floats(std::plus());
  if (note.kind == Note::float_subtract) return update_floats(std::minus());
  with_operation(note.kind, note.size,
                 [&]<class T>(T, auto operation) { update<T>(*this, begin, end, operation); });
}

void Notes::clear_table() const {
  with_operation(note.kind, note.size, [&]<class T>(T identity, auto) {
    std::fill_n(reinterpret_cast<T*>(table), table_bytes() / sizeof(T), identity);
  });
}

// A step that makes no update has the entry after the last, so nothing branches.
void Notes::apply_to_table(std::int64_t count, ComingInput& coming) const {
  const bool has_few = idle / place_stride <= most_masked_entries && note.kind == Note::add && note.size >= 4;
  const std::int64_t summed = has_few && vector_level() >= 3 ? count / 8 * 8 : 0;
  if (summed != 0)
    note.size == 4 ? sum_into_table<std::uint32_t>(*this, summed, coming)
                   : sum_into_table<std::uint64_t>(*this, summed, coming);
  with_operation(note.kind, note.size, [&]<class T>(T, auto operation) {
    with_operands<T>(*this, [own = *this, summed, count, operation](auto operand) {
      const std::uint32_t* places = own.places;
      char* tables[most_copies];
      for (std::int64_t k = 0; k < most_copies; ++k)
        tables[k] = own.table + k % own.copies * own.table_stride;
      const auto apply_one = [&](std::int64_t i, char* copy) {
        char* entry = copy + places[i];
        store<T>(entry, operation(load<T>(entry), operand(i)));
      };
      std::int64_t i = summed;
      for (; i + most_copies <= count; i += most_copies) {
        for (std::int64_t k = 0; k < most_copies; ++k) apply_one(i + k, tables[k]);
      }
      for (; i < count; ++i) apply_one(i, tables[0]);
    });
  });
}

// An entry that is still the identity may be no place of the program's at all.
void Notes::merge_table() const {
  const Note::Kind kind = note.kind == Note::subtract ? Note::add : note.kind;
  with_operation(kind, note.size, [&]<class T>(T identity, auto operation) {
    for (std::int64_t place = 0; place < idle; place += sizeof(T)) {
      T total = load<T>(table + place);
      for (std::int64_t k = 1; k < copies; ++k)
        total = operation(total, load<T>(table + k * table_stride + place));
      if (total == identity) continue;
      const std::atomic_ref entry(*reinterpret_cast<T*>(low + place));
      T seen = entry.load(std::memory_order_relaxed);
      if (note.is_conditional && operation(seen, total) == seen) continue;
      if (!note.is_atomic) entry.store(operation(seen, total), std::memory_order_relaxed);
      while (note.is_atomic &&
             !entry.compare_exchange_weak(seen, operation(seen, total), std::memory_order_relaxed)) {
      }
    }
  });
}

std::int64_t Notes::pack(std::int64_t count) const {
  const Notes own = *this;
  std::int64_t i = 0;
  std::int64_t kept =
      (note.size == 4 || note.size == 8) && vector_level() >= 3 ? pack_vectors(own, count, i) : 0;
  const auto pack_each = [&](auto bytes) {
    std::int64_t to = kept;
    for (std::int64_t step = i; step < count; ++step) {
      std::memmove(own.values + to, own.values + step * bytes, bytes);
      to += (1 - own.places[step]) * bytes;
    }
    kept = to;
  };
  with_size(note.size, pack_each);
  return kept;
}

}  // namespace lambdajit::cpu
