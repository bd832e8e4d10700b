// Cells and rows of a Markdown table, and figures that may be missing.
#pragma once

#include <array>
#include <cstdio>
#include <functional>
#include <optional>
#include <string>
#include <vector>

using Time = std::optional<double>;

inline std::string printed(const char* format, double number) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), format, number);
  return text.data();
}

inline std::string milliseconds(Time time) { return time ? printed("%.4g", *time * 1e3) : "-"; }
inline std::string ratio(Time time, Time base) {
  return time && base ? printed("%.2fx", *time / *base) : "-";
}

inline void print_row(const std::vector<std::string>& cells) {
  for (const std::string& cell : cells) std::printf("| %s ", cell.c_str());
  std::puts("|");
}

inline void print_heading(const std::vector<std::string>& columns) {
  print_row(columns);
  print_row(std::vector<std::string>(columns.size(), "---:"));
}

// One contender's failure leaves the other figures worth having.
struct Attempts {
  Time operator()(const std::string& what, const std::function<double()>& measure) {
    try {
      return measure();
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s: %s\n", what.c_str(), error.what());
      went_well = false;
      return std::nullopt;
    }
  }

  bool went_well = true;
};
