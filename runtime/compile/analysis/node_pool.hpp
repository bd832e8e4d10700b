// Builds the nodes of a summary. Equal expressions get one node, so equal ids mean equal values.
#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "runtime/model/summary.hpp"

namespace lambdajit {

class NodePool {
 public:
  NodeId make(Node node);
  NodeId leaf(Op op, unsigned width = 64, std::int64_t value = 0) {
    return make({.op = op, .width = std::uint8_t(width), .value = value});
  }
  NodeId constant(std::int64_t value, unsigned width = 64);
  NodeId binary(Op op, NodeId a, NodeId b);
  NodeId offset(NodeId a, std::int64_t by) { return binary(Op::add, a, constant(by, nodes_[a].width)); }
  NodeId resize(NodeId a, unsigned width, Op extension);

  const Node& operator[](NodeId id) const { return nodes_[id]; }
  bool depends_on_data(NodeId id) const { return traits_[id].data; }
  bool depends_on_step(NodeId id) const { return traits_[id].step; }

  // Copies into the summary the nodes that it refers to, and renumbers them.
  void move_used_into(Summary& summary) const;

 private:
  struct Traits {
    bool data, step;
  };
  std::vector<Node> nodes_;
  std::vector<Traits> traits_;
  std::map<std::tuple<Op, int, Predicate, NodeId, NodeId, NodeId, std::int64_t>, NodeId> ids_;
};

}  // namespace lambdajit
