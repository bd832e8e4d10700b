/* Keeps LLVM's static constructors from the dynamic loader, where none could fail without ending the process. */
SECTIONS {
  .deferred_constructors : {
    HIDDEN(deferred_constructors_begin = .);
    KEEP(*libLLVM*.a:*(.init_array))
    HIDDEN(deferred_constructors_end = .);
  }
} INSERT AFTER .init_array;
