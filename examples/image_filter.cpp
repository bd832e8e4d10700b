// Filters a picture with one lambda in three ways. The kernel's shape and weights come from the command line,
// so only a compiler that runs after the program has started can unroll the loops over them.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <execution>
#include <lambdajit/lambdajit.hpp>

#include "arguments.hpp"
#include "picture.hpp"

namespace {

struct Run {
  const char* name;
  Picture result;
  std::vector<double> milliseconds;

  double best() const { return std::ranges::min(milliseconds); }
};

// `transform` is called like std::transform.
Run filter(const char* name, const Picture& picture, const Kernel& kernel, auto transform) {
  const Picture padded = window(picture, -kernel.columns / 2, -kernel.rows / 2,
                                picture.width + kernel.columns - 1, picture.height + kernel.rows - 1);
  const int pitch = padded.width * Picture::channels;
  const auto weighted_sum = [&](const float& top_left) {
    float sum = 0;
    for (int row = 0; row < kernel.rows; ++row) {
      for (int column = 0; column < kernel.columns; ++column) {
        sum += kernel.weights[row * kernel.columns + column] *
               (&top_left)[row * pitch + column * Picture::channels];
      }
    }
    return sum;
  };
  const int reach = (kernel.rows - 1) * pitch + (kernel.columns - 1) * Picture::channels;

  Picture result{padded.width, padded.height, std::vector<float>(padded.samples.size())};
  std::vector<double> milliseconds(5);
  for (double& time : milliseconds) {
    const auto start = std::chrono::steady_clock::now();
    transform(padded.samples.begin(), padded.samples.end() - reach, result.samples.begin(), weighted_sum);
    time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  return {name, window(result, 0, 0, picture.width, picture.height), milliseconds};
}

void compare(const Arguments& arguments) {
  const Picture picture = arguments.input.empty() ? test_picture() : read_ppm(arguments.input);
  const Kernel& kernel = arguments.kernel;
  std::printf("Filtering %d x %d pixels with a %d x %d kernel. LambdaJIT's decisions:\n\n", picture.width,
              picture.height, kernel.columns, kernel.rows);
  std::fflush(stdout);
  lambdajit::configure({.log = lambdajit::log_mode::calls});

  const Run runs[] = {
      filter("std::transform", picture, kernel, [](auto... a) { std::transform(a...); }),
      filter("std::transform(par_unseq)", picture, kernel,
             [](auto... a) { std::transform(std::execution::par_unseq, a...); }),
      filter("lambdajit::transform", picture, kernel, [](auto... a) { lambdajit::transform(a...); })};

  const Run& sequential = runs[0];
  std::printf("\n%-26s %13s %13s %9s\n", "", "first call", "best call", "speed-up");
  for (const Run& run : runs) {
    std::printf("%-26s %10.2f ms %10.2f ms %8.1fx\n", run.name, run.milliseconds.front(), run.best(),
                sequential.best() / run.best());
    if (run.result.samples != sequential.result.samples) {
      throw std::runtime_error(std::string(run.name) + " does not give the sequential result");
    }
  }
  write_ppm(runs[2].result, arguments.output);
  std::printf("\nAll three results are identical. Wrote %s\n", arguments.output.c_str());
}

}  // namespace

int main(int argc, char** argv) try {
  const Arguments arguments = parse_arguments({argv + 1, argv + argc});
  if (arguments.help) {
    std::fputs(usage, stdout);
  } else {
    compare(arguments);
  }
} catch (const std::invalid_argument& error) {
  std::fprintf(stderr, "image_filter: %s\n\n%s", error.what(), usage);
  return 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "image_filter: %s\n", error.what());
  return 1;
}
