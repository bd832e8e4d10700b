#include "runtime/compile/analysis/own_memory.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include "runtime/compile/analysis/effects.hpp"
#include "runtime/compile/analysis/vectors.hpp"

namespace lambdajit {
namespace {

using llvm::dyn_cast;
using llvm::isa;

std::optional<const llvm::GlobalVariable*> as_holder(const llvm::Value* origin) {
  if (const auto* variable = dyn_cast<llvm::GlobalVariable>(origin);
      variable != nullptr && variable->isThreadLocal())
    return variable;
  const auto* parameter = dyn_cast<llvm::Argument>(origin);
  if (parameter != nullptr && parameter->getArgNo() >= 2) return nullptr;
  return std::nullopt;
}

llvm::Value* pointer_written_by(llvm::Instruction& instruction) {
  if (auto* bytes = dyn_cast<llvm::MemIntrinsic>(&instruction)) return bytes->getRawDest();
  return isa<llvm::StoreInst>(instruction) ? instruction.getOperand(1) : nullptr;
}

}  // namespace

OwnMemory::OwnMemory(llvm::ArrayRef<llvm::Function*> functions) : kernel_(*functions.front()->getParent()) {
  holders_.insert(nullptr);
  for (const llvm::GlobalVariable& variable : kernel_.globals()) {
    if (variable.isThreadLocal()) holders_.insert(&variable);
  }
  for (llvm::Function* function : functions) {
    for (llvm::Instruction& access : llvm::instructions(*function)) {
      const std::optional<std::int64_t> offset = offset_in_vector(access);
      const auto place = offset ? place_of(llvm::getLoadStorePointerOperand(&access)) : std::nullopt;
      if (place) vectors_.insert({place->first, place->second - *offset});
    }
  }
  for (llvm::Function* function : functions) {
    for (llvm::Instruction& write : llvm::instructions(*function)) {
      llvm::Value* pointer = pointer_written_by(write);
      if (pointer != nullptr && !keeps_storage_own(write, pointer)) is_storage_own_ = false;
    }
  }
}

std::optional<OwnMemory::Place> OwnMemory::place_of(const llvm::Value* pointer) const {
  llvm::APInt offset(64, 0);
  const auto holder =
      as_holder(pointer->stripAndAccumulateConstantOffsets(kernel_.getDataLayout(), offset, true));
  return holder ? std::optional(Place(*holder, offset.getSExtValue())) : std::nullopt;
}

bool OwnMemory::meets_vector(Place place, std::int64_t size) const {
  return llvm::any_of(vectors_, [&](Place vector) {
    return vector.first == place.first && vector.second - size < place.second &&
           place.second < vector.second + size_of_vector;
  });
}

std::optional<const llvm::GlobalVariable*> OwnMemory::holder_of(const llvm::Value* origin) const {
  const auto* load = dyn_cast<llvm::LoadInst>(origin);
  const auto place = load != nullptr ? place_of(load->getPointerOperand()) : std::nullopt;
  return place && meets_vector(*place, 1) ? std::optional(place->first) : std::nullopt;
}

// A swap could bring in storage that a captured pointer leads to.
bool OwnMemory::keeps_storage_own(const llvm::Instruction& write, llvm::Value* pointer) {
  const std::optional<Place> place = place_of(pointer);
  const auto* store = dyn_cast<llvm::StoreInst>(&write);
  const auto* length = store == nullptr ? dyn_cast<llvm::ConstantInt>(write.getOperand(2)) : nullptr;
  if (!place || (store == nullptr && length == nullptr)) {
    return llvm::none_of(origins_of(pointer), [&](const llvm::Value* origin) {
      const auto holder = as_holder(origin);
      return holder && llvm::is_contained(llvm::make_first_range(vectors_), *holder);
    });
  }
  const std::uint64_t size = store != nullptr
                                 ? kernel_.getDataLayout().getTypeStoreSize(store->getAccessType())
                                 : length->getZExtValue();
  if (!meets_vector(*place, std::int64_t(size)) || isa<llvm::MemSetInst>(write)) return true;
  if (store == nullptr || !store->getAccessType()->isPointerTy()) return false;
  return llvm::all_of(origins_of(store->getOperand(0)), [&](const llvm::Value* origin) {
    if (isa<llvm::ConstantPointerNull>(origin)) return true;
    const auto holder = is_allocation(*origin)
                            ? holder_of_allocation_.try_emplace(origin, place->first).first->second
                            : holder_of(origin);
    is_storage_passed_on_ = is_storage_passed_on_ || holder != place->first;
    return holder.has_value();
  });
}

std::uint32_t OwnMemory::part_of(const llvm::Value* origin) const {
  std::optional<const llvm::GlobalVariable*> holder = isa<llvm::GlobalVariable>(origin) ? as_holder(origin)
                                                      : is_storage_own_                 ? holder_of(origin)
                                                                                        : std::nullopt;
  if (is_allocation(*origin)) holder = holder_of_allocation_.lookup(origin);
  if (!holder) return absent;
  return is_storage_passed_on_ ? 0 : llvm::find(holders_, *holder) - holders_.begin();
}

std::vector<OwnSpan> OwnMemory::spans(Vocabulary& vocabulary) const {
  NodePool& nodes = vocabulary.nodes;
  const auto address_of = [&](Place place) {
    return nodes.offset(
        place.first != nullptr
            ? nodes.leaf(Op::own_copy, 64, vocabulary.addresses.lookup(place.first->getName()))
            : nodes.leaf(Op::total),
        place.second);
  };
  std::vector<OwnSpan> spans;
  for (const llvm::GlobalVariable* variable : llvm::drop_begin(holders_)) {
    const std::uint64_t size = kernel_.getDataLayout().getTypeAllocSize(variable->getValueType());
    // An `extern` array may be declared without its size.
    spans.push_back(
        {address_of({variable, 0}), address_of({variable, size != 0 ? size : std::int64_t{1} << 40})});
  }
  for (const auto [holder, offset] : vectors_) {
    spans.push_back({nodes.make({.op = Op::load, .a = address_of({holder, offset})}),
                     nodes.make({.op = Op::load, .a = address_of({holder, offset + 2 * sizeof(void*)})})});
  }
  return spans;
}

const llvm::GlobalVariable* first_thread_local(const llvm::Module& kernel) {
  const llvm::GlobalVariable* found = nullptr;
  for (const llvm::GlobalVariable& variable : kernel.globals()) {
    if (!variable.isThreadLocal()) continue;
    if (found == nullptr || found->getName().starts_with("_ZGV") || found->getName() == "__tls_guard")
      found = &variable;
  }
  return found;
}

}  // namespace lambdajit
