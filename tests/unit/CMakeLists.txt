add_executable(unit_test conflict_test.cpp disk_cache_test.cpp distance_test.cpp gpu_cost_test.cpp grid_test.cpp limits_test.cpp span_set_test.cpp range_test.cpp rank_test.cpp search_test.cpp settings_test.cpp
  site_memory_test.cpp summary_test.cpp threads_test.cpp)
set_target_properties(unit_test PROPERTIES UNITY_BUILD ON)
target_compile_options(unit_test PRIVATE -O0)  # Optimising would take longer than it saves.
target_link_libraries(unit_test PRIVATE lambdajit_internals lambdajit_passes_with_llvm lambdajit_test_support lambdajit_warnings)
gtest_discover_tests(unit_test TEST_PREFIX unit. DISCOVERY_MODE PRE_TEST)
