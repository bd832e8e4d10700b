// A colour picture, and the binary PPM files that hold one.
#pragma once

#include <string>
#include <vector>

struct Picture {
  static constexpr int channels = 3;
  int width = 0;
  int height = 0;
  std::vector<float> samples;  // Red, green and blue from 0 to 255, row by row.
};

// These throw std::runtime_error.
Picture read_ppm(const std::string& path);
void write_ppm(const Picture& picture, const std::string& path);

// Rings that get finer towards the edges, so that any filter shows.
Picture test_picture();

// The part of the plane from (left, top) on. Outside the picture, the nearest pixel repeats.
Picture window(const Picture& picture, int left, int top, int width, int height);
