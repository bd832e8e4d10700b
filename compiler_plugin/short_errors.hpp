#pragma once

namespace clang {
class CompilerInstance;
}

namespace lambdajit {

// A wrong call of an algorithm gets one error, without the notes on how our headers came to it.
void shorten_errors(clang::CompilerInstance& compiler);

}  // namespace lambdajit
