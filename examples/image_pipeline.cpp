// Draws dark lines along a picture's edges: grey, blur across, blur down, gradient, and ink.
//
// Each stage is a function of its own. In the region they run together, a few rows at a time, and the
// discarded pictures between them stay in the cache.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <lambdajit/lambdajit.hpp>

#include "picture.hpp"

namespace {

using lambdajit::boundary;
using Plane = lambdajit::grid<float, 2>;

struct Colour {
  float red, green, blue;
};

void to_grey(const std::vector<Colour>& colours, std::vector<float>& grey) {
  lambdajit::transform(colours.begin(), colours.end(), grey.begin(),
                       [](Colour c) { return 0.299F * c.red + 0.587F * c.green + 0.114F * c.blue; });
}

void blur(Plane in, Plane across, Plane out) {
  lambdajit::stencil(in, across, boundary::mirror,
                     [](auto at) { return (at(0, -1) + 2 * at(0, 0) + at(0, 1)) / 4; });
  lambdajit::stencil(across, out, boundary::mirror,
                     [](auto at) { return (at(-1, 0) + 2 * at(0, 0) + at(1, 0)) / 4; });
}

void find_gradient(Plane in, Plane out) {
  lambdajit::stencil(in, out, boundary::clamp,
                     [](auto at) { return std::abs(at(0, 1) - at(0, -1)) + std::abs(at(1, 0) - at(-1, 0)); });
}

void add_ink(const std::vector<float>& gradient, std::vector<Colour>& colours) {
  lambdajit::transform(colours.begin(), colours.end(), gradient.begin(), colours.begin(),
                       [](Colour c, float slope) {
                         const float light = std::max(1 - slope / 60, 0.0F);
                         return Colour{light * c.red, light * c.green, light * c.blue};
                       });
}

void outline(std::vector<Colour>& colours, int rows, int columns) {
  std::vector<float> grey(colours.size()), across = grey, smooth = grey, gradient = grey;
  const auto plane = [&](std::vector<float>& values) { return Plane(values, rows, columns); };
  lambdajit::region([&] {
    to_grey(colours, grey);
    blur(plane(grey), plane(across), plane(smooth));
    find_gradient(plane(smooth), plane(gradient));
    add_ink(gradient, colours);
    for (const auto* scratch : {&grey, &across, &smooth, &gradient}) lambdajit::discard(*scratch);
  });
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2 || argc > 3 || argv[1][0] == '-') {
    std::fputs("usage: image_pipeline OUTPUT.ppm [INPUT.ppm]\n", stderr);
    return 2;
  }
  Picture picture = argc == 3 ? read_ppm(argv[2]) : test_picture();
  std::vector<Colour> colours(picture.samples.size() / Picture::channels);
  std::memcpy(colours.data(), picture.samples.data(), colours.size() * sizeof(Colour));
  outline(colours, picture.height, picture.width);
  std::memcpy(picture.samples.data(), colours.data(), colours.size() * sizeof(Colour));
  write_ppm(picture, argv[1]);
  std::printf("Wrote %d x %d pixels to %s\n", picture.width, picture.height, argv[1]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "image_pipeline: %s\n", error.what());
  return 1;
}
