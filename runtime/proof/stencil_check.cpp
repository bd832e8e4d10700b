#include "runtime/proof/stencil_check.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/FormatVariadic.h>

#include "runtime/proof/stencil_geometry.hpp"

namespace lambdajit::stencil {
namespace {

const char* error(const llvm::Twine& text) {
  thread_local std::string message;
  return (message = ("stencil: " + text).str()).c_str();
}

std::string shape_of(const lambdajit_grid& grid, int rank) {
  return llvm::formatv("{0:$[ x ]}", llvm::make_range(grid.extents + 3 - rank, grid.extents + 3));
}

}  // namespace

const char* check(const lambdajit_stencil& stencil) {
  const Geometry geometry(&stencil);
  const Lattice output = positions_of(stencil.output);
  const bool is_empty = llvm::is_contained(output.counts, 0);
  for (const auto [k, input] : llvm::enumerate(geometry.inputs())) {
    const auto name = [&] {
      return stencil.input_count > 1 ? "input " + std::to_string(k + 1) : "the input";
    };
    if (!llvm::equal(input.extents, stencil.output.extents)) {
      return error(name() + " is " + shape_of(input, stencil.rank) + ", but the output is " +
                   shape_of(stencil.output, stencil.rank));
    }
    if (is_empty) continue;
    if (input.data == nullptr) return error(name() + " has a null pointer");
    if (positions_of(input).shares_bytes_with(output))
      return error("the output shares elements with " + name() + "; write to another buffer, and swap them");
  }
  if (is_empty) return nullptr;
  if (stencil.output.data == nullptr) return error("the output has a null pointer");
  return output.is_nested() ? nullptr : error("the output's strides make its axes overlap");
}

}  // namespace lambdajit::stencil
