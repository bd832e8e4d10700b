// Every pass that follows the analysis, in order.
#include "runtime/compile/passes.hpp"

#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/ScopedPrinter.h>
#include <llvm/Target/TargetMachine.h>

#include "runtime/compile/analysis/tidy.hpp"
#include "runtime/compile/codegen.hpp"
#include "runtime/compile/cpu/build_loop.hpp"
#include "runtime/compile/cpu/build_nest.hpp"
#include "runtime/compile/cpu/build_stencil.hpp"
#include "runtime/compile/cpu/build_whole_call.hpp"
#include "runtime/compile/cpu/choose_vectoriser.hpp"
#include "runtime/compile/cpu/index_ranges.hpp"
#include "runtime/compile/cpu/inline_case.hpp"
#include "runtime/compile/cpu/segments.hpp"
#include "runtime/compile/cpu/split_fields.hpp"
#include "runtime/compile/cpu/stream_stores.hpp"
#include "runtime/compile/cpu/target.hpp"
#include "runtime/compile/cpu/unfold_gathers.hpp"
#include "runtime/compile/cpu/widen_masks.hpp"
#include "runtime/compile/cuda/kernels.hpp"
#include "runtime/compile/cuda/lower.hpp"
#include "runtime/compile/cuda/shape.hpp"
#include "runtime/compile/frames.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit {
namespace {

// Runs passes until one gives an error, and dumps the code after each.
class Pipeline {
 public:
  Pipeline(llvm::Module& kernel, Dump dump) : result{&kernel}, dump_(dump) {}

  template <class Pass>
  void operator()(const char* name, Pass pass) {
    if (error_) return;
    if constexpr (std::is_void_v<decltype(pass())>) {
      pass();
    } else {
      error_ = pass();
    }
    if (result.copy != nullptr) result.module = result.copy.get();
    if (dump_ && !error_)
      dump_(llvm::formatv(".passes/{0:d2}-{1}.ll", ++count_, name), llvm::to_string(*result.module));
  }

  llvm::Expected<Lowered> finish() {
    if (error_) return std::move(error_);
    if (dump_) dump_(".ll", llvm::to_string(*result.module));
    return std::move(result);
  }

  Lowered result;

 private:
  Dump dump_;
  llvm::Error error_ = llvm::Error::success();
  int count_ = 0;
};

void lower_for_cpu(Pipeline& run, llvm::Module& kernel, Analysis& analysis, const Variant& variant,
                   llvm::TargetMachine& machine) {
  const Mode& mode = variant.mode;
  Remarks& remarks = run.result.remarks;
  llvm::MDNode* independent = nullptr;
  std::uint64_t outputs = 0;
  const bool has_journal = keeps_journal(mode.remedy);

  run("retarget", [&] { retarget(kernel, machine); });
  run("add-slots", [&] { add_slots_parameter(kernel, analysis); });
  run("state-independence", [&] { independent = state_independence(kernel, analysis, variant); });
  if (mode.independent && !has_journal) run("privatise-cells", [&] { privatise_cells(analysis); });
  if (mode.stencil.rank == 0 && variant.streams() && !has_journal)
    run("mark-outputs", [&] { outputs = cpu::mark_outputs(analysis, variant.isolated); });
  if (variant.streams_on_request)
    run("mark-outputs", [&] { outputs = cpu::mark_outputs(analysis, ~std::uint64_t{0}); });
  const bool has_outputs = outputs != 0 && variant.streams();
  run("mark-index-ranges", [&] { cpu::mark_index_ranges(analysis, variant.shuffled); });
  run("embed-tables", [&] { embed_tables(kernel, analysis, variant); });
  if (mode.is_relocated) run("relocate", [&] { relocate_accesses(kernel, analysis, mode); });
  if (has_journal) run("note-writes", [&] { note_writes(kernel, analysis, mode, independent); });
  run("substitute-slots", [&] { substitute_slots(kernel, analysis.summary, variant); });
  if (analysis.summary.uses_locale && mode.stable == Stable::all && !mode.keeps_effects)
    run("inline-case", [&] { cpu::inline_case_functions(kernel); });
  if (has_journal) run("straighten", [&] { straighten(*kernel.getFunction(format::step)); });

  if (mode.stencil.rank != 0) {
    run("build-stencil", [&] { return cpu::build_stencil(kernel, analysis, variant, machine, remarks); });
    run("optimise", [&] { return optimise(kernel, machine); });
  } else if (!skeleton_of(mode.skeleton).is_sliceable) {
    run("link-skeleton", [&] { return cpu::build_whole_call(kernel, analysis, variant, machine, remarks); });
    run("optimise", [&] { return optimise(kernel, machine); });
  }
  cpu::Segments segments;
  if (mode.stencil.rank == 0 && skeleton_of(mode.skeleton).is_sliceable) {
    run("split-fields", [&] { cpu::split_fields(kernel); });
    run("lower-maths", [&] { lower_maths(kernel, mode); });
    run("build-nest", [&] {
      return cpu::build_nest(kernel, analysis, variant, machine, remarks).moveInto(run.result.copy);
    });
  }
  const bool is_nest = run.result.copy != nullptr;
  if (mode.stencil.rank == 0 && skeleton_of(mode.skeleton).is_sliceable && !is_nest) {
    run("cut-into-segments", [&] { segments = cpu::cut_into_segments(kernel, analysis, mode, machine); });
    remarks.add(segments.remark());
    run("vectorise", [&] {
      return cpu::optimise_steps(kernel, analysis, variant, independent, machine, remarks)
          .moveInto(run.result.copy);
    });
  }
  if (!is_nest && (has_outputs || variant.tuning[Knob::streaming] == streaming_off))
    remarks.tuning[Knob::streaming] = has_outputs ? streaming_on : streaming_off;

  llvm::Module& code = *run.result.module;
  llvm::Function* steps = code.getFunction(cpu::entry_name);
  run("unfold-gathers", [&] {
    if (cpu::unfold_gathers(*steps)) remarks.add("plain loads in place of gathers");
  });
  if (cpu::lacks_vector_maths(code, mode))
    remarks.add("-fno-math-errno -fveclib=libmvec would allow vector maths");
  run("loop-over-segments", [&] { cpu::loop_over_segments(*steps, segments); });
  run("stream-stores", [&] {
    llvm::Function* entry = code.getFunction(cpu::entry_name);
    if (is_nest) return;
    if (!variant.streams_on_request) {
      for (llvm::Function& function : code)
        cpu::stream_marked_stores(function, &function == steps ? entry : nullptr);
    } else if (steps == entry && cpu::stream_on_request(*entry)) {
      remarks.streamable = outputs;
    }
  });
  if (!machine.getMCSubtargetInfo()->checkFeatures("+avx512vl")) {
    run("widen-masks", [&] {
      for (llvm::Function& function : code)
        cpu::widen_masks(function, cpu::describe_target(machine, variant).register_bits);
    });
  }
  run("name-addresses", [&] { cpu::refer_to_address_table(code); });
  run("add-frames", [&] { add_frames(code, cpu::entry_name); });
}

void lower_for_cuda(Pipeline& run, llvm::Module& kernel, Analysis& analysis, const Variant& variant,
                    const Target& target, llvm::TargetMachine& machine) {
  const Mode& mode = variant.mode;
  const Summary& summary = analysis.summary;
  const bool has_cells = mode.independent && !analysis.cells.empty();
  cuda::Shape shape = cuda::first_shape(mode, has_cells ? analysis.cells.size() : 0);

  run("check-value-size", [&] { return cuda::check_value_size(shape); });
  run("check-key-size", [&] { return check_key_fits(analysis, mode); });
  run("add-slots", [&] { add_slots_parameter(kernel, analysis); });
  run("state-independence", [&] { state_independence(kernel, analysis, variant); });
  if (has_cells) run("privatise-cells", [&] { privatise_cells(analysis); });
  run("embed-tables", [&] { embed_tables(kernel, analysis, variant); });
  if (keeps_journal(mode.remedy))
    run("update-in-tables", [&] { shape.table_entries = cuda::update_in_tables(kernel, analysis); });
  run("translate-accesses", [&] { cuda::translate_accesses(analysis, variant); });
  run("substitute-slots", [&] { substitute_slots(kernel, summary, variant); });
  if (mode.skeleton != lambdajit_sort || cuda::has_lasting_keys(summary, variant))
    run("derive-key", [&] { shape.key_bytes = add_key_function(kernel, analysis, mode, OnNan::call_out); });
  run("pass-host-addresses", [&] { cuda::pass_host_addresses(kernel, summary); });
  run("lower-host-calls", [&] { cuda::lower_host_calls(kernel, summary); });
  run("fix-scratch", [&] { cuda::fix_scratch(kernel); });
  run("check-supported", [&] { return cuda::check_supported(kernel, mode.may_reserve); });
  run("lower-atomics", [&] { cuda::lower_atomics(kernel); });
  run("lower-maths", [&] { lower_maths(kernel, mode); });
  run("retarget", [&] { retarget(kernel, machine); });
  run("link-maths", [&] { return cuda::link_maths(kernel, mode.own_maths, target.maths_library); });
  run("lay-out", [&] { cuda::lay_out(shape, kernel, machine, summary, variant); });
  if (has_cells) run("reduce-cells", [&] { cuda::reduce_cells(kernel, analysis.cells); });
  run("link-skeleton", [&] { return cuda::add_kernels(kernel, summary, mode, shape); });
  run("retarget", [&] { retarget(kernel, machine); });
  run("optimise", [&] { return optimise(kernel, machine); });
  run("align-accesses", [&] { cuda::align_accesses(kernel); });
  run.result.remarks = cuda::remarks_on(shape);
  run.result.header = to_bytes(shape);
}

}  // namespace

llvm::Expected<Lowered> lower(llvm::Module& kernel, Analysis& analysis, const Variant& variant,
                              const Target& target, Dump dump) {
  Pipeline run(kernel, dump);
  if (target.device == device::cuda) {
    lower_for_cuda(run, kernel, analysis, variant, target, machine_for(target));
  } else {
    lower_for_cpu(run, kernel, analysis, variant, machine_for(target));
  }
  return run.finish();
}

llvm::TargetMachine& machine_for(const Target& target) {
  static llvm::StringMap<std::unique_ptr<llvm::TargetMachine>>& machines =
      *new std::decay_t<decltype(machines)>;
  std::unique_ptr<llvm::TargetMachine>& machine = machines[target.processor + " " + target.features];
  if (machine == nullptr)
    machine = target.device == device::cuda ? cuda::make_machine(target) : cpu::make_machine(target);
  return *machine;
}

}  // namespace lambdajit
