#include "meetings.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/Module.h>

namespace lambdajit::plugin {
namespace {

using llvm::dyn_cast;
using llvm::isa;
using llvm::Value;

const Meetings anything{Meeting{}};

// A function whose reach is known. A name that ends in `*` is a prefix.
struct Known {
  llvm::StringLiteral name;
  lambdajit_meeting kind;
  // One letter for each parameter, and the last for the rest:
  //   p  the meeting's place        n  the meeting's size, and that of what is read
  //   r  it is read                 t  a time or a status is written there
  //   s  any pointer must be to a constant, a local or a standard stream
  //   S  MPI sends from there       V  MPI receives there
  //   c  the count of the buffers before it; their datatype follows
  //   P  the meeting holds for this place too
  //   -  nothing is reached through it
  llvm::StringLiteral parameters;
};

constexpr Known known_functions[] = {
    {"malloc", lambdajit_meet_library, "-"},
    {"calloc", lambdajit_meet_library, "-"},
    {"aligned_alloc", lambdajit_meet_library, "-"},
    {"_Znwm", lambdajit_meet_allocation, "n"},
    {"_Znam", lambdajit_meet_allocation, "n"},
    {"free", lambdajit_meet_release, "p"},
    {"_ZdlPv", lambdajit_meet_release, "p"},
    {"_ZdlPvm", lambdajit_meet_release, "p-"},
    {"_ZdaPv", lambdajit_meet_release, "p"},
    {"_ZdaPvm", lambdajit_meet_release, "p-"},
    {"memcmp", lambdajit_meet_library, "rrn"},
    {"bcmp", lambdajit_meet_library, "rrn"},
    {"memchr", lambdajit_meet_library, "r-n"},
    {"strlen", lambdajit_meet_library, "s"},
    {"clock", lambdajit_meet_clock, "-"},
    {"time", lambdajit_meet_clock, "t"},
    {"clock_gettime", lambdajit_meet_clock, "-t"},
    {"gettimeofday", lambdajit_meet_clock, "t"},
    {"_ZNSt6chrono3_V212steady_clock3nowEv", lambdajit_meet_clock, "-"},
    {"_ZNSt6chrono3_V212system_clock3nowEv", lambdajit_meet_clock, "-"},
    {"_ZNSt3__16chrono12steady_clock3nowEv", lambdajit_meet_clock, "-"},
    {"_ZNSt3__16chrono12system_clock3nowEv", lambdajit_meet_clock, "-"},
    {"omp_get_wtime", lambdajit_meet_clock, "-"},
    {"MPI_Wtime", lambdajit_meet_clock, "-"},
    {"MPI_Send", lambdajit_meet_ranks, "Sc-"},
    {"MPI_Ssend", lambdajit_meet_ranks, "Sc-"},
    {"MPI_Recv", lambdajit_meet_ranks, "Vc----t"},
    {"MPI_Sendrecv", lambdajit_meet_ranks, "Sc---Vc----t"},
    {"MPI_Bcast", lambdajit_meet_ranks, "Vc-"},
    {"MPI_Reduce", lambdajit_meet_ranks, "SVc-"},
    {"MPI_Allreduce", lambdajit_meet_ranks, "SVc-"},
    {"MPI_Barrier", lambdajit_meet_ranks, "-"},
    {"printf", lambdajit_meet_library, "s"},
    {"fprintf", lambdajit_meet_library, "s"},
    {"__printf_chk", lambdajit_meet_library, "s"},
    {"__fprintf_chk", lambdajit_meet_library, "s"},
    {"puts", lambdajit_meet_library, "s"},
    {"putchar", lambdajit_meet_library, "s"},
    {"putc", lambdajit_meet_library, "s"},
    {"fputc", lambdajit_meet_library, "s"},
    {"fflush", lambdajit_meet_library, "s"},
    {"_ZNSo9_M_insertI*", lambdajit_meet_stream, "p-"},
    {"_ZNSolsEi", lambdajit_meet_stream, "p-"},
    {"_ZNSo3putEc", lambdajit_meet_stream, "p-"},
    {"_ZNSo5flushEv", lambdajit_meet_stream, "p"},
    {"_ZSt16__ostream_insertIcSt11char_traitsIcEE*", lambdajit_meet_stream, "prn"},
    {"_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE10_M_replaceEmmPKcm", lambdajit_meet_string,
     "p--rn"},
    {"_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE9_M_appendEPKcm", lambdajit_meet_string, "prn"},
    {"_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE9_M_assignERKS4_", lambdajit_meet_string, "pP"},
};

// No waiting call uses the stack, and none writes a constant.
bool is_out_of_reach(const Value* place) {
  llvm::SmallVector<const Value*, 2> objects;
  llvm::getUnderlyingObjects(place, objects);
  return llvm::all_of(objects, [](const Value* object) {
    const auto* variable = dyn_cast<llvm::GlobalVariable>(object);
    return isa<llvm::AllocaInst, llvm::ConstantPointerNull>(object) ||
           (variable != nullptr && (variable->isConstant() || variable->getName().starts_with("lambdajit")));
  });
}

bool is_standard_stream(const Value* pointer) {
  const Value* variable = isa<llvm::LoadInst>(pointer) ? llvm::getLoadStorePointerOperand(pointer) : nullptr;
  return llvm::isa_and_present<llvm::GlobalVariable>(variable) &&
         llvm::is_contained({"stdout", "stderr"}, variable->getName());
}

Value* number(const Value& beside, std::uint64_t value) {
  return llvm::ConstantInt::get(llvm::Type::getInt64Ty(beside.getContext()), value);
}

void add_access(Meetings& meetings, lambdajit_meeting kind, Value* place, Value* size) {
  if (is_out_of_reach(place)) return;
  meetings.push_back(place->getType()->getPointerAddressSpace() == 0 ? Meeting{kind, place, size}
                                                                     : Meeting{});
}

Meetings access(lambdajit_meeting kind, const llvm::Instruction& by, Value* place, llvm::Type* type) {
  Meetings meetings;
  add_access(meetings, kind, place, number(by, by.getDataLayout().getTypeStoreSize(type)));
  return meetings;
}

Meetings meetings_of_known(llvm::CallBase& call, const Known& known) {
  constexpr std::uint64_t size_of_record = 32;
  const std::size_t counting = known.parameters.find('n');
  if (known.parameters.size() > std::max(call.arg_size(), 1U)) return anything;
  Value* count = counting != llvm::StringRef::npos ? call.getArgOperand(counting) : nullptr;
  if (count != nullptr && !count->getType()->isIntegerTy()) return anything;
  Meetings meetings{{known.kind, nullptr, count, call.getCalledOperand()}};
  for (const auto [k, argument] : llvm::enumerate(call.args())) {
    if (!argument->getType()->isPointerTy()) continue;
    switch (known.parameters[std::min(k, known.parameters.size() - 1)]) {
      case 'p': meetings[0].place = argument; break;
      case 'P': meetings.push_back({known.kind, argument, count, call.getCalledOperand()}); break;
      case 'r': add_access(meetings, lambdajit_meet_read, argument, count); break;
      case 't': add_access(meetings, lambdajit_meet_write, argument, number(call, size_of_record)); break;
      case 'S':
      case 'V': {
        const std::size_t items = known.parameters.find('c', k);
        if (!call.getArgOperand(items)->getType()->isIntegerTy()) return anything;
        if (!is_out_of_reach(argument))
          meetings.push_back({known.parameters[k] == 'S' ? lambdajit_meet_send : lambdajit_meet_receive,
                              argument, call.getArgOperand(items), call.getArgOperand(items + 1)});
        break;
      }
      case 's':
        if (!is_out_of_reach(argument) && !is_standard_stream(argument)) return anything;
        break;
      default: break;
    }
  }
  return meetings;
}

Meetings meetings_of_intrinsic(llvm::IntrinsicInst& call) {
  Meetings meetings;
  if (auto* bytes = dyn_cast<llvm::MemIntrinsic>(&call)) {
    add_access(meetings, lambdajit_meet_write, bytes->getRawDest(), bytes->getLength());
    if (auto* copy = dyn_cast<llvm::MemTransferInst>(bytes))
      add_access(meetings, lambdajit_meet_read, copy->getRawSource(), copy->getLength());
    return meetings;
  }
  switch (call.getIntrinsicID()) {
    case llvm::Intrinsic::masked_load:
      return access(lambdajit_meet_read, call, call.getArgOperand(0), call.getType());
    case llvm::Intrinsic::masked_store:
      return access(lambdajit_meet_write, call, call.getArgOperand(1), call.getArgOperand(0)->getType());
    case llvm::Intrinsic::readcyclecounter:
    case llvm::Intrinsic::x86_rdtsc:
    case llvm::Intrinsic::x86_rdtscp: return {{lambdajit_meet_clock}};
    case llvm::Intrinsic::prefetch: return {};
    default:
      return call.isAssumeLikeIntrinsic() || !(call.mayReadOrWriteMemory() || call.mayHaveSideEffects())
                 ? meetings
                 : anything;
  }
}

// As the maths functions do.
bool only_computes(const llvm::CallBase& call) {
  return call.doesNotThrow() && !call.isInlineAsm() &&
         call.getMemoryEffects().getWithoutLoc(llvm::IRMemLocation::ErrnoMem).doesNotAccessMemory();
}

Meetings meetings_of_call(llvm::CallBase& call) {
  if (auto* intrinsic = dyn_cast<llvm::IntrinsicInst>(&call)) return meetings_of_intrinsic(*intrinsic);
  if (call.isInlineAsm() || call.doesNotReturn()) return anything;
  if (only_computes(call)) return {};
  if (const llvm::Function* callee = call.getCalledFunction(); callee != nullptr && callee->isDeclaration()) {
    const llvm::StringRef name = callee->getName();
    if (llvm::is_contained(
            {"lambdajit_run", "lambdajit_may_meet_gpu_memory", "lambdajit_watches_trivial_calls"}, name))
      return {};
    for (const Known& known : known_functions) {
      if (known.name.ends_with("*") ? name.starts_with(known.name.drop_back()) : name == known.name)
        return meetings_of_known(call, known);
    }
  }
  Meetings meetings{{lambdajit_meet_call, call.getCalledOperand()}};
  for (const auto [k, argument] : llvm::enumerate(call.args())) {
    if (call.isByValArgument(k))
      llvm::append_range(meetings, access(lambdajit_meet_read, call, argument, call.getParamByValType(k)));
  }
  return meetings;
}

}  // namespace

Meetings meetings_of(llvm::Instruction& instruction) {
  if (instruction.isVolatile()) return anything;
  if (auto* call = dyn_cast<llvm::CallBase>(&instruction)) return meetings_of_call(*call);
  if (Value* place = llvm::getLoadStorePointerOperand(&instruction)) {
    const bool is_ours = llvm::getUnderlyingObject(place)->getName().starts_with("lambdajit") &&
                         isa<llvm::GlobalVariable>(llvm::getUnderlyingObject(place));
    const auto* load = dyn_cast<llvm::LoadInst>(&instruction);
    if (load != nullptr && load->isAtomic() && isa<llvm::GlobalVariable>(place) &&
        place->getName().starts_with("_ZGV"))
      return {{lambdajit_meet_guard, place}};
    if (instruction.isAtomic() && !is_ours) return anything;
    return access(load != nullptr ? lambdajit_meet_read : lambdajit_meet_write, instruction, place,
                  instruction.getAccessType());
  }
  return instruction.mayReadOrWriteMemory() || isa<llvm::ResumeInst>(instruction) ? anything : Meetings();
}

bool may_leave_calls(const llvm::Instruction& instruction) {
  const auto* call = dyn_cast<llvm::CallBase>(&instruction);
  return call != nullptr && !isa<llvm::IntrinsicInst>(call) && !call->doesNotReturn() &&
         !only_computes(*call) && !call->onlyReadsMemory();
}

llvm::CallInst* emit(llvm::IRBuilder<>& builder, const Meeting& meeting) {
  llvm::PointerType* pointer = builder.getPtrTy();
  const auto or_null = [&](Value* value) {
    if (value == nullptr) value = llvm::Constant::getNullValue(pointer);
    return value->getType()->isIntegerTy() ? builder.CreateIntToPtr(value, pointer)
                                           : value;  // As MPICH's handles are.
  };
  llvm::CallInst* call = builder.CreateCall(
      builder.GetInsertBlock()->getModule()->getOrInsertFunction("lambdajit_meet", builder.getVoidTy(),
                                                                 builder.getInt32Ty(), pointer,
                                                                 builder.getInt64Ty(), pointer),
      {builder.getInt32(meeting.kind), or_null(meeting.place),
       meeting.size != nullptr ? builder.CreateZExtOrTrunc(meeting.size, builder.getInt64Ty())
                               : builder.getInt64(0),
       or_null(meeting.library)});
  call->setDoesNotThrow();
  return call;
}

}  // namespace lambdajit::plugin
