lambdajit_add_test(built built_test.cpp race_test.cpp select_test.cpp)
