// Every algorithm on elements that are not plain bytes, and on iterators that cannot jump. Built without the
// plugin.
#include <list>

#include "tests/algorithms/like_library.hpp"

namespace lambdajit::test {
namespace {

template <class R>
void check_every_overload(std::initializer_list<std::size_t> sizes) {
  const scope on_threads({.device = device::cpu, .threads = 4});
  for (const Overload<R>& overload : every_overload<R>()) {
    for (const std::size_t count : sizes) {
      expect_like_library(overload, false, count);
      if (overload.with_par != nullptr) expect_like_library(overload, true, count);
    }
  }
}

TEST(EveryAlgorithm, OnStrings) { check_every_overload<Ranges<Strings>>({0, 1, 2, 5, 65, 1201}); }

TEST(EveryAlgorithm, OnAList) { check_every_overload<Ranges<Integers, std::list<int>>>({0, 1, 2, 100}); }

}  // namespace
}  // namespace lambdajit::test
