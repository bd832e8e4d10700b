# What `scripts/benchmark libraries` runs, once it has installed the peers.
add_compile_options(-O3 -march=native)
foreach(name tuned by_key critical)
  lambdajit_add_program(benchmark_${name} ${name}.cpp)
endforeach()
target_compile_options(benchmark_tuned PRIVATE -fopenmp)
target_link_libraries(benchmark_tuned PRIVATE -fopenmp atomic openblas hwy hwy_contrib)

find_path(LAMBDAJIT_THRUST thrust/sort.h HINTS ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES include include/cccl)
if(LAMBDAJIT_THRUST)
  target_include_directories(benchmark_by_key SYSTEM PRIVATE ${LAMBDAJIT_THRUST})
  target_compile_definitions(benchmark_by_key PRIVATE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_TBB)
endif()
