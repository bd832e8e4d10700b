# A libcuda.so.1 that interprets PTX, for tests only. See docs/internals/simulated-driver.md.
find_package(Threads REQUIRED)

add_library(simulated_cuda SHARED
  address_space.cpp
  driver/devices.cpp
  driver/driver.cpp
  driver/memory.cpp
  driver/modules.cpp
  driver/streams.cpp
  ptx/body_parser.cpp
  ptx/collective_ops.cpp
  ptx/control_ops.cpp
  ptx/float_ops.cpp
  ptx/integer_ops.cpp
  ptx/memory_ops.cpp
  ptx/meter.cpp
  ptx/module_parser.cpp
  ptx/move_ops.cpp
  ptx/scheduler.cpp
  ptx/statement.cpp)
target_compile_features(simulated_cuda PUBLIC cxx_std_20)
target_include_directories(simulated_cuda PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
# Optimised in every build type, since all kernels under test run through it. The floating-point flags
# keep the host's arithmetic exact under each rounding mode.
target_compile_options(simulated_cuda PRIVATE
  -Wall -Wextra -O2 -frounding-math -ffp-contract=off -fno-math-errno -fno-semantic-interposition)
target_link_libraries(simulated_cuda PRIVATE Threads::Threads)
target_link_options(simulated_cuda PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:-z,nodelete)
# The name is spelled out because SOVERSION would put a libcuda.so link beside it.
set_target_properties(simulated_cuda PROPERTIES
  OUTPUT_NAME cuda
  SUFFIX .so.1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/lib
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

add_executable(simulated_cuda_test tests/compiled_test.cpp tests/driver_test.cpp tests/ptx_test.cpp)
# Optimising the tests would only lengthen the build.
target_compile_options(simulated_cuda_test PRIVATE -Wall -Wextra -O0 -ffp-contract=off)
target_link_libraries(simulated_cuda_test PRIVATE simulated_cuda GTest::gtest_main)
# An RPATH, unlike a RUNPATH, wins over a real driver on LD_LIBRARY_PATH.
target_link_options(simulated_cuda_test PRIVATE LINKER:--disable-new-dtags)

# Compiles `source` with the command that follows, and gives the tests the PTX file's path as `name`.
function(simulated_cuda_test_ptx name source)
  set(ptx ${CMAKE_CURRENT_BINARY_DIR}/${name}.ptx)
  add_custom_command(OUTPUT ${ptx}
    COMMAND ${ARGN} -std=c++20 ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${ptx}
    DEPENDS ${source} tests/formulas.hpp
    VERBATIM)
  target_sources(simulated_cuda_test PRIVATE ${ptx})
  target_compile_definitions(simulated_cuda_test PRIVATE ${name}="${ptx}")
endfunction()

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 22)
  simulated_cuda_test_ptx(LLVM_PTX tests/llvm_kernels.cu
    ${CMAKE_CXX_COMPILER} -x c++ --target=nvptx64-nvidia-cuda -march=sm_90 -O2 -ffp-contract=off -S)
endif()
find_program(SIMULATED_CUDA_NVCC nvcc HINTS /usr/local/cuda/bin)
if(SIMULATED_CUDA_NVCC)
  simulated_cuda_test_ptx(NVCC_PTX tests/kernels.cu
    ${SIMULATED_CUDA_NVCC} -ptx -arch=compute_90 --fmad=false --expt-relaxed-constexpr)
endif()

include(GoogleTest)
gtest_discover_tests(simulated_cuda_test TEST_PREFIX simulated_cuda. DISCOVERY_MODE PRE_TEST)
