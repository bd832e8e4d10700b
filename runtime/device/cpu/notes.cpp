#include "runtime/device/cpu/notes.hpp"

#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <limits>

namespace lambdajit::cpu {
namespace {

constexpr std::int64_t most_copies = 4, largest_copied_table = 4 << 10;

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

template <class T, class Operation>
void update(const Notes& notes, std::int64_t begin, std::int64_t end, Operation operation) {
  const Notes own = notes;  // No store can reach a copy.
  for (std::int64_t i = begin; i < end; ++i) {
    if (own.places[i] >= own.idle) continue;
    char* place = own.low + own.places[i];
    store<T>(place, operation(load<T>(place), load<T>(own.values + i * sizeof(T))));
  }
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
  if (!with_unsigned(size, [&]<class U>(U) { store_each(std::integral_constant<std::size_t, sizeof(U)>()); }))
    store_each(size);
}

}  // namespace

Notes::Notes(const Note& note, Span target)
    : note(note),
      low(reinterpret_cast<char*>(target.low & -8)),
      idle(note.kind == Note::append ? 1 : llvm::alignTo(target.size() + target.low % 8, 8)),
      copies(idle <= largest_copied_table ? most_copies : 1),
      table_stride(std::int64_t(llvm::alignTo(std::uint64_t{idle} + 8, 64))) {}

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
void Notes::apply_to_table(std::int64_t count) const {
  with_operation(note.kind, note.size, [own = *this, count]<class T>(T, auto operation) {
    const std::uint32_t* places = own.places;
    const char* values = own.values;
    char* tables[most_copies];
    for (std::int64_t k = 0; k < most_copies; ++k) tables[k] = own.table + k % own.copies * own.table_stride;
    const auto apply_one = [&](std::int64_t i, char* copy) {
      char* entry = copy + places[i];
      store<T>(entry, operation(load<T>(entry), load<T>(values + i * sizeof(T))));
    };
    std::int64_t i = 0;
    for (; i + most_copies <= count; i += most_copies) {
      for (std::int64_t k = 0; k < most_copies; ++k) apply_one(i + k, tables[k]);
    }
    for (; i < count; ++i) apply_one(i, tables[0]);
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
      if (!note.is_atomic) entry.store(operation(seen, total), std::memory_order_relaxed);
      while (note.is_atomic &&
             !entry.compare_exchange_weak(seen, operation(seen, total), std::memory_order_relaxed)) {
      }
    }
  });
}

std::int64_t Notes::pack(std::int64_t count) const {
  const Notes own = *this;
  std::uint32_t any_idle = 0;
  for (std::int64_t i = 0; i < count; ++i) any_idle |= own.places[i];
  if (any_idle == 0) return count * note.size;
  std::int64_t kept = 0;
  const auto pack_each = [&](auto bytes) {
    std::int64_t idle_steps = 0;
#pragma clang loop unroll_count(4)
    for (std::int64_t i = 0; i < count; ++i) {
      std::memmove(own.values + (i - idle_steps) * bytes, own.values + i * bytes, bytes);
      idle_steps += own.places[i];
    }
    kept = count - idle_steps;
  };
  if (!with_unsigned(note.size,
                     [&]<class U>(U) { pack_each(std::integral_constant<std::size_t, sizeof(U)>()); }))
    pack_each(note.size);
  return kept * note.size;
}

}  // namespace lambdajit::cpu
