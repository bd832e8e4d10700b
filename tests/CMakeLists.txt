find_package(GTest REQUIRED)
include(GoogleTest)

add_subdirectory(support)
add_subdirectory(simulated_cuda)
add_subdirectory(algorithms)
add_subdirectory(gpu)
