set(plugin ${PROJECT_BINARY_DIR}/lib/lambdajit-plugin.so)

function(add_callee_library name kind source)
  add_library(${name} ${kind} ${source})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${name} PRIVATE ${ARGN})
  target_link_libraries(${name} PRIVATE lambdajit_warnings)
  add_dependencies(${name} lambdajit_plugin)
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${plugin})
  set_target_properties(${name} PROPERTIES CXX_COMPILER_LAUNCHER "")  # ccache does not look at the plugin.
endfunction()

add_callee_library(callees_other_file STATIC other_file.cpp -fplugin=${plugin})
add_callee_library(callees_library SHARED library.cpp -fplugin=${plugin})
add_callee_library(callees_opted_out SHARED opted_out.cpp -fplugin=${plugin} -fplugin-arg-lambdajit-no-callees)
add_callee_library(callees_module_2 MODULE module.cpp -fplugin=${plugin} -DFACTOR=2)
add_callee_library(callees_module_3 MODULE module.cpp -fplugin=${plugin} -DFACTOR=3)

lambdajit_add_test(callees elsewhere_test.cpp pointers_test.cpp)
target_compile_options(callees_test PRIVATE -O1)
target_link_libraries(callees_test PRIVATE callees_other_file callees_library callees_opted_out)
target_compile_definitions(callees_test PRIVATE
  MODULE_2="$<TARGET_FILE:callees_module_2>" MODULE_3="$<TARGET_FILE:callees_module_3>")
add_dependencies(callees_test callees_module_2 callees_module_3)
