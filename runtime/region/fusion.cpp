#include "runtime/region/fusion.hpp"

#include <llvm/Support/MathExtras.h>

#include <cstring>

namespace lambdajit::region {
namespace {

class BlockWriter {
 public:
  std::uint32_t add(const void* bytes, std::size_t size, std::size_t alignment) {
    const std::size_t place = llvm::alignTo(bytes_.size(), alignment);
    bytes_.resize(place + size);
    std::memcpy(bytes_.data() + place, bytes, size);
    return std::uint32_t(place);
  }

  // A pointer lies as in a vector, before its end and the end of its storage, so that analysis finds those
  // again. Calls share equal pointers, which shows the optimiser that they use one array.
  using Pointer = std::array<std::uint64_t, 3>;
  std::uint32_t add(const Pointer& pointer) {
    for (const auto& [known, place] : pointers_) {
      if (known == pointer) return place;
    }
    return pointers_.emplace_back(pointer, add(pointer.data(), sizeof pointer, 8)).second;
  }

  void copy_to(AlignedBytes& block) const {
    block.resize(1 + llvm::divideCeil(bytes_.size(), sizeof(Line)));
    std::memcpy(block.data() + 1, bytes_.data(), bytes_.size());
  }

 private:
  llvm::SmallVector<char, 2048> bytes_;
  llvm::SmallVector<std::pair<Pointer, std::uint32_t>, 32> pointers_;
};

void place_slots(const Recorded& call, BlockWriter& writer, Fusion::Member& member) {
  const Summary& summary = call.kernel.summary;
  member.slots.assign(summary.slots.size(), absent);
  for (const auto [k, slot] : llvm::enumerate(summary.slots)) {
    if (!slot.is_used || member.slots[k] != absent) continue;
    if (is_stencil(call.call) && slot.in_arguments) {  // Grids are known by their places in the arguments.
      const Node& address = summary.nodes[summary.nodes[slot.node].a];
      member.slots[k] = address.op == Op::add ? std::uint32_t(summary.nodes[address.b].value) : 0;
      continue;
    }
    if (!slot.is_pointer) {
      member.slots[k] = writer.add(&call.bound->evaluation.slots[k], 8, 8);
      continue;
    }
    BlockWriter::Pointer pointer{call.bound->evaluation.slots[k]};
    const auto end = std::ranges::find(summary.slots, k, &Slot::relative_to);
    const auto base = std::ranges::find(summary.bases, slot.node, &Base::node);
    if (end != summary.slots.end()) pointer[1] = call.bound->evaluation.slots[end - summary.slots.begin()];
    if (base != summary.bases.end() && base->storage_end != absent) {
      pointer[2] =
          call.bound->evaluation.slots[std::ranges::find(summary.slots, base->storage_end, &Slot::node) -
                                       summary.slots.begin()];
    }
    member.slots[k] = writer.add(pointer);
    if (end != summary.slots.end()) member.slots[end - summary.slots.begin()] = member.slots[k] + 8;
  }
}

// One access to an array that several calls share.
struct Use {
  const Touch* touch;
  std::size_t member;
  bool is_sure;
  Fusion::Route* route;
  std::uint64_t bytes = 0;  // A bit for each byte of the element.
};

// `uses` are in the order of their calls. Gives whether it used the local array.
bool route_array(llvm::MutableArrayRef<Use> uses, std::uint32_t local_array) {
  const std::int64_t step = uses.front().touch->print.step;
  std::int64_t origin = uses.front().touch->print.offset;
  for (const Use& use : uses) origin = std::min(origin, use.touch->print.offset);
  for (Use& use : uses) {
    const Footprint& print = use.touch->print;
    const std::int64_t end = print.offset - origin + print.width;
    if (!use.touch->is_element || print.step != step || end > std::min(Fusion::local_size, std::abs(step)))
      return false;
    use.bytes = llvm::maskTrailingOnes<std::uint64_t>(print.width) << (print.offset - origin);
  }

  const auto bytes_of = [&](auto counts) {
    std::uint64_t bytes = 0;
    for (const Use& use : uses) bytes |= counts(use) ? use.bytes : 0;
    return bytes;
  };
  const auto is_sure_write = [](const Use& use) { return use.touch->writes && use.is_sure; };
  for (Use& read : uses) {
    const std::uint64_t held =
        bytes_of([&](const Use& use) { return is_sure_write(use) && use.member < read.member; });
    if (!read.touch->writes && (read.bytes & ~held) == 0) read.route->kind = Fusion::Route::local;
  }
  for (Use& write : uses) {
    if (!write.touch->writes) continue;
    const auto read_from = [&](Fusion::Route::Kind kind) {
      return write.bytes & bytes_of([&](const Use& use) {
               return !use.touch->writes && use.route->kind == kind && use.member >= write.member;
             });
    };
    const std::uint64_t overwritten =
        bytes_of([&](const Use& use) { return is_sure_write(use) && use.member > write.member; });
    const bool is_final = !write.touch->is_discarded && (write.bytes & ~overwritten) != 0;
    if (!is_final && read_from(Fusion::Route::memory) == 0) {
      write.route->kind = Fusion::Route::local;
    } else if (read_from(Fusion::Route::local) != 0) {
      write.route->kind = Fusion::Route::both;
    }
  }

  bool is_used = false;
  for (const Use& use : uses) {
    if (use.route->kind == Fusion::Route::memory) continue;
    use.route->place = std::uint16_t(local_array * Fusion::local_size + use.touch->print.offset - origin);
    is_used = true;
  }
  return is_used;
}

// Accesses whose spans overlap, directly or through others, count as one array.
void route(Members calls, Fusion& fusion) {
  llvm::SmallVector<Use, 64> uses;
  for (const auto [k, call] : llvm::enumerate(calls)) {
    for (const Touch& touch : call->touches)
      uses.push_back({&touch, k, call->is_sure(touch), &fusion.members[k].routes[touch.access]});
  }
  std::ranges::sort(uses, {}, [](const Use& use) { return use.touch->print.low; });
  for (Use* first = uses.begin(); first != uses.end();) {
    Span span = first->touch->span();
    Use* last = first + 1;
    for (; last != uses.end() && last->touch->span().overlaps(span); ++last)
      span.include(last->touch->span());
    const bool is_grouped = fusion.group != 1 && std::any_of(first, last, [&](const Use& use) {
                              return use.member + 1 == calls.size();
                            });
    if (!is_grouped && route_array({first, last}, fusion.local_arrays)) ++fusion.local_arrays;
    first = last;
  }

  // The arrays are numbered again by first use, so that the fusion does not depend on their addresses.
  llvm::SmallVector<int, 16> numbers(fusion.local_arrays, -1);
  int next = 0;
  for (const auto [call, member] : llvm::zip(calls, fusion.members)) {
    bool writes = false;
    bool stores = false;
    for (const Touch& touch : call->touches) {
      Fusion::Route& route = member.routes[touch.access];
      writes = writes || touch.writes;
      stores = stores || (touch.writes && route.kind != Fusion::Route::local);
      if (route.kind == Fusion::Route::memory) continue;
      int& number = numbers[route.place / Fusion::local_size];
      if (number < 0) number = next++;
      route.place = std::uint16_t(number * Fusion::local_size + route.place % Fusion::local_size);
    }
    member.stores_nothing = writes && !stores;
  }
}

}  // namespace

Fusion lay_out(Members calls, AlignedBytes& lines) {
  Fusion fusion{.group = std::uint32_t(group_of(*calls.back(), calls.front()->call.steps))};
  fusion.members.resize(calls.size());
  BlockWriter writer;
  llvm::SmallVector<const void*, 16> addresses;
  for (const auto [call, member] : llvm::zip(calls, fusion.members)) {
    member.arguments = writer.add(call->call.arguments, call->call.arguments_size, alignof(Line));
    member.routes.resize(call->kernel.summary.accesses.size());
    place_slots(*call, writer, member);
    for (const void* address :
         llvm::ArrayRef(call->call.kernel->addresses, call->call.kernel->address_count)) {
      addresses.push_back(address);
      member.symbols.push_back(llvm::find(addresses, address) - addresses.begin());
    }
    if (!call->has_taken_slots) continue;
    for (const Variant::ConstantTable& table : call->version->variant.tables) {
      member.tables.push_back(
          {table.base, writer.add(table.bytes.data(), table.bytes.size(), 16), table.offset});
    }
  }
  writer.copy_to(lines);
  if (!is_stencil(calls.front()->call)) route(calls, fusion);
  return fusion;
}

}  // namespace lambdajit::region
