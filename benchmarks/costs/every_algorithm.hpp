// What the part for each element type hands to the program that times it.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace every_algorithm {

// `early` ends a search at once, and makes the two sides of a merge or a rotation lopsided.
enum class Shape { random, sorted, early };

struct Inputs {
  virtual ~Inputs() = default;
  virtual void restore() = 0;  // Undoes a call that changes its input.
};

struct Contest {
  const char* algorithm;
  bool has_par;
  bool changes_input;
  void (*library)(Inputs&);
  void (*ours)(Inputs&);
};

struct ElementType {
  const char* name;
  std::unique_ptr<Inputs> (*make)(Shape, std::size_t count);
  std::vector<Contest> contests;
};

// Those whose parts were linked in.
inline std::vector<ElementType>& element_types() {
  static std::vector<ElementType> all;
  return all;
}

}  // namespace every_algorithm
