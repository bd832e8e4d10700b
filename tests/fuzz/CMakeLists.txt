find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
add_test(NAME fuzz.short_batch
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/fuzz.py ${PROJECT_BINARY_DIR}
          --seeds 120 --batch 30 --cuda $<TARGET_FILE_DIR:simulated_cuda>)
foreach(kind IN ITEMS nests loops fences)
  add_test(NAME fuzz.${kind}
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/whole_programs.py ${PROJECT_BINARY_DIR} ${kind}
            --seeds 30 --cuda $<TARGET_FILE_DIR:simulated_cuda>)
endforeach()
# Its stencil chooses between a tap and a capture, which keeps the copy of the slots in memory.
add_test(NAME fuzz.slots_in_memory
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/fuzz.py ${PROJECT_BINARY_DIR}
          --first 40714 --seeds 1 --flags=-O2)
add_test(NAME fuzz.habits
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/fuzz.py ${PROJECT_BINARY_DIR} --first 1000000 --seeds 30)
