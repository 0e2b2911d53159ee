// Indices and guards in scalar code.
#pragma once

#include <unordered_map>

#include "ir/index.h"
#include "ir/scalar_builder.h"

namespace faltung {

/// Arithmetic is in 32 bits wherever the bounds allow, and widens to 64 only for the terms that need it.
class IndexCode {
 public:
  explicit IndexCode(scalar::Builder& builder) : builder_(builder) {}

  /// A variable that stands for an integer known to lie in `range`. The same value and range give the same
  /// variable.
  Index variable(scalar::Scalar value, Interval range);

  /// As an I32, or an I64 if it needs that.
  scalar::Scalar value(const Index& index);
  /// The low 32 bits.
  scalar::Scalar wrapped(const Index& index) { return value(index, scalar::Kind::I32); }
  /// As an I32 in [0, extent): the index itself where it is in that range.
  scalar::Scalar inside(const Index& index, int64_t extent);
  scalar::Scalar test(const Guard& guard);

 private:
  scalar::Scalar value(const Index& index, scalar::Kind kind);
  scalar::Scalar value(const Atom& atom);

  scalar::Builder& builder_;
  std::vector<scalar::Scalar> values_;
  std::unordered_map<int, int> by_value_;
};

/// The same conditions with common factors divided out, so that neighbouring elements of a word get equal guards.
Guard reduced(const Guard& guard);

}  // namespace faltung
