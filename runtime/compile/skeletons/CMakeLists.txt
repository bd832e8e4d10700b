# Skeletons are C++ that Clang turns into bitcode, unoptimised because their constants are still unknown.
set(skeletons cpu/nest cpu/runs cuda/map cuda/reduce)
foreach(name IN ITEMS scan select search extremes sort merge stencil)
  list(APPEND skeletons cpu/${name} cuda/${name})
endforeach()
set(cuda_flags --target=nvptx64-nvidia-cuda -march=sm_70 -Xclang -target-feature -Xclang +ptx70)
set(cpu_flags -fPIC)

file(GLOB_RECURSE headers CONFIGURE_DEPENDS *.hpp ../../model/cpu/*.hpp ../../model/cuda/launch.hpp
  ${PROJECT_SOURCE_DIR}/include/lambdajit/stencil_abi.hpp)
foreach(skeleton IN LISTS skeletons)
  cmake_path(GET skeleton PARENT_PATH device)
  set(bitcode ${CMAKE_CURRENT_BINARY_DIR}/${skeleton}.bc)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${device})
  add_custom_command(OUTPUT ${bitcode}
    COMMAND ${LAMBDAJIT_CLANG} ${${device}_flags} -std=c++20 -O2 -Xclang -disable-llvm-passes -emit-llvm
            -fno-exceptions -fno-strict-aliasing -Wall -Wextra -Werror
            -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/include -c ${CMAKE_CURRENT_SOURCE_DIR}/${skeleton}.cpp -o ${bitcode}
    DEPENDS ${skeleton}.cpp ${headers}
    VERBATIM)
  list(APPEND bitcodes ${bitcode})
  string(APPEND skeleton_lines "  skeleton \"${skeleton}\"\n")
endforeach()

configure_file(bitcode.cpp.in bitcode.cpp @ONLY)
add_library(lambdajit_skeletons OBJECT ${CMAKE_CURRENT_BINARY_DIR}/bitcode.cpp)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/bitcode.cpp PROPERTIES OBJECT_DEPENDS "${bitcodes}")
# ccache does not see what the assembler includes.
set_target_properties(lambdajit_skeletons PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden CXX_COMPILER_LAUNCHER "")
target_link_libraries(lambdajit_skeletons PRIVATE lambdajit_llvm_headers)
