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

set(documents share/doc/lambdajit)
install(FILES README.md CHANGELOG.md DESTINATION ${documents})
install(DIRECTORY docs examples DESTINATION ${documents})

# The notice of something that the libraries contain, from this system's copy of it.
function(lambdajit_add_notice name)
  file(GLOB found ${ARGN})
  if(NOT found)
    message(WARNING "The licence of ${name} was not found, so packages will lack it.")
    return()
  endif()
  list(GET found 0 file)
  configure_file(${file} ${documents}/notices/${name}.txt COPYONLY)
endfunction()
lambdajit_add_notice(LLVM /usr/share/doc/llvm-${LAMBDAJIT_LLVM_MAJOR}/copyright
  ${LLVM_INCLUDE_DIR}/llvm/Support/LICENSE.TXT)
lambdajit_add_notice(libstdc++ /usr/share/doc/libstdc++6/copyright)
lambdajit_add_notice(oneTBB /usr/share/doc/libtbb12/copyright)
if(LAMBDAJIT_LIBDEVICE)
  get_filename_component(toolkit ${LAMBDAJIT_LIBDEVICE}/../../.. ABSOLUTE)
  lambdajit_add_notice(libdevice ${toolkit}/EULA.txt ${toolkit}/dist-info/*nvvm*/licenses/License.txt
    /usr/share/doc/nvidia-cuda-toolkit/copyright)
endif()
install(DIRECTORY ${PROJECT_BINARY_DIR}/${documents}/notices DESTINATION ${documents} OPTIONAL)

if(NOT PROJECT_IS_TOP_LEVEL)
  # FetchContent and add_subdirectory get the targets of the package, from the build folder.
  set(LambdaJIT_DIR ${PROJECT_BINARY_DIR}/${package_folder} CACHE PATH "LambdaJIT's package files" FORCE)
  find_package(LambdaJIT REQUIRED CONFIG GLOBAL)
  # A library would hold back only the linking of its users, but they need the plugin to compile.
  add_custom_target(lambdajit_built)
  add_dependencies(lambdajit_built lambdajit lambdajit_plugin)
  add_dependencies(LambdaJIT::runtime lambdajit_built)
  return()
endif()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_NAME lambdajit)
set(CPACK_PACKAGE_CONTACT "The LambdaJIT project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "C++ standard algorithms, compiled at run time for all cores or a GPU")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "clang-${LAMBDAJIT_LLVM_MAJOR}, libtbb-dev")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_SOURCE_GENERATOR "")
include(CPack)
