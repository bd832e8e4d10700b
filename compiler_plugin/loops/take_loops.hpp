// `--loops`: makes a kernel of each `for` loop that could gain. See docs/internals/loops.md.
#pragma once

#include <llvm/IR/PassManager.h>

#include "../embed.hpp"
#include "source_loops.hpp"

namespace lambdajit::plugin {

// After the lambdas and callees have been embedded, so that those have the loops as they were written.
void take_loops(llvm::Module& program, const SourceLoops& source, SourceFacts& facts, BuildFlags flags,
                llvm::FunctionAnalysisManager& analyses, std::vector<EmbeddedKernel>& embedded);

}  // namespace lambdajit::plugin
