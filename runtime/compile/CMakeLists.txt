add_subdirectory(skeletons)

# The plugin takes what it needs of this, and runs it on Clang's own LLVM. Its time is spent inside LLVM.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/skeletons/(cpu|cuda)/[^/]*$|/jit/compiler.cpp$")
add_library(lambdajit_passes STATIC ${sources} $<TARGET_OBJECTS:lambdajit_skeletons>)
target_compile_options(lambdajit_passes PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
target_link_libraries(lambdajit_passes PUBLIC lambdajit_model PRIVATE lambdajit_warnings)
lambdajit_precompile(lambdajit_passes ${ir_headers})

llvm_map_components_to_libnames(llvm_libraries Linker NVPTXCodeGen OrcDebugging OrcJIT Passes X86CodeGen)
add_library(lambdajit_passes_with_llvm INTERFACE)
target_link_libraries(lambdajit_passes_with_llvm INTERFACE lambdajit_passes ${llvm_libraries})

add_library(lambdajit_compiler MODULE jit/compiler.cpp)
lambdajit_link_as_guest(lambdajit_compiler)
target_compile_options(lambdajit_compiler PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
target_link_libraries(lambdajit_compiler PRIVATE lambdajit_passes_with_llvm lambdajit_warnings)
set(script ${CMAKE_CURRENT_SOURCE_DIR}/jit/deferred_constructors.ld)
target_link_options(lambdajit_compiler PRIVATE LINKER:--script=${script})
set_target_properties(lambdajit_compiler PROPERTIES LINK_DEPENDS ${script}
  PREFIX "" OUTPUT_NAME compiler LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/lambdajit)
install(TARGETS lambdajit_compiler LIBRARY DESTINATION lib/lambdajit)
