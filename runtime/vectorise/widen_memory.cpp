// Loads and stores. A dead lane touches no memory, and neither do the gaps between interleaved lanes.
#include <llvm/Analysis/VectorUtils.h>

#include "runtime/vectorise/group.hpp"
#include "runtime/vectorise/private_memory.hpp"

namespace lambdajit::vectorise {
namespace {

using llvm::Value;

class AccessWidener {
 public:
  AccessWidener(Group& group, llvm::Instruction& access)
      : group_(group),
        builder_(group.builder),
        access_(access),
        address_(llvm::getLoadStorePointerOperand(&access)),
        stored_(llvm::isa<llvm::StoreInst>(access) ? access.getOperand(0) : nullptr),
        type_(access.getAccessType()),
        alignment_(llvm::commonAlignment(llvm::getLoadStoreAlignment(&access),
                                         access.getDataLayout().getTypeStoreSize(type_))) {}

  Vectors widen(Form form) {
    if (form == Form::scattered) return scattered();
    Value* holds = group_.holds_for(address_);
    return group_.either(holds, [&] { return strided(form); }, [&] { return scattered(); });
  }

 private:
  template <class Make>
  Vectors for_each_vector(Make make) {
    const Vectors results = group_.each(make);
    return stored_ != nullptr ? Vectors() : results;
  }

  Value* described(llvm::Instruction* wide) const {
    wide->copyMetadata(access_, {llvm::LLVMContext::MD_tbaa, llvm::LLVMContext::MD_alias_scope,
                                 llvm::LLVMContext::MD_noalias});
    return wide;
  }

  Vectors scattered() {
    return for_each_vector([&](unsigned k) {
      Value* addresses = group_.vector_of(address_, k);
      return described(
          stored_ != nullptr
              ? builder_.CreateMaskedScatter(group_.vector_of(stored_, k), addresses, alignment_,
                                             group_.live[k])
              : builder_.CreateMaskedGather(group_.widened(type_), addresses, alignment_, group_.live[k]));
    });
  }

  Vectors strided(Form form) {
    if (form == Form::broadcast) {
      Value* value = described(builder_.CreateAlignedLoad(type_, group_.base_of(address_), alignment_));
      return Vectors(group_.width.vectors, builder_.CreateVectorSplat(group_.width.lanes, value));
    }
    if (is_interleaved_private(access_) && element_stride(access_, group_.uniformity) == 1)
      return private_row();
    const bool mask_is_cheap =
        group_.target.has_cheap_masks || (stored_ == nullptr && type_->getScalarSizeInBits() >= 32);
    if (mask_is_cheap) return masked(group_.live);
    return group_.either(
        group_.all(group_.live), [&] { return masked(group_.every_lane()); },
        [&] { return masked(group_.live); });
  }

  Value* element(std::int64_t index) {
    return builder_.CreateGEP(type_, group_.base_of(address_), builder_.getInt64(index));
  }

  // With no mask, the optimiser can keep a row in a register.
  Vectors private_row() {
    return for_each_vector([&](unsigned k) -> Value* {
      Value* row = element(k * group_.width.lanes);
      Value* old = builder_.CreateAlignedLoad(group_.widened(type_), row, alignment_);
      if (stored_ == nullptr) return old;
      return builder_.CreateAlignedStore(
          builder_.CreateSelect(group_.live[k], group_.vector_of(stored_, k), old), row, alignment_);
    });
  }

  // One access of all the memory from a vector's lowest lane to its highest, and a shuffle.
  Vectors masked(const Vectors& live) {
    const int lanes = int(group_.width.lanes);
    const int stride = int(element_stride(access_, group_.uniformity));
    const int lowest = std::min(stride * (lanes - 1), 0);
    llvm::SmallVector<int, 16> place_of_lane;
    llvm::SmallVector<int, 64> lane_at_place(lanes * std::abs(stride), lanes);
    for (int lane = 0; lane < lanes; ++lane)
      lane_at_place[place_of_lane.emplace_back(stride * lane - lowest)] = lane;
    const auto spread = [&](Value* vector, Value* gaps) {
      return stride == 1 ? vector : builder_.CreateShuffleVector(vector, gaps, lane_at_place);
    };

    return for_each_vector([&](unsigned k) {
      Value* start = element(std::int64_t(k) * lanes * stride + lowest);
      Value* mask = spread(live[k], llvm::Constant::getNullValue(live[k]->getType()));
      if (stored_ != nullptr) {
        Value* value = group_.vector_of(stored_, k);
        return described(builder_.CreateMaskedStore(spread(value, llvm::PoisonValue::get(value->getType())),
                                                    start, alignment_, mask));
      }
      Value* places = described(builder_.CreateMaskedLoad(
          llvm::FixedVectorType::get(type_, lane_at_place.size()), start, alignment_, mask));
      return stride == 1 ? places : builder_.CreateShuffleVector(places, place_of_lane);
    });
  }

  Group& group_;
  llvm::IRBuilder<>& builder_;
  llvm::Instruction& access_;
  Value* address_;
  Value* stored_;
  llvm::Type* type_;
  llvm::Align alignment_;
};

}  // namespace

Vectors widen_access(Group& group, llvm::Instruction& access, Form form) {
  return AccessWidener(group, access).widen(form);
}

}  // namespace lambdajit::vectorise
