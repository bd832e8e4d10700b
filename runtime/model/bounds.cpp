#include "runtime/model/bounds.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/xxhash.h>

namespace lambdajit::tune {
namespace {

using llvm::StringRef;

struct Syntax {
  Knob knob;
  const char* name;
  std::int32_t least, most;
  bool only_powers_of_two = false;
  std::array<const char*, 3> words{};  // For the values from one up.
};

constexpr Syntax syntaxes[] = {
    {Knob::vectoriser, "vectoriser", 1, 3, false, {"loop", "lanes", "nest"}},
    {Knob::width, "width", 128, 512, true},
    {Knob::unroll, "unroll", 1, 8, true},
    {Knob::streaming, "streaming", 1, 2, false, {"off", "on"}},
    {Knob::items, "items", 1, 8, true},
    {Knob::block, "block", 32, 1024, true},
    {Knob::grain, "grain", 1, 1 << 30},
    {Knob::tile_rows, "tile_rows", 1, 1 << 16},
    {Knob::tile_columns, "tile_columns", 1, 1 << 16},
    {Knob::grid, "grid", 1, 1 << 16},
    {Knob::streams, "streams", 1, 3},
    {Knob::cache, "cache", 1, 3, false, {"none", "shared", "l1"}},
    {Knob::band, "band", 1, 1 << 16},
    {Knob::code, "code", 1, 2, false, {"aot", "built"}},
    {Knob::threads, "threads", 1, 2, false, {"one", "all"}},
};
static_assert(std::size(syntaxes) == knob_count);

std::optional<std::int32_t> parse_value(const Syntax& syntax, StringRef text) {
  std::int32_t value = 0;
  if (syntax.words[0] != nullptr) {
    value = 1;
    while (value <= syntax.most && !text.equals_insensitive(syntax.words[value - 1])) ++value;
  } else if (!llvm::to_integer(text, value, 10)) {
    return std::nullopt;
  }
  if (value < syntax.least || value > syntax.most) return std::nullopt;
  if (syntax.only_powers_of_two && !std::has_single_bit(unsigned(value))) return std::nullopt;
  return value;
}

// A range doubles from its low end, and includes its high end.
bool parse_values(const Syntax& syntax, StringRef text, std::vector<std::int32_t>& values) {
  for (const StringRef item : llvm::split(text, ',')) {
    const std::optional<std::int32_t> low = parse_value(syntax, item.split("..").first);
    const std::optional<std::int32_t> high =
        item.contains("..") ? parse_value(syntax, item.split("..").second) : low;
    if (!low || !high || *high < *low) return false;
    for (std::int32_t value = *low; value < *high; value *= 2) values.push_back(value);
    values.push_back(*high);
  }
  return !values.empty();
}

}  // namespace

std::optional<Bounds> parse_bounds(StringRef text) {
  Bounds bounds{.hash = llvm::xxh3_64bits(text)};
  llvm::SmallVector<StringRef> words;
  llvm::SplitString(text, words);
  for (const StringRef word : words) {
    const auto [name, values] = word.split('=');
    const Syntax* syntax =
        llvm::find_if(syntaxes, [&](const Syntax& known) { return name.equals_insensitive(known.name); });
    if (syntax == std::end(syntaxes) || !parse_values(*syntax, values, bounds.choices[syntax->knob]))
      return std::nullopt;
    bounds.first[syntax->knob] = bounds.choices[syntax->knob].front();
  }
  return bounds;
}

std::string to_text(const Tuning& tuning) {
  std::vector<std::string> words;
  for (const Syntax& syntax : syntaxes) {
    const std::int32_t value = tuning[syntax.knob];
    if (value == 0) continue;
    words.push_back(syntax.name + std::string("=") +
                    (syntax.words[0] != nullptr ? syntax.words[value - 1] : std::to_string(value)));
  }
  return llvm::join(words, " ");
}

}  // namespace lambdajit::tune
