# The tests use whichever libcuda.so.1 they find. Here that is the simulated one; the bundle finds a real one.
lambdajit_add_program(gpu_tests
  atomics_test.cpp beside_cuda_test.cpp choice_test.cpp counts_test.cpp data_test.cpp failure_test.cpp gpu_test.cpp
  kernels_test.cpp large_test.cpp memory_test.cpp nests_test.cpp refusal_test.cpp region_test.cpp
  skeletons_test.cpp tuning_test.cpp)
target_link_libraries(gpu_tests PRIVATE lambdajit_test_support ${CMAKE_DL_LIBS})
target_compile_options(gpu_tests PRIVATE -O1 -UNDEBUG -Wno-deprecated-declarations)
set_target_properties(gpu_tests PROPERTIES UNITY_BUILD ON)
add_dependencies(gpu_tests simulated_cuda)
if(LAMBDAJIT_LIBDEVICE)
  target_compile_definitions(gpu_tests PRIVATE HAS_LIBDEVICE)
endif()

# Each compute capability gets its own PTX. The oldest also has to assemble for the newer ones.
find_program(LAMBDAJIT_PTXAS ptxas HINTS /usr/local/cuda/bin)
set(assembled_for_75 sm_75 sm_90 newest)
set(assembled_for_90 sm_90)
set(assembled_for_120 newest)
foreach(capability 75 90 120)
  set(test gpu.simulated_sm_${capability})
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/ptx_${capability})
  add_test(NAME ${test} COMMAND sh -c [[rm -rf "$1" && mkdir "$1" && exec "$2"]] - ${folder} $<TARGET_FILE:gpu_tests>)
  set(environment LD_LIBRARY_PATH=$<TARGET_FILE_DIR:simulated_cuda> SIMULATED_CUDA_CAPABILITY=${capability}
    SIMULATED_CUDA_PTX_DIR=${folder})
  set_tests_properties(${test} PROPERTIES ENVIRONMENT "${environment}" FIXTURES_SETUP ptx_${capability})
  if(LAMBDAJIT_PTXAS)
    add_test(NAME gpu.ptxas_sm_${capability}
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/assemble ${LAMBDAJIT_PTXAS} ${folder} ${assembled_for_${capability}})
    set_tests_properties(gpu.ptxas_sm_${capability} PROPERTIES FIXTURES_REQUIRED ptx_${capability})
  endif()
endforeach()
target_compile_options(gpu_tests PRIVATE ${without_built_code})
