// Passes the proof on to the optimiser. An isolated base gets an alias scope of its own, which is `noalias`
// for a pointer that is no parameter. Independent steps put their accesses in one access group, which also
// covers an output that is its own input.
#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>

#include "runtime/compile/specialise/specialise.hpp"

namespace lambdajit {
namespace {

void append_metadata(llvm::Instruction& access, unsigned kind, llvm::ArrayRef<llvm::Metadata*> scopes) {
  access.setMetadata(kind, llvm::MDNode::concatenate(access.getMetadata(kind),
                                                     llvm::MDNode::get(access.getContext(), scopes)));
}

void add_alias_scopes(llvm::LLVMContext& context, const Analysis& analysis, std::uint64_t isolated) {
  llvm::MDBuilder builder(context);
  llvm::MDNode* domain = builder.createAnonymousAliasScopeDomain("call");
  llvm::SmallVector<llvm::Metadata*> all{builder.createAnonymousAliasScope(domain, "shared")};
  llvm::SmallVector<llvm::Metadata*> of_base;
  for (std::size_t base = 0; base < analysis.summary.bases.size(); ++base) {
    const bool alone = base < 64 && (isolated >> base & 1) != 0;
    of_base.push_back(alone ? all.emplace_back(builder.createAnonymousAliasScope(domain)) : all.front());
  }

  llvm::SmallMapVector<std::uint32_t, llvm::Metadata*, 8> of_own_part;
  for (const PointerUse& pointer : analysis.pointers) {
    if (pointer.own_part != absent && !of_own_part.contains(pointer.own_part))
      of_own_part[pointer.own_part] = builder.createAnonymousAliasScope(domain);
  }

  for (const PointerUse& pointer : analysis.pointers) {
    auto* access = llvm::cast<llvm::Instruction>(pointer.use->getUser());
    if (pointer.own_part != absent && !pointer.may_be_private &&
        llvm::isa<llvm::LoadInst, llvm::StoreInst>(access)) {
      llvm::SmallVector<llvm::Metadata*> others(llvm::drop_begin(all));
      llvm::append_range(others, llvm::make_second_range(of_own_part));
      llvm::erase(others, of_own_part[pointer.own_part]);
      append_metadata(*access, llvm::LLVMContext::MD_alias_scope, of_own_part[pointer.own_part]);
      append_metadata(*access, llvm::LLVMContext::MD_noalias, others);
    }
    const std::uint32_t base = pointer.bases.front().second;
    if (pointer.bases.size() != 1 || pointer.may_be_private || base == absent) continue;
    if (!llvm::isa<llvm::LoadInst, llvm::StoreInst>(access)) continue;
    llvm::SmallVector<llvm::Metadata*> others(all);
    llvm::erase(others, of_base[base]);
    append_metadata(*access, llvm::LLVMContext::MD_alias_scope, of_base[base]);
    append_metadata(*access, llvm::LLVMContext::MD_noalias, others);
  }
}

void join(llvm::Instruction& access, llvm::MDNode* group) {
  access.setMetadata(llvm::LLVMContext::MD_access_group,
                     llvm::uniteAccessGroups(access.getMetadata(llvm::LLVMContext::MD_access_group), group));
}

}  // namespace

llvm::MDNode* state_independence(llvm::Module& kernel, const Analysis& analysis, const Variant& variant) {
  if (variant.isolated != 0) add_alias_scopes(kernel.getContext(), analysis, variant.isolated);
  if (!variant.mode.independent) return nullptr;

  llvm::MDNode* group = llvm::MDNode::getDistinct(kernel.getContext(), {});
  llvm::SmallPtrSet<const llvm::User*, 8> carried;  // From step to step, in the thread's own memory.
  for (const Cell& cell : analysis.cells) carried.insert_range(cell.instructions);
  for (const PointerUse& pointer : analysis.pointers) {
    auto* access = llvm::dyn_cast<llvm::Instruction>(pointer.use->getUser());
    if (!pointer.may_be_private && !carried.contains(access) &&
        llvm::isa<llvm::LoadInst, llvm::StoreInst>(access)) {
      join(*access, group);
    }
  }
  // These count as accesses, and one access outside the group would void it.
  for (llvm::Function* function : element_functions(kernel)) {
    for (llvm::Instruction& instruction : llvm::instructions(*function)) {
      if (llvm::isa<llvm::AssumeInst, llvm::NoAliasScopeDeclInst>(instruction)) join(instruction, group);
    }
  }
  return group;
}

}  // namespace lambdajit
