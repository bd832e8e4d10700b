// The calling convention packs a small struct into one `<2 x float>` or one odd integer, such as the `i24` of
// a pixel. Vectorisers make nothing of those, so this gives the fields their own accesses again.
#pragma once

#include <llvm/IR/Module.h>

namespace lambdajit::cpu {

void split_fields(llvm::Module& kernel);

}  // namespace lambdajit::cpu
