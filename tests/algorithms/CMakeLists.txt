set(stdpar ${PROJECT_SOURCE_DIR}/include/lambdajit/stdpar)
# Optimising would only lengthen the build. libstdc++ 12's stable_sort calls a function that it deprecates.
add_compile_options(-O0 -Wno-deprecated-declarations)
include_directories(SYSTEM ${stdpar}/standard)

# The calls with `par` are `std::` calls, so these also test every overload that `--stdpar` adds.
lambdajit_add_program(algorithms_test allocations.cpp memory_test.cpp table_test.cpp)
target_link_libraries(algorithms_test PRIVATE lambdajit_test_support)
set_target_properties(algorithms_test PROPERTIES UNITY_BUILD ON)
add_dependencies(algorithms_test simulated_cuda)
gtest_discover_tests(algorithms_test TEST_PREFIX algorithms. DISCOVERY_MODE PRE_TEST
  PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=$<TARGET_FILE_DIR:simulated_cuda>)
target_compile_definitions(algorithms_test PRIVATE ALGORITHMS_PAGE="${PROJECT_SOURCE_DIR}/docs/algorithms.md")

add_executable(other_types_test other_types_test.cpp)
target_link_libraries(other_types_test PRIVATE lambdajit lambdajit_test_support lambdajit_warnings TBB::tbb)
gtest_discover_tests(other_types_test TEST_PREFIX algorithms. DISCOVERY_MODE PRE_TEST)

lambdajit_add_program(surroundings_test surroundings_test.cpp)
target_link_libraries(surroundings_test PRIVATE lambdajit_test_support)
add_dependencies(surroundings_test simulated_cuda)
gtest_discover_tests(surroundings_test TEST_PREFIX algorithms. DISCOVERY_MODE PRE_TEST
  PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=$<TARGET_FILE_DIR:simulated_cuda>)

lambdajit_add_program(short_cuts_test short_cuts_test.cpp)
target_link_libraries(short_cuts_test PRIVATE lambdajit_test_support)
target_link_options(short_cuts_test PRIVATE LINKER:--wrap=lambdajit_run)
gtest_discover_tests(short_cuts_test TEST_PREFIX algorithms. DISCOVERY_MODE PRE_TEST)

lambdajit_add_test(ordering critical_test.cpp ordering_test.cpp)

lambdajit_add_test(other_iterators other_iterators_test.cpp)
lambdajit_use_thrust(other_iterators_test)

lambdajit_join_sources(joined by_key_and_merge by_key_test.cpp merge_test.cpp)
lambdajit_add_program(by_key_test ${joined})
target_link_libraries(by_key_test PRIVATE lambdajit_test_support)
target_compile_options(by_key_test PRIVATE ${without_built_code})
add_dependencies(by_key_test simulated_cuda)
gtest_discover_tests(by_key_test TEST_PREFIX algorithms. DISCOVERY_MODE PRE_TEST
  PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=$<TARGET_FILE_DIR:simulated_cuda>)

lambdajit_add_test(ranges ranges_test.cpp)
target_compile_options(ranges_test PRIVATE -include ${stdpar}/await_all.hpp)

lambdajit_add_program(differential differential.cpp)
add_test(NAME algorithms.calls_and_stores_are_those_of_libstdc++ COMMAND differential)

# Without the plugin, as only the adapters differ between the libraries.
add_executable(differential_libcxx differential.cpp)
target_link_libraries(differential_libcxx PRIVATE lambdajit lambdajit_warnings TBB::tbb)
target_include_directories(differential_libcxx PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_options(differential_libcxx PRIVATE -stdlib=libc++ -fexperimental-library)
target_link_options(differential_libcxx PRIVATE -stdlib=libc++ -fexperimental-library)
add_test(NAME algorithms.calls_and_stores_are_those_of_libc++ COMMAND differential_libcxx)
target_compile_options(algorithms_test PRIVATE ${without_built_code})
target_compile_options(surroundings_test PRIVATE ${without_built_code})
target_compile_options(differential PRIVATE ${without_built_code})
target_compile_options(short_cuts_test PRIVATE ${without_built_code})
