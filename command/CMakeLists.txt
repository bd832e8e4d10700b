add_executable(lambdajit_command advice.cpp bandwidth.cpp cache.cpp findings.cpp info.cpp main.cpp page.cpp
  profile.cpp report.cpp trace_reader.cpp)
target_link_libraries(lambdajit_command PRIVATE lambdajit_internals LLVMTargetParser lambdajit_warnings)
target_compile_definitions(lambdajit_command PRIVATE LAMBDAJIT_VERSION="${PROJECT_VERSION}")
target_compile_options(lambdajit_command PRIVATE -O1)
target_link_options(lambdajit_command PRIVATE
  -fuse-ld=lld -B${LLVM_TOOLS_BINARY_DIR} LINKER:--gc-sections,--as-needed)
set_target_properties(lambdajit_command PROPERTIES
  OUTPUT_NAME lambdajit RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin UNITY_BUILD ON)
install(TARGETS lambdajit_command RUNTIME DESTINATION bin)
