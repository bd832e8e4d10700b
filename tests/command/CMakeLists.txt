lambdajit_add_test(command advice_test.cpp command_test.cpp decisions_test.cpp file_variables_test.cpp
  loops_test.cpp own_code_test.cpp remarks_test.cpp)
target_compile_options(command_test PRIVATE -O1 -Wno-deprecated-declarations)
target_compile_definitions(command_test PRIVATE
  PAGE_INSPECTOR="${CMAKE_CURRENT_SOURCE_DIR}/inspect_page.html"
  PREFIX="${PROJECT_BINARY_DIR}" SIMULATED_DRIVER="$<TARGET_FILE_DIR:simulated_cuda>")
add_dependencies(command_test lambdajit_command simulated_cuda)
