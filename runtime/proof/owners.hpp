// Steps that use the storage of vectors, strings or `unique_ptr`s. Different owners have different storage,
// so it is enough that each step has its own owners. But any other pointer may lead into that storage, which
// only a pass over the owners can rule out. Where a pointer owns nothing, the pass also compares the targets.
#pragma once

#include "runtime/base/span_set.hpp"
#include "runtime/proof/bound_call.hpp"

namespace lambdajit {

// Whether the steps are independent if that pass finds nothing.
bool is_apart_but_for_owned_storage(BoundCall& bound, const lambdajit_call& call);

class OwnerPass {
 public:
  explicit OwnerPass(const BoundCall& bound);

  // Whether the storage of those steps' owners holds nothing else that matters to the call.
  bool is_clear(std::int64_t begin, std::int64_t end) const;
  // Whether no step writes, through a pointer, what another reaches through one. It may throw `bad_alloc`.
  bool is_storage_apart(std::int64_t begin, std::int64_t end) const;

 private:
  struct Row {
    Owner owner;
    Span offsets;
    Footprint headers;
    SpanSet forbidden;
    SpanSet forbidden_inside;  // To a short string. Its own array is read around it.
  };
  const bool compares_storage_;
  llvm::SmallVector<Row, 2> rows_;
};

}  // namespace lambdajit
