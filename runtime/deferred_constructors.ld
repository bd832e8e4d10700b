/* Keeps LLVM's static constructors from the dynamic loader, for support/start_llvm.cpp to run. */
SECTIONS {
  .deferred_constructors : {
    HIDDEN(deferred_constructors_begin = .);
    KEEP(*libLLVM*.a:*(EXCLUDE_FILE(*libLLVMSupport.a:*) .init_array))
    HIDDEN(deferred_constructors_end = .);
  }
} INSERT AFTER .init_array;
