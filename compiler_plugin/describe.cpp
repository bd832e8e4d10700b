// Builds the constant that a call passes to the runtime: the bitcode, its hash, a rough cost, and a table
// of addresses that the ordinary linker fills, so that JIT code shares the program's one copy of a global.
#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/BLAKE3.h>

#include "file_variables.hpp"
#include "lambdajit/abi.hpp"
#include "runtime/compile/analysis/effects.hpp"
#include "runtime/model/bitcode_format.hpp"
#include "stages.hpp"

namespace lambdajit::plugin {
namespace {

// The members of `lambdajit_kernel`, in order.
enum Field {
  version,
  flags,
  state,
  lambda_place,
  declined,
  cost,
  bitcode,
  bitcode_size,
  addresses,
  address_count,
  hash,
  built
};

struct Estimate {
  std::uint32_t flags = 0;
  std::uint64_t cost = 0;
};

bool is_multiply_add(const llvm::GlobalValue& symbol) {
  return symbol.getName().starts_with(format::multiply_add);
}

// It may take a lock, but waits for no other element.
bool only_manages_storage(const llvm::Function& callee) {
  const llvm::StringRef name = callee.getName();
  return llvm::is_contained({"malloc", "calloc", "realloc", "free"}, name) ||
         llvm::any_of(std::array{"_Znw", "_Zna", "_Zdl", "_Zda", "_ZNSt7__cxx1112basic_stringI",
                                 "_ZNKSt7__cxx1112basic_stringI", "_ZNSt3__112basic_stringI",
                                 "_ZNKSt3__112basic_stringI"},
                      [&](const char* start) { return name.starts_with(start); });
}

void add_call(const llvm::CallBase& call, Estimate& estimate) {
  const llvm::Function* callee = call.getCalledFunction();
  if (const auto* bytes = llvm::dyn_cast<llvm::MemIntrinsic>(&call)) {
    const auto* length = llvm::dyn_cast<llvm::ConstantInt>(bytes->getLength());
    if (length == nullptr) estimate.flags |= lambdajit_kernel_unbounded;
    estimate.cost += length != nullptr ? 1 + length->getZExtValue() / 16 : 10;
  } else if (callee != nullptr &&
             (callee->isIntrinsic() || is_multiply_add(*callee) || callee->getName() == format::tap)) {
    estimate.cost += 2;
  } else if (callee != nullptr && callee->hasFnAttribute(format::maths)) {
    estimate.cost += 40;
  } else if (uses_only_locale(call)) {
    estimate.cost += 10;
  } else if (!call.doesNotReturn()) {
    estimate.cost += 20;
    estimate.flags |= lambdajit_kernel_unbounded;
    if (callee == nullptr || (callee->isDeclaration() && !is_self_contained(call) && !only_reads(call) &&
                              !only_manages_storage(*callee)))
      estimate.flags |= lambdajit_kernel_may_block;
  }
}

Estimate estimate_step(const llvm::Module& kernel) {
  constexpr std::uint64_t largest_inlined_frame = 4096;
  std::uint64_t frame = 0;
  Estimate estimate;
  for (const llvm::Function& function : kernel) {
    if (function.isDeclaration() || (function.hasExternalLinkage() && function.getName() != format::step)) {
      continue;
    }
    llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>> back_edges;
    llvm::FindFunctionBackedges(function, back_edges);
    if (!back_edges.empty()) estimate.flags |= lambdajit_kernel_unbounded;
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      if (const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
        add_call(*call, estimate);
      } else if (const auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction)) {
        frame += local->getAllocationSize(kernel.getDataLayout()).value_or(llvm::TypeSize::getZero());
        if (frame > largest_inlined_frame) estimate.flags |= lambdajit_kernel_large_frame;
      } else if (instruction.isAtomic() || instruction.isVolatile()) {
        estimate.cost += 20;
        // Waiting takes a loop; a bare counter or flag cannot block.
        if (!back_edges.empty()) estimate.flags |= lambdajit_kernel_may_block;
      } else if (instruction.isIntDivRem() || instruction.getOpcode() == llvm::Instruction::FDiv) {
        estimate.cost += 8;
      } else if (!instruction.isCast() && !llvm::isa<llvm::GetElementPtrInst>(instruction)) {
        estimate.cost += 1;
      }
    }
  }
  return estimate;
}

llvm::Constant* add_text(llvm::Module& program, llvm::StringRef text, const char* name) {
  return add_constant(program, llvm::ConstantDataArray::getString(program.getContext(), text), name);
}

llvm::Function* add_address_giver(llvm::GlobalValue& variable) {
  auto* giver =
      llvm::Function::Create(llvm::FunctionType::get(variable.getType(), false),
                             llvm::GlobalValue::InternalLinkage, "lambdajit.own_copy", variable.getParent());
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(variable.getContext(), "", giver));
  builder.CreateRet(builder.CreateThreadLocalAddress(&variable));
  return giver;
}

// Gives the counterparts of the kernel's symbols in the program.
std::vector<llvm::Constant*> list_addresses(llvm::Module& program, llvm::Module& kernel) {
  std::vector<llvm::Constant*> table;
  const std::vector<llvm::GlobalObject*> symbols = list_symbols(kernel);
  for (llvm::GlobalObject& symbol : llvm::make_pointee_range(symbols)) {
    llvm::GlobalValue* own = program.getNamedValue(symbol.getName());
    if (own == nullptr) {  // A library call that the optimiser introduced.
      own = llvm::Function::Create(llvm::cast<llvm::Function>(symbol).getFunctionType(),
                                   llvm::GlobalValue::ExternalLinkage, symbol.getName(), program);
    }
    own = &stand_in_for(*own);
    table.push_back(symbol.isThreadLocal() ? add_address_giver(*own) : own);
  }
  return table;
}

}  // namespace

std::vector<llvm::GlobalObject*> list_symbols(llvm::Module& kernel) {
  llvm::LLVMContext& context = kernel.getContext();
  llvm::NamedMDNode* names = kernel.getOrInsertNamedMetadata(format::addresses);
  std::vector<llvm::GlobalObject*> symbols;
  for (llvm::GlobalObject& symbol : kernel.global_objects()) {
    auto* function = llvm::dyn_cast<llvm::Function>(&symbol);
    if (!symbol.isDeclarationForLinker() || is_multiply_add(symbol)) continue;
    if (function != nullptr && function->isIntrinsic()) continue;
    symbols.push_back(&symbol);
    names->addOperand(llvm::MDNode::get(context, llvm::MDString::get(context, symbol.getName())));
  }
  return symbols;
}

llvm::Constant* add_constant(llvm::Module& program, llvm::Constant* contents, const char* name) {
  auto* variable = new llvm::GlobalVariable(program, contents->getType(), /*isConstant=*/true,
                                            llvm::GlobalValue::PrivateLinkage, contents, name);
  variable->setUnnamedAddr(llvm::GlobalValue::UnnamedAddr::Global);
  return variable;
}

const llvm::ConstantStruct& empty_descriptor(llvm::LLVMContext& context) {
  llvm::IRBuilder<> builder(context);
  llvm::SmallVector<llvm::Constant*> fields(built + 1, llvm::ConstantPointerNull::get(builder.getPtrTy()));
  fields[version] = builder.getInt32(lambdajit_abi_version);
  fields[flags] = builder.getInt32(0);
  for (const Field number : {cost, bitcode_size, address_count}) fields[number] = builder.getInt64(0);
  fields[hash] =
      llvm::Constant::getNullValue(llvm::ArrayType::get(builder.getInt8Ty(), sizeof(lambdajit_kernel::hash)));
  return *llvm::cast<llvm::ConstantStruct>(llvm::ConstantStruct::getAnon(fields));
}

llvm::Constant* describe(llvm::Module& program, const llvm::ConstantStruct& plain,
                         llvm::Expected<std::unique_ptr<llvm::Module>> kernel, EmbeddedKernel& embedded) {
  llvm::LLVMContext& context = program.getContext();
  llvm::SmallVector<llvm::Constant*> fields;
  for (unsigned k = 0; k < plain.getNumOperands(); ++k) fields.push_back(plain.getOperand(k));
  const auto set_number = [&](Field field, std::uint64_t value) {
    fields[field] = llvm::ConstantInt::get(fields[field]->getType(), value);
  };

  // The header's state may be shared with an object that was built without the plugin.
  llvm::Type* state_type =
      llvm::ArrayType::get(llvm::Type::getInt64Ty(context), sizeof(lambdajit_kernel_state) / 8);
  fields[state] =
      new llvm::GlobalVariable(program, state_type, /*isConstant=*/false, llvm::GlobalValue::PrivateLinkage,
                               llvm::Constant::getNullValue(state_type), "lambdajit.state");
  if (!embedded.lambda.empty()) fields[lambda_place] = add_text(program, embedded.lambda, "lambdajit.lambda");
  if (!kernel) {
    fields[declined] = add_text(program, llvm::toString(kernel.takeError()), "lambdajit.declined");
    return llvm::ConstantStruct::get(plain.getType(), fields);
  }

  const Estimate estimate = estimate_step(**kernel);
  set_number(flags, embedded.flags |= estimate.flags);
  set_number(cost, embedded.cost = estimate.cost);
  fields[declined] = llvm::Constant::getNullValue(fields[declined]->getType());

  const std::vector<llvm::Constant*> table = list_addresses(program, **kernel);
  auto* table_type = llvm::ArrayType::get(llvm::PointerType::getUnqual(context), table.size());
  embedded.addresses = fields[addresses] =
      add_constant(program, llvm::ConstantArray::get(table_type, table), "lambdajit.addresses");
  set_number(address_count, table.size());

  std::string& bytes = embedded.bitcode;
  llvm::SmallVector<char, 0> buffer;
  llvm::BitcodeWriter writer(buffer);
  writer.writeModule(**kernel);
  writer.writeStrtab();  // And no table of symbols, which only a linker reads.
  bytes.assign(buffer.begin(), buffer.end());
  fields[bitcode] = add_text(program, bytes, "lambdajit.bitcode");
  set_number(bitcode_size, bytes.size());
  const auto digest = llvm::BLAKE3::hash<sizeof(lambdajit_kernel::hash)>(llvm::arrayRefFromStringRef(bytes));
  fields[hash] = llvm::ConstantDataArray::get(context, digest);
  embedded.built = fields[built] = add_empty_built(program);
  return llvm::ConstantStruct::get(plain.getType(), fields);
}

}  // namespace lambdajit::plugin
