lambdajit_add_test(runtime
  dispatch_test.cpp fields_test.cpp host_test.cpp limits_test.cpp neighbours_test.cpp options_test.cpp releases_test.cpp report_test.cpp
  segments_test.cpp specialise_test.cpp verify_test.cpp)
target_compile_options(runtime_test PRIVATE -O1)
