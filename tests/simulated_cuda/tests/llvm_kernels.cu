// The formulas through LLVM's NVPTX back end. Clang compiles this as plain C++, without a toolkit.
#include "formulas.hpp"

extern "C" [[clang::nvptx_kernel]] void evaluate(const formulas::Word* __restrict in, formulas::Word* out) {
  const unsigned index =
      __nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() + __nvvm_read_ptx_sreg_tid_x();
  formulas::evaluate(in[index], in[index + 1], out + index * formulas::results_per_input);
}
