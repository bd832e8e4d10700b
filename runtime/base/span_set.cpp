#include "runtime/base/span_set.hpp"

namespace lambdajit {

std::int64_t SpanSet::size() const {
  std::int64_t size = 0;
  for (const Span span : spans_) size += span.size();
  return size;
}

bool SpanSet::overlaps(Span span) const {
  const Span* first = std::ranges::upper_bound(spans_, span.low, {}, &Span::high);
  return first != end() && first->overlaps(span);
}

void SpanSet::add(Span span) {
  if (span.is_empty()) return;
  Span* first = std::ranges::lower_bound(spans_, span.low, {}, &Span::high);
  Span* last = first;
  for (; last != end() && last->low <= span.high; ++last) span.include(*last);
  spans_.insert(spans_.erase(first, last), span);
}

void SpanSet::remove(Span span) {
  Span* first = std::ranges::upper_bound(spans_, span.low, {}, &Span::high);
  Span* last = std::ranges::lower_bound(spans_, span.high, {}, &Span::low);
  if (first >= last) return;
  const Span before{first->low, span.low};
  const Span after{span.high, (last - 1)->high};
  spans_.erase(first, last);
  add(before);
  add(after);
}

SpanSet& SpanSet::operator|=(const SpanSet& other) {
  for (const Span span : other) add(span);
  return *this;
}

SpanSet& SpanSet::operator-=(const SpanSet& other) {
  for (const Span span : other) remove(span);
  return *this;
}

}  // namespace lambdajit
