# The static runtime is one object with all that the shared one has inside, and as few names visible. Its
# constructors come before the program's, which may call algorithms, and its destructors after.
set(object ${CMAKE_CURRENT_BINARY_DIR}/runtime.o)
set(archive ${PROJECT_BINARY_DIR}/lib/liblambdajit.a)
file(GLOB headers ${PROJECT_SOURCE_DIR}/include/lambdajit/*.hpp)
foreach(header IN LISTS headers)
  file(STRINGS ${header} declarations REGEX "^LAMBDAJIT_API")
  string(REGEX MATCHALL "lambdajit_[a-z_]+" names "${declarations}")
  list(TRANSFORM names PREPEND -Wl,-u,)
  list(APPEND roots ${names})
endforeach()
add_custom_command(OUTPUT ${archive}
  COMMAND ${CMAKE_CXX_COMPILER} -r -fuse-ld=lld -B${LLVM_TOOLS_BINARY_DIR} -o ${object}
          -Wl,--force-group-allocation,--gc-sections,--wrap=__cxa_atexit ${roots}
          $<TARGET_OBJECTS:lambdajit_exports> $<TARGET_OBJECTS:lambdajit> $<TARGET_FILE:lambdajit_internals>
          $<TARGET_FILE:lambdajit_model> $<TARGET_FILE:LLVMSupport> $<TARGET_FILE:LLVMDemangle> -l:libstdc++.a
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-objcopy --wildcard --keep-global-symbol=lambdajit_* --strip-unneeded
          --rename-section=.init_array=.init_array.00100 --rename-section=.fini_array=.fini_array.00100
          --remove-section=.llvm_addrsig ${object}
  COMMAND ${CMAKE_COMMAND} -E rm -f ${archive}
  COMMAND ${CMAKE_AR} rcs ${archive} ${object}
  DEPENDS lambdajit
  COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(lambdajit_static ALL DEPENDS ${archive})
install(FILES ${archive} DESTINATION lib)
