lambdajit_add_program(quick_start quick_start.cpp)
lambdajit_add_program(image_filter image_filter.cpp arguments.cpp picture.cpp)
target_compile_options(image_filter PRIVATE -O3 -march=native)  # So that the standard algorithms do their best.

lambdajit_add_program(conjugate_gradients conjugate_gradients.cpp)
lambdajit_add_program(heat_equation heat_equation.cpp)
lambdajit_add_program(image_pipeline image_pipeline.cpp picture.cpp)

function(add_example_test name expected_output)
  add_test(NAME examples.${name} COMMAND ${ARGN})
  set_tests_properties(examples.${name} PROPERTIES
    PASS_REGULAR_EXPRESSION "${expected_output}"
    ENVIRONMENT LAMBDAJIT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
endfunction()

add_example_test(quick_start "^8\n$" quick_start)

add_example_test(conjugate_gradients "^Converged" conjugate_gradients)
add_example_test(heat_equation "centre is at 0.7125; the exact solution is 0.7126" heat_equation)
add_example_test(image_pipeline "stage 5 of 5.*Wrote 1920 x 1080" image_pipeline outline.ppm)
set_property(TEST examples.image_pipeline APPEND PROPERTY ENVIRONMENT LAMBDAJIT_JIT=always LAMBDAJIT_LOG=calls)

add_example_test(filters_the_test_picture "specialised on.*are identical" image_filter edges --output edges.ppm)
set_property(TEST examples.filters_the_test_picture APPEND PROPERTY ENVIRONMENT LAMBDAJIT_JIT=always)
add_example_test(filters_a_file "3 x 1 kernel.*are identical" image_filter -1,3,-1 --input edges.ppm)
set_tests_properties(examples.filters_the_test_picture PROPERTIES FIXTURES_SETUP edges_picture)
set_tests_properties(examples.filters_a_file PROPERTIES FIXTURES_REQUIRED edges_picture)

add_example_test(rejects_an_unknown_kernel "'bulr' is neither" image_filter bulr)
add_example_test(rejects_a_ragged_kernel "differ in length" image_filter 1,2,1/2,4/1,2,1)
add_example_test(rejects_an_even_kernel "odd number" image_filter 1,1)
add_example_test(rejects_a_missing_file "cannot read missing.ppm" image_filter --input missing.ppm)
add_example_test(rejects_another_format "not a binary PPM" image_filter --input ${CMAKE_CURRENT_LIST_FILE})
