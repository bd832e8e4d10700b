// What an instruction becomes in vector code. The cost estimate and the code both follow from this.
#pragma once

#include <llvm/IR/Instructions.h>

#include "runtime/compile/vectorise/program.hpp"
#include "runtime/compile/vectorise/uniformity.hpp"

namespace lambdajit::vectorise {

enum class Form : std::uint8_t {
  scalar,      // Once, for all lanes.
  vector,      // The same instruction on vectors.
  maths_call,  // A call of libmvec.
  by_lane,     // In a loop over the live lanes.
  // Loads and stores. If the shape of the address is a guess, they fall back on `scattered`.
  contiguous,  // Upwards or downwards.
  interleaved,
  broadcast,
  scattered,
};

Form form_of(const llvm::Instruction& instruction, const Uniformity& uniformity, const VectorUnit& target);

// Whether it must not run unless some lane is live, as it has a scalar part that no mask holds back.
bool needs_live_lane(const llvm::Instruction& instruction, const Uniformity& uniformity,
                     const VectorUnit& target);

// For a load or store with a strided address: the distance between lanes, in elements.
std::int64_t element_stride(const llvm::Instruction& access, const Uniformity& uniformity);

// The numbers that one lane loads or stores: more than one once neighbours are merged.
unsigned field_count(const llvm::Instruction& access);

// For a scattered access: whether it is a plain load for each lane, as no gather fits it.
bool is_loaded_in_pieces(const llvm::Instruction& access);
bool has_whole_chunks(const llvm::Instruction& access);

// For a scattered access: whether the lanes' fields are whole chunks at a fixed distance from each other.
inline constexpr unsigned chunk_bits = 128;
bool can_be_turned(const llvm::Instruction& access, const Uniformity& uniformity);

// The numbers in a struct or a short vector, such as a complex number. Empty for any other type.
llvm::SmallVector<llvm::Type*, 4> members_of(llvm::Type* type);

// Whether each lane can have a value of this type.
bool fits_in_lanes(llvm::Type* type);

}  // namespace lambdajit::vectorise
