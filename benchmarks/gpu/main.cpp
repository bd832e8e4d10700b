// Prints one part of the GPU report. Each has a process of its own, so that a hang or a crash loses no other.
#include <cstdio>
#include <stdexcept>

#include "sections.hpp"

namespace {

bool print(const std::vector<std::string>& words) {
  const auto is = [&](const char* part, std::size_t arguments) {
    return words.size() == 1 + arguments && words[0] == part;
  };
  if (is("kernel", 2)) return print_kernel_row(case_named(words[1]), words[2]);
  if (is("choice", 1)) return print_choice_of_device(case_named(words[1]));
  if (is("estimates", 0)) return print_estimates();
  if (is("heading", 0)) {
    print_kernel_heading();
  } else if (is("cases", 0)) {
    for (const Case& next : all_cases()) std::puts(next.name.c_str());
  } else {
    throw std::runtime_error(
        "usage: gpu_benchmarks cases | heading | kernel CASE PEERS | choice CASE | estimates");
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) try {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  return print({argv + 1, argv + argc}) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "gpu_benchmarks: %s\n", error.what());
  return 1;
}
