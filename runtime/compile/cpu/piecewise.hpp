// Finds the integers of a step that go up or down evenly for long runs of steps, called segments.
// Along a row, `k % nx` goes up by one and `k / nx` stays the same; so does the outcome of `i < limit`
// on either side of the limit.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Instructions.h>

#include <optional>

namespace lambdajit::cpu {

struct Progress {
  std::int64_t stride = 0;  // From one step of a segment to the next.
  bool depends_on_step = false;
  bool follows_cut = false;
  unsigned depth = 0;
};

// A division, or a shift or mask that does the work of one.
struct Division {
  std::uint64_t constant_divisor = 0;  // Zero if it is not known.
  bool is_remainder = false;
  bool is_by_bits = false;
};
std::optional<Division> as_division(const llvm::Instruction& instruction);

// A select, a minimum or a maximum: gives one of these.
std::optional<std::pair<llvm::Value*, llvm::Value*>> arms_of(const llvm::Instruction& instruction);

class Piecewise {
 public:
  // Divisions that would end a segment within `shortest_row` steps count as uneven.
  Piecewise(llvm::Function& element, std::uint64_t shortest_row);

  std::optional<Progress> of(const llvm::Value* value) const;
  std::int64_t stride(const llvm::Value* value) const { return of(value)->stride; }

  // The instructions that are simpler within a segment than across segments.
  llvm::SmallVector<llvm::Instruction*> cuts;
  bool cuts_an_address = false;
  bool has_rows = false;

 private:
  std::optional<std::int64_t> compute(const llvm::Instruction& instruction) const;
  std::optional<std::int64_t> divide(const llvm::Instruction& instruction, const Division& division) const;
  void consider_cut(llvm::Instruction& instruction);

  std::uint64_t shortest_row_;
  llvm::DenseMap<const llvm::Value*, Progress> known_;
};

}  // namespace lambdajit::cpu
