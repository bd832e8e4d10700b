// Finds the shape of each value, and which lanes enter each block. Each depends on the other, so both start
// from "all lanes agree" and give way until nothing changes.
#pragma once

#include "runtime/compile/vectorise/nesting.hpp"
#include "runtime/compile/vectorise/shape.hpp"

namespace lambdajit::vectorise {

// Which of its parent's lanes enter a node.
enum class Entrants : std::uint8_t {
  all,
  all_or_none,  // A scalar branch decides.
  some,         // It has a mask of its own. For a header: lanes leave its loop at different times.
};

// Needs the form that `normalise_control` gives.
class Uniformity {
 public:
  Uniformity(const llvm::Function& program, const Nesting& nesting);

  Shape shape_of(const llvm::Value* value) const { return shapes_.lookup(value); }
  Entrants entrants(const Node& node) const { return entrants_[node.position]; }
  // The nearest node at or above this one that has a mask of its own, or the entry.
  const Node& mask_owner(const Node& node) const { return *owners_[node.position]; }

 private:
  bool sends_all_lanes(const llvm::BasicBlock* block, const Node& of) const;
  bool arrives_together(const Node& node) const;
  void assign_masks();
  bool find_divergent_loops();
  bool propagate_shapes();
  Shape shape_of_phi(const llvm::PHINode& phi, const Node& node) const;

  const Nesting& nesting_;
  llvm::DenseMap<const llvm::Value*, Shape> shapes_;
  llvm::SmallPtrSet<const llvm::Loop*, 8> divergent_loops_;
  std::vector<Entrants> entrants_;
  std::vector<const Node*> owners_;
};

}  // namespace lambdajit::vectorise
