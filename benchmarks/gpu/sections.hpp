// The parts of the report that `gpu_benchmarks` prints, as Markdown. Each gives whether all went well.
#pragma once

#include <filesystem>

#include "cases.hpp"

void print_kernel_heading();
// Beside each peer that has a library in the folder.
bool print_kernel_row(const Case& given, const std::filesystem::path& peers);

bool print_choice_of_device(const Case& given);

// What the dispatcher assumes until it has timed calls of its own. CUDA must not have been started.
bool print_estimates();
