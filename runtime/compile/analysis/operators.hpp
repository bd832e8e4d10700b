// Recognises what a comparator or an operator computes, so that a skeleton can do better than call it.
#pragma once

#include <llvm/IR/Instructions.h>

#include "runtime/model/summary.hpp"

namespace lambdajit {

struct KeyField {
  std::int64_t offset;
  llvm::Type* type;
  bool is_signed = false;
  bool is_descending = false;
};

// A comparator of the form `key(a) < key(b)`, or the same with `>`, or else one that goes through `fields`.
struct KeyComparison {
  llvm::CmpInst* comparison = nullptr;
  unsigned first = 0;  // The operand that is the key of the first value of the pair.
  bool is_descending = false;
  KeyFacts facts;
  llvm::SmallVector<KeyField> fields;  // The most significant first.
  llvm::CallInst* text = nullptr;      // If it `may_be_text`: the `memcmp`.
};

// `step` compares the pair of values at its `part`. The comparison is null if it has another form.
KeyComparison recognise_key(llvm::Function& step);

// The one instruction that `combine` applies to its two values, if it is associative but for rounding and
// NaNs. A select takes the greater or the lesser of two floating-point numbers. Drops its no-overflow flags,
// since a partial sum may wrap where the running sum would not.
llvm::Instruction* recognise_operation(llvm::Function& combine);

}  // namespace lambdajit
