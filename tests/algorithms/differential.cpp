// Every algorithm with no policy makes the library's calls and stores, and not only its results. Without
// GoogleTest, so that it also builds with libc++.
#include <cstdio>
#include <lambdajit/lambdajit.hpp>

#include "tests/algorithms/every_algorithm.hpp"

namespace lambdajit::test {
namespace {

std::size_t history = 0;

// Notes its arguments, and how often this very copy has been called.
template <class Function>
struct Watched {
  template <class... Values>
  auto operator()(Values... values) const {
    for (const int part : {++calls, values...}) history = history * 31 + std::size_t(part);
    return Function()(values...);
  }
  mutable int calls = 0;
};

struct WatchedCalls {
  using value_type = int;
  static int make(int number) { return number; }
  Watched<std::less<>> less;
  Watched<std::equal_to<>> same;
  Watched<std::plus<>> op;
  Watched<std::minus<>> difference;
  Watched<std::bit_xor<>> pairwise;
  Watched<decltype(Integers::test)> test;
  Watched<std::negate<>> change;
};

// Each counts the stores to itself, so elements stay independent and calls can still run in parallel.
struct Counted {
  Counted(int value = 0) : value(value) {}  // NOLINT(google-explicit-constructor): arithmetic gives an `int`.
  Counted(const Counted& other) : value(other.value) {}
  Counted& operator=(const Counted& other) {  // NOLINT(bugprone-unhandled-self-assignment): it counts too.
    value = other.value, ++stores;
    return *this;
  }
  operator int() const { return value; }  // NOLINT(google-explicit-constructor)
  int value, stores = 0;
};

struct WatchedStores : Integers {
  using value_type = Counted;
};

int stores_to(int) { return 0; }
int stores_to(const Counted& element) { return element.stores; }

template <class R, class Way, class Call>
std::string observe(std::size_t count) {
  R ranges(count);
  std::string seen;
  history = 0;
  if constexpr (std::is_void_v<decltype(Call{}(ranges, Way{}))>) {
    Call{}(ranges, Way{});
  } else {
    seen = "result " + ranges.describe(Call{}(ranges, Way{})) + ", ";
  }
  std::size_t values = 0, stores = 0;
  for (const auto& element : ranges.all) {
    values = values * 31 + std::size_t(int(element));
    stores = stores * 31 + std::size_t(stores_to(element));
  }
  return seen + "values " + std::to_string(values) + ", stores " + std::to_string(stores) + ", calls " +
         std::to_string(history);
}

int differences = 0;

void compare(const char* name, int line, std::string (*library)(std::size_t),
             std::string (*ours)(std::size_t)) {
  for (const std::size_t count : {0, 1, 2, 17, 3001}) {
    const std::string wanted = library(count), got = ours(count);
    if (got == wanted) continue;
    std::printf("%s at line %d, of %zu: %s\n  in place of %s\n", name, line, count, got.c_str(),
                wanted.c_str());
    ++differences;
    return;
  }
}

template <class R>
void compare_all() {
  for_every_algorithm<R>([]<class Call>(const char* name, int line, Open, auto, Call) {
    compare(name, line, observe<R, InLibrary, Call>, observe<R, WithNoPolicy, Call>);
  });
}

}  // namespace
}  // namespace lambdajit::test

int main() {
  using namespace lambdajit::test;
  lambdajit::configure(
      {.device = lambdajit::device::cpu, .jit = lambdajit::jit_mode::always, .threads = 4, .cache_size = 0});
  lambdajit::set_log_handler([](lambdajit::log_level, std::string_view) {});  // Many calls must run in order.
  compare_all<Ranges<WatchedCalls>>();
  compare_all<Ranges<WatchedStores>>();
  return differences == 0 ? 0 : 1;
}
