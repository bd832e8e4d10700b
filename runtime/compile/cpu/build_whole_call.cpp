// Gives a skeleton the two vector steps that C++ cannot write for an unknown type and operator.
#include "runtime/compile/cpu/build_whole_call.hpp"

#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/MC/MCSubtargetInfo.h>

#include "runtime/compile/codegen.hpp"
#include "runtime/compile/cpu/build_loop.hpp"
#include "runtime/compile/skeletons/link.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit::cpu {
namespace {

constexpr unsigned vector_bytes = 64;
constexpr unsigned scan_chunk = 128;

llvm::Function* define(llvm::IRBuilder<>& builder, llvm::Module& kernel, const char* name, llvm::Type* result,
                       llvm::ArrayRef<llvm::Type*> parameters) {
  auto* function = llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                                          llvm::GlobalValue::ExternalLinkage, name, kernel);
  function->addFnAttr(llvm::Attribute::AlwaysInline);
  builder.SetInsertPoint(llvm::BasicBlock::Create(kernel.getContext(), "", function));
  return function;
}

// Shuffles are cheap only within 16 bytes. So a chunk is cut into stretches, one for each such part of a
// vector, which are scanned side by side. At the end each gets the sum of those before it.
//
// The operator is one instruction, so it has an identity for the lanes with nothing to fold in, and nothing
// can see that being used. A select needs none: it may take a lane twice.
bool define_scan_chunk(llvm::Module& kernel, const llvm::Instruction* operation, const Mode& mode,
                       unsigned register_bits) {
  if (operation == nullptr || mode.value_size > 8) return false;
  llvm::Type* type = operation->getType();
  if (type->getPrimitiveSizeInBits() != 8 * mode.value_size || (!type->isIntegerTy() && !mode.regroup))
    return false;
  if (!std::has_single_bit(mode.value_size)) return false;
  const unsigned lanes = std::min<unsigned>(register_bits / 8 / mode.value_size, 32);
  const auto* extreme = llvm::dyn_cast<llvm::MinMaxIntrinsic>(operation);
  llvm::Constant* identity =
      extreme != nullptr        ? llvm::ConstantExpr::getIntrinsicIdentity(extreme->getIntrinsicID(), type)
      : operation->isBinaryOp() ? llvm::ConstantExpr::getBinOpIdentity(operation->getOpcode(), type)
                                : nullptr;
  const auto* choice = llvm::dyn_cast<llvm::SelectInst>(operation);
  if (identity == nullptr && choice == nullptr) return false;
  if (choice == nullptr)
    identity = llvm::ConstantVector::getSplat(llvm::ElementCount::getFixed(lanes), identity);

  llvm::IRBuilder<> builder(kernel.getContext());
  llvm::Function* function = define(builder, kernel, "lambdajit.scan_chunk", builder.getVoidTy(),
                                    {builder.getPtrTy(), builder.getPtrTy()});
  const auto apply = [&](llvm::Value* a, llvm::Value* b) {
    if (choice != nullptr) {
      const auto like = [&](const llvm::Value* load) {
        return llvm::getLoadStorePointerOperand(load) == choice->getFunction()->getArg(total_parameter) ? a
                                                                                                        : b;
      };
      const auto* test = llvm::cast<llvm::FCmpInst>(choice->getCondition());
      return builder.CreateSelect(
          builder.CreateFCmp(test->getPredicate(), like(test->getOperand(0)), like(test->getOperand(1))),
          like(choice->getTrueValue()), like(choice->getFalseValue()));
    }
    return extreme != nullptr
               ? builder.CreateBinaryIntrinsic(extreme->getIntrinsicID(), a, b)
               : builder.CreateBinOp(llvm::Instruction::BinaryOps(operation->getOpcode()), a, b);
  };

  const unsigned together = 16 / mode.value_size, stretch = scan_chunk * together / lanes;
  const auto shuffle = [&](llvm::Value* a, llvm::Value* b, auto source) {
    return builder.CreateShuffleVector(
        a, b, llvm::map_to_vector<64>(llvm::seq(lanes), [&](unsigned lane) { return int(source(lane)); }));
  };
  const auto place = [&](unsigned first, unsigned lane) {
    return builder.CreateConstGEP1_32(type, function->getArg(0), lane / together * stretch + first);
  };
  llvm::SmallVector<llvm::Value*, 32> scanned;
  llvm::Value* totals = nullptr;
  for (unsigned first = 0; first < stretch; first += together) {
    llvm::SmallVector<llvm::Value*, 4> parts;
    for (unsigned lane = 0; lane < lanes; lane += together)
      parts.push_back(builder.CreateAlignedLoad(llvm::FixedVectorType::get(type, together),
                                                place(first, lane), llvm::Align(1)));
    llvm::Value* sums = parts.size() > 1 ? llvm::concatenateVectors(builder, parts) : parts[0];
    for (unsigned distance = 1; distance < together; distance *= 2) {
      const auto before = [&](unsigned lane) {
        return lane % together >= distance ? lanes + lane - distance : lane;
      };
      sums = apply(shuffle(choice != nullptr ? sums : identity, sums, before), sums);
    }
    scanned.push_back(totals != nullptr ? apply(totals, sums) : sums);
    totals = shuffle(scanned.back(), scanned.back(), [&](unsigned lane) { return lane | (together - 1); });
  }

  llvm::Value* before = builder.CreateVectorSplat(lanes, builder.CreateLoad(type, function->getArg(1)));
  for (unsigned later = together; later < lanes; later += together) {
    llvm::Value* grown = apply(before, shuffle(totals, totals, [&](unsigned) { return later - 1; }));
    before = shuffle(before, grown, [&](unsigned lane) { return lane >= later ? lanes + lane : lane; });
  }
  for (const auto [k, sums] : llvm::enumerate(scanned)) {
    llvm::Value* whole = apply(before, sums);
    for (unsigned lane = 0; lane < lanes; lane += together) {
      builder.CreateAlignedStore(
          builder.CreateShuffleVector(whole, llvm::createSequentialMask(lane, together, 0)),
          place(k * together, lane), llvm::Align(1));
    }
  }
  builder.CreateStore(builder.CreateExtractElement(apply(before, totals), lanes - 1), function->getArg(1));
  builder.CreateRetVoid();
  return true;
}

// AVX2 cannot compress. A table has, for each set of lanes, the numbers of their words: of 32 bits, or of a
// narrower value's size.
llvm::Value* compress_by_table(llvm::IRBuilder<>& builder, llvm::Value* values, llvm::Value* set,
                               unsigned lanes) {
  llvm::SmallVector<std::uint64_t, 256> rows(1U << lanes);
  for (const auto [chosen, row] : llvm::enumerate(rows)) {
    for (unsigned word = 8; word-- > 0;) {
      if ((chosen >> (word * lanes / 8) & 1) != 0) row = row << 8 | word;
    }
  }
  llvm::Constant* contents = llvm::ConstantDataArray::get(builder.getContext(), rows);
  auto* table = new llvm::GlobalVariable(*builder.GetInsertBlock()->getModule(), contents->getType(),
                                         /*isConstant=*/true, llvm::GlobalValue::PrivateLinkage, contents);
  llvm::Type* words = llvm::FixedVectorType::get(builder.getInt32Ty(), 8);
  llvm::Value* order = builder.CreateLoad(llvm::FixedVectorType::get(builder.getInt8Ty(), 8),
                                          builder.CreateInBoundsGEP(builder.getInt64Ty(), table, set));
  const unsigned bits = values->getType()->getScalarSizeInBits();
  if (bits >= 32) {
    return builder.CreateIntrinsic(llvm::Intrinsic::x86_avx2_permd,
                                   {builder.CreateBitCast(values, words), builder.CreateZExt(order, words)});
  }
  if (bits == 16) {  // Word k is the bytes 2k and 2k + 1.
    llvm::Type* type = values->getType();
    order = builder.CreateAdd(
        builder.CreateMul(builder.CreateZExt(order, type), llvm::ConstantInt::get(type, 0x0202)),
        llvm::ConstantInt::get(type, 0x0100));
  }
  const auto as_bytes = [&](llvm::Value* vector) {
    if (bits == 8) vector = builder.CreateShuffleVector(vector, llvm::createSequentialMask(0, 8, 8));
    return builder.CreateBitCast(vector, llvm::FixedVectorType::get(builder.getInt8Ty(), 16));
  };
  llvm::Value* packed =
      builder.CreateIntrinsic(llvm::Intrinsic::x86_ssse3_pshuf_b_128, {as_bytes(values), as_bytes(order)});
  return bits == 8 ? builder.CreateShuffleVector(packed, llvm::createSequentialMask(0, 8, 0)) : packed;
}

unsigned define_compress(llvm::Module& kernel, const Mode& mode, const llvm::TargetMachine& machine) {
  if (mode.value_size > 8 || !std::has_single_bit(mode.value_size)) return 0;
  const llvm::MCSubtargetInfo& processor = *machine.getMCSubtargetInfo();
  const bool has_table = processor.checkFeatures("+avx2") && !processor.checkFeatures("+avx512f");
  const unsigned lanes = has_table ? std::min<unsigned>(32 / mode.value_size, 8)
                                   : std::min<unsigned>(vector_bytes / mode.value_size, 16);
  llvm::IRBuilder<> builder(kernel.getContext());
  llvm::Type* pointer = builder.getPtrTy();
  llvm::Function* function = define(builder, kernel, "lambdajit.compress", builder.getInt64Ty(),
                                    {pointer, pointer, pointer, builder.getInt32Ty()});
  const auto load = [&](unsigned bits, unsigned parameter) {
    return builder.CreateAlignedLoad(llvm::FixedVectorType::get(builder.getIntNTy(bits), lanes),
                                     function->getArg(parameter), llvm::Align(1));
  };
  llvm::Value* values = load(8 * mode.value_size, 1);
  llvm::Value* mask =
      builder.CreateICmpEQ(builder.CreateIsNotNull(load(8, 2)),
                           builder.CreateVectorSplat(lanes, builder.CreateIsNotNull(function->getArg(3))));
  llvm::Value* bits =
      builder.CreateZExt(builder.CreateBitCast(mask, builder.getIntNTy(lanes)), builder.getInt64Ty());
  // Into a register: compressing straight to memory is microcoded on AMD's processors.
  llvm::Value* packed =
      has_table ? compress_by_table(builder, values, bits, lanes)
                : builder.CreateIntrinsic(llvm::Intrinsic::experimental_vector_compress, {values->getType()},
                                          {values, mask, llvm::UndefValue::get(values->getType())});
  builder.CreateAlignedStore(packed, function->getArg(0), llvm::Align(1));
  builder.CreateRet(builder.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop, bits));
  return lanes;
}

// Then a sort had better compute it once for each value than once in each pass.
bool is_key_costly(const llvm::Function& key) {
  constexpr unsigned most_cheap_instructions = 48;
  return key.getInstructionCount() > most_cheap_instructions ||
         llvm::any_of(key.front(), [](const llvm::Instruction& instruction) {
           if (llvm::isa<llvm::CallInst>(instruction) && !llvm::isa<llvm::IntrinsicInst>(instruction))
             return true;
           return llvm::isa<llvm::LoadInst>(instruction) &&
                  !llvm::isa<llvm::Argument>(llvm::getUnderlyingObject(instruction.getOperand(0)));
         });
}

bool can_go_by_runs(const Summary& summary, const Mode& mode) {
  return (mode.flags & lambdajit_call_runs) != 0 &&
         (mode.regroup || (mode.flags & lambdajit_call_associative) != 0) && mode.stable == Stable::all &&
         summary.effects.empty() && llvm::none_of(summary.accesses, [](const Access& access) {
           return access.writes() && access.role == Role::other;
         });
}

void choose_sort(llvm::Module& kernel, const Analysis& analysis, const Mode& mode,
                 llvm::StringMap<std::int64_t>& constants) {
  constexpr std::uint64_t largest_tagged_value = 32;
  const bool has_key = constants["key_bytes"] != 0;
  constants["merges_both_ways"] = 1;
  constants["key_words"] = words_in_key(analysis.key);
  constants["has_nan_word"] = has_key && analysis.key.facts.is_floating && !analysis.key.facts.fits_word();
  if (!mode.may_tag || mode.stable != Stable::all || mode.value_size > largest_tagged_value) return;
  constants["may_be_unstable"] = !has_key && (mode.flags & lambdajit_call_stable) == 0;
  const bool lies_apart = llvm::count_if(analysis.summary.accesses,
                                         [](const Access& access) { return access.role == Role::store; }) > 1;
  constants["is_text"] = add_text_function(kernel, analysis, mode);
  constants["uses_tags"] =
      has_key &&
      (lies_apart || (analysis.key.comparison != nullptr && is_key_costly(*kernel.getFunction(format::key))));
}

}  // namespace

llvm::Error build_whole_call(llvm::Module& kernel, const Analysis& analysis, const Variant& variant,
                             llvm::TargetMachine& machine, Remarks& remarks) {
  const Mode& mode = variant.mode;
  const unsigned bits = describe_target(machine, variant).register_bits;
  llvm::StringMap<std::int64_t> constants{{"scan_block", lambdajit_scan_block},
                                          {"chunk", scan_chunk},
                                          {"slot_count", analysis.summary.slots.size()}};
  if (mode.skeleton == lambdajit_scan)
    constants["scans_vectors"] = define_scan_chunk(kernel, analysis.operation, mode, bits) ? 1 : 0;
  if (mode.skeleton == lambdajit_select) constants["compress_lanes"] = define_compress(kernel, mode, machine);
  const bool is_short_and_pure =
      mode.stable == Stable::all && analysis.summary.effects.empty() &&
      llvm::none_of(analysis.summary.accesses, [](const Access& access) { return access.writes(); }) &&
      kernel.getFunction(format::step)->size() == 1;
  constants["may_test_again"] = is_short_and_pure ? 1 : 0;
  const unsigned key_bytes = add_key_function(kernel, analysis, mode, OnNan::carry_on);
  constants["key_bytes"] = key_bytes;
  constants["checks_ties"] = mode.remedy == RemedyKind::tie_check ? 1 : 0;
  if (key_bytes != 0) constants["infinity_bits"] = reach_of_numbers(analysis.key);
  if (mode.skeleton == lambdajit_sort) choose_sort(kernel, analysis, mode, constants);
  if (constants.lookup("is_text") != 0) remarks.add("by the strings' bytes, if the comparator agrees");
  if (constants.lookup("uses_tags") != 0) remarks.add("each key computed once");
  lower_maths(kernel, mode);
  unroll_constant_loops(kernel, machine);

  const bool goes_by_runs = can_go_by_runs(analysis.summary, mode);
  if (goes_by_runs) remarks.add("run by run");
  if (llvm::Error error = link_skeleton(
          kernel, std::string("cpu/") + (goes_by_runs ? "runs" : skeleton_of(mode.skeleton).name), mode,
          std::move(constants))) {
    return error;
  }
  kernel.getFunction("kernel_run")->setName(entry_name);
  retarget(kernel, machine);
  set_vector_width(kernel, bits);
  remarks.tuning[Knob::width] = std::int32_t(bits);
  return llvm::Error::success();
}

}  // namespace lambdajit::cpu
