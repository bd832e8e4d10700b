// Copies of host memory that stay on a GPU between calls.
//
// A footprint can reach past the array that it belongs to, into memory that the program is free to change.
// So bytes that are not known to lie in an array are kept with a snapshot. That shows whether the host has
// changed them since, and only those that the device has changed are stored.
#pragma once

#include <llvm/Support/Error.h>

#include "runtime/base/span_set.hpp"

namespace lambdajit {

class Mirror {
 public:
  virtual ~Mirror() = default;

  // Makes room for `hull` in one piece.
  virtual llvm::Error place(Span hull) = 0;
  // From a host address that has been placed to its address on the device.
  virtual std::int64_t shift_at(std::int64_t address) const = 0;

  // The bytes must have been placed.
  virtual llvm::Error send(const SpanSet& bytes) = 0;
  // Stores all of these dirty bytes on the host, or none.
  virtual llvm::Error fetch(const SpanSet& bytes) = 0;
  virtual void forget(const SpanSet& bytes) = 0;
  // The bytes must be valid, and not sure.
  virtual bool has_host_changed(const SpanSet& bytes) const = 0;

  SpanSet valid;  // The device has their present values...
  SpanSet dirty;  // ...and the host may not.
  SpanSet sure;   // They lie in an array that a call has touched.
};

}  // namespace lambdajit
