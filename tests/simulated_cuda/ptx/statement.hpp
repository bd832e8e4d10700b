// One parsed instruction on its way to being decoded. A decoder takes the modifiers and operands it
// understands; anything left over rejects the module, so nothing unknown is silently ignored.
#pragma once

#include <optional>

#include "ptx/program.hpp"
#include "ptx/tokens.hpp"

namespace simulated_cuda {

std::optional<Type> type_named(std::string_view name);
// What to add to an address in `space` to make it generic.
uint64_t window_of(Space space);

struct Term {
  enum class Is { register_, integer, single, double_, variable, function, label };

  Is is = Is::integer;
  Operand operand{};
  Space space = Space::generic;  // Of a variable.
  uint32_t size = 0;             // Of a variable or register, in bytes. A predicate has 0.
  std::string_view name{};

  // With a floating-point literal converted to the precision of `type`.
  Operand as(Type type) const;
};

Term parse_literal(Tokens& tokens);

struct Argument {
  enum class Form { single, pair, vector, address, list };

  Form form = Form::single;
  std::vector<Term> terms;
};

class Statement {
 public:
  Statement(std::string_view mnemonic, std::vector<Argument> arguments, int target);

  bool take(std::string_view modifier) { return choose(modifier) == 0; }
  // Takes one modifier of those listed and returns its position in the list, or -1.
  int choose(std::string_view modifiers);
  int choose_required(std::string_view modifiers);
  Type take_type(std::string_view allowed);
  bool has_float_type() const;
  Space take_space();
  // The opcode with every modifier that is not a type, such as "mad.lo.cc".
  std::string operation() const;
  void take_operation();
  void require_target(int capability) const;

  // Each of these takes the next argument and appends to the instruction's operands.
  void destination();
  void destination_pair();  // "a" or "a|b".
  void destinations(int count, Type type);
  void source(Type type = {});
  void sources(int count, Type type);
  void address();
  void append(Operand operand);

  bool next_is(Argument::Form form) const;
  size_t remaining() const { return arguments_.size() - next_argument_; }
  const Argument& peek(size_t ahead = 0) const;
  const std::vector<Term>& take_terms(Argument::Form form);

  Instruction decode();
  [[noreturn]] void fail(std::string_view problem) const { reject(problem, mnemonic_); }

  std::string_view opcode;
  Instruction instruction;
  std::string_view label;  // Where a branch goes.

 private:
  const std::vector<Term>& take_elements(int count);
  void append_destination(const Term& term, Type type);
  void append_source(const Term& term, Type type);

  std::string_view mnemonic_;
  std::vector<std::string_view> modifiers_;
  std::vector<Argument> arguments_;
  size_t next_argument_ = 0;
  size_t next_operand_ = 0;
  int target_;
};

// Each returns the handler, or null when the opcode is not of its family.
Handler decode_move(Statement& statement);
Handler decode_memory(Statement& statement);
Handler decode_control(Statement& statement);
Handler decode_collective(Statement& statement);
Handler decode_float(Statement& statement);
Handler decode_integer(Statement& statement);

// An instruction that copies the special register `name` to `slot`, if there is such a register.
std::optional<Instruction> read_special_register(std::string_view name, uint32_t slot);

}  // namespace simulated_cuda
