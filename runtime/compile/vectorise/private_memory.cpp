#include "runtime/compile/vectorise/private_memory.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/Utils/Local.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <map>

#include "runtime/compile/vectorise/program.hpp"

namespace lambdajit::vectorise {
namespace {

using llvm::dyn_cast;
using llvm::isa;
using llvm::Value;

constexpr const char* interleaved_mark = "lambdajit.interleaved";

std::uint64_t size_of(const llvm::Instruction& access) {
  return access.getDataLayout().getTypeStoreSize(access.getAccessType());
}

struct Uses {
  llvm::SmallSetVector<llvm::Instruction*, 16> accesses;
  llvm::SmallSetVector<llvm::MemIntrinsic*, 4> fills_and_copies;
};

bool is_plain_number(const llvm::Instruction& access) {
  llvm::Type* type = access.getAccessType();
  return (type->isIntOrPtrTy() || type->isFloatingPointTy()) && !access.isAtomic() && !access.isVolatile() &&
         std::has_single_bit(size_of(access)) && access.getDataLayout().typeSizeEqualsStoreSize(type);
}

// None if the address escapes, or if a pointer may be to this array or to something else.
std::optional<Uses> uses_of(llvm::AllocaInst& array) {
  Uses uses;
  llvm::SmallSetVector<Value*, 16> pointers;
  pointers.insert(&array);
  for (std::size_t k = 0; k < pointers.size(); ++k) {
    for (const llvm::Use& use : pointers[k]->uses()) {
      auto* user = llvm::cast<llvm::Instruction>(use.getUser());
      if (isa<llvm::GetElementPtrInst, llvm::PHINode, llvm::SelectInst, llvm::ICmpInst>(user)) {
        if (!isa<llvm::ICmpInst>(user)) pointers.insert(user);
      } else if (isa<llvm::LoadInst>(user) || (isa<llvm::StoreInst>(user) && use.getOperandNo() == 1)) {
        if (!is_plain_number(*user)) return std::nullopt;
        uses.accesses.insert(user);
      } else if (isa<llvm::MemSetInst, llvm::MemCpyInst>(user) && !user->isVolatile()) {
        uses.fills_and_copies.insert(llvm::cast<llvm::MemIntrinsic>(user));
      } else {
        return std::nullopt;
      }
    }
  }
  const auto is_foreign = [&](Value* value) {
    return value->getType()->isPointerTy() && !pointers.contains(value);
  };
  for (Value* pointer : pointers) {
    if (llvm::any_of(llvm::cast<llvm::User>(pointer)->operands(), is_foreign)) return std::nullopt;
    for (llvm::User* user : pointer->users()) {
      if (isa<llvm::ICmpInst>(user) && llvm::any_of(user->operands(), is_foreign)) return std::nullopt;
    }
  }
  return uses;
}

// The bytes that a lane has in each row: the commonest size of an access. Zero if some access does not fit.
std::uint64_t granule_of(const Uses& uses) {
  std::map<std::uint64_t, int> counts{{4, 0}};
  for (const llvm::Instruction* access : uses.accesses)
    ++counts[std::min<std::uint64_t>(size_of(*access), 8)];
  const std::uint64_t granule = std::ranges::max_element(counts, {}, [](auto& c) { return c.second; })->first;

  for (const llvm::Instruction* access : uses.accesses) {
    if (llvm::getLoadStoreAlignment(access) < std::min(size_of(*access), granule)) return 0;
  }
  for (const llvm::MemIntrinsic* bytes : uses.fills_and_copies) {
    const auto* length = dyn_cast<llvm::ConstantInt>(bytes->getLength());
    const auto* copy = dyn_cast<llvm::MemCpyInst>(bytes);
    if (length == nullptr || length->isZero() || length->getZExtValue() % granule != 0) return 0;
    if (bytes->getDestAlign().valueOrOne() < granule) return 0;
    if (copy != nullptr && copy->getSourceAlign().valueOrOne() < granule) return 0;
  }
  return granule;
}

void expand_to_loop(llvm::MemIntrinsic& bytes, std::uint64_t granule) {
  llvm::IRBuilder<> builder(&bytes);
  const std::uint64_t count = llvm::cast<llvm::ConstantInt>(bytes.getLength())->getZExtValue() / granule;
  const auto [body, k] = llvm::SplitBlockAndInsertSimpleForLoop(builder.getInt64(count), bytes.getIterator());
  builder.SetInsertPoint(body);
  llvm::IntegerType* type = builder.getIntNTy(8 * granule);
  Value* value = nullptr;
  if (auto* copy = dyn_cast<llvm::MemCpyInst>(&bytes)) {
    value = builder.CreateAlignedLoad(type, builder.CreateGEP(type, copy->getRawSource(), k),
                                      llvm::Align(granule));
  } else {
    value = builder.CreateMul(builder.CreateZExt(llvm::cast<llvm::MemSetInst>(bytes).getValue(), type),
                              builder.getInt(llvm::APInt::getSplat(8 * granule, llvm::APInt(8, 1))));
  }
  builder.CreateAlignedStore(value, builder.CreateGEP(type, bytes.getRawDest(), k), llvm::Align(granule));
  bytes.eraseFromParent();
}

// The program's own pointers keep pointing into the first copy. Only the accesses move.
class Interleaver {
 public:
  Interleaver(llvm::AllocaInst& array, std::uint64_t granule)
      : array_(array), granule_(granule), builder_(array.getContext()) {}

  void move(llvm::Instruction& access) {
    builder_.SetInsertPoint(&access);
    Value* offset =
        builder_.CreateTrunc(offset_of(llvm::getLoadStorePointerOperand(&access)), builder_.getInt32Ty());
    if (size_of(access) > granule_) return split(access, offset);
    Value* within =
        size_of(access) < granule_ ? builder_.CreateAnd(offset, granule_ - 1) : builder_.getInt32(0);
    access.setOperand(isa<llvm::StoreInst>(access) ? 1 : 0,
                      address(builder_.CreateSub(offset, within), within));
    llvm::setLoadStoreAlignment(&access, llvm::Align(size_of(access)));
    if (size_of(access) == granule_) mark(&access);
  }

 private:
  static void mark(llvm::Instruction* access) {
    access->setMetadata(interleaved_mark, llvm::MDNode::get(access->getContext(), {}));
  }

  Value* offset_of(Value* pointer) {
    if (pointer == &array_) return builder_.getInt64(0);
    auto* step = dyn_cast<llvm::GetElementPtrInst>(pointer);
    if (step == nullptr) return builder_.CreatePtrDiff(builder_.getInt8Ty(), pointer, &array_);
    Value* before = offset_of(step->getPointerOperand());
    return builder_.CreateAdd(before, llvm::emitGEPOffset(&builder_, array_.getDataLayout(), step, true));
  }

  // In 32 bits, as a gather with narrow indices takes twice the lanes.
  Value* address(Value* row_offset, Value* within) {
    const llvm::Function& program = *array_.getFunction();
    Value* row = builder_.CreateAdd(builder_.CreateMul(row_offset, lane_count_of(program)), within);
    Value* offset =
        builder_.CreateNSWAdd(row, builder_.CreateNSWMul(lane_of(program), builder_.getInt32(granule_)));
    return builder_.CreatePtrAdd(&array_, builder_.CreateSExt(offset, builder_.getInt64Ty()));
  }

  void split(llvm::Instruction& access, Value* offset) {
    llvm::Type* whole = builder_.getIntNTy(8 * size_of(access));
    llvm::Type* piece = builder_.getIntNTy(8 * granule_);
    auto* store = dyn_cast<llvm::StoreInst>(&access);
    Value* bits = store != nullptr ? builder_.CreateBitOrPointerCast(store->getValueOperand(), whole)
                                   : llvm::Constant::getNullValue(whole);
    for (std::uint64_t at = 0; at < size_of(access); at += granule_) {
      Value* place = address(builder_.CreateAdd(offset, builder_.getInt32(at)), builder_.getInt32(0));
      if (store != nullptr) {
        mark(builder_.CreateStore(builder_.CreateTrunc(builder_.CreateLShr(bits, 8 * at), piece), place));
        continue;
      }
      llvm::LoadInst* load = builder_.CreateLoad(piece, place);
      mark(load);
      bits = builder_.CreateOr(bits, builder_.CreateShl(builder_.CreateZExt(load, whole), 8 * at));
    }
    if (store == nullptr) access.replaceAllUsesWith(builder_.CreateBitOrPointerCast(bits, access.getType()));
    access.eraseFromParent();
  }

  llvm::AllocaInst& array_;
  const std::uint64_t granule_;
  llvm::IRBuilder<> builder_;
};

bool interleave(llvm::AllocaInst& array) {
  const std::optional<Uses> uses = uses_of(array);
  const std::uint64_t granule = uses ? granule_of(*uses) : 0;
  if (granule == 0) return false;
  for (llvm::MemIntrinsic* bytes : uses->fills_and_copies) expand_to_loop(*bytes, granule);
  const Uses expanded = *uses_of(array);
  for (llvm::Instruction* access : expanded.accesses) Interleaver(array, granule).move(*access);
  return true;
}

void place_side_by_side(llvm::AllocaInst& array, std::uint64_t size) {
  llvm::IRBuilder<> builder(array.getNextNode());
  Value* lane = builder.CreateSExt(lane_of(*array.getFunction()), builder.getInt64Ty());
  Value* own = builder.CreatePtrAdd(&array, builder.CreateMul(lane, builder.getInt64(size)));
  array.replaceUsesWithIf(own, [&](const llvm::Use& use) { return use.getUser() != own; });
}

}  // namespace

llvm::Expected<std::uint64_t> spread_private_memory(llvm::Function& program) {
  llvm::SmallVector<llvm::AllocaInst*> arrays;
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(program))) {
    if (auto* array = dyn_cast<llvm::AllocaInst>(&instruction)) {
      if (!array->isStaticAlloca()) return llvm::createStringError("it has an array of variable length");
      // Expanding a copy splits a block, and an array must stay in the first.
      array->moveBefore(program.getEntryBlock().begin());
      arrays.push_back(array);
    } else if (instruction.isLifetimeStartOrEnd()) {
      instruction.eraseFromParent();
    }
  }

  std::uint64_t bytes = 0;
  for (llvm::AllocaInst* array : arrays) {
    const std::uint64_t size =
        llvm::alignTo(array->getAllocationSize(program.getDataLayout())->getFixedValue(),
                      std::max(array->getAlign(), llvm::Align(8)));
    if (!interleave(*array)) place_side_by_side(*array, size);
    array->setAllocatedType(llvm::ArrayType::get(llvm::Type::getInt8Ty(program.getContext()), size));
    array->setOperand(0, lane_count_of(program));
    array->setAlignment(std::max(array->getAlign(), llvm::Align(64)));
    bytes += size;
  }
  return bytes;
}

bool is_interleaved_private(const llvm::Instruction& access) {
  return access.getMetadata(interleaved_mark) != nullptr;
}

void mark_as_padded(llvm::Instruction& access) {
  access.setMetadata("lambdajit.padded", llvm::MDNode::get(access.getContext(), {}));
}

bool is_padded(const llvm::Instruction& access) { return access.hasMetadata("lambdajit.padded"); }

}  // namespace lambdajit::vectorise
