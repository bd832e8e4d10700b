#include "arguments.hpp"

#include <charconv>
#include <cmath>
#include <map>
#include <numeric>
#include <ranges>
#include <stdexcept>
#include <string_view>

namespace {

constexpr int longest_side = 31;
constexpr float largest_weight = 1e6;

const std::map<std::string_view, std::string_view> named_kernels = {
    {"blur", "1,4,6,4,1/4,16,24,16,4/6,24,36,24,6/4,16,24,16,4/1,4,6,4,1"},
    {"sharpen", "0,-1,0/-1,5,-1/0,-1,0"},
    {"edges", "-1,-1,-1/-1,8,-1/-1,-1,-1"},
    {"emboss", "-2,-1,0/-1,1,1/0,1,2"}};

float parse_weight(std::string_view text) {
  float weight = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), weight);
  if (error != std::errc() || end != text.end() || !(std::abs(weight) <= largest_weight)) {
    throw std::invalid_argument("'" + std::string(text) +
                                "' is neither a kernel's name nor a weight within ±1e6");
  }
  return weight;
}

Kernel parse_kernel(std::string_view text) {
  if (named_kernels.contains(text)) text = named_kernels.at(text);
  Kernel kernel;
  for (const auto row : std::views::split(text, '/')) {
    for (const auto weight : std::views::split(row, ',')) {
      kernel.weights.push_back(parse_weight({weight.begin(), weight.end()}));
    }
    if (++kernel.rows == 1) kernel.columns = int(kernel.weights.size());
    if (std::ssize(kernel.weights) != kernel.rows * kernel.columns) {
      throw std::invalid_argument("the rows of the kernel differ in length");
    }
  }
  if (kernel.rows % 2 == 0 || kernel.columns % 2 == 0 ||
      std::max(kernel.rows, kernel.columns) > longest_side) {
    throw std::invalid_argument("a kernel needs an odd number of rows and of columns, at most " +
                                std::to_string(longest_side));
  }
  const float sum = std::reduce(kernel.weights.begin(), kernel.weights.end());
  if (std::abs(sum) > 1 / largest_weight) {
    for (float& weight : kernel.weights) weight /= sum;
  }
  return kernel;
}

}  // namespace

Arguments parse_arguments(std::span<char*> words) {
  Arguments arguments;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string word = words[i];
    if (word == "--help" || word == "-h") {
      arguments.help = true;
    } else if (word == "--input" || word == "--output") {
      if (++i == words.size() || *words[i] == '\0') throw std::invalid_argument(word + " needs a file name");
      (word == "--input" ? arguments.input : arguments.output) = words[i];
    } else if (word.starts_with("--") || arguments.kernel.rows != 0) {
      throw std::invalid_argument("unexpected argument '" + word + "'");
    } else {
      arguments.kernel = parse_kernel(word);
    }
  }
  if (arguments.kernel.rows == 0) arguments.kernel = parse_kernel("blur");
  return arguments;
}
