// All that a generated lambda may capture. The harness chooses the values, so no compiler knows them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <vector>

namespace fuzz {

using u8 = std::uint8_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

struct Shape {
  virtual u32 of(u32 x) const = 0;
  virtual ~Shape() = default;
};

// Pointers 0 to 2 of a type may overlap in any way. Pointers 3 and 4 each have their memory to themselves.
struct World {
  bool is_reference;
  int n;      // 0..most_elements
  int first;  // 0..8
  int a, b;   // -3..3
  int c;      // 1..8
  int m;      // 1..40
  int k;      // 0..most_elements
  int mask;   // 0, 1, 3, ..., 63
  bool flag;
  u32 s;
  float f;
  double g;
  std::array<float, 8> weights;
  std::vector<u32> table;   // 1..12 elements
  std::vector<u32> vector;  // most_elements + 64 of them

  std::vector<u32> appended;           // Three at first, and room for `k` more
  std::vector<std::vector<u32>> rows;  // n + 10 of them, with 1..4 elements
  std::vector<const u32*> links;       // n + 10 of them, into p0, p4 or a row
  std::vector<u32*> targets;           // n + 10 of them, into p4; some may be one, or in p0
  const u32* peek;                     // Into a row, or its own word.

  u32 *p0, *p1, *p2, *p3, *p4;
  u64 *l0, *l1, *l2, *l3, *l4;
  float *f0, *f1, *f2, *f3, *f4;
  double *d0, *d1, *d2, *d3, *d4;
  u8 *b0, *b1, *b2, *b3, *b4;  // The bytes behind p0 to p2, and two more arrays.
  u32 *cell, *ref;             // Each its own word, or one of those behind p0.
  u32* twin;                   // p0, next to it, or p4.
  u64* total;
  float* sum;
  bool* found;

  // Known only at run time, and written in another file.
  u32 (*callee)(u32, u32);
  void (*action)(u32* place, u32 x);  // Changes `*place`, the word after it, or `global`.
  const std::function<u32(u32)>* wrapped;
  const Shape* shape;
  std::array<const Shape*, 4> shapes;

  std::vector<double> results;
};

extern u32 global;

// The same seed gives the same callees.
void choose_callees(World& world, const std::function<u64(const char*)>& seed_of);

// A chain of calls. It makes them with `std::` if `world.is_reference`.
struct Case {
  void (*run)(World& world);
  int seed;
  int lambdas;
  int most_elements;
  int reach;          // No index is further than this from zero.
  const char* names;  // The members of the world that it uses, each between blanks.
  bool uses_floats;
  bool uses_maths_library;
  bool has_region;
};

extern const std::vector<Case> cases;

// What a conversion would leave undefined, and a NaN's bits, must not reach an integer.
inline u32 to_integer(double x) { return x > -1e9 && x < 1e9 ? u32(int(x)) : 7; }

inline u32 mix(u32 x, u32 y) { return (x ^ (x >> 7)) * 2654435761U + y; }

// The boundary rules, written out. Each gives the place to read, or -1 for the constant.
inline int clamp(int k, int size) { return std::clamp(k, 0, size - 1); }
inline int periodic(int k, int size) { return (k % size + size) % size; }
inline int constant(int k, int size) { return k >= 0 && k < size ? k : -1; }
inline int mirror(int k, int size) {
  while (size > 1 && (k < 0 || k >= size)) k = k < 0 ? -k : 2 * (size - 1) - k;
  return size > 1 ? k : 0;
}

template <class In, class Out, class Function>
void plain_stencil(const In* in, Out* out, int rows, int columns, int (*rule)(int, int), Function function) {
  for (int k = 0; k < rows * columns; ++k) {
    out[k] = function([=](int down, int right) {
      const int row = rule(k / columns + down, rows), column = rule(k % columns + right, columns);
      return row < 0 || column < 0 ? In(5) : in[row * columns + column];
    });
  }
}

}  // namespace fuzz
