set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# LLVM is linked in and hidden, so it cannot clash with another LLVM in the process. So is the C++ library,
# whose shared copy would call the program's `operator new`.
function(lambdajit_link_as_guest target)
  target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/runtime/base/wrapped.cpp)
  target_link_options(${target} PRIVATE
    -fuse-ld=lld -B${LLVM_TOOLS_BINARY_DIR} -static-libstdc++
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/runtime/exports.map,--build-id=fast,--wrap=__cxa_atexit
    LINKER:--gc-sections,--as-needed,--no-undefined,-z,nodelete,-z,pack-relative-relocs)
endfunction()

# What the plugin builds is of use only to a runtime that means the same by it.
file(GLOB_RECURSE identifying CONFIGURE_DEPENDS model/*.?pp compile/*.?pp)
add_custom_command(OUTPUT build_identity.cpp
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=build_identity.cpp -DLLVM=${LLVM_PACKAGE_VERSION} "-DSOURCES=${identifying}"
          -P ${CMAKE_CURRENT_SOURCE_DIR}/model/build_identity.cmake
  DEPENDS ${identifying} model/build_identity.cmake
  VERBATIM)
set(shared_with_compiler ${CMAKE_CURRENT_SOURCE_DIR}/model/summary.cpp ${CMAKE_CURRENT_SOURCE_DIR}/model/variant.cpp)
add_library(lambdajit_model STATIC ${shared_with_compiler} build_identity.cpp)
target_link_libraries(lambdajit_model PUBLIC lambdajit_llvm_headers PRIVATE lambdajit_warnings)

add_subdirectory(compile)

# An archive, so that the command and the unit tests can reach inside. Of LLVM it has only the Support library.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS
  base/*.cpp model/*.cpp proof/*.cpp device/*.cpp schedule/*.cpp region/*.cpp verify/*.cpp)
list(REMOVE_ITEM sources ${shared_with_compiler} ${CMAKE_CURRENT_SOURCE_DIR}/base/wrapped.cpp)
add_library(lambdajit_internals STATIC ${sources})
lambdajit_precompile(lambdajit_internals ${common_headers})
target_link_libraries(lambdajit_internals PUBLIC lambdajit_model LLVMSupport TBB::tbb PRIVATE lambdajit_warnings)

add_library(lambdajit_exports OBJECT exports.cpp)
target_link_libraries(lambdajit_exports PUBLIC lambdajit_internals PRIVATE lambdajit_warnings)

add_library(lambdajit SHARED)
lambdajit_link_as_guest(lambdajit)
target_link_libraries(lambdajit PRIVATE lambdajit_exports lambdajit_warnings)
add_dependencies(lambdajit lambdajit_compiler)
set_target_properties(lambdajit_internals lambdajit_exports lambdajit PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
set_target_properties(lambdajit PROPERTIES SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
install(TARGETS lambdajit LIBRARY DESTINATION lib)
include(Static.cmake)

# The GPU's maths functions. Without them, a lambda that calls one stays on the CPU.
find_file(LAMBDAJIT_LIBDEVICE libdevice.10.bc HINTS ${CUDAToolkit_ROOT} ENV CUDA_PATH /usr/local/cuda
  /usr/lib/nvidia-cuda-toolkit PATH_SUFFIXES nvvm/libdevice libdevice DOC "The CUDA Toolkit's libdevice")
if(LAMBDAJIT_LIBDEVICE)
  configure_file(${LAMBDAJIT_LIBDEVICE} ${PROJECT_BINARY_DIR}/lib/lambdajit/libdevice.10.bc COPYONLY)
  install(FILES ${PROJECT_BINARY_DIR}/lib/lambdajit/libdevice.10.bc DESTINATION lib/lambdajit)
endif()
