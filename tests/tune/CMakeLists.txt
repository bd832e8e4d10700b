lambdajit_add_test(tune tune_test.cpp)
