#pragma once

#include <llvm/ADT/SmallVector.h>

#include "runtime/base/span.hpp"

namespace lambdajit {

// A set of addresses, as spans that are in order and do not touch.
class SpanSet {
 public:
  SpanSet() = default;
  SpanSet(Span span) { add(span); }  // NOLINT(google-explicit-constructor): a span is such a set.

  const Span* begin() const { return spans_.begin(); }
  const Span* end() const { return spans_.end(); }
  bool is_empty() const { return spans_.empty(); }
  std::int64_t size() const;
  bool overlaps(Span span) const;

  SpanSet& operator|=(const SpanSet& other);
  SpanSet& operator-=(const SpanSet& other);
  friend SpanSet operator|(SpanSet a, const SpanSet& b) { return a |= b; }
  friend SpanSet operator-(SpanSet a, const SpanSet& b) { return a -= b; }
  friend SpanSet operator&(const SpanSet& a, const SpanSet& b) { return a - (a - b); }

 private:
  void add(Span span);
  void remove(Span span);

  llvm::SmallVector<Span, 4> spans_;
};

}  // namespace lambdajit
