# The driver and the package files. Each finds the tree from its own place, so the tree can be moved.
# The build folder is laid out like an installed tree, so its driver works too.
include(CMakePackageConfigHelpers)

set(package_folder lib/cmake/LambdaJIT)
configure_file(cmake/lambdajit++.in bin/lambdajit++ @ONLY)
configure_file(cmake/lambdajit.pc.in lib/pkgconfig/lambdajit.pc @ONLY)
configure_file(cmake/LambdaJITConfig.cmake.in ${package_folder}/LambdaJITConfig.cmake @ONLY)
write_basic_package_version_file(${package_folder}/LambdaJITConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)

install(DIRECTORY include/lambdajit DESTINATION include)
install(PROGRAMS ${PROJECT_BINARY_DIR}/bin/lambdajit++ DESTINATION bin)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/pkgconfig ${PROJECT_BINARY_DIR}/lib/cmake DESTINATION lib)
