// `--stdpar=all` reads this before the program. The plugin then reads all.hpp after the program's algorithms.
#pragma GCC system_header
#pragma lambdajit_stdpar_all
