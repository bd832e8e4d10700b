#include "runtime/compile/analysis/slots.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "runtime/compile/analysis/vectors.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit {
namespace {

constexpr const char* marker_attribute = "lambdajit-slot";

bool gains_from_constant(const llvm::Use& use) {
  const auto* user = llvm::cast<llvm::Instruction>(use.getUser());
  if (user->isIntDivRem() || user->isShift()) return use.getOperandNo() == 1;
  if (llvm::isa<llvm::SelectInst>(user)) return use.getOperandNo() == 0;
  if (llvm::isa<llvm::ICmpInst>(user)) {
    // A comparison that ends a loop or picks a path; a threshold on the data gains nothing.
    return llvm::any_of(user->users(), llvm::IsaPred<llvm::BranchInst>) &&
           !llvm::isa<llvm::LoadInst>(user->getOperand(1 - use.getOperandNo()));
  }
  return user->isTerminator() || llvm::isa<llvm::MemIntrinsic>(user) ||
         user->getOpcode() == llvm::Instruction::Mul;
}

bool pays(llvm::Value& slot, Expressions& expressions) {
  llvm::SmallSetVector<llvm::Value*, 8> derived;
  derived.insert(&slot);
  for (std::size_t k = 0; k < derived.size(); ++k) {
    for (const llvm::Use& use : derived[k]->uses()) {
      if (gains_from_constant(use)) return true;
      llvm::User* user = use.getUser();
      if (!llvm::isa<llvm::LoadInst>(user) && expressions.uniform(user) != absent) derived.insert(user);
    }
  }
  return false;
}

}  // namespace

std::uint32_t add_text(Summary& summary, llvm::StringRef text) {
  const std::string ended = text.str() + '\0';
  const std::size_t found = llvm::StringRef(summary.texts.data(), summary.texts.size()).find(ended);
  if (found != llvm::StringRef::npos) return std::uint32_t(found);
  llvm::append_range(summary.texts, ended);
  return std::uint32_t(summary.texts.size() - ended.size());
}

llvm::StringRef label_of(const llvm::Value& access) {
  const auto* instruction = llvm::dyn_cast<llvm::Instruction>(&access);
  const llvm::MDNode* label = instruction != nullptr ? instruction->getMetadata(format::name) : nullptr;
  return label != nullptr ? llvm::cast<llvm::MDString>(label->getOperand(0))->getString() : "";
}

std::uint32_t marked_slot(const llvm::Value& value) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&value);
  const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  return callee != nullptr ? callee->getFnAttributeAsParsedInteger(marker_attribute, absent) : absent;
}

std::uint32_t SlotTable::slot_of(NodeId node, llvm::StringRef name) {
  const auto [entry, added] = slots_.try_emplace(node, summary_.slots.size());
  if (added) {
    const Node* address = &nodes_[nodes_[node].a];
    if (address->op == Op::add && nodes_[address->b].op == Op::constant) address = &nodes_[address->a];
    summary_.slots.push_back(
        {.node = node, .name = add_text(summary_, name), .in_arguments = address->op == Op::arguments});
    vocabulary_.slots.push_back(node);
  }
  return entry->second;
}

llvm::Value* SlotTable::marker(llvm::Function& function, std::uint32_t slot, llvm::Type* type) {
  llvm::Function*& marker = markers_[{slot, type}];
  if (marker == nullptr) {
    marker = llvm::Function::Create(llvm::FunctionType::get(type, false), llvm::GlobalValue::ExternalLinkage,
                                    "slot." + summary_.text(summary_.slots[slot].name), function.getParent());
    marker->addFnAttr(marker_attribute, std::to_string(slot));
    marker->addFnAttr(llvm::Attribute::Speculatable);
    marker->setDoesNotAccessMemory();
    marker->setDoesNotThrow();
    marker->setWillReturn();
  }
  return llvm::CallInst::Create(marker, "", function.getEntryBlock().begin());
}

bool SlotTable::lift(llvm::Function& function, Stable stable) {
  llvm::SmallVector<std::pair<llvm::LoadInst*, std::uint32_t>> lifted;
  {
    Expressions expressions(function, vocabulary_);
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
      const NodeId node = load != nullptr ? expressions.uniform(load) : absent;
      if (node == absent) continue;
      const bool is_new = !slots_.contains(node);
      const std::uint32_t index = slot_of(node, label_of(*load));
      Slot& slot = summary_.slots[index];
      if (!slot.in_arguments) {
        const NodeId steps = expressions.guard(load->getParent());
        slot.guard = is_new ? steps : nodes_.binary(Op::either, slot.guard, steps);
      }
      slot.is_pointer = slot.is_pointer || load->getType()->isPtrOrPtrVectorTy();
      if (load->getMetadata(format::vector_begin) != nullptr || offset_in_vector(*load) == 0)
        vector_begins_.insert(node);
      if (covers(stable, slot)) lifted.emplace_back(load, index);
    }
  }
  for (const auto& [load, index] : lifted) {
    load->replaceAllUsesWith(marker(function, index, load->getType()));
    load->eraseFromParent();
  }
  return !lifted.empty();
}

void SlotTable::judge(llvm::Function& function, Expressions& expressions) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    const std::uint32_t index = marked_slot(instruction);
    if (index == absent) continue;
    Slot& slot = summary_.slots[index];
    slot.is_used = true;
    slot.pays = slot.pays || pays(instruction, expressions);
  }
}

std::string SlotTable::name_of(NodeId node) const {
  const auto slot = slots_.find(node);
  return slot != slots_.end() ? summary_.text(summary_.slots[slot->second].name) : std::string();
}

// An iterator that holds only a pointer is the first or second word of the arguments, under the kernel's
// name.
bool SlotTable::is_range(NodeId node) const {
  const std::string name = name_of(node);
  if (name != "first" && name != "first2") return false;
  const Node& address = nodes_[nodes_[node].a];
  return name == "first"
             ? address.op == Op::arguments
             : address.op == Op::add && nodes_[address.a].op == Op::arguments &&
                   nodes_[address.b].op == Op::constant && nodes_[address.b].value == sizeof(void*);
}

NodeId SlotTable::storage_end(NodeId node) {
  if (!vector_begins_.contains(node)) return absent;
  const NodeId end = nodes_.make({.op = Op::load, .a = nodes_.offset(nodes_[node].a, 2 * sizeof(void*))});
  const bool is_new = !slots_.contains(end);
  const std::uint32_t index = slot_of(end, name_of(node));
  Slot& slot = summary_.slots[index];
  slot.is_pointer = true;
  const NodeId steps = summary_.slots[slots_.lookup(node)].guard;
  if (!slot.in_arguments) slot.guard = is_new ? steps : nodes_.binary(Op::either, slot.guard, steps);
  return end;
}

void SlotTable::relate_pointers() {
  const auto is_base = [&](NodeId node) {
    return std::ranges::find(summary_.bases, node, &Base::node) != summary_.bases.end();
  };
  for (Slot& slot : summary_.slots) {
    if (!slot.is_pointer || !slot.is_used) continue;
    const NodeId before = nodes_.make({.op = Op::load, .a = nodes_.offset(nodes_[slot.node].a, -8)});
    const auto begin = slots_.find(before);
    if (begin == slots_.end() || !summary_.slots[begin->second].is_pointer) continue;
    const bool only_a_limit =
        slot.pays && is_base(before) && !is_base(slot.node) &&
        std::ranges::find(summary_.sites, slot.node, &CallSite::target) == summary_.sites.end();
    if (vector_begins_.contains(before) || only_a_limit) {
      slot.relative_to = begin->second;
      slot.pays = true;
    }
  }
}

}  // namespace lambdajit
