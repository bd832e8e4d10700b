find_package(benchmark 1.7 REQUIRED)

# Ours is built with -O2, whatever the build type, and may round as the peers may.
add_compile_options(-O2 -ffp-contract=fast -fno-math-errno -fveclib=libmvec)
add_compile_options(-Wno-deprecated-declarations)  # libstdc++ 12 warns about its own stable_sort.
link_libraries(mvec)

set(cases streaming specialise algorithms lanes lanes_by_hand loops callees grids ordinary fusion stencils)
list(TRANSFORM cases REPLACE ".+" "cases/\\0.cpp")
lambdajit_join_sources(all_cases benchmark_cases ${cases} main.cpp)
lambdajit_add_program(benchmark_cases ${all_cases})
lambdajit_add_program(benchmark_calls costs/calls.cpp costs/libc_calls.cpp costs/regions.cpp)
target_link_libraries(benchmark_cases PRIVATE benchmark::benchmark)
target_link_libraries(benchmark_calls PRIVATE benchmark::benchmark)
lambdajit_add_program(benchmark_start_up costs/start_up.cpp)
lambdajit_add_program(benchmark_tuning tuning.cpp)

add_test(NAME benchmarks.results_are_right COMMAND benchmark_cases --benchmark_filter=/cold)
add_test(NAME benchmarks.warm_call_takes_no_lock_and_no_memory COMMAND benchmark_calls --benchmark_filter=^large_call)
set_tests_properties(benchmarks.warm_call_takes_no_lock_and_no_memory PROPERTIES
  PASS_REGULAR_EXPRESSION "allocations=0 locks=0")
set_tests_properties(benchmarks.results_are_right benchmarks.warm_call_takes_no_lock_and_no_memory PROPERTIES
  ENVIRONMENT "LAMBDAJIT_JIT=always;LAMBDAJIT_CACHE_SIZE=0")

# Builds `source` on the standard library alone, with the compiler and flags that follow.
function(add_peer name source)
  add_custom_command(OUTPUT ${name}
    COMMAND ${ARGN} -std=c++20 -DNDEBUG -DBENCHMARK_PEER -MD -MF ${name}.d ${source} -o ${name}
            -Wl,--as-needed $<TARGET_LINKER_FILE:benchmark::benchmark> $<TARGET_LINKER_FILE:TBB::tbb>
    DEPFILE ${name}.d
    VERBATIM)
endfunction()

set(peer_flags -w -O3 -march=native -fno-math-errno -fopenmp-simd)
add_peer(benchmark_cases_clang ${all_cases} ${LAMBDAJIT_CLANG} ${peer_flags} -fveclib=libmvec)
add_peer(benchmark_cases_gcc ${all_cases} g++ ${peer_flags})
add_peer(benchmark_start_up_plain ${CMAKE_CURRENT_SOURCE_DIR}/costs/start_up.cpp ${LAMBDAJIT_CLANG} -O2)

# What scripts/benchmark runs. The peers are not part of the default build.
add_custom_target(cpu_benchmarks DEPENDS benchmark_cases_clang benchmark_cases_gcc benchmark_start_up_plain)
add_dependencies(cpu_benchmarks benchmark_cases benchmark_calls benchmark_start_up)

# Every algorithm beside the library's. A type takes a minute to build, so each is also a program by itself.
add_library(every_algorithm_main OBJECT EXCLUDE_FROM_ALL costs/every_algorithm_main.cpp)
add_executable(benchmark_every_algorithm EXCLUDE_FROM_ALL)
target_link_libraries(benchmark_every_algorithm PRIVATE every_algorithm_main)
foreach(type byte int double record string)
  add_library(every_algorithm_${type} OBJECT EXCLUDE_FROM_ALL costs/every_algorithm_calls.cpp)
  lambdajit_build_with_plugin(every_algorithm_${type})
  target_compile_definitions(every_algorithm_${type} PRIVATE ELEMENT=${type})
  # Where a short loop happens to lie can halve its speed.
  target_compile_options(every_algorithm_${type} PRIVATE -falign-functions=64 -falign-loops=64)
  add_executable(benchmark_every_algorithm_${type} EXCLUDE_FROM_ALL)
  target_link_libraries(benchmark_every_algorithm_${type} PRIVATE every_algorithm_main every_algorithm_${type})
  target_link_libraries(benchmark_every_algorithm PRIVATE every_algorithm_${type})
endforeach()

add_subdirectory(libraries EXCLUDE_FROM_ALL)
add_subdirectory(gpu)
