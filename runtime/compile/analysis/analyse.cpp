#include "runtime/compile/analysis/analyse.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <set>

#include "runtime/compile/analysis/by_data.hpp"
#include "runtime/compile/analysis/dead_ends.hpp"
#include "runtime/compile/analysis/effects.hpp"
#include "runtime/compile/analysis/escapes.hpp"
#include "runtime/compile/analysis/field_order.hpp"
#include "runtime/compile/analysis/own_memory.hpp"
#include "runtime/compile/analysis/owners.hpp"
#include "runtime/compile/analysis/sites.hpp"
#include "runtime/compile/analysis/slots.hpp"
#include "runtime/compile/analysis/text_order.hpp"
#include "runtime/compile/analysis/tidy.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit {
namespace {

using llvm::dyn_cast;
using llvm::isa;

constexpr int most_lifting_rounds = 8;

bool is_plain_access(const llvm::Instruction& instruction) {
  return isa<llvm::LoadInst, llvm::StoreInst>(instruction) && !instruction.isAtomic() &&
         !instruction.isVolatile();
}

Role role_of(const llvm::Function& function) {
  return function.getName() == format::store    ? Role::store
         : function.getName() == format::reject ? Role::reject
                                                : Role::other;
}

// Locals, and the totals of a reduction.
bool is_private(const llvm::Value* origin) {
  const auto* parameter = dyn_cast<llvm::Argument>(origin);
  return isa<llvm::AllocaInst>(origin) || (parameter != nullptr && parameter->getArgNo() >= 2);
}

// Loads from a fixed address that is also stored to are no slots. Such an address may itself come from a
// slot, so a first translation finds them, and the real one starts afresh.
void find_written_addresses(llvm::Function& function, Vocabulary& vocabulary) {
  Expressions expressions(function, vocabulary);
  // A call reads the slots in the order of their nodes, and a static's guard must come before its contents.
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (instruction.isAtomic()) expressions.uniform(&instruction);
  }
  llvm::SmallVector<NodeId> written;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* store = dyn_cast<llvm::StoreInst>(&instruction);
    const NodeId address = store != nullptr ? expressions.uniform(store->getPointerOperand()) : absent;
    if (address != absent) written.push_back(address);
  }
  vocabulary.written.insert_range(written);
}

class Analyser {
 public:
  explicit Analyser(llvm::Module& kernel) : kernel_(kernel), slots_(summary_, vocabulary_) {
    for (const auto [entry, name] : llvm::enumerate(address_names(kernel)))
      vocabulary_.addresses[name] = entry;
  }

  bool lift_slots(Stable stable) {
    bool lifted = false;
    for (llvm::Function* function : element_functions(kernel_))
      find_written_addresses(*function, vocabulary_);
    for (llvm::Function* function : element_functions(kernel_))
      lifted = slots_.lift(*function, stable) || lifted;
    return lifted;
  }

  Analysis run() {
    const auto functions = element_functions(kernel_);
    number_sites(kernel_);
    // First, because lifting removes code that only a changing slot can reach.
    for (llvm::Function* function : functions) {
      survey_arguments(*function, summary_);
      summary_.has_effects = summary_.has_effects || llvm::any_of(llvm::instructions(*function), is_effect);
    }
    // A pointer that was reloaded in a loop is seen to be fixed only after a round, and what it points to
    // after another.
    for (int round = 0; round < most_lifting_rounds && lift_slots(Stable::all); ++round) tidy(functions);
    vocabulary_.has_all_slots = true;
    summary_.ignores_rounding = ignores_rounding(kernel_);
    add_thread_locals();
    if (functions.size() > 1 && summary_.has_effects && !may_keep_effects()) set_effects_aside();
    summary_.own_spans = own_.emplace(functions).spans(vocabulary_);
    recognise_operators();
    for (llvm::Function* function : functions) visit(*function, /*is_map=*/functions.size() == 1);
    require_system_functions(functions);
    slots_.relate_pointers();
    find_only_followed(functions);
    settle_by_data(summary_, nodes_);
    std::ranges::sort(summary_.effects, {}, [&](const Effect& effect) {
      return std::tuple(effect.is_atomic, nodes_[effect.guard].op != Op::index, effect.guard, effect.text);
    });
    for (const Cell& cell : analysis_.cells) summary_.cells.push_back(cell.access);
    nodes_.move_used_into(summary_);
    return std::move(analysis_);
  }

 private:
  void add_thread_locals() {
    const llvm::GlobalVariable* variable = first_thread_local(kernel_);
    if (variable == nullptr) return;
    summary_.uses_thread_local = summary_.has_effects = true;
    const std::string name = llvm::demangle(variable->getName());  // With the function around it.
    summary_.effects.push_back(
        {.guard = nodes_.leaf(Op::index),
         .text =
             add_text(summary_, "uses the thread_local `" + name.substr(name.find_last_of(": ") + 1) + "`"),
         .is_contained = true});
  }

  // A function of the program's own under such a name may do anything.
  void require_system_functions(llvm::ArrayRef<llvm::Function*> functions) {
    llvm::SmallSetVector<llvm::StringRef, 4> names;
    for (llvm::Function* function : functions) {
      for (llvm::Instruction& instruction : llvm::instructions(*function)) {
        const auto* call = dyn_cast<llvm::CallBase>(&instruction);
        if (call != nullptr && may_be_replaced(*call)) names.insert(call->getCalledFunction()->getName());
      }
    }
    summary_.uses_locale = !names.empty();
    summary_.has_effects = summary_.has_effects || summary_.uses_locale;
    if (functions.front()->hasFnAttribute(format::needs_system_allocator)) {
      for (const llvm::StringRef name : address_names(kernel_)) {
        if (name.starts_with("_Zn") || name.starts_with("_Zd")) names.insert(name);
      }
    }
    for (const llvm::StringRef name : names) {
      const NodeId address = nodes_.leaf(Op::global, 64, vocabulary_.addresses.lookup(name));
      const NodeId guard = nodes_.make({.op = Op::guard,
                                        .predicate = Predicate::eq,
                                        .a = nodes_.leaf(Op::index),
                                        .b = nodes_.make({.op = Op::is_system, .a = address}),
                                        .c = nodes_.constant(0)});
      summary_.effects.push_back({guard, add_text(summary_, "calls a replacement of `" + readable_name(name) +
                                                                "`, whose effects are unknown")});
      summary_.journal.stops.push_back(guard);
    }
  }

  void find_only_followed(llvm::ArrayRef<llvm::Function*> functions) {
    for (Base& base : summary_.bases) base.is_only_followed = nodes_[base.node].op == Op::load;
    for (llvm::Function* function : functions) {
      if (function->getName() == format::shape) continue;  // It tells only the skeleton.
      for (llvm::Instruction& marker : llvm::instructions(*function)) {
        if (marked_slot(marker) == absent || is_only_followed(marker)) continue;
        const auto base = bases_.find(vocabulary_.slots[marked_slot(marker)]);
        if (base != bases_.end()) summary_.bases[base->second].is_only_followed = false;
      }
    }
  }

  // As a map does.
  bool may_keep_effects() const {
    return kernel_.getFunction(format::start) != nullptr &&
           llvm::none_of(
               llvm::instructions(*kernel_.getFunction(format::combine)), [](const llvm::Instruction& each) {
                 return isa<llvm::CallBase>(each) && llvm::cast<llvm::CallBase>(each).isIndirectCall();
               });
  }

  // A comparator or operator behind a pointer shows its form only without the call that the guard falls back
  // on. So a copy stands for its effects in the summary.
  void set_effects_aside() {
    for (const char* role : {format::step, format::combine}) {
      llvm::Function* function = kernel_.getFunction(role);
      if (function == nullptr) continue;
      llvm::ValueToValueMapTy copies;
      llvm::Function* copy = llvm::CloneFunction(function, copies);
      if (drop_effects(*function)) {
        visit(*copy, /*is_map=*/false);
        analysis_.pointers.clear();
        reads_.clear();
        straighten(*function);
      }
      copy->eraseFromParent();
    }
    summary_.has_effects_set_aside = true;
  }

  void recognise_operators() {
    analysis_.key = recognise_key(*kernel_.getFunction(format::step));
    if (analysis_.key.comparison == nullptr)
      analysis_.key = recognise_field_order(*kernel_.getFunction(format::step));
    if (analysis_.key.facts.value_size == 0)
      analysis_.key = recognise_text(*kernel_.getFunction(format::step));
    summary_.key = analysis_.key.facts;
    if (llvm::Function* matches = kernel_.getFunction(format::matches))
      summary_.is_equivalence = is_equality_of_fields(*matches);
    if (llvm::Function* combine = kernel_.getFunction(format::combine))
      analysis_.operation = recognise_operation(*combine);
    summary_.is_associative = analysis_.operation != nullptr && analysis_.operation->getType()->isIntegerTy();
  }

  void visit(llvm::Function& function, bool is_map) {
    Expressions expressions(function, vocabulary_);
    expressions_ = &expressions;
    const DeadEnds dead_ends(function);
    dead_ends_ = &dead_ends;
    slots_.judge(function, expressions);
    if (function.getName() == format::step)
      summary_.step_may_trap = expressions.may_trap(summary_.signed_divisors);
    if (is_map) summary_.may_abort = expressions.may_abort(summary_.divisors);

    llvm::MapVector<NodeId, llvm::SmallVector<llvm::Instruction*>> updated;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      const NodeId address = is_map && is_plain_access(instruction)
                                 ? expressions.uniform(llvm::getLoadStorePointerOperand(&instruction))
                                 : absent;
      if (address != absent && vocabulary_.written.contains(address)) {
        updated[address].push_back(&instruction);
      } else {
        visit(instruction);
      }
    }
    for (auto& [address, accesses] : updated) visit_fixed_location(accesses);
    for (llvm::CallBase* call : std::exchange(sites_, {})) add_site(*call);
    if (is_map && !summary_.uses_thread_local) {
      find_journal(function, expressions, nodes_, analysis_);
      summary_.owners = find_owners(analysis_, expressions, nodes_);
    }
    describe_by_data(function, vocabulary_, analysis_);
    expressions_ = nullptr;
    dead_ends_ = nullptr;
  }

  void add_site(llvm::CallBase& call) {
    if (summary_.sites.size() == most_sites) return;
    CallSite& site =
        summary_.sites.emplace_back(number_of_site(call), expressions_->guard_by_edges(call.getParent()),
                                    expressions_->uniform(call.getCalledOperand()));
    llvm::LoadInst* first = site.target == absent ? trace_target(call, site) : nullptr;
    site.access = reads_.lookup_or(first, absent);
    if (site.access == absent) return;
    site.back_edges = expressions_->likely_back_edges_of_list(*first);
    site.loops_up = expressions_->loop_depth(call.getParent()) - expressions_->loop_depth(first->getParent());
  }

  void visit(llvm::Instruction& instruction) {
    if (marked_slot(instruction) != absent) return;
    if (instruction.isVolatile()) return add_effect(instruction, "accesses volatile memory");
    if (instruction.isAtomic()) return visit_atomic(instruction);
    // Wherever footprints count, no step gets that far.
    if (isa<llvm::LoadInst, llvm::StoreInst, llvm::MemIntrinsic>(instruction) &&
        dead_ends_->follows_call_out(instruction))
      return;

    if (auto* load = dyn_cast<llvm::LoadInst>(&instruction)) {
      reads_[load] = add_access(load->getOperandUse(0), load->getType(), AccessKind::read);
    } else if (auto* store = dyn_cast<llvm::StoreInst>(&instruction)) {
      add_access(store->getOperandUse(1), store->getValueOperand()->getType(), AccessKind::write);
    } else if (auto* bytes = dyn_cast<llvm::MemIntrinsic>(&instruction)) {
      const NodeId size =
          nodes_.resize(expressions_->range(bytes->getLength(), bytes->getParent()), 64, Op::zext);
      add_access(bytes->getRawDestUse(), size, nullptr, AccessKind::write);
      if (auto* copy = dyn_cast<llvm::MemTransferInst>(bytes)) {
        add_access(copy->getRawSourceUse(), size, nullptr, AccessKind::read);
      }
    } else if (auto* call = dyn_cast<llvm::CallBase>(&instruction)) {
      if (call->getCalledOperand()->getName() == format::tap) return add_tap(*call);
      if (const std::optional<Reader> reader = only_reads(*call)) return add_reads(*call, *reader);
      if (const auto effect = effect_of(*call)) add_effect(instruction, *effect);
      if (number_of_site(*call) != absent) sites_.push_back(call);
    } else if (instruction.mayReadOrWriteMemory()) {
      add_effect(instruction, std::string("has a `") + instruction.getOpcodeName() + "` instruction");
    }
  }

  // It may read less than its limit, so that may be SIZE_MAX, which a signed range would take for nothing.
  void add_reads(llvm::CallBase& call, const Reader& reader) {
    const NodeId limit =
        reader.bytes != nullptr ? expressions_->range(reader.bytes, call.getParent()) : nodes_.leaf(Op::any);
    const NodeId size = nodes_.binary(Op::either, nodes_.constant(0),
                                      nodes_.binary(Op::umin, limit, nodes_.constant(std::int64_t{1} << 60)));
    for (unsigned k = 0; k < reader.pointers; ++k)
      add_access(call.getArgOperandUse(k), size, nullptr, AccessKind::read);
  }

  void add_tap(llvm::CallBase& call) {
    Tap& tap = summary_.taps.emplace_back(expressions_->guard(call.getParent()));
    for (const auto [offset, operand] : llvm::zip(tap.offsets, llvm::drop_begin(call.args(), 4)))
      offset = expressions_->range(operand, call.getParent());
  }

  bool reaches_grid(const llvm::Function& function, std::uint32_t base) const {
    const bool is_skeletons = function.getName() == format::load || function.getName() == format::store;
    return kernel_.getFunction(format::shape) != nullptr && is_skeletons && base != absent &&
           !summary_.bases[base].is_arguments;
  }

  void visit_atomic(llvm::Instruction& instruction) {
    add_effect(instruction, "uses an atomic, whose order other threads can see", /*is_atomic=*/true);
    if (isa<llvm::FenceInst>(instruction)) return;
    llvm::Use& pointer = instruction.getOperandUse(isa<llvm::StoreInst>(instruction) ? 1 : 0);
    add_access(pointer, instruction.getAccessType(),
               isa<llvm::LoadInst>(instruction) ? AccessKind::read : AccessKind::atomic);
  }

  void visit_fixed_location(llvm::ArrayRef<llvm::Instruction*> accesses) {
    llvm::Instruction& first = *accesses.front();
    llvm::Use& pointer = first.getOperandUse(isa<llvm::StoreInst>(first) ? 1 : 0);
    const bool stores_one_constant = llvm::all_of(accesses, [&](llvm::Instruction* access) {
      return isa<llvm::StoreInst>(access) &&
             isa<llvm::ConstantInt, llvm::ConstantFP>(access->getOperand(0)) &&
             access->getOperand(0) == first.getOperand(0);
    });
    const std::optional<CellOp> op =
        origins_of(pointer.get()).size() == 1 ? recognise_cell(accesses) : std::nullopt;

    shared_guard_ = nodes_.leaf(op ? Op::index : Op::nothing);
    for (llvm::Instruction* access : op ? decltype(accesses)() : accesses)
      shared_guard_ = nodes_.binary(Op::either, shared_guard_, expressions_->guard(access->getParent()));

    for (llvm::Instruction* access : accesses) {
      if (!op && !stores_one_constant) {
        visit(*access);
        continue;
      }
      const std::uint32_t index =
          add_access(access->getOperandUse(isa<llvm::StoreInst>(access) ? 1 : 0),
                     llvm::getLoadStoreType(access), op ? AccessKind::cell : AccessKind::same_write);
      if (op && access == &first) {
        auto* type = llvm::IntegerType::get(kernel_.getContext(),
                                            llvm::getLoadStoreType(access)->getScalarSizeInBits());
        analysis_.cells.push_back({*op, type, index, {accesses.begin(), accesses.end()}});
      }
    }
  }

  void add_effect(llvm::Instruction& instruction, llvm::StringRef text, bool is_atomic = false) {
    const NodeId guard = expressions_->guard_by_edges(instruction.getParent());
    auto* call = dyn_cast<llvm::CallBase>(&instruction);
    const bool is_rare = dead_ends_->contains(instruction.getParent()) ||
                         (call != nullptr && call->use_empty() && is_self_contained(*call) &&
                          !expressions_->runs_once_per_step(instruction.getParent()));
    const bool is_contained = call != nullptr && is_contained_effect(*call);
    if (!seen_effects_.insert({guard, is_atomic, is_rare, is_contained}).second) return;
    const NodeId target =
        call != nullptr && call->isIndirectCall() ? expressions_->uniform(call->getCalledOperand()) : absent;
    summary_.effects.push_back({guard, add_text(summary_, text), target, is_atomic, is_rare, is_contained});
  }

  std::uint32_t add_access(llvm::Use& pointer, llvm::Type* type, AccessKind kind) {
    return add_access(pointer, nodes_.constant(kernel_.getDataLayout().getTypeStoreSize(type)), type, kind);
  }

  // One access for each origin of the pointer. Gives the last.
  std::uint32_t add_access(llvm::Use& pointer, NodeId size, const llvm::Type* type, AccessKind kind) {
    auto& instruction = *llvm::cast<llvm::Instruction>(pointer.getUser());
    llvm::BasicBlock* block = instruction.getParent();
    const bool is_shared_spot = kind == AccessKind::cell || kind == AccessKind::same_write;
    const auto origins = origins_of(pointer.get());
    PointerUse record{.use = &pointer, .writes = kind != AccessKind::read};
    std::uint32_t index = absent;

    for (llvm::Value* origin : origins) {
      if (is_private(origin)) {
        record.may_be_private = true;
        continue;
      }
      Access access{
          .base = base_of(origin), .size = size, .kind = kind, .role = role_of(*block->getParent())};
      const std::uint32_t own_part = own_ ? own_->part_of(origin) : absent;
      access.is_own = own_part != absent;
      record.own_part = record.bases.empty() || record.own_part == own_part ? own_part : absent;
      access.is_grid = reaches_grid(*block->getParent(), access.base);
      access.address = access.base == absent || access.is_grid
                           ? nodes_.leaf(Op::any)
                           : expressions_->range(pointer.get(), block, origins.size() > 1 ? origin : nullptr);
      access.guard = access.is_grid   ? nodes_.leaf(Op::index)
                     : is_shared_spot ? shared_guard_
                                      : expressions_->guard(block);
      const bool own_label = access.base == absent || nodes_[access.address].uniform;
      access.name = own_label && !label_of(instruction).empty() ? add_text(summary_, label_of(instruction))
                    : access.base != absent                     ? summary_.bases[access.base].name
                                                                : add_text(summary_, "");
      access.depends_on_data = !access.is_grid && nodes_.depends_on_data(access.address);
      access.is_floating = type != nullptr && type->isFPOrFPVectorTy();
      // A select stores fewer values than it has steps, so what its stores read may not be there.
      access.unconditional = (access.role == Role::other || access.writes()) && !is_shared_spot &&
                             origins.size() == 1 && expressions_->runs_once_per_step(block);
      access.is_table = kind == AccessKind::read && type != nullptr && !type->isPtrOrPtrVectorTy() &&
                        !instruction.isAtomic() && origins.size() == 1 &&
                        !nodes_.depends_on_data(access.address) && !nodes_.depends_on_step(access.address);
      record.is_table = access.is_table;
      record.bases.emplace_back(origin, access.base);

      const auto [entry, added] = accesses_.try_emplace({access.base, access.address, size, access.guard,
                                                         kind, access.is_table, access.role, access.is_own},
                                                        summary_.accesses.size());
      if (added) summary_.accesses.push_back(access);
      record.access = index = entry->second;
      summary_.accesses[index].is_choice |= origins.size() > 1;
      summary_.accesses[index].in_load |=
          llvm::is_contained({format::load, format::load2}, block->getParent()->getName());
    }
    if (!record.bases.empty()) analysis_.pointers.push_back(std::move(record));
    return index;
  }

  std::uint32_t base_of(llvm::Value* origin) {
    const auto* global = dyn_cast<llvm::GlobalVariable>(origin);
    const NodeId node = expressions_->uniform(origin);
    if (node == absent) return absent;
    const auto [entry, added] = bases_.try_emplace(node, summary_.bases.size());
    if (!added) return entry->second;

    Base base{.node = node, .is_arguments = nodes_[node].op == Op::arguments};
    base.name = add_text(summary_, global != nullptr   ? readable_name(global->getName())
                                   : base.is_arguments ? "the callable's own state"
                                                       : slots_.name_of(node));
    if (global != nullptr) {
      base.is_constant = global->isConstant();
      // Other types may lie about their size, as linker symbols and flexible members do.
      const std::uint64_t size = kernel_.getDataLayout().getTypeAllocSize(global->getValueType());
      if (global->getValueType()->isArrayTy() && size > 0) base.storage_end = nodes_.offset(node, size);
    } else {
      base.storage_end = slots_.storage_end(node);
      base.is_range = slots_.is_range(node);
    }
    summary_.bases.push_back(base);
    return entry->second;
  }

  llvm::Module& kernel_;
  Analysis analysis_;
  Summary& summary_ = analysis_.summary;
  Vocabulary vocabulary_;
  NodePool& nodes_ = vocabulary_.nodes;
  SlotTable slots_;
  Expressions* expressions_ = nullptr;  // Of the function being visited.
  const DeadEnds* dead_ends_ = nullptr;
  std::optional<OwnMemory> own_;
  NodeId shared_guard_ = absent;  // One for all accesses to a fixed location, so that they count as one.
  llvm::DenseMap<NodeId, std::uint32_t> bases_;
  llvm::DenseMap<llvm::LoadInst*, std::uint32_t> reads_;
  llvm::SmallVector<llvm::CallBase*> sites_;
  std::map<std::tuple<std::uint32_t, NodeId, NodeId, NodeId, AccessKind, bool, Role, bool>, std::uint32_t>
      accesses_;
  std::set<std::tuple<NodeId, bool, bool, bool>> seen_effects_;
};

}  // namespace

Analysis analyse(llvm::Module& kernel, Stable stable) {
  if (stable == Stable::all) return Analyser(kernel).run();
  Analysis analysis{Analyser(*llvm::CloneModule(kernel)).run().summary};
  Analyser(kernel).lift_slots(stable);  // The first round numbers its slots as it did in the copy.
  return analysis;
}

llvm::SmallVector<llvm::Function*, 3> element_functions(llvm::Module& kernel) {
  llvm::SmallVector<llvm::Function*, 3> functions;
  for (const char* role : {format::step, format::start, format::combine, format::load, format::load2,
                           format::store, format::reject, format::matches, format::shape, format::key}) {
    llvm::Function* function = kernel.getFunction(role);
    if (function != nullptr && !function->isDeclaration()) functions.push_back(function);
  }
  return functions;
}

llvm::SmallVector<llvm::StringRef> address_names(const llvm::Module& kernel) {
  llvm::SmallVector<llvm::StringRef> names;
  if (const llvm::NamedMDNode* list = kernel.getNamedMetadata(format::addresses)) {
    for (const llvm::MDNode* entry : list->operands()) {
      names.push_back(llvm::cast<llvm::MDString>(entry->getOperand(0))->getString());
    }
  }
  return names;
}

}  // namespace lambdajit
