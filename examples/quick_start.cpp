#include <cstdio>
#include <lambdajit/lambdajit.hpp>
#include <vector>

int main(int argc, char**) {
  std::vector<unsigned> keys(50'000'000, 2026), slots(keys.size());
  const unsigned buckets = 1008 + argc;  // Unknown to the compiler, but a constant to the JIT.
  lambdajit::transform(keys.begin(), keys.end(), slots.begin(), [&](unsigned key) { return key % buckets; });
  std::printf("%u\n", slots.back());
}
