// The algorithms of `std::ranges` are objects, which no overload can take over. So `#pragma lambdajit_ranges
// NAME` gives the library's object the name `__library_NAME`, and frees its own for ours. Without a name, it
// defines `LAMBDAJIT_CAN_RENAME` if that would work.
#pragma once

namespace clang {
class CompilerInstance;
}

namespace lambdajit::plugin {

void add_ranges_pragma(clang::CompilerInstance& compiler);

}  // namespace lambdajit::plugin
