# What `scripts/benchmark libraries` runs, once it has installed the peers.
add_compile_options(-O3 -march=native)
foreach(name tuned by_key critical)
  lambdajit_add_program(benchmark_${name} ${name}.cpp)
endforeach()
target_compile_options(benchmark_tuned PRIVATE -fopenmp)
target_link_libraries(benchmark_tuned PRIVATE -fopenmp atomic openblas hwy hwy_contrib)
lambdajit_use_thrust(benchmark_by_key)
