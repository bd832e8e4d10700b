add_executable(vectorise_test generate.cpp generated_test.cpp passes_test.cpp)
set_target_properties(vectorise_test PROPERTIES UNITY_BUILD ON)
target_compile_options(vectorise_test PRIVATE -O0)  # Optimising would take longer than it saves.
target_link_libraries(vectorise_test
  PRIVATE lambdajit_passes_with_llvm lambdajit_test_support lambdajit_warnings LLVMAsmParser)
gtest_discover_tests(vectorise_test TEST_PREFIX vectorise. DISCOVERY_MODE PRE_TEST)

lambdajit_add_test(lanes lanes_test.cpp nests_test.cpp)
