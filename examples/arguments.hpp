// The command line of the image filter.
#pragma once

#include <span>
#include <string>
#include <vector>

struct Kernel {
  int rows = 0;
  int columns = 0;
  std::vector<float> weights;
};

struct Arguments {
  Kernel kernel;
  std::string input;  // Empty for the test picture.
  std::string output = "filtered.ppm";
  bool help = false;
};

inline constexpr const char* usage = R"(usage: image_filter [KERNEL] [--input FILE.ppm] [--output FILE.ppm]

KERNEL    blur (the default), sharpen, edges, emboss, or rows of weights such as 1,2,1/2,4,2/1,2,1.
          The weights are divided by their sum, unless that is zero.
--input   a binary PPM file; without it, a test picture is made
--output  where the result goes; filtered.ppm by default
)";

// Throws std::invalid_argument.
Arguments parse_arguments(std::span<char*> words);
