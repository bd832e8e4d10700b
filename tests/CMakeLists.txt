find_package(GTest REQUIRED)
include(GoogleTest)

# Builds `<name>_test` with the plugin. Its sources are compiled as one file, because parsing the headers
# takes longer than most of them do. CMake's own unity build would forget that they depend on the plugin.
function(lambdajit_add_test name)
  list(TRANSFORM ARGN REPLACE ".+"
    "#include \"${CMAKE_CURRENT_SOURCE_DIR}/\\0\"\n")
  string(JOIN "" includes ${ARGN})
  file(CONFIGURE OUTPUT ${name}_test.cpp CONTENT "${includes}")
  lambdajit_add_program(${name}_test ${CMAKE_CURRENT_BINARY_DIR}/${name}_test.cpp)
  target_link_libraries(${name}_test PRIVATE lambdajit_test_support)
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
endfunction()

add_subdirectory(support)
add_subdirectory(unit)
add_subdirectory(analysis)
add_subdirectory(runtime)
add_subdirectory(process)
add_subdirectory(packaging)
add_subdirectory(vectorise)
add_subdirectory(callees)
add_subdirectory(simulated_cuda)
add_subdirectory(algorithms)
add_subdirectory(command)
add_subdirectory(gpu)
add_subdirectory(mpi)
