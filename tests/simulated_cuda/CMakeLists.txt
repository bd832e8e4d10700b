# A libcuda.so.1 that interprets PTX, for tests only. See docs/simulated-driver.md.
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
