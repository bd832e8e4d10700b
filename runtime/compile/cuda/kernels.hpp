// Joins the element functions to a skeleton, and makes kernels of its entries.
#pragma once

#include "runtime/compile/specialise/specialise.hpp"
#include "runtime/model/code.hpp"
#include "runtime/model/cuda/shape.hpp"

namespace lambdajit::cuda {

std::unique_ptr<llvm::TargetMachine> make_machine(const Target& target);

// With only its skeleton and its value size. `cells` are those that get private copies.
Shape first_shape(const Mode& mode, std::size_t cells);
llvm::Error check_value_size(const Shape& shape);

// A radix sort counts all digits before it moves a value, so moving values must not change their keys.
bool has_lasting_keys(const Summary& summary, const Variant& variant);

llvm::Error add_kernels(llvm::Module& kernel, const Summary& summary, const Mode& mode, const Shape& shape);

Remarks remarks_on(const Shape& shape);

}  // namespace lambdajit::cuda
