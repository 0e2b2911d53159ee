// Right answers from the definitions, one element at a time, sharing nothing with the compiler or the peers.
#pragma once

#include <functional>

#include "bench/problem.h"

namespace faltung::bench {

struct Reference {
  std::function<Complex(int64_t index)> at;
  int64_t cost = 1;         ///< Multiplications for one element.
  double tolerance = 2e-6;  ///< Faltung's greatest relative L2 error.
};

Reference reference_for(const Problem& problem);

/// Elements of an array of `count`, as many as a fraction of a second allows, with the first and the last.
class Samples {
 public:
  Samples(const Reference& reference, int64_t count);
  /// Relative L2. NaN if any element at all is not finite.
  double error_of(const Data& result) const;

 private:
  std::vector<int64_t> indices_;
  std::vector<Complex> values_;
};

/// The relative L2 difference of two whole arrays.
double difference(const Data& a, const Data& b);

}  // namespace faltung::bench
