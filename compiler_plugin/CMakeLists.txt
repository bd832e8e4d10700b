# Clang's and LLVM's symbols come from the compiler that loads the plugin, so it links neither.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(lambdajit_plugin MODULE ${sources})
target_link_libraries(lambdajit_plugin PRIVATE lambdajit_passes lambdajit_warnings)
target_compile_options(lambdajit_plugin PRIVATE -O1)  # Its time is spent inside LLVM.
target_link_options(lambdajit_plugin PRIVATE -fuse-ld=lld -B${LLVM_TOOLS_BINARY_DIR})
lambdajit_precompile(lambdajit_plugin ${ir_headers})
set_target_properties(lambdajit_plugin PROPERTIES
  PREFIX "" OUTPUT_NAME lambdajit-plugin LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
install(TARGETS lambdajit_plugin LIBRARY DESTINATION lib)
