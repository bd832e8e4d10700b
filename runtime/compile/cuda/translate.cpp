#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "runtime/compile/cuda/lower.hpp"
#include "runtime/compile/specialise/twins.hpp"

namespace lambdajit::cuda {
namespace {

constexpr unsigned global_space = 1;
// The device's copy of memory keeps the host's alignment up to this.
constexpr llvm::Align kept_alignment = llvm::Align::Constant<16>();

class Translator {
 public:
  Translator(const Analysis& analysis, const Variant& variant)
      : variant_(variant), words_(analysis.summary), data_base_(analysis.summary.data_base) {
    for (const Access& access : analysis.summary.accesses) {
      if (access.writes() && access.base < 64) written_ |= std::uint64_t{1} << access.base;
    }
  }

  void translate(const PointerUse& pointer) {
    auto& access = *llvm::cast<llvm::Instruction>(pointer.use->getUser());
    llvm::Function& function = *access.getFunction();
    const auto twin = [&](Twins& twins, bool of_marks) {
      return twins.of(pointer.use->get(), function, [&](llvm::Value* origin) {
        const auto* found = llvm::find_if(pointer.bases, [&](auto& base) { return base.first == origin; });
        if (found == pointer.bases.end()) return origin;
        const std::uint32_t base = found->second;
        if (base == absent) return moved(origin, of_marks && has(variant_.mode.marked, data_base_));
        if (of_marks && has(variant_.mode.marked, base)) return root(function, words_.marks + base, base);
        const bool is_source = has(variant_.mode.sources, base);
        return root(function, words_.bases + (is_source ? std::countr_zero(variant_.mode.sources) : base),
                    base);
      });
    };
    const auto marked = llvm::count_if(pointer.bases, [&](auto& base) {
      return has(variant_.mode.marked, base.second != absent ? base.second : data_base_);
    });
    llvm::Value* data = twin(data_, false);
    if (pointer.writes && marked > 0) {
      mark(access, twin(marks_, true),
           marked == std::ssize(pointer.bases) && !pointer.may_be_private ? nullptr : data);
    }
    pointer.use->set(data);
    limit_alignment(access);

    const std::uint32_t base = pointer.bases.front().second;
    if (llvm::isa<llvm::LoadInst>(access) && !access.isAtomic() && pointer.bases.size() == 1 &&
        !pointer.may_be_private && has(variant_.isolated & ~written_, base)) {
      access.setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(access.getContext(), {}));
    }
  }

 private:
  llvm::Value* root(llvm::Function& function, std::uint32_t word, std::uint32_t base) const {
    auto* loaded = llvm::cast<llvm::Instruction>(
        load_slot(function, word, llvm::PointerType::get(function.getContext(), global_space)));
    llvm::IRBuilder<> builder(loaded->getNextNode());
    if (has(variant_.aligned, base)) {
      llvm::Metadata* alignment = llvm::ConstantAsMetadata::get(builder.getInt64(kept_alignment.value()));
      loaded->setMetadata(llvm::LLVMContext::MD_align, llvm::MDNode::get(function.getContext(), alignment));
    }
    return builder.CreateAddrSpaceCast(loaded, builder.getPtrTy());
  }

  // The twin of a pointer that was found in the data.
  llvm::Value* moved(llvm::Value* origin, bool to_marks) const {
    auto* load = llvm::dyn_cast<llvm::LoadInst>(origin);
    if (load == nullptr || data_base_ == absent) return origin;
    llvm::Value* null =
        root(*load->getFunction(), (to_marks ? words_.marks : words_.bases) + data_base_, data_base_);
    llvm::IRBuilder<> builder(load->getNextNode());
    return builder.CreatePtrAdd(null, builder.CreatePtrToInt(load, builder.getInt64Ty()));
  }

  static void limit_alignment(llvm::Instruction& access) {
    if (auto* bytes = llvm::dyn_cast<llvm::MemIntrinsic>(&access)) {
      bytes->setDestAlignment(std::min(bytes->getDestAlign().valueOrOne(), kept_alignment));
      if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(bytes)) {
        copy->setSourceAlignment(std::min(copy->getSourceAlign().valueOrOne(), kept_alignment));
      }
    } else if (llvm::isa<llvm::LoadInst, llvm::StoreInst>(access)) {
      llvm::setLoadStoreAlignment(&access, std::min(llvm::getLoadStoreAlignment(&access), kept_alignment));
    }
  }

  // With `unless`, the pointer may come from an origin that has no marks; its two twins are then equal.
  static void mark(llvm::Instruction& access, llvm::Value* marks, llvm::Value* unless) {
    llvm::IRBuilder<> builder(access.getNextNode());
    if (unless != nullptr) {
      builder.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(builder.CreateICmpNE(marks, unless),
                                                             builder.GetInsertPoint(), false));
    }
    auto* bytes = llvm::dyn_cast<llvm::MemIntrinsic>(&access);
    llvm::Value* size =
        bytes != nullptr ? bytes->getLength()
                         : builder.getInt64(access.getDataLayout().getTypeStoreSize(access.getAccessType()));
    const llvm::Align alignment = llvm::isa<llvm::StoreInst>(access)
                                      ? std::min(llvm::getLoadStoreAlignment(&access), kept_alignment)
                                      : llvm::Align(1);
    builder.CreateMemSet(marks, builder.getInt8(1), size, alignment);
  }

  const Variant& variant_;
  const WordMap words_;
  const std::uint32_t data_base_;
  std::uint64_t written_ = 0;
  Twins data_, marks_;
};

}  // namespace

void translate_accesses(const Analysis& analysis, const Variant& variant) {
  llvm::SmallPtrSet<const llvm::User*, 8> in_cells;
  for (const Cell& cell : analysis.cells) {
    if (variant.mode.independent) in_cells.insert_range(cell.instructions);
  }
  Translator translator(analysis, variant);
  for (const PointerUse& pointer : analysis.pointers) {
    if (!in_cells.contains(pointer.use->getUser())) translator.translate(pointer);
  }
}

void pass_host_addresses(llvm::Module& kernel, const Summary& summary) {
  const WordMap words(summary);
  for (const auto [entry, name] : llvm::enumerate(address_names(kernel))) {
    llvm::GlobalValue* symbol = kernel.getNamedValue(name);
    if (symbol == nullptr) continue;
    llvm::convertUsersOfConstantsToInstructions({symbol});
    for (llvm::Use& use : llvm::make_early_inc_range(symbol->uses())) {
      auto* user = llvm::dyn_cast<llvm::Instruction>(use.getUser());
      const auto* call = llvm::dyn_cast<llvm::CallBase>(use.getUser());
      if (user == nullptr || (call != nullptr && call->isCallee(&use))) continue;
      if (!llvm::is_contained(element_functions(kernel), user->getFunction())) continue;
      llvm::Value* address = load_slot(*user->getFunction(), words.addresses + entry, symbol->getType());
      use.set(address);
    }
  }
}

}  // namespace lambdajit::cuda
