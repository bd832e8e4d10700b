# The peers are built by nvcc, on the machine that runs the bundle.
lambdajit_join_sources(joined gpu_benchmarks cases.cpp gpu.cpp main.cpp trial.cpp)
lambdajit_add_program(gpu_benchmarks ${joined} ours.cpp)
target_link_libraries(gpu_benchmarks PRIVATE ${CMAKE_DL_LIBS})

add_test(NAME benchmarks.gpu_bundle_runs_on_the_simulated_driver
  COMMAND sh -ec [[rm -rf lambdajit-gpu; "$1" "$2" bundle.tar.gz; tar xf bundle.tar.gz; shift 2; exec "$@"]] -
          ${CMAKE_CURRENT_SOURCE_DIR}/pack ${PROJECT_BINARY_DIR} lambdajit-gpu/run --simulated --no-peers)
# The GPU tests run in full elsewhere.
set_tests_properties(benchmarks.gpu_bundle_runs_on_the_simulated_driver PROPERTIES
  ENVIRONMENT GTEST_FILTER=GpuKernels.*)
