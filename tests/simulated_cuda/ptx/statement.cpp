// Types, literals, and the taking of modifiers and operands.
#include "ptx/statement.hpp"

#include <bit>
#include <charconv>

#include "address_space.hpp"

namespace simulated_cuda {
namespace {

using Form = Argument::Form;
using Is = Term::Is;

template <typename Number, typename Format>
Number parse_number(std::string_view digits, Format format) {
  Number value{};
  const auto [stop, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, format);
  if (error != std::errc{} || stop != digits.data() + digits.size()) reject("bad number", digits);
  return value;
}

}  // namespace

std::optional<Type> type_named(std::string_view name) {
  if (name == "pred") return Type{Kind::predicate, 1};
  if (name.size() < 2 || !(is_digit(name[1]) || name.starts_with("bf"))) return std::nullopt;
  Type type;
  if (name.ends_with("x2")) {
    if (!is_one_of(name, "u16x2 s16x2 f16x2 bf16x2 f32x2")) return std::nullopt;
    type.lanes = 2;
    name.remove_suffix(2);
  }
  if (!is_one_of(name, "b32 b64 u32 u64 s32 s64 f32 f64 b16 u16 s16 b8 u8 s8 f16 bf16 b128")) return {};
  const size_t digits = name.find_first_of("1368");
  type.kind = static_cast<Kind>(word_index("b u s f bf", name.substr(0, digits)));
  type.bits = parse_number<uint8_t>(name.substr(digits), 10);
  return type;
}

uint64_t window_of(Space space) {
  if (space == Space::shared) return address_space().shared_window();
  return space == Space::local || space == Space::parameter ? address_space().local_window() : 0;
}

Term parse_literal(Tokens& tokens) {
  const bool negative = tokens.accept("-");
  std::string_view text = tokens.word();
  const std::string_view prefix = text.substr(0, 2);
  Term term;
  uint64_t& value = term.operand.offset;
  if (is_one_of(prefix, "0f 0F 0d 0D")) {
    term.is = is_one_of(prefix, "0f 0F") ? Is::single : Is::double_;
    value = parse_number<uint64_t>(text.substr(2), 16);
  } else if (text.find('.') != std::string_view::npos) {
    term.is = Is::double_;
    value = std::bit_cast<uint64_t>(parse_number<double>(text, std::chars_format::general));
  } else {
    if (text.ends_with('U')) text.remove_suffix(1);
    const int base = is_one_of(prefix, "0x 0X") ? 16 : is_one_of(prefix, "0b 0B") ? 2 : 0;
    value = base != 0 ? parse_number<uint64_t>(text.substr(2), base)
                      : parse_number<uint64_t>(text, text.starts_with('0') ? 8 : 10);
  }
  if (negative) value = term.is == Is::integer ? -value : value ^ 1ULL << (term.is == Is::single ? 31 : 63);
  return term;
}

Operand Term::as(Type type) const {
  Operand result = operand;
  if (is == Is::double_ && type.is_float() && type.bits == 32) {
    result.offset = std::bit_cast<uint32_t>(static_cast<float>(std::bit_cast<double>(operand.offset)));
  } else if (is == Is::single && type.is_float() && type.bits == 64) {
    result.offset = std::bit_cast<uint64_t, double>(std::bit_cast<float, uint32_t>(operand.offset));
  }
  return result;
}

Statement::Statement(std::string_view mnemonic, std::vector<Argument> arguments, int target)
    : mnemonic_(mnemonic), arguments_(std::move(arguments)), target_(target) {
  size_t dot = mnemonic.find('.');
  opcode = mnemonic.substr(0, dot);
  while (dot != std::string_view::npos) {
    mnemonic.remove_prefix(dot + 1);
    dot = mnemonic.find('.');
    modifiers_.push_back(mnemonic.substr(0, dot));
  }
}

int Statement::choose(std::string_view modifiers) {
  for (auto modifier = modifiers_.begin(); modifier != modifiers_.end(); ++modifier) {
    if (const int index = word_index(modifiers, *modifier); index >= 0) {
      modifiers_.erase(modifier);
      return index;
    }
  }
  return -1;
}

int Statement::choose_required(std::string_view modifiers) {
  const int index = choose(modifiers);
  if (index < 0) fail("one of (" + std::string(modifiers) + ") is missing from");
  return index;
}

Type Statement::take_type(std::string_view allowed) {
  for (const std::string_view modifier : modifiers_) {
    if (const auto type = type_named(modifier)) {
      if (!is_one_of(modifier, allowed)) break;
      take(modifier);
      return *type;
    }
  }
  fail("missing or unsupported type in");
}

bool Statement::has_float_type() const {
  return std::ranges::any_of(modifiers_,
                             [](auto modifier) { return type_named(modifier).value_or(Type{}).is_float(); });
}

Space Statement::take_space() {
  if (take("shared::cta")) return Space::shared;
  if (choose("param::entry param::func") >= 0) return Space::parameter;
  return static_cast<Space>(1 + choose("global const shared local param"));
}

std::string Statement::operation() const {
  std::string name(opcode);
  for (const std::string_view modifier : modifiers_) {
    if (!type_named(modifier)) name.append(".").append(modifier);
  }
  return name;
}

void Statement::take_operation() {
  std::erase_if(modifiers_, [](std::string_view modifier) { return !type_named(modifier); });
}

void Statement::require_target(int capability) const {
  if (target_ < capability) fail(".target sm_" + std::to_string(capability) + " is needed for");
}

bool Statement::next_is(Form form) const { return remaining() > 0 && peek().form == form; }

const Argument& Statement::peek(size_t ahead) const {
  if (remaining() <= ahead) fail("too few operands for");
  return arguments_[next_argument_ + ahead];
}

const std::vector<Term>& Statement::take_terms(Form form) {
  if (peek().form != form) fail("wrong form of operand for");
  return arguments_[next_argument_++].terms;
}

const std::vector<Term>& Statement::take_elements(int count) {
  const auto& terms = take_terms(count > 1 || next_is(Form::vector) ? Form::vector : Form::single);
  if (terms.size() != static_cast<size_t>(count)) fail("wrong vector length in");
  return terms;
}

void Statement::append(Operand operand) {
  if (next_operand_ == instruction.operands.size()) fail("too many operands for");
  instruction.operands[next_operand_++] = operand;
}

// A 128-bit register is two slots, and takes two operands.
void Statement::append_source(const Term& term, Type type) {
  if (term.is == Is::label) reject("unknown symbol", term.name);
  if (type.bits == 128 && term.size != 16) fail("a 128-bit register is needed for");
  append(term.as(type));
  if (type.bits == 128) append({term.operand.slot + 1});
}

void Statement::append_destination(const Term& term, Type type) {
  append_source(term, type);
  if (term.is != Is::register_ || term.operand.offset != 0) fail("the destination is no register in");
}

void Statement::destination() { destinations(1, {}); }

void Statement::destination_pair() {
  if (next_is(Form::pair)) {
    for (const Term& term : take_terms(Form::pair)) append_destination(term, {});
  } else {
    destination();
    append({discard_slot});
  }
}

void Statement::destinations(int count, Type type) {
  for (const Term& term : take_elements(count)) append_destination(term, type);
}

void Statement::source(Type type) { sources(1, type); }

void Statement::sources(int count, Type type) {
  for (const Term& term : take_elements(count)) append_source(term, type);
}

void Statement::address() {
  Term term = take_terms(Form::address).front();
  if (term.is == Is::variable && instruction.space == Space::generic) {
    term.operand.offset += window_of(term.space);
  } else if (term.is == Is::variable && term.space != instruction.space) {
    fail("the variable is in another state space in");
  }
  append_source(term, {});
}

Instruction Statement::decode() {
  for (const auto family :
       {decode_move, decode_memory, decode_control, decode_collective, decode_float, decode_integer}) {
    instruction.run = family(*this);
    if (instruction.run != nullptr) break;
  }
  if (instruction.run == nullptr) fail("unknown instruction");
  if (!modifiers_.empty()) fail("unknown modifier ." + std::string(modifiers_.front()) + " in");
  if (remaining() > 0) fail("too many operands for");
  return std::move(instruction);
}

}  // namespace simulated_cuda
