// Times every algorithm beside the library's, and prints where ours does worst. Fails if any call loses.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <regex>
#include <string>

#include "every_algorithm.hpp"

namespace every_algorithm {
namespace {

constexpr double least_ratio = 0.9, allowance = 20;  // Times are in nanoseconds.

// With their defaults. The filters are regular expressions for a whole name.
std::map<std::string, std::string> options = {
    {"--algorithm", ".*"}, {"--type", ".*"},         {"--calls", "cold|warm"}, {"--smallest", "10"},
    {"--largest", "1e7"},  {"--milliseconds", "20"}, {"--rows", "40"}};

double number(const char* option) { return std::stod(options.at(option)); }
bool is_chosen(const char* option, const char* name) {
  return std::regex_match(name, std::regex(options.at(option)));
}

double now() {
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

struct Times {
  double library = 1e18, ours = 1e18;
  double ratio() const { return library / ours; }
  // Below `least_ratio` just if the call loses.
  double lenient_ratio() const { return library / std::max(ours - allowance, 1e-3); }
};

double mean_time(void (*call)(Inputs&), Inputs& inputs, bool restores, int calls) {
  double total = 0;
  for (int done = 0; done < calls;) {
    if (restores) inputs.restore();
    const double start = now();
    do call(inputs);
    while (++done < calls && !restores);
    total += now() - start;
  }
  return total / calls;
}

// The sides take turns and each keeps its best batch, so that other programs disturb neither.
Times time_warm(const Contest& contest, Inputs& inputs, std::size_t count) {
  const int calls = int(std::clamp<std::size_t>(30000 / count, 1, 32));
  Times best;
  const double end = now() + 1e6 * number("--milliseconds");
  for (int round = 0; round < 4 || now() < end; ++round) {
    best.library = std::min(best.library, mean_time(contest.library, inputs, contest.changes_input, calls));
    best.ours = std::min(best.ours, mean_time(contest.ours, inputs, contest.changes_input, calls));
  }
  if (contest.changes_input) inputs.restore();
  return best;
}

// In a child of a process that has made no call yet.
double time_first_call(void (*call)(Inputs&), Inputs& inputs) {
  int ends[2];
  if (pipe(ends) != 0) std::abort();
  double time = 0;
  const pid_t child = fork();
  if (child == 0) {
    inputs.restore();
    now();
    time = mean_time(call, inputs, false, 1);
    _exit(write(ends[1], &time, sizeof time) == sizeof time ? 0 : 1);
  }
  close(ends[1]);
  if (child < 0 || read(ends[0], &time, sizeof time) != sizeof time) std::abort();
  close(ends[0]);
  waitpid(child, nullptr, 0);
  return time;
}

Times time_cold(const Contest& contest, Inputs& inputs, std::size_t) {
  return {time_first_call(contest.library, inputs), time_first_call(contest.ours, inputs)};
}

// One algorithm on one type, with or without `par`.
struct Row {
  std::string worst_input;
  Times worst;
  int losses = 0;
};
using Rows = std::map<std::string, Row>;

int print_worst(const char* title, const Rows& rows, int measured) {
  std::vector<std::pair<std::string, Row>> ranked(rows.begin(), rows.end());
  std::ranges::sort(ranked, {}, [](const auto& entry) { return entry.second.worst.lenient_ratio(); });
  int losses = 0;
  for (const auto& entry : ranked) losses += entry.second.losses;
  std::printf("\n%s calls: %d of %d lose\n%-46s %-16s %12s %12s %6s %6s\n", title, losses, measured, "call",
              "worst input", "library, ns", "ours, ns", "ratio", "losses");
  ranked.resize(std::min(ranked.size(), std::size_t(number("--rows"))));
  for (const auto& [name, row] : ranked) {
    std::printf("%-46s %-16s %12.0f %12.0f %6.2f %6d\n", name.c_str(), row.worst_input.c_str(),
                row.worst.library, row.worst.ours, row.worst.ratio(), row.losses);
  }
  std::fflush(stdout);
  return losses;
}

int run_all(const char* title, Times (*time)(const Contest&, Inputs&, std::size_t)) {
  if (!is_chosen("--calls", title)) return 0;
  const std::pair<Shape, std::string> shapes[] = {
      {Shape::random, "random"}, {Shape::sorted, "sorted"}, {Shape::early, "early"}};
  Rows rows;
  int measured = 0;
  for (const ElementType& type : element_types()) {
    if (!is_chosen("--type", type.name)) continue;
    const auto largest = std::size_t(number("--largest"));
    for (auto count = std::size_t(std::max(10.0, number("--smallest"))); count <= largest; count *= 10) {
      for (const auto& [shape, shape_name] : shapes) {
        const std::unique_ptr<Inputs> inputs = type.make(shape, count);
        for (const Contest& contest : type.contests) {
          if (!is_chosen("--algorithm", contest.algorithm)) continue;
          const Times times = time(contest, *inputs, count);
          Row& row = rows[contest.algorithm + std::string(contest.has_par ? "(par) " : " ") + type.name];
          ++measured;
          row.losses += int(times.lenient_ratio() < least_ratio);
          if (row.worst_input.empty() || times.lenient_ratio() < row.worst.lenient_ratio())
            row = {shape_name + " " + std::to_string(count), times, row.losses};
        }
      }
    }
  }
  return print_worst(title, rows, measured);
}

}  // namespace
}  // namespace every_algorithm

int main(int count, char** arguments) {
  using namespace every_algorithm;
  for (int k = 1; k < count; k += 2) {
    if (k + 1 == count || !options.contains(arguments[k])) {
      std::fprintf(stderr, "The options, and their values so far:\n");
      for (const auto& [name, value] : options)
        std::fprintf(stderr, "  %s '%s'\n", name.c_str(), value.c_str());
      return 2;
    }
    options[arguments[k]] = arguments[k + 1];
  }
  const int cold_losses = run_all("cold", time_cold);
  return cold_losses + run_all("warm", time_warm) == 0 ? 0 : 1;
}
