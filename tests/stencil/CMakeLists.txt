lambdajit_add_program(stencil_test stencil_test.cpp)
target_link_libraries(stencil_test PRIVATE lambdajit_test_support)
target_compile_options(stencil_test PRIVATE -O1)
add_dependencies(stencil_test simulated_cuda)
gtest_discover_tests(stencil_test TEST_PREFIX stencil. DISCOVERY_MODE PRE_TEST
  PROPERTIES TIMEOUT 300 ENVIRONMENT LD_LIBRARY_PATH=$<TARGET_FILE_DIR:simulated_cuda>)
