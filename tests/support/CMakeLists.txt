add_library(lambdajit_test_support STATIC process.cpp temporary_folder.cpp traced_test.cpp)
target_include_directories(lambdajit_test_support PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_options(lambdajit_test_support PRIVATE -O0)  # Optimising would only lengthen the build.
set_target_properties(lambdajit_test_support PROPERTIES UNITY_BUILD ON)
target_link_libraries(lambdajit_test_support
  PUBLIC GTest::gtest_main GTest::gmock
  PRIVATE lambdajit lambdajit_llvm_headers lambdajit_warnings LLVMSupport)
# LLVMSupport is an archive. Without the libraries that it only names, a test runs where there is no LLVM.
target_link_options(lambdajit_test_support INTERFACE
  -fuse-ld=lld -B${LLVM_TOOLS_BINARY_DIR} LINKER:--gc-sections,--as-needed)
# libc++ puts a cxxabi.h among LLVM's headers, where GoogleTest would find it before libstdc++'s.
target_compile_definitions(lambdajit_test_support PUBLIC GTEST_HAS_CXXABI_H_=0)
