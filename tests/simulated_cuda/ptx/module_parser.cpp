// The top level of a PTX source: header, variables and function signatures; then linking.
#include <bit>
#include <cstdlib>
#include <cstring>

#include "address_space.hpp"
#include "ptx/parser.hpp"

namespace simulated_cuda {
namespace {

using Is = Term::Is;

// PTX versions are written as major * 10 + minor.
int newest_ptx_version(int driver_version) {
  const int major = driver_version / 1000;
  const int minor = driver_version % 1000 / 10;
  return (major - 4) * 10 + (major == 12 && minor >= 6 ? minor - 1 : minor);
}

int oldest_ptx_version(int target) {
  constexpr std::pair<int, int> introduced[] = {
      {50, 40}, {52, 41},  {53, 42},  {60, 50},  {61, 50},  {62, 50},  {70, 60},
      {72, 61}, {75, 63},  {80, 70},  {86, 71},  {87, 74},  {88, 90},  {89, 78},
      {90, 78}, {100, 86}, {101, 86}, {103, 88}, {110, 90}, {120, 87}, {121, 88}};
  for (const auto& [known, version] : introduced) {
    if (known == target) return version;
  }
  reject("unknown .target", "sm_" + std::to_string(target));
}

void lay_out_shared_memory(Function& kernel) {
  const Module& module = *kernel.module;
  kernel.shared_layout.resize(module.shared_sizes.size());
  std::vector<bool> seen(module.functions.size());
  std::vector<const Function*> pending{&kernel};
  while (!pending.empty()) {
    const Function& function = *pending.back();
    pending.pop_back();
    for (const uint32_t index : function.shared_used) {
      if (kernel.shared_layout[index].size != 0) continue;
      kernel.shared_layout[index] = {kernel.shared_bytes, module.shared_sizes[index]};
      kernel.shared_bytes += module.shared_sizes[index];
    }
    for (const uint32_t index : function.functions_used) {
      if (!seen[index]) pending.push_back(module.functions[index].get());
      seen[index] = true;
    }
  }
  if (kernel.shared_bytes > max_shared_bytes) reject("too much shared memory in", kernel.name);
}

void check_resolved(const Module& module, const Linkage& linkage) {
  for (const auto& function : module.functions) {
    for (const uint32_t index : function->functions_used) {
      const Function& used = *module.functions[index];
      if (used.code.empty()) reject("unresolved extern function", used.name);
    }
  }
  for (const auto& [name, defined] : linkage.variable_is_defined) {
    if (!defined) reject("unresolved extern variable", name);
  }
}

}  // namespace

void Parser::parse() {
  try {
    parse_header();
    while (!tokens_.at_end()) {
      if (skip_annotation()) continue;
      const int index = word_index(".visible .weak .common .extern", tokens_.peek());
      if (index >= 0) tokens_.next();
      const auto visibility = index < 0 ? Visibility::internal : static_cast<Visibility>(index);
      if (is_one_of(tokens_.peek(), ".entry .func")) {
        parse_function(tokens_.next() == ".entry", visibility);
      } else if (!parse_variable(visibility)) {
        reject("unknown directive", tokens_.next());
      }
    }
  } catch (Error& error) {
    error.cause = "line " + std::to_string(tokens_.line()) + ": " + error.cause;
    throw;
  }
}

void Parser::parse_header() {
  tokens_.expect(".version");
  const std::string_view version = tokens_.word();
  if (version.size() != 3 || version[1] != '.') reject("bad .version", version);
  version_ = (version[0] - '0') * 10 + version[2] - '0';
  if (version_ > newest_ptx_version(platform_.driver_version)) {
    throw Error{unsupported_ptx_version, ".version " + std::string(version) + " is newer than the driver"};
  }

  tokens_.expect(".target");
  const std::string target(tokens_.word());
  if (!target.starts_with("sm_")) reject("unknown .target", target);
  char* suffix = nullptr;
  module_.target = static_cast<int>(std::strtol(target.c_str() + 3, &suffix, 10));
  if (module_.target > platform_.capability) reject("the device is older than .target", target);
  const bool fits = *suffix == '\0' || (*suffix == 'a' && module_.target == platform_.capability) ||
                    (*suffix == 'f' && module_.target / 10 == platform_.capability / 10);
  if (!fits) reject("the device cannot run .target", target);
  if (version_ < oldest_ptx_version(module_.target)) reject(".version is too old for .target", target);
  if (tokens_.accept(",")) tokens_.expect("debug");

  tokens_.expect(".address_size");
  tokens_.expect("64");
}

bool Parser::skip_annotation() {
  if (is_one_of(tokens_.peek(), ".loc .file")) {
    tokens_.skip_line();
  } else if (tokens_.accept(".pragma")) {
    constexpr std::string_view mask = "\"used_bytes_mask ";
    if (tokens_.peek().starts_with(mask))
      used_bytes_ = std::bit_width(std::strtoul(tokens_.peek().data() + mask.size(), nullptr, 0));
    tokens_.skip_past(";");
  } else if (tokens_.peek() == ".section") {
    tokens_.skip_past("}");
  } else {
    return false;
  }
  return true;
}

uint64_t Parser::parse_integer() {
  const std::string_view text = tokens_.peek();
  const Term term = parse_literal(tokens_);
  if (term.is != Is::integer) reject("expected an integer, not", text);
  return term.operand.offset;
}

Parser::Declaration Parser::parse_declaration() {
  Declaration declaration;
  uint64_t elements = 1;
  bool is_pointer = false;
  while (tokens_.peek().starts_with('.')) {
    const std::string_view word = tokens_.next();
    if (word == ".align") {
      const uint64_t alignment = parse_integer();
      if (!std::has_single_bit(alignment) || alignment > shared_stride) reject("bad alignment after", word);
      // After .ptr it describes what is pointed to.
      if (!is_pointer) declaration.alignment = alignment;
    } else if (const auto type = type_named(word.substr(1))) {
      declaration.type = *type;
      declaration.size = type->bytes();
    } else if (word == ".v2" || word == ".v4") {
      elements = word[2] - '0';
    } else if (word == ".ptr" || (is_pointer && is_one_of(word, ".global .shared .const .local"))) {
      is_pointer = true;
    } else {
      reject("unknown attribute", word);
    }
  }
  declaration.name = tokens_.word();
  if (declaration.size == 0) reject("no storage type for", declaration.name);
  declaration.size *= elements;
  declaration.alignment = std::max<uint32_t>(declaration.alignment, declaration.size);
  while (tokens_.accept("[")) {
    declaration.size *= tokens_.peek() == "]" ? 0 : parse_integer();
    tokens_.expect("]");
  }
  return declaration;
}

bool Parser::parse_variable(Visibility visibility) {
  const int index = word_index(".global .const .shared", tokens_.peek());
  if (index < 0) return false;
  tokens_.next();
  const auto space = static_cast<Space>(index + 1);
  const Declaration declaration = parse_declaration();
  const Term term = space == Space::shared ? declare_shared(declaration, visibility)
                                           : declare_global(declaration, space, visibility);
  scopes_.back().symbols[declaration.name] = term;
  tokens_.expect(";");
  return true;
}

Term Parser::declare_shared(const Declaration& declaration, Visibility visibility) {
  uint64_t index = dynamic_shared_index;
  if (visibility != Visibility::external) {
    index = module_.shared_sizes.size();
    if (declaration.size > max_shared_bytes || index * shared_stride >= AddressSpace::window_size) {
      reject("too much shared memory in", declaration.name);
    }
    module_.shared_sizes.push_back(declaration.size);
  }
  return {Is::variable, {zero_slot, index * shared_stride}, Space::shared};
}

Term Parser::declare_global(Declaration declaration, Space space, Visibility visibility) {
  Term own;
  Term& term = visibility == Visibility::internal ? own : linkage_.symbols[declaration.name];
  const auto allocate = [&] {
    if (term.is == Is::variable) return;
    // An allocation is aligned to 256 only, so a stricter variable starts a little way in.
    const uint64_t slack = declaration.alignment > 256 ? declaration.alignment : 0;
    const Use use = space == Space::constant ? Use::constant : Use::variable;
    const uint64_t size = std::max<uint64_t>(declaration.size, 1) + slack;
    const Allocation& allocation = address_space().allocate(size, use, platform_.device);
    std::memset(allocation.bytes, 0, size);
    module_.variables.push_back(allocation.base);
    term = {Is::variable, {zero_slot, round_up(allocation.base, declaration.alignment)}, space};
    scopes_.back().symbols[declaration.name] = term;
  };
  if (declaration.size != 0) allocate();  // Before the initialiser, which may point at the variable.
  std::string bytes;
  if (tokens_.accept("=")) parse_initializer(declaration.type, bytes);
  if (declaration.size == 0) declaration.size = bytes.size();
  allocate();

  const Allocation* allocation = address_space().find(term.operand.offset);
  if (!allocation->holds(term.operand.offset, bytes.size())) reject("too many values for", declaration.name);
  std::memcpy(allocation->at(term.operand.offset), bytes.data(), bytes.size());
  if (visibility != Visibility::internal) {
    linkage_.variable_is_defined[declaration.name] |= visibility != Visibility::external;
  }
  return term;
}

void Parser::parse_initializer(Type type, std::string& bytes) {
  if (!tokens_.accept("{")) {
    const uint64_t words[2] = {parse_initial_value(type), 0};
    bytes.append(reinterpret_cast<const char*>(words), type.bytes());
  } else if (!tokens_.accept("}")) {
    do parse_initializer(type, bytes);
    while (tokens_.accept(","));
    tokens_.expect("}");
  }
}

uint64_t Parser::parse_initial_value(Type type) {
  const bool generic = tokens_.accept("generic");
  if (generic) tokens_.expect("(");
  const Term term = parse_term();
  if (term.is == Is::label) reject("unknown symbol", term.name);
  uint64_t value = term.as(type).offset;
  if (generic) {
    tokens_.expect(")");
    value += window_of(term.space) + (tokens_.accept("+") ? parse_integer() : 0);
  } else if (tokens_.accept("(")) {  // "0xFF00(address)" is one byte of a pointer in a packed struct.
    if (value == 0) reject("empty mask before", tokens_.peek());
    value = (parse_initial_value(type) & value) >> std::countr_zero(value);
    tokens_.expect(")");
  }
  return value;
}

void Parser::parse_function(bool is_kernel, Visibility visibility) {
  Function parsed;
  parsed.module = &module_;
  parsed.is_kernel = is_kernel;
  function_ = &parsed;
  stack_top_ = 0;
  scopes_.emplace_back();
  if (!is_kernel) parsed.results = parse_parameters();
  parsed.name = tokens_.word();
  parsed.parameters = parse_parameters();
  parse_launch_bounds();

  Symbols& file_symbols = scopes_.front().symbols;
  Term& term = (visibility == Visibility::internal ? file_symbols : linkage_.symbols)[parsed.name];
  if (term.is == Is::variable) reject("duplicate definition of", parsed.name);
  if (term.is != Is::function) {
    term = {Is::function, {zero_slot, function_base + module_.functions.size()}};
    module_.functions.push_back(std::make_unique<Function>());
    module_.functions.back()->name = parsed.name;
  }
  file_symbols[parsed.name] = term;
  Function& function = *module_.functions[term.operand.offset - function_base];

  if (!tokens_.accept(";")) {
    tokens_.expect("{");
    parse_block();
    parsed.code.push_back(Statement("ret", {}, module_.target).decode());
    if (function.code.empty()) {
      function = std::move(parsed);
    } else if (visibility != Visibility::weak) {
      reject("duplicate definition of", function.name);
    }
  }
  if (!scopes_.back().open_jumps.empty()) reject("unknown label", scopes_.back().open_jumps.front().label);
  scopes_.pop_back();
  function_ = nullptr;
}

std::vector<Slice> Parser::parse_parameters() {
  std::vector<Slice> slices;
  if (!tokens_.accept("(") || tokens_.accept(")")) return slices;
  do {
    tokens_.expect(".param");
    const Declaration declaration = parse_declaration();
    if (!function_->is_kernel) {
      slices.push_back(declare_on_stack(declaration, Space::parameter));
      continue;
    }
    const uint64_t offset = round_up(function_->parameter_bytes, declaration.alignment);
    const uint64_t limit = version_ >= 81 && module_.target >= 70 ? 32764 : 4096;
    if (offset + declaration.size > limit) reject("too much parameter space is used by", declaration.name);
    function_->parameter_bytes = offset + declaration.size;
    slices.push_back({static_cast<uint32_t>(offset), static_cast<uint32_t>(declaration.size)});
    scopes_.back().symbols[declaration.name] = {
        Is::variable, {zero_slot, kernel_parameter_base + offset}, Space::parameter};
  } while (tokens_.accept(","));
  tokens_.expect(")");
  return slices;
}

void Parser::parse_launch_bounds() {
  while (tokens_.peek().starts_with('.')) {
    if (skip_annotation() || tokens_.accept(".noreturn")) continue;
    const std::string_view name = tokens_.next();
    if (!is_one_of(name, ".maxntid .reqntid .minnctapersm .maxnreg")) reject("unknown directive", name);
    Extent extent{1, 1, 1};
    for (uint32_t& length : extent) {
      length = parse_integer();
      if (!tokens_.accept(",")) break;
    }
    if (name.ends_with("ntid"))
      function_->max_threads = std::min<uint64_t>(volume(extent), max_block_threads);
    if (name == ".reqntid") function_->required_block = extent;
  }
}

Module::~Module() {
  for (const uint64_t base : variables) address_space().release(base);
}

std::unique_ptr<Module> load_module(std::vector<std::string> sources, const Platform& platform,
                                    Externals externals) {
  auto module = std::make_unique<Module>();
  module->sources = std::move(sources);
  Linkage linkage;
  for (const std::string& source : module->sources) Parser(source, *module, linkage, platform).parse();
  if (externals == Externals::must_resolve) check_resolved(*module, linkage);
  for (const auto& function : module->functions) {
    if (function->is_kernel) lay_out_shared_memory(*function);
  }
  return module;
}

}  // namespace simulated_cuda
