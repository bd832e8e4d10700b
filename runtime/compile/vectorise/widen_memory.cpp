// Loads and stores. A dead lane writes nothing and reads no page of its own, and neither do the gaps between
// interleaved lanes.
// A lane's access may be of several numbers side by side, which are its fields.
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Module.h>

#include "runtime/compile/analysis/expressions.hpp"
#include "runtime/compile/vectorise/group.hpp"
#include "runtime/compile/vectorise/private_memory.hpp"

namespace lambdajit::vectorise {
namespace {

using llvm::Value;

// From n vectors that hold n fields for each lane, lane after lane, to a vector for each field.
Vectors unzip(llvm::IRBuilder<>& builder, const Vectors& rows, unsigned lanes) {
  if (rows.size() == 1) return rows;
  Vectors fields;
  if (rows.size() % 2 != 0) {
    Value* all = llvm::concatenateVectors(builder, rows);
    for (unsigned field = 0; field < rows.size(); ++field)
      fields.push_back(builder.CreateShuffleVector(all, llvm::createStrideMask(field, rows.size(), lanes)));
    return fields;
  }
  Vectors halves[2];
  for (unsigned odd = 0; odd < 2; ++odd) {
    for (std::size_t k = 0; k < rows.size(); k += 2)
      halves[odd].push_back(
          builder.CreateShuffleVector(rows[k], rows[k + 1], llvm::createStrideMask(odd, 2, lanes)));
    halves[odd] = unzip(builder, halves[odd], lanes);
  }
  for (const auto [even, odd] : llvm::zip(halves[0], halves[1])) fields.append({even, odd});
  return fields;
}

// Of n vectors, transposes each n x n square.
Vectors transpose_chunks(llvm::IRBuilder<>& builder, Vectors rows, unsigned lanes) {
  const unsigned side = rows.size();
  for (unsigned round = 1; round < side; round *= 2) {
    Vectors next;
    for (unsigned odd = 0; odd < 2; ++odd) {
      llvm::SmallVector<int, 16> mask;
      for (unsigned lane = 0; lane < lanes; ++lane) {
        const unsigned from = lane % side * 2 + odd;
        mask.push_back(int(lane - lane % side + from % side + from / side * lanes));
      }
      for (unsigned k = 0; k < side; k += 2)
        next.push_back(builder.CreateShuffleVector(rows[k], rows[k + 1], mask));
    }
    rows = next;
  }
  return rows;
}

class AccessWidener {
 public:
  AccessWidener(Group& group, llvm::Instruction& access)
      : group_(group),
        builder_(group.builder),
        access_(access),
        address_(llvm::getLoadStorePointerOperand(&access)),
        stored_(llvm::isa<llvm::StoreInst>(access) ? access.getOperand(0) : nullptr),
        type_(access.getAccessType()->getScalarType()),
        fields_(field_count(access)),
        lanes_(group.width.lanes),
        alignment_(llvm::commonAlignment(llvm::getLoadStoreAlignment(&access),
                                         access.getDataLayout().getTypeStoreSize(type_))) {}

  Vectors widen(Form form) {
    if (form == Form::scattered) {
      const auto any_lanes = [&] { return is_loaded_in_pieces(access_) ? pieces() : scattered(); };
      if (!can_be_turned(access_, group_.uniformity) || lanes_ < fields_in_chunk()) return any_lanes();
      return group_.either(
          builder_.CreateAnd(group_.holds_for(address_), group_.all(group_.live)), [&] { return turned(); },
          any_lanes);
    }
    Value* holds = group_.holds_for(address_);
    return group_.either(holds, [&] { return strided(form); }, [&] { return scattered(); });
  }

 private:
  bool is_composite() const { return access_.getAccessType()->isVectorTy(); }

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

  Value* stored_field(unsigned k, unsigned field) {
    Value* value = group_.vector_of(stored_, k);
    return is_composite() ? group_.member(value, field) : value;
  }

  // Further vectors are those of the gaps.
  Value* from_fields(const Vectors& fields) {
    if (!is_composite()) return fields[0];
    Value* composite = llvm::PoisonValue::get(group_.widened(access_.getType()));
    for (unsigned field = 0; field < fields_; ++field)
      composite = builder_.CreateInsertValue(composite, fields[field], field);
    return composite;
  }

  void append_rows(Vectors& rows, Value* numbers) {
    const unsigned count = llvm::cast<llvm::FixedVectorType>(numbers->getType())->getNumElements();
    for (unsigned first = 0; first < count; first += lanes_)
      rows.push_back(builder_.CreateShuffleVector(numbers, llvm::createSequentialMask(first, lanes_, 0)));
  }

  Vectors scattered() {
    return for_each_vector([&](unsigned k) {
      Vectors fields;
      for (unsigned field = 0; field < fields_; ++field) {
        Value* addresses = group_.vector_of(address_, k);
        if (field != 0) addresses = builder_.CreateConstGEP1_64(type_, addresses, field);
        fields.push_back(described(
            stored_ != nullptr
                ? builder_.CreateMaskedScatter(stored_field(k, field), addresses, alignment_, group_.live[k])
                : builder_.CreateMaskedGather(group_.widened(type_), addresses, alignment_, group_.live[k])));
      }
      return stored_ != nullptr ? nullptr : from_fields(fields);
    });
  }

  // A plain load for each lane. Dead lanes read from a spare place, which saves a branch for each.
  Vectors pieces() {
    auto* piece = llvm::FixedVectorType::get(type_, fields_);
    auto* spare =
        new llvm::GlobalVariable(*access_.getModule(), piece, /*isConstant=*/true,
                                 llvm::GlobalValue::PrivateLinkage, llvm::Constant::getNullValue(piece));
    const unsigned padded = std::bit_ceil(fields_);
    return group_.each([&](unsigned k) {
      Value* addresses = builder_.CreateSelect(group_.live[k], group_.vector_of(address_, k),
                                               builder_.CreateVectorSplat(lanes_, spare));
      if (has_whole_chunks(access_) && lanes_ >= fields_in_chunk()) {
        return turn(k, [&](unsigned lane, unsigned field) {
          return builder_.CreateConstGEP1_64(type_, builder_.CreateExtractElement(addresses, lane), field);
        });
      }
      const auto load = [&](llvm::Type* type, unsigned lane) {
        return described(
            builder_.CreateAlignedLoad(type, builder_.CreateExtractElement(addresses, lane), alignment_));
      };
      Vectors rows;
      if (fields_ == 1) {
        Value* row = llvm::PoisonValue::get(group_.widened(type_));
        for (unsigned lane = 0; lane < lanes_; ++lane)
          row = builder_.CreateInsertElement(row, load(type_, lane), lane);
        return from_fields({row});
      }
      Vectors row;
      for (unsigned lane = 0; lane < lanes_; ++lane) {
        row.push_back(builder_.CreateShuffleVector(load(piece, lane),
                                                   llvm::createSequentialMask(0, fields_, padded - fields_)));
        if (row.size() * padded < lanes_) continue;
        append_rows(rows, row.size() > 1 ? llvm::concatenateVectors(builder_, row) : row[0]);
        row.clear();
      }
      return from_fields(unzip(builder_, rows, lanes_));
    });
  }

  unsigned fields_in_chunk() const { return chunk_bits / type_->getScalarSizeInBits(); }

  Vectors turned() {
    const std::int64_t stride = element_stride(access_, group_.uniformity);
    return for_each_vector([&](unsigned k) {
      return turn(k, [&](unsigned lane, unsigned field) {
        return element((std::int64_t{k} * lanes_ + lane) * stride + field);
      });
    });
  }

  // Each lane's chunks go straight between memory and their part of a vector, so no shuffle crosses a chunk.
  Value* turn(unsigned k, llvm::function_ref<Value*(unsigned lane, unsigned field)> place) {
    const unsigned side = fields_in_chunk();
    Vectors fields;
    for (unsigned field = 0; field < fields_; field += side) {
      Vectors rows;
      for (unsigned row = 0; row < side; ++row) {
        Vectors chunks;
        for (unsigned lane = row; lane < lanes_ && stored_ == nullptr; lane += side) {
          chunks.push_back(described(builder_.CreateAlignedLoad(llvm::FixedVectorType::get(type_, side),
                                                                place(lane, field), alignment_)));
        }
        rows.push_back(stored_ != nullptr  ? stored_field(k, field + row)
                       : chunks.size() > 1 ? llvm::concatenateVectors(builder_, chunks)
                                           : chunks[0]);
      }
      rows = transpose_chunks(builder_, rows, lanes_);
      llvm::append_range(fields, rows);
      for (unsigned lane = 0; lane < lanes_ && stored_ != nullptr; ++lane) {
        described(builder_.CreateAlignedStore(
            builder_.CreateShuffleVector(rows[lane % side],
                                         llvm::createSequentialMask(lane - lane % side, side, 0)),
            place(lane, field), alignment_));
      }
    }
    return stored_ != nullptr ? nullptr : from_fields(fields);
  }

  Vectors strided(Form form) {
    if (form == Form::broadcast) {
      Value* value = described(builder_.CreateAlignedLoad(type_, group_.base_of(address_), alignment_));
      return Vectors(group_.width.vectors, builder_.CreateVectorSplat(lanes_, value));
    }
    if (is_interleaved_private(access_) && element_stride(access_, group_.uniformity) == 1)
      return private_row();
    if (is_padded(access_) && element_stride(access_, group_.uniformity) == 1)
      return masked(group_.every_lane());
    const bool mask_is_cheap =
        group_.target.has_cheap_masks || (stored_ == nullptr && type_->getScalarSizeInBits() >= 32);
    if (mask_is_cheap) return masked(group_.live);
    return group_.either(
        can_ignore_mask(), [&] { return masked(group_.every_lane()); }, [&] { return masked(group_.live); });
  }

  // With no masks for narrow numbers, each lane would get a branch. But a page that one lane reads is there.
  Value* can_ignore_mask() {
    constexpr std::uint64_t page = 4096;
    Value* all_live = group_.all(group_.live);
    const bool has_known_size =
        llvm::any_of(origins_of(address_), llvm::IsaPred<llvm::AllocaInst, llvm::GlobalValue>);
    if (stored_ != nullptr || fields_ != 1 || element_stride(access_, group_.uniformity) != 1 ||
        has_known_size)
      return all_live;
    const std::uint64_t bytes = group_.width.total() * access_.getDataLayout().getTypeStoreSize(type_);
    Value* start =
        builder_.CreateFreeze(builder_.CreatePtrToInt(group_.base_of(address_), builder_.getInt64Ty()));
    Value* is_in_one_page =
        builder_.CreateICmpULE(builder_.CreateAnd(start, page - 1), builder_.getInt64(page - bytes));
    return builder_.CreateOr(all_live, builder_.CreateAnd(is_in_one_page, group_.any(group_.live)));
  }

  Value* element(std::int64_t index) {
    return builder_.CreateGEP(type_, group_.base_of(address_), builder_.getInt64(index));
  }

  // With no mask, the optimiser can keep a row in a register.
  Vectors private_row() {
    return for_each_vector([&](unsigned k) -> Value* {
      Value* row = element(std::int64_t{k} * lanes_);
      Value* old = builder_.CreateAlignedLoad(group_.widened(type_), row, alignment_);
      if (stored_ == nullptr) return old;
      return builder_.CreateAlignedStore(
          builder_.CreateSelect(group_.live[k], group_.vector_of(stored_, k), old), row, alignment_);
    });
  }

  // One access of all the memory from a vector's lowest lane to its highest, and shuffles.
  Vectors masked(const Vectors& live) {
    const int lanes = int(lanes_);
    const int stride = int(element_stride(access_, group_.uniformity));
    const int lowest = std::min(stride * (lanes - 1), 0);
    llvm::SmallVector<int, 64> lane_at_place(std::size_t{lanes_} * std::abs(stride), lanes);
    llvm::SmallVector<int, 64> number_at_place(lane_at_place.size(), llvm::PoisonMaskElem);
    for (int number = 0; number < lanes * int(fields_); ++number) {
      const int place = stride * (number % lanes) + number / lanes - lowest;
      lane_at_place[place] = number % lanes;
      number_at_place[place] = number;
    }

    return for_each_vector([&](unsigned k) {
      Value* start = element(std::int64_t(k) * lanes * stride + lowest);
      Value* mask = stride == 1
                        ? live[k]
                        : builder_.CreateShuffleVector(
                              live[k], llvm::Constant::getNullValue(live[k]->getType()), lane_at_place);
      Vectors rows;
      if (stored_ != nullptr) {
        for (unsigned field = 0; field < fields_; ++field) rows.push_back(stored_field(k, field));
        Value* numbers = fields_ > 1 ? llvm::concatenateVectors(builder_, rows) : rows[0];
        if (stride != 1) numbers = builder_.CreateShuffleVector(numbers, number_at_place);
        return described(builder_.CreateMaskedStore(numbers, start, alignment_, mask));
      }
      Value* places = described(builder_.CreateMaskedLoad(
          llvm::FixedVectorType::get(type_, lane_at_place.size()), start, alignment_, mask));
      if (std::abs(stride) == 1) return stride == 1 ? places : builder_.CreateVectorReverse(places);
      append_rows(rows, places);
      return from_fields(unzip(builder_, rows, lanes_));
    });
  }

  Group& group_;
  llvm::IRBuilder<>& builder_;
  llvm::Instruction& access_;
  Value* address_;
  Value* stored_;
  llvm::Type* type_;  // Of a field.
  const unsigned fields_;
  const unsigned lanes_;
  llvm::Align alignment_;
};

}  // namespace

Vectors widen_access(Group& group, llvm::Instruction& access, Form form) {
  return AccessWidener(group, access).widen(form);
}

}  // namespace lambdajit::vectorise
