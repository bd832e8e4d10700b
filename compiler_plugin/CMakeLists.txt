# Clang's and LLVM's symbols come from the compiler that loads the plugin, so it links neither.
add_library(lambdajit_plugin MODULE
  callees.cpp describe.cpp embed.cpp extract.cpp flatten.cpp freeze_maths.cpp hide_macros.cpp index_bounds.cpp
  label_memory.cpp plugin.cpp prepare.cpp read_all.cpp remarks.cpp simplify.cpp source_facts.cpp
  split_calls.cpp split_choices.cpp)
target_link_libraries(lambdajit_plugin PRIVATE lambdajit_llvm_headers lambdajit_warnings)
target_compile_options(lambdajit_plugin PRIVATE -O1)  # Its time is spent inside LLVM.
lambdajit_precompile(lambdajit_plugin ${ir_headers})
set_target_properties(lambdajit_plugin PROPERTIES
  PREFIX "" OUTPUT_NAME lambdajit-plugin LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
install(TARGETS lambdajit_plugin LIBRARY DESTINATION lib)
