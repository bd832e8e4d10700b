# The peers are built by nvcc, on the machine that runs the bundle.
lambdajit_join_sources(joined gpu_benchmarks
  cases.cpp choice.cpp estimates.cpp gpu.cpp kernels.cpp main.cpp trial.cpp)
lambdajit_add_program(gpu_benchmarks ${joined} ours.cpp)
target_link_libraries(gpu_benchmarks PRIVATE ${CMAKE_DL_LIBS})

lambdajit_add_program(unmodified_solver unmodified_solver.cpp)
target_include_directories(unmodified_solver SYSTEM PRIVATE ${PROJECT_SOURCE_DIR}/include/lambdajit/stdpar/standard)

add_test(NAME benchmarks.gpu_bundle_runs_on_the_simulated_driver
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-bundle ${PROJECT_BINARY_DIR})
