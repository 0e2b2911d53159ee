// The loop around the steps of a kernel that has several trips.
#pragma once

#include <map>

#include "passes/lower/index_code.h"
#include "passes/lower/number.h"

namespace faltung {

/// With one trip it makes no code.
class Trips {
 public:
  /// Begins the loop.
  Trips(scalar::Builder& builder, IndexCode& indices, int64_t count);

  const Index& trip() const { return trip_; }

  /// The value of a Running or a Previous at a position, if this trip has made it.
  const Number* find(int expression, const Index& position) const;
  /// Makes it. `update` is given what the trip before left, or `first`, and returns the value and what to leave.
  Number carry(int expression, const Index& position, const Number& first,
               const std::function<std::pair<Number, Number>(const Number&)>& update);

  void end();

 private:
  scalar::Builder& builder_;
  std::optional<scalar::Builder::Loop> loop_;
  Index trip_;
  std::vector<scalar::Scalar> next_;
  std::map<std::pair<int, Index>, Number> values_;
};

}  // namespace faltung
