// The memory that a thread's steps have to themselves: its `thread_local`s, what they allocate, and the
// storage of the vectors in those variables and in a reduction's total. Steps on one thread share it, so they
// keep their order. But under a policy no other thread may use it, so its writes leave the slots alone.
#pragma once

#include <llvm/ADT/SetVector.h>

#include "runtime/compile/analysis/expressions.hpp"

namespace lambdajit {

class OwnMemory {
 public:
  explicit OwnMemory(llvm::ArrayRef<llvm::Function*> functions);

  // A number for the memory that a pointer from this origin reaches. Different numbers share no byte.
  // `absent` if it is not the thread's own.
  std::uint32_t part_of(const llvm::Value* origin) const;
  // Where the calling thread has it, when the call begins.
  std::vector<OwnSpan> spans(Vocabulary& vocabulary) const;

 private:
  // A `thread_local`, or null for the totals, and an offset.
  using Place = std::pair<const llvm::GlobalVariable*, std::int64_t>;

  std::optional<Place> place_of(const llvm::Value* pointer) const;
  bool meets_vector(Place place, std::int64_t size) const;
  // The variable whose vector it reads a pointer of.
  std::optional<const llvm::GlobalVariable*> holder_of(const llvm::Value* origin) const;
  bool keeps_storage_own(const llvm::Instruction& write, llvm::Value* pointer);

  const llvm::Module& kernel_;
  llvm::SmallSetVector<const llvm::GlobalVariable*, 8> holders_;
  llvm::SmallSetVector<Place, 8> vectors_;
  llvm::DenseMap<const llvm::Value*, const llvm::GlobalVariable*> holder_of_allocation_;
  bool is_storage_own_ = true;
  bool is_storage_passed_on_ = false;  // From one variable to another.
};

// Null if the kernel uses none.
const llvm::GlobalVariable* first_thread_local(const llvm::Module& kernel);

}  // namespace lambdajit
