// Functions that the tests see only as declarations.
#pragma once

namespace lambdajit::test {

// In another file of the program.
int scaled_in_other_file(int value);
void set_scale_of_other_file(int value);
int next_ticket(int value);
double rounded_twice(double value);

// In a shared library.
int doubled_in_library(int value);
int interposed(int value);  // The program defines it too.
int calls_interposed(int value);

// In one that embeds no callees.
int opted_out(int value);

}  // namespace lambdajit::test
