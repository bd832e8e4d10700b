// Rewrites the element functions for one variant, the same way for every device.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "runtime/compile/analysis/analyse.hpp"
#include "runtime/model/variant.hpp"

namespace llvm {
class TargetMachine;
}

namespace lambdajit {

// The element functions gain a last parameter: the call's slots, as 64-bit words. A map's `total` then
// points to the thread's own cells, also as words.
enum Parameter : unsigned {
  arguments_parameter,
  step_parameter,
  total_parameter,
  part_parameter,
  slots_parameter
};

// Comes first: the analysis keeps pointing at the same instructions, now in the new functions.
void add_slots_parameter(llvm::Module& kernel, Analysis& analysis);

// An element function that does nothing yet.
llvm::Function* add_element_function(llvm::Module& kernel, llvm::StringRef role);

// Reads word `index` of the slots at the start of `function`.
llvm::Value* load_slot(llvm::Function& function, std::uint32_t index, llvm::Type* type);

// Tells the optimiser what the proof found. Gives the access group of a loop over independent steps, or null.
llvm::MDNode* state_independence(llvm::Module& kernel, const Analysis& analysis, const Variant& variant);

// Points the cells' accesses at the thread's own copies.
void privatise_cells(const Analysis& analysis);
llvm::AtomicRMWInst::BinOp atomic_form(CellOp op);
llvm::Constant* identity_of(const Cell& cell);
llvm::Value* apply_cell_op(llvm::IRBuilder<>& builder, const Cell& cell, llvm::Value* a, llvm::Value* b);
// Folds a thread's copy into the real cell, atomically.
void commit_cell(llvm::IRBuilder<>& builder, const Cell& cell, llvm::Value* address, llvm::Value* value);

// Makes the step keep a journal. The summary gains a slot for each of its words, and loses its cells.
void note_writes(llvm::Module& kernel, Analysis& analysis, const Mode& mode, llvm::MDNode* independent);

// Reads of a constant table go to a copy inside the code. They leave `analysis.pointers`.
void embed_tables(llvm::Module& kernel, Analysis& analysis, const Variant& variant);

// Points each access at a copy of its memory. The summary gains a slot for each base, which says where that
// is.
void relocate_accesses(llvm::Module& kernel, Analysis& analysis, const Mode& mode);

// Replaces the markers of slots by constants or parameters. The analysis's pointers are void after this.
void substitute_slots(llvm::Module& kernel, const Summary& summary, const Variant& variant);

enum class OnNan { carry_on, call_out };
// If the comparator of a sort or of extremes orders by a key, adds `lambdajit.key` and gives the key's bytes.
// Otherwise gives zero. A NaN gets a key beyond the infinities', or calls an unknown function.
unsigned add_key_function(llvm::Module& kernel, const Analysis& analysis, const Mode& mode, OnNan on_nan);
// On the GPU, a sort with no policy cannot do without the key's look for NaNs.
llvm::Error check_key_fits(const Analysis& analysis, const Mode& mode);
// Its step says which of these it is to give. `add_key_function` counts only the bytes of one.
unsigned words_in_key(const KeyComparison& form);
// If the comparator may order by a text, adds a `lambdajit.key` that gives the address and the length of
// that.
bool add_text_function(llvm::Module& kernel, const Analysis& analysis, const Mode& mode);
// How far from the middle of its range a key lies at most, unless its value has a NaN. Zero for integers.
std::int64_t reach_of_numbers(const KeyComparison& form);

// Turns the frozen multiply-adds into instructions, and frees the grouping of a reduction if it may be.
void lower_maths(llvm::Module& kernel, const Mode& mode);

// Asks for inner loops whose trip counts became small constants to be unrolled whole. Gives whether
// that will leave no loop.
bool unroll_constant_loops(llvm::Module& kernel, llvm::TargetMachine& machine, bool only_short_ones = false);

}  // namespace lambdajit
