#include "runtime/stencil/link.hpp"

#include "runtime/bitcode_format.hpp"
#include "runtime/stencil/geometry.hpp"

namespace lambdajit::stencil {

llvm::Error link(llvm::Module& kernel, llvm::StringRef name, const Mode& mode,
                 llvm::StringMap<std::int64_t> constants) {
  constants["rank"] = mode.stencil.rank;
  constants["output_size"] = mode.stencil.output_size;
  for (const auto [axis, radius] :
       llvm::zip(std::array{"z_radius", "y_radius", "x_radius"}, mode.stencil.radius))
    constants[axis] = distance(radius);

  constexpr const char* own_tap = "kernel_tap";
  if (llvm::Function* tap = kernel.getFunction(format::tap)) tap->setName(own_tap);
  if (llvm::Error error = link_skeleton(kernel, name, mode, std::move(constants))) return error;
  llvm::Function* tap = kernel.getFunction(own_tap);
  if (!tap->use_empty()) return llvm::createStringError("a read of a neighbour cannot be inlined");
  tap->eraseFromParent();
  return llvm::Error::success();
}

}  // namespace lambdajit::stencil
