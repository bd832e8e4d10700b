// Reads one PTX source into a module: module_parser.cpp has the top level, body_parser.cpp the inside
// of functions.
#pragma once

#include <unordered_map>

#include "ptx/statement.hpp"

namespace simulated_cuda {

using Symbols = std::unordered_map<std::string_view, Term>;

// What the sources of one module share.
struct Linkage {
  Symbols symbols;
  std::unordered_map<std::string_view, bool> variable_is_defined;
  std::vector<uint32_t> functions_in_variables;  // Such as virtual tables.
};

class Parser {
 public:
  Parser(std::string_view source, Module& module, Linkage& linkage, const Platform& platform)
      : tokens_(source), module_(module), linkage_(linkage), platform_(platform) {}

  void parse();

 private:
  enum class Visibility { visible, weak, common, external, internal };

  struct Declaration {
    std::string_view name;
    Type type;
    uint32_t alignment = 1;
    uint64_t size = 0;  // 0 for an array of open length.
  };

  struct Jump {
    size_t instruction;
    size_t index;
    std::string_view label;
  };

  // "%r<9>" declares nine registers with one prefix.
  struct RegisterRange {
    uint32_t first_slot;
    uint32_t count;
    uint32_t size;
  };

  struct Scope {
    Symbols symbols;
    std::unordered_map<std::string_view, RegisterRange> ranges;
    std::unordered_map<std::string_view, size_t> labels;
    std::unordered_map<std::string_view, std::vector<std::string_view>> jump_tables;
    std::vector<Jump> open_jumps;
  };

  void parse_header();
  bool skip_annotation();
  uint64_t parse_integer();
  Declaration parse_declaration();
  bool parse_variable(Visibility visibility);
  Term declare_shared(const Declaration& declaration, Visibility visibility);
  Term declare_global(Declaration declaration, Space space, Visibility visibility);
  void parse_initializer(Type type, std::string& bytes);
  uint64_t parse_initial_value(Type type);
  void parse_function(bool is_kernel, Visibility visibility);
  std::vector<Slice> parse_parameters();
  void parse_launch_bounds();

  void parse_block();
  void close_scope();
  void parse_registers();
  Slice declare_on_stack(const Declaration& declaration, Space space);
  void parse_labelled(std::string_view label);
  void parse_instruction(std::string_view mnemonic, Operand guard);
  void add_jumps(const Statement& statement, Instruction& instruction);
  Argument parse_argument();
  Term parse_term();
  Term look_up(std::string_view name);
  void note_use(const Term& term);

  Tokens tokens_;
  Module& module_;
  Linkage& linkage_;
  const Platform& platform_;
  int version_ = 0;
  std::vector<Scope> scopes_{1};
  Function* function_ = nullptr;
  uint32_t stack_top_ = 0;
  uint8_t used_bytes_ = Instruction{}.used_bytes;  // For the next instruction.
};

}  // namespace simulated_cuda
