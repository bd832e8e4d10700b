// Runs shapes of access on seeded parameters, and holds each verdict against the accesses that really
// happen. Small parameters make near misses common.
#include <map>
#include <set>

#include "tests/analysis/proof_test.hpp"

namespace lambdajit::test {
namespace {

struct Parameters {
  int a, b, c, d, e;
};

// A shape is given one of these two as its memory.
struct RealMemory {
  int* middle;
  int read(std::int64_t at) const { return middle[at]; }
  void write(std::int64_t at, int value) const { middle[at] = value & 0xffff; }
};

struct AccessLog {
  std::map<std::int64_t, std::set<int>> users;
  std::set<std::int64_t> written;
  int element = 0;

  int read(std::int64_t at) {
    users[at].insert(element);
    return 0;
  }
  void write(std::int64_t at, int) {
    read(at);
    written.insert(at);
  }
  bool has_dependence() {
    return std::ranges::any_of(written, [&](std::int64_t at) { return users[at].size() > 1; });
  }
};

class Soundness : public ProofTest {
 protected:
  template <class Shape>
  void check_shape(Shape shape) {
    Parameters p{};
    auto element = [&p, shape, memory = RealMemory{out.data() + 2 * n}](int i) { shape(memory, p, i); };
    search(p, runs_of(element), [&](AccessLog& log) { shape(log, p, log.element); });
  }

 private:
  void search(Parameters& p, const Runs& runs, const std::function<void(AccessLog&)>& log_element) {
    int proven = 0;
    int dependent = 0;
    for (unsigned seed = 1; seed <= 250 && !HasFailure(); ++seed) {
      const std::vector<int> values = seeded_values(7, -9, 9, seed * 7919);
      p = {values[1], values[2], values[3], values[4], values[5]};
      const int count = 2 + std::abs(values[6]);
      AccessLog log;
      for (; log.element < count; ++log.element) log_element(log);

      const Event call = compare({.device = device::cpu, .jit = jit_mode::off, .threads = 2}, count, runs);
      proven += call.device == "cpu" ? 1 : 0;
      dependent += log.has_dependence() ? 1 : 0;
      EXPECT_FALSE(call.device == "cpu" && log.has_dependence())
          << "a=" << p.a << " b=" << p.b << " c=" << p.c << " d=" << p.d << " e=" << p.e << " " << call;
    }
    EXPECT_GT(proven, 0);
    EXPECT_GT(dependent, 0);
  }
};

TEST_F(Soundness, TwoLines) {
  check_shape([](auto& m, const Parameters& p, int i) { m.write(p.a * i + p.b, m.read(p.c * i + p.d)); });
}

TEST_F(Soundness, StridedLoops) {
  check_shape([](auto& m, const Parameters& p, int i) {
    for (int k = 0; k < p.c; ++k) m.write(p.a * i + p.b * k, m.read(p.a * i + p.d * k + p.e));
  });
}

TEST_F(Soundness, LoopsThatDependOnTheIndex) {
  check_shape([](auto& m, const Parameters& p, int i) {
    for (int k = i + p.a; k < p.b; k += 2) {
      for (int j = p.c; j > k; --j) m.write(p.d * i + p.e * k + j, i);
    }
  });
}

TEST_F(Soundness, LoopsWithAStepFromACapture) {
  check_shape([](auto& m, const Parameters& p, int i) {
    const int step = std::abs(p.c) + 1;
    for (int k = p.a; k <= p.b; k += step) m.write(p.d * i + k, m.read(p.d * i + p.e));
  });
}

TEST_F(Soundness, Branches) {
  check_shape([](auto& m, const Parameters& p, int i) {
    if (p.a * i < p.b || i == p.c) {
      m.write(i + p.d, i);
    } else if (unsigned(i + p.c) > unsigned(p.e)) {
      m.write(i, m.read(i + p.e));
    }
  });
}

TEST_F(Soundness, Switches) {
  check_shape([](auto& m, const Parameters& p, int i) {
    switch (i + p.a) {
      case 1: m.write(p.b + i, i); break;
      case 2:
      case 5: m.write(i, m.read(p.c + i)); break;
      case 3: return;
      default: m.write(p.d * i + p.e, i);
    }
  });
}

TEST_F(Soundness, Clamps) {
  check_shape([](auto& m, const Parameters& p, int i) {
    m.write(std::min(p.a * i, 5 * p.b), m.read(std::max(p.c * i + p.d, p.e)));
  });
}

TEST_F(Soundness, Division) {
  check_shape([](auto& m, const Parameters& p, int i) {
    const int divisor = p.c == 0 ? 1 : p.c;
    m.write((p.a * i + p.b) / divisor, m.read((p.d * i) % divisor + 3 * p.e));
  });
}

TEST_F(Soundness, Bits) {
  check_shape([](auto& m, const Parameters& p, int i) {
    m.write((p.a * i + 40) >> (p.c & 1) | (p.e & 1), m.read((p.d * i & p.e) ^ p.b));
  });
}

TEST_F(Soundness, NarrowTypes) {
  check_shape([](auto& m, const Parameters& p, int i) {
    m.write(std::uint8_t(16 * p.a * i + p.b), m.read(std::int8_t(8 * p.c * i + p.d)));
  });
}

TEST_F(Soundness, NarrowLoopCounters) {
  check_shape([](auto& m, const Parameters& p, int i) {
    for (auto k = std::uint8_t(p.a); k != std::uint8_t(p.b); ++k) m.write(16 * p.c * i + k, i);
  });
}

}  // namespace
}  // namespace lambdajit::test
