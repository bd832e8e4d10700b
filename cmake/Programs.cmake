# Builds a test, benchmark or example the way a user would: with the plugin and the runtime.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang" OR NOT CMAKE_CXX_COMPILER_VERSION MATCHES "^${LAMBDAJIT_LLVM_MAJOR}\\.")
  message(FATAL_ERROR "The tests need Clang ${LAMBDAJIT_LLVM_MAJOR}. Configure with "
    "-DCMAKE_CXX_COMPILER=clang++-${LAMBDAJIT_LLVM_MAJOR}, or with -DBUILD_TESTING=OFF.")
endif()

function(lambdajit_build_with_plugin target)
  set(plugin ${PROJECT_BINARY_DIR}/lib/lambdajit-plugin.so)
  get_target_property(sources ${target} SOURCES)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
  target_compile_options(${target} PRIVATE -fplugin=${plugin})
  target_link_libraries(${target} PRIVATE lambdajit TBB::tbb lambdajit_warnings)
  add_dependencies(${target} lambdajit_plugin)
  # A new plugin makes new bitcode, so neither the build nor ccache may keep the old objects.
  set_source_files_properties(${sources} PROPERTIES OBJECT_DEPENDS ${plugin})
  if(CMAKE_CXX_COMPILER_LAUNCHER MATCHES ccache)
    set_target_properties(${target} PROPERTIES CXX_COMPILER_LAUNCHER
      "${CMAKE_COMMAND};-E;env;CCACHE_EXTRAFILES=${plugin};${CMAKE_CXX_COMPILER_LAUNCHER}")
  endif()
endfunction()

function(lambdajit_add_program target)
  add_executable(${target} ${ARGN})
  lambdajit_build_with_plugin(${target})
endfunction()

# On oneTBB, if the CUDA Toolkit is there.
find_path(LAMBDAJIT_THRUST thrust/sort.h HINTS ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES include include/cccl)
function(lambdajit_use_thrust target)
  if(LAMBDAJIT_THRUST)
    target_include_directories(${target} SYSTEM PRIVATE ${LAMBDAJIT_THRUST})
    target_compile_definitions(${target} PRIVATE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_TBB)
  endif()
endfunction()

# Writes one file that includes all the sources, because parsing the headers takes longer than most of them do.
# CMake's own unity build would forget that they depend on the plugin.
function(lambdajit_join_sources result name)
  list(TRANSFORM ARGN REPLACE ".+" "#include \"${CMAKE_CURRENT_SOURCE_DIR}/\\0\"\n")
  string(JOIN "" includes ${ARGN})
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "${includes}")
  set(${result} ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp PARENT_SCOPE)
endfunction()
