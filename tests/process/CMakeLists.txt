# The tests start `subject`, which plays one scenario in each process.
lambdajit_add_program(subject subject.cpp)
target_compile_options(subject PRIVATE -O1)
target_link_libraries(subject PRIVATE ${CMAKE_DL_LIBS})
find_package(OpenMP QUIET COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
  target_link_libraries(subject PRIVATE OpenMP::OpenMP_CXX)
endif()

# Two builds of one library, which differ only in a function that their lambda calls.
foreach(factor 2 3)
  add_library(times_${factor} MODULE library.cpp)
  lambdajit_build_with_plugin(times_${factor})
  target_compile_definitions(times_${factor} PRIVATE FACTOR=${factor} OWN_NAME=times_${factor})
  target_compile_options(times_${factor} PRIVATE -O1)
  target_sources(subject PRIVATE $<TARGET_OBJECTS:times_${factor}>)
endforeach()

add_executable(process_test cache_test.cpp environment_test.cpp lifetime_test.cpp)
set_target_properties(process_test PROPERTIES UNITY_BUILD ON)
target_compile_options(process_test PRIVATE -O0)
target_link_libraries(process_test PRIVATE lambdajit_test_support lambdajit_warnings)
target_compile_definitions(process_test PRIVATE
  SUBJECT="$<TARGET_FILE:subject>" TIMES_2="$<TARGET_FILE:times_2>" TIMES_3="$<TARGET_FILE:times_3>"
  RUNTIME="$<TARGET_FILE:lambdajit>" SHARED_LLVM="$<TARGET_FILE:LLVM>")
add_dependencies(process_test subject times_2 times_3)
gtest_discover_tests(process_test TEST_PREFIX process. DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)

set(stdpar ${PROJECT_SOURCE_DIR}/include/lambdajit/stdpar)
lambdajit_add_program(host host.cpp)
target_include_directories(host SYSTEM PRIVATE ${stdpar}/standard)
target_compile_options(host PRIVATE -O2 -DKernel=float "SHELL:-include ${stdpar}/await_all.hpp")
foreach(scenario own_operator_new cancelled small_stack deep_stack_while_calls_wait large_frames no_room_for_threads waits_for_a_signal
                 copies_in_a_handler closes_descriptors forks_while_compiling more_callers_than_cores unusual_calls)
  add_test(NAME process.host.${scenario}
    COMMAND sh -c [[cache=$(mktemp -d) && LAMBDAJIT_CACHE_DIR=$cache "$@"; status=$?; rm -rf "$cache"; exit $status]]
            - $<TARGET_FILE:host> ${scenario})
  set_tests_properties(process.host.${scenario} PROPERTIES TIMEOUT 120)
endforeach()
