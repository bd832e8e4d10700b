# Clang's and LLVM's symbols come from the compiler that loads the plugin, so it links neither.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/entry.cpp)
add_library(lambdajit_plugin_proper MODULE ${sources})
target_link_libraries(lambdajit_plugin_proper PRIVATE lambdajit_passes lambdajit_warnings)
target_compile_options(lambdajit_plugin_proper PRIVATE -O1)  # Its time is spent inside LLVM.
target_link_options(lambdajit_plugin_proper PRIVATE -fuse-ld=lld -B${LLVM_TOOLS_BINARY_DIR})
lambdajit_precompile(lambdajit_plugin_proper ${ir_headers})
set_target_properties(lambdajit_plugin_proper PROPERTIES
  PREFIX "" OUTPUT_NAME plugin LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/lambdajit)
install(TARGETS lambdajit_plugin_proper LIBRARY DESTINATION lib/lambdajit)

add_custom_command(OUTPUT plugin_hash.inc
  COMMAND ${CMAKE_COMMAND} -DINPUT=$<TARGET_FILE:lambdajit_plugin_proper> -DOUTPUT=plugin_hash.inc
          -P ${CMAKE_CURRENT_SOURCE_DIR}/hash_file.cmake
  DEPENDS lambdajit_plugin_proper hash_file.cmake
  VERBATIM)
add_library(lambdajit_plugin MODULE entry.cpp plugin_hash.inc)
target_include_directories(lambdajit_plugin PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(lambdajit_plugin PRIVATE LAMBDAJIT_LLVM_MAJOR=${LAMBDAJIT_LLVM_MAJOR})
target_link_libraries(lambdajit_plugin PRIVATE lambdajit_warnings)
set_target_properties(lambdajit_plugin PROPERTIES
  PREFIX "" OUTPUT_NAME lambdajit-plugin LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
install(TARGETS lambdajit_plugin LIBRARY DESTINATION lib)
