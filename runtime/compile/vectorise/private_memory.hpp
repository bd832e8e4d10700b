// Gives each lane its own copy of the local arrays.
//
// Where it can, it interleaves the copies: element k of every lane lies in one row. Lanes that index an
// array alike, as they do in a loop over it, then make one contiguous access. An array whose address is
// seen by anything but loads and stores has its copies one after the other.
#pragma once

#include <llvm/IR/Function.h>
#include <llvm/Support/Error.h>

namespace lambdajit::vectorise {

// Gives the bytes that each lane needs.
llvm::Expected<std::uint64_t> spread_private_memory(llvm::Function& program);

// Whether the access is to an interleaved array, where the places of dead lanes may be read and rewritten.
bool is_interleaved_private(const llvm::Instruction& access);

// Says the same of a contiguous access to other memory, where nobody cares what those places hold.
void mark_as_padded(llvm::Instruction& access);
bool is_padded(const llvm::Instruction& access);

}  // namespace lambdajit::vectorise
