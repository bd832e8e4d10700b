find_program(LAMBDAJIT_MPICXX mpicxx.openmpi)
find_program(LAMBDAJIT_MPIRUN mpirun.openmpi)
if(NOT LAMBDAJIT_MPICXX OR NOT LAMBDAJIT_MPIRUN)
  message(STATUS "Open MPI was not found, so the MPI tests are left out")
  return()
endif()

function(lambdajit_add_mpi_program name source)
  add_custom_command(OUTPUT ${name}
    COMMAND ${CMAKE_COMMAND} -E env OMPI_CXX=${PROJECT_BINARY_DIR}/bin/lambdajit++
            ${LAMBDAJIT_MPICXX} -O2 -DOMPI_SKIP_MPICXX -Wall -Wextra -MD -MF ${name}.d ${ARGN} ${source} -o ${name}
    DEPENDS ${source} lambdajit lambdajit_plugin
    DEPFILE ${name}.d
    VERBATIM)
endfunction()
lambdajit_add_mpi_program(mpi_heat ${PROJECT_SOURCE_DIR}/examples/mpi_heat.cpp)
lambdajit_add_mpi_program(mpi_ring ${CMAKE_CURRENT_SOURCE_DIR}/ring.cpp --stdpar)
lambdajit_add_mpi_program(mpi_window ${CMAKE_CURRENT_SOURCE_DIR}/window.cpp --stdpar)

add_executable(mpi_test mpi_test.cpp mpi_heat mpi_ring mpi_window)
target_compile_options(mpi_test PRIVATE -O0)
target_link_libraries(mpi_test PRIVATE lambdajit_test_support lambdajit_warnings)
target_compile_definitions(mpi_test PRIVATE MPIRUN="${LAMBDAJIT_MPIRUN}"
  HEAT="${CMAKE_CURRENT_BINARY_DIR}/mpi_heat" RING="${CMAKE_CURRENT_BINARY_DIR}/mpi_ring"
  WINDOW="${CMAKE_CURRENT_BINARY_DIR}/mpi_window"
  SIMULATED_DRIVER="$<TARGET_FILE_DIR:simulated_cuda>")
add_dependencies(mpi_test simulated_cuda)
gtest_discover_tests(mpi_test TEST_PREFIX mpi. DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
