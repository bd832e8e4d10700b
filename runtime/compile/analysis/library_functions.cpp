#include "runtime/compile/analysis/library_functions.hpp"

#include <llvm/ADT/StringExtras.h>

#include "runtime/compile/analysis/expressions.hpp"
#include "runtime/model/bitcode_format.hpp"

namespace lambdajit {
namespace {

struct Row {
  llvm::StringLiteral names;
  // One letter for each:
  //   r  it is read             n  the most bytes that are read
  //   w  it is written, so it must be null or a local
  //   c  a character            -  nothing is reached through it
  llvm::StringLiteral parameters;
  enum Kind : std::uint8_t { built_in, classifies, parses } kind = built_in;
};

constexpr Row rows[] = {
    {"memcmp bcmp strncmp", "rrn"},
    {"memchr", "r-n"},
    {"strnlen", "rn"},
    {"strlen", "r"},
    {"strcmp", "rr"},
    {"strchr", "r-"},
    {"_ZSt11_Hash_bytesPKvmm", "rn-"},
    {"tolower toupper isalnum isalpha isblank iscntrl isdigit isgraph islower isprint ispunct isspace "
     "isupper isxdigit",
     "c", Row::classifies},
    {"atof atoi atol atoll", "r", Row::parses},
    {"strtod strtof", "rw", Row::parses},
    {"strtol strtoll strtoul strtoull __isoc23_strtol __isoc23_strtoll __isoc23_strtoul __isoc23_strtoull",
     "rw-", Row::parses},
    {"_ZSt10from_charsPKcS0_RdSt12chars_format _ZSt10from_charsPKcS0_RfSt12chars_format", "r-w-",
     Row::parses},
};

bool fits(char letter, llvm::Value* argument) {
  const llvm::Type* type = argument->getType();
  switch (letter) {
    case 'r': return type->isPointerTy();
    case 'n': return type->isIntegerTy(64);
    case 'c': return type->isIntegerTy(32);
    case 'w':
      return type->isPointerTy() &&
             llvm::all_of(origins_of(argument), llvm::IsaPred<llvm::AllocaInst, llvm::ConstantPointerNull>);
    default: return true;
  }
}

const Row* row_of(const llvm::CallBase& call) {
  const llvm::Function* callee = call.getCalledFunction();
  if (callee == nullptr || !callee->isDeclaration() || callee->isIntrinsic()) return nullptr;
  const Row* row = llvm::find_if(rows, [&](const Row& each) {
    return each.parameters.size() == call.arg_size() &&
           llvm::is_contained(llvm::split(each.names, ' '), callee->getName());
  });
  if (row == std::end(rows) ||
      (row->kind == Row::built_in && (call.isNoBuiltin() || callee->hasFnAttribute(format::preemptible))))
    return nullptr;
  for (const auto [letter, argument] : llvm::zip(row->parameters, call.args())) {
    if (!fits(letter, argument)) return nullptr;
  }
  return row;
}

}  // namespace

std::optional<Reader> only_reads(const llvm::CallBase& call) {
  const Row* row = row_of(call);
  if (row == nullptr || row->kind == Row::classifies) return std::nullopt;
  const std::size_t limit = row->parameters.find('n');
  return Reader{unsigned(row->parameters.count('r')),
                limit != llvm::StringRef::npos ? call.getArgOperand(limit) : nullptr,
                row->kind == Row::parses};
}

bool uses_only_locale(const llvm::CallBase& call) {
  const Row* row = row_of(call);
  return row != nullptr && row->kind == Row::classifies;
}

bool may_be_replaced(const llvm::CallBase& call) {
  const Row* row = row_of(call);
  return row != nullptr && row->kind != Row::built_in;
}

}  // namespace lambdajit
