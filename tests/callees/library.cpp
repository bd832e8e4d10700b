#include "tests/callees/elsewhere.hpp"

namespace lambdajit::test {

int doubled_in_library(int value) { return 2 * value; }
[[gnu::noinline]] int interposed(int value) { return value + 1; }
int calls_interposed(int value) { return 10 * interposed(value); }

}  // namespace lambdajit::test
