find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME docs.agree_with_the_code COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/docs_test.py)
set_tests_properties(docs.agree_with_the_code PROPERTIES ENVIRONMENT DRIVER=${PROJECT_BINARY_DIR}/bin/lambdajit++)
