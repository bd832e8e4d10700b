#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "contender.hpp"

using Words = std::vector<std::uint32_t>;

// A problem's parameters, and the initial contents of its arrays.
struct Inputs {
  Problem problem;
  Words first, second, output;
  bool second_is_scratch = false;
  bool reads_output = false;
  bool value_counts_output = false;
  float tolerance = 0;  // For an output of floats. Zero asks for the same bits.
};

struct Case {
  std::string name;
  Solution* Contender::* solution;
  int full_size, small_size;
  std::function<Inputs(int n)> inputs;
};

const std::vector<Case>& all_cases();
const Case& case_named(const std::string& name);
