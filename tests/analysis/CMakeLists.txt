set(sources
  accesses_test.cpp captures_test.cpp cells_test.cpp effects_test.cpp gathers_test.cpp grids_test.cpp loops_test.cpp
  in_place_test.cpp journal_test.cpp library_test.cpp own_memory_test.cpp
  owners_test.cpp proof_test.cpp soundness_test.cpp whole_call_test.cpp)

# The plugin gets very different IR from an unoptimised build, and must reach the same verdicts.
# libstdc++ 12's stable_sort calls a function that it deprecates.
foreach(level O2 O0)
  lambdajit_add_test(analysis_${level} ${sources})
  target_compile_options(analysis_${level}_test PRIVATE -${level} -UNDEBUG -Wno-deprecated-declarations)
endforeach()

lambdajit_add_test(replacements proof_test.cpp replacements_test.cpp)
target_sources(replacements_test PRIVATE replacements.cpp)
