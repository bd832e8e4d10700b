// The shortest program that makes a call. The peer has no policy, so it does not even load oneTBB.
#include <algorithm>
#include <vector>

#ifdef BENCHMARK_PEER
using std::count_if;
#else
#include <lambdajit/lambdajit.hpp>
using lambdajit::count_if;
#endif

int main(int argc, char**) {
  const std::vector<int> values(argc, argc);
  return int(count_if(values.begin(), values.end(), [](int x) { return x == 0; }));
}
