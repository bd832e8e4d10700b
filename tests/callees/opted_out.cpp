#include "tests/callees/elsewhere.hpp"

int lambdajit::test::opted_out(int value) { return value - 1; }
