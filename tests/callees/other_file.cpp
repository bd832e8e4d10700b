#include <cmath>

#include "tests/callees/elsewhere.hpp"

namespace lambdajit::test {

static int scale = 3;  // The tests have a `scale` of their own.
static int tickets = 0;

int scaled_in_other_file(int value) { return value * scale; }
void set_scale_of_other_file(int value) { scale = value; }
int next_ticket(int value) { return value + tickets++ % 7; }
double rounded_twice(double value) { return value * 1.1 + std::sin(value); }

}  // namespace lambdajit::test
