cmake_minimum_required(VERSION 3.25)

set(LAMBDAJIT_LLVM_MAJOR 22)
find_program(LAMBDAJIT_CLANG clang++-${LAMBDAJIT_LLVM_MAJOR} REQUIRED
  DOC "The compiler that loads the plugin")
if(NOT DEFINED CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  set(CMAKE_CXX_COMPILER ${LAMBDAJIT_CLANG})
endif()

project(LambdaJIT VERSION 0.1.0 LANGUAGES C CXX)

option(LAMBDAJIT_WERROR "Treat warnings as errors" OFF)
if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests, examples and benchmarks" ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
else()
  # Inside another project, be what an installed tree would be, whatever that project's own flags.
  set(BUILD_TESTING OFF)
  set(CMAKE_CXX_FLAGS "")
  set_directory_properties(PROPERTIES COMPILE_OPTIONS "-O2;-DNDEBUG" COMPILE_DEFINITIONS "" LINK_OPTIONS "")
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(LLVM ${LAMBDAJIT_LLVM_MAJOR}.1 REQUIRED CONFIG HINTS /usr/lib/llvm-${LAMBDAJIT_LLVM_MAJOR})
find_package(TBB REQUIRED)

add_library(lambdajit_warnings INTERFACE)
target_compile_options(lambdajit_warnings INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${LAMBDAJIT_WERROR}>:-Werror>)

add_library(lambdajit_llvm_headers INTERFACE)
target_include_directories(lambdajit_llvm_headers SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_include_directories(lambdajit_llvm_headers INTERFACE ${PROJECT_SOURCE_DIR} include)

include(cmake/Precompile.cmake)
add_subdirectory(runtime)
add_subdirectory(compiler_plugin)
add_subdirectory(command)
include(cmake/Packaging.cmake)

if(BUILD_TESTING)
  enable_testing()
  include(cmake/Programs.cmake)
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
  add_subdirectory(examples)
endif()
