add_executable(packaging_test driver_test.cpp flags_test.cpp packages_test.cpp tools_test.cpp ways_test.cpp)
set_target_properties(packaging_test PROPERTIES UNITY_BUILD ON)
target_compile_options(packaging_test PRIVATE -O0)
target_link_libraries(packaging_test PRIVATE lambdajit_test_support lambdajit_warnings)
target_compile_definitions(packaging_test PRIVATE
  CMAKE="${CMAKE_COMMAND}" CPACK="${CMAKE_CPACK_COMMAND}" SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" CLANG="${LAMBDAJIT_CLANG}" BUILD_FOLDER="${PROJECT_BINARY_DIR}"
  APP_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/app" SIMULATED_DRIVER_FOLDER="$<TARGET_FILE_DIR:simulated_cuda>")
add_dependencies(packaging_test lambdajit_command lambdajit_plugin simulated_cuda)
gtest_discover_tests(packaging_test TEST_PREFIX packaging. DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 600)
