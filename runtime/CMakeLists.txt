# Code that a call runs through is optimised. Code that only drives LLVM is not worth the build time.
set(call_path
  cache/disk_cache.cpp
  callees/catalogue.cpp callees/plan.cpp
  cpu/run.cpp cpu/threads.cpp cpu/traffic.cpp cpu/whole_call.cpp
  cuda/conveyor.cpp cuda/device.cpp cuda/driver.cpp cuda/launcher.cpp cuda/layout.cpp cuda/mirror.cpp cuda/pool.cpp
  cuda/programs_use.cpp cuda/residence.cpp cuda/run.cpp cuda/sequence.cpp cuda/survey.cpp cuda/total.cpp cuda/transfer.cpp
  dispatch/callee_planning.cpp dispatch/decision.cpp dispatch/gpu_cost.cpp dispatch/gpu_memory.cpp
  dispatch/gpu_placement.cpp dispatch/gpus.cpp dispatch/kernel.cpp dispatch/placement.cpp dispatch/planner.cpp dispatch/run_call.cpp
  dispatch/successor.cpp
  proof/evaluate.cpp proof/explain.cpp proof/grid.cpp proof/mappings.cpp proof/prove.cpp proof/range.cpp
  proof/readable.cpp proof/summary.cpp proof/whole_call.cpp
  region/fused.cpp region/pass.cpp region/plan.cpp region/prefetch.cpp region/recorded.cpp region/region.cpp
  region/sweep.cpp region/wavefront.cpp region/window.cpp
  report/last_decision.cpp report/log.cpp report/report.cpp report/trace.cpp
  resident/keeper.cpp resident/reach.cpp resident/replay_log.cpp
  settings/scope.cpp settings/settings.cpp
  specialise/history.cpp specialise/variant.cpp
  stencil/check.cpp stencil/geometry.cpp stencil/schedule.cpp
  support/background.cpp support/guest.cpp support/process.cpp support/rank.cpp support/span_set.cpp
  support/start_llvm.cpp support/survive.cpp support/team.cpp support/workers.cpp
  tune/duel.cpp tune/offers.cpp tune/schedule.cpp tune/search.cpp tune/trial.cpp tune/tuner.cpp)
set(compiler
  analysis/analyse.cpp analysis/cells.cpp analysis/conditions.cpp analysis/effects.cpp analysis/escapes.cpp analysis/expressions.cpp
  analysis/field_order.cpp analysis/node_pool.cpp analysis/operators.cpp analysis/sites.cpp analysis/slots.cpp
  analysis/tidy.cpp
  callees/import.cpp callees/rewrite.cpp
  codegen.cpp
  cpu/backend.cpp cpu/build_lanes.cpp cpu/build_loop.cpp cpu/build_stencil.cpp cpu/build_whole_call.cpp
  cpu/choose_vectoriser.cpp cpu/expand_maths.cpp cpu/index_ranges.cpp cpu/keep_step_order.cpp cpu/lane_pipeline.cpp
  cpu/link.cpp cpu/piecewise.cpp cpu/segment_start.cpp cpu/segments.cpp cpu/side_by_side.cpp cpu/split_fields.cpp
  cpu/stream_stores.cpp cpu/unfold_gathers.cpp
  cuda/align_accesses.cpp cuda/atomics.cpp cuda/backend.cpp cuda/host_calls.cpp cuda/libdevice.cpp cuda/patches.cpp
  cuda/reduce_cells.cpp cuda/shape.cpp cuda/shared_loop.cpp cuda/supported.cpp cuda/teams.cpp
  cuda/translate.cpp
  debug/frames.cpp debug/tools.cpp
  dispatch/jobs.cpp dispatch/limits.cpp
  region/fuse.cpp
  skeletons/link.cpp
  specialise/independence.cpp specialise/key.cpp specialise/lower_maths.cpp specialise/private_cells.cpp
  specialise/substitute.cpp specialise/unroll.cpp
  stencil/link.cpp
  vectorise/cost.cpp vectorise/form.cpp vectorise/group.cpp vectorise/neighbours.cpp vectorise/nesting.cpp
  vectorise/normalise.cpp vectorise/private_memory.cpp vectorise/repeated_loads.cpp vectorise/shape.cpp
  vectorise/uniformity.cpp vectorise/vector_maths.cpp vectorise/vectorise.cpp vectorise/widen.cpp
  vectorise/widen_arithmetic.cpp vectorise/widen_calls.cpp vectorise/widen_division.cpp vectorise/widen_memory.cpp
  verify/areas.cpp verify/compare.cpp verify/findings.cpp verify/snapshot.cpp verify/verify.cpp)
# A callee is embedded unoptimised, and goes through the plugin's own stages once a lambda needs it.
foreach(stage IN ITEMS flatten freeze_maths prepare simplify split_calls split_choices)
  list(APPEND compiler ${PROJECT_SOURCE_DIR}/compiler_plugin/${stage}.cpp)
endforeach()

add_library(lambdajit_compiler OBJECT ${compiler})
target_compile_options(lambdajit_compiler PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
target_link_libraries(lambdajit_compiler PRIVATE lambdajit_llvm_headers lambdajit_warnings)
lambdajit_precompile(lambdajit_compiler ${ir_headers})

llvm_map_components_to_libnames(llvm_libraries Linker NVPTXCodeGen OrcDebugging OrcJIT Passes X86CodeGen)
add_subdirectory(skeletons)

# An archive, so that the unit tests can reach inside.
add_library(lambdajit_internals STATIC ${call_path}
  $<TARGET_OBJECTS:lambdajit_compiler> $<TARGET_OBJECTS:lambdajit_skeletons>)
lambdajit_precompile(lambdajit_internals ${common_headers})
target_link_libraries(lambdajit_internals
  PUBLIC lambdajit_llvm_headers ${llvm_libraries} TBB::tbb PRIVATE lambdajit_warnings)

# LLVM is linked in and hidden, so it cannot clash with another LLVM in the process. So is the C++ library,
# whose shared copy would call the program's `operator new`.
add_library(lambdajit SHARED exports.cpp support/wrapped.cpp)
target_link_libraries(lambdajit PRIVATE lambdajit_internals lambdajit_warnings)
target_link_options(lambdajit PRIVATE
  -fuse-ld=lld -B${LLVM_TOOLS_BINARY_DIR} -static-libstdc++
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,--build-id=fast
  LINKER:--script=${CMAKE_CURRENT_SOURCE_DIR}/deferred_constructors.ld
  LINKER:--wrap=__cxa_atexit
  LINKER:--gc-sections,--as-needed,--no-undefined,-z,nodelete,-z,pack-relative-relocs)
set_target_properties(lambdajit_compiler lambdajit_internals lambdajit PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
set_target_properties(lambdajit PROPERTIES SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/deferred_constructors.ld)
install(TARGETS lambdajit LIBRARY DESTINATION lib)

# The GPU's maths functions. Without them, a lambda that calls one stays on the CPU.
find_file(LAMBDAJIT_LIBDEVICE libdevice.10.bc HINTS ${CUDAToolkit_ROOT} ENV CUDA_PATH /usr/local/cuda
  /usr/lib/nvidia-cuda-toolkit PATH_SUFFIXES nvvm/libdevice libdevice DOC "The CUDA Toolkit's libdevice")
if(LAMBDAJIT_LIBDEVICE)
  configure_file(${LAMBDAJIT_LIBDEVICE} ${PROJECT_BINARY_DIR}/lib/lambdajit/libdevice.10.bc COPYONLY)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/lambdajit DESTINATION lib)
endif()
