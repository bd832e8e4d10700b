// How a value differs between the lanes that are live where it is computed.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/IR/Instruction.h>

namespace lambdajit::vectorise {

struct Shape {
  enum Kind : std::uint8_t {
    uniform,  // The same in all lanes.
    strided,  // A base, plus `stride` times the lane, modulo the width of the type.
    guessed,  // Strided in most groups, like `i % 1000`. The code tests each group.
    varying,
  };
  Kind kind = uniform;
  std::int64_t stride = 0;
  bool never_wraps = false;  // Strided also as a signed number of any width.

  bool is_uniform() const { return kind == uniform; }
  bool has_base() const { return kind != varying; }
  bool operator==(const Shape&) const = default;
};

inline constexpr Shape varying_shape{Shape::varying};

// Of a value that is one or the other, the same one in all lanes.
Shape join(Shape a, Shape b);

// Of any instruction but a phi, given those of its operands.
Shape shape_from_operands(const llvm::Instruction& instruction,
                          llvm::function_ref<Shape(const llvm::Value*)> shape_of);

// If lanes load neighbouring integers, those are then guessed to go up by one.
void guess_that_it_counts(llvm::Instruction& load);

// Whether the instruction is strided only between jumps, as a remainder is. All its jumps go the same way,
// so the first and the last lane tell whether there is one.
bool has_jumps(const llvm::Instruction& instruction);

// For those and for extensions: whether they see their operand as signed.
bool reads_as_signed(const llvm::Instruction& instruction);

}  // namespace lambdajit::vectorise
