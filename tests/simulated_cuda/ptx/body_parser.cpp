// The inside of a function: nested scopes, registers, stack variables, labels and instructions.
#include <charconv>
#include <utility>

#include "address_space.hpp"
#include "ptx/parser.hpp"

namespace simulated_cuda {
namespace {

using Form = Argument::Form;
using Is = Term::Is;

uint32_t slots_for(uint32_t register_size) { return register_size > 8 ? 2 : 1; }

Term register_at(uint32_t slot, uint32_t size) { return {Is::register_, {slot}, Space::generic, size}; }

}  // namespace

void Parser::parse_block() {
  scopes_.emplace_back();
  const uint32_t outer_stack_top = stack_top_;
  while (!tokens_.accept("}")) {
    if (tokens_.peek().starts_with('.') && (skip_annotation() || parse_variable(Visibility::internal)))
      continue;
    if (tokens_.accept("{")) {
      parse_block();
    } else if (tokens_.accept(".reg")) {
      parse_registers();
    } else if (is_one_of(tokens_.peek(), ".local .param")) {
      const Space space = tokens_.next() == ".local" ? Space::local : Space::parameter;
      declare_on_stack(parse_declaration(), space);
      tokens_.expect(";");
    } else if (tokens_.accept("@")) {
      const Term guard = parse_term();
      if (guard.is != Is::register_ || guard.size != 0)
        reject("the guard is no predicate at", tokens_.peek());
      parse_instruction(tokens_.word(), guard.operand);
    } else if (const std::string_view word = tokens_.word(); tokens_.accept(":")) {
      parse_labelled(word);
    } else {
      parse_instruction(word, Instruction{}.guard);
    }
  }
  stack_top_ = outer_stack_top;
  close_scope();
}

void Parser::close_scope() {
  const Scope scope = std::move(scopes_.back());
  scopes_.pop_back();
  for (const Jump& jump : scope.open_jumps) {
    if (const auto label = scope.labels.find(jump.label); label != scope.labels.end()) {
      function_->code[jump.instruction].jumps[jump.index] =
          static_cast<int>(label->second - jump.instruction);
    } else {
      scopes_.back().open_jumps.push_back(jump);
    }
  }
}

void Parser::parse_registers() {
  const std::string_view type_name = tokens_.word();
  const auto type = type_named(type_name.substr(1));
  if (!type) reject("unknown register type", type_name);
  do {
    const std::string_view name = tokens_.word();
    uint32_t count = 1;
    if (tokens_.accept("<")) {
      count = parse_integer();
      if (count > 1 << 24) reject("too many registers named", name);
      tokens_.expect(">");
      scopes_.back().ranges[name] = {function_->slots, count, type->bytes()};
    } else {
      scopes_.back().symbols[name] = register_at(function_->slots, type->bytes());
    }
    function_->slots += count * slots_for(type->bytes());
  } while (tokens_.accept(","));
  tokens_.expect(";");
}

Slice Parser::declare_on_stack(const Declaration& declaration, Space space) {
  const uint64_t offset = round_up(stack_top_, declaration.alignment);
  if (offset + declaration.size > stack_limit) reject("too much local memory is used by", declaration.name);
  const Slice slice{static_cast<uint32_t>(offset), static_cast<uint32_t>(declaration.size)};
  stack_top_ = slice.offset + slice.size;
  function_->frame_bytes = std::max(function_->frame_bytes, stack_top_);
  function_->frame_alignment = std::max(function_->frame_alignment, declaration.alignment);
  scopes_.back().symbols[declaration.name] = {Is::variable, {frame_slot, offset}, space, slice.size};
  return slice;
}

void Parser::parse_labelled(std::string_view label) {
  Scope& scope = scopes_.back();
  if (tokens_.accept(".branchtargets")) {
    do scope.jump_tables[label].push_back(tokens_.word());
    while (tokens_.accept(","));
    tokens_.expect(";");
  } else if (tokens_.accept(".callprototype")) {
    tokens_.skip_past(";");  // A call checks its arguments against the function it really reaches.
    const auto& reachable = linkage_.functions_in_variables;
    function_->functions_used.insert(function_->functions_used.end(), reachable.begin(), reachable.end());
  } else if (!scope.labels.emplace(label, function_->code.size()).second) {
    reject("duplicate label", label);
  }
}

void Parser::parse_instruction(std::string_view mnemonic, Operand guard) {
  if (mnemonic.starts_with('.')) reject("unknown directive", mnemonic);
  std::vector<Argument> arguments;
  if (tokens_.peek() != ";") {
    do arguments.push_back(parse_argument());
    while (tokens_.accept(","));
  }
  const std::string_view text(mnemonic.begin(), tokens_.peek().begin());
  tokens_.expect(";");
  Statement statement(mnemonic, std::move(arguments), module_.target);
  Instruction instruction = statement.decode();
  instruction.guard = guard;
  instruction.text = text;
  instruction.used_bytes = std::exchange(used_bytes_, Instruction{}.used_bytes);
  if (!statement.label.empty()) add_jumps(statement, instruction);
  function_->code.push_back(std::move(instruction));
}

void Parser::add_jumps(const Statement& statement, Instruction& instruction) {
  std::vector<std::string_view> labels;
  if (statement.opcode == "bra") {
    labels = {statement.label};
  } else {
    for (const Scope& scope : scopes_) {
      const auto table = scope.jump_tables.find(statement.label);
      if (table != scope.jump_tables.end()) labels = table->second;
    }
    if (labels.empty()) reject("unknown .branchtargets", statement.label);
  }
  instruction.jumps.resize(labels.size());
  for (size_t index = 0; index < labels.size(); ++index) {
    scopes_.back().open_jumps.push_back({function_->code.size(), index, labels[index]});
  }
}

Argument Parser::parse_argument() {
  Argument argument;
  if (tokens_.accept("[")) {
    argument = {Form::address, {parse_term()}};
    tokens_.expect("]");
  } else if (tokens_.peek() == "{" || tokens_.peek() == "(") {
    argument.form = tokens_.next() == "{" ? Form::vector : Form::list;
    const std::string_view close = argument.form == Form::vector ? "}" : ")";
    if (tokens_.peek() != close) {
      do argument.terms.push_back(parse_term());
      while (tokens_.accept(","));
    }
    tokens_.expect(close);
  } else {
    argument.terms.push_back(parse_term());
    if (tokens_.accept("|")) argument = {Form::pair, {argument.terms[0], parse_term()}};
  }
  return argument;
}

Term Parser::parse_term() {
  if (tokens_.peek() == "-" || (!tokens_.at_end() && is_digit(tokens_.peek()[0])))
    return parse_literal(tokens_);
  const bool negated = tokens_.accept("!");
  Term term = look_up(tokens_.word());
  note_use(term);
  if (negated) ++term.operand.offset;
  if (tokens_.accept("+") || tokens_.peek() == "-") term.operand.offset += parse_integer();
  return term;
}

Term Parser::look_up(std::string_view name) {
  const size_t digits = name.find_last_not_of("0123456789") + 1;
  uint32_t number = ~0U;
  std::from_chars(name.data() + digits, name.data() + name.size(), number);
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    const auto range = scope->ranges.find(name.substr(0, digits));
    if (range != scope->ranges.end() && number < range->second.count) {
      const uint32_t size = range->second.size;
      return register_at(range->second.first_slot + number * slots_for(size), size);
    }
    if (const auto symbol = scope->symbols.find(name); symbol != scope->symbols.end()) return symbol->second;
  }
  if (name == "_") return register_at(discard_slot, 8);
  if (name == "WARP_SZ") return {Is::integer, {zero_slot, 32}};
  if (function_ != nullptr) {
    if (auto read = read_special_register(name, function_->slots)) {
      function_->code.push_back(std::move(*read));
      return register_at(function_->slots++, 8);
    }
  }
  return {.is = Is::label, .name = name};
}

// Which functions and shared variables a kernel can reach decides how much shared memory it has.
void Parser::note_use(const Term& term) {
  if (term.is == Is::function) {
    auto& used = function_ != nullptr ? function_->functions_used : linkage_.functions_in_variables;
    used.push_back(term.operand.offset - function_base);
  } else if (function_ != nullptr && term.space == Space::shared) {
    function_->shared_used.push_back(term.operand.offset / shared_stride);
  }
}

}  // namespace simulated_cuda
