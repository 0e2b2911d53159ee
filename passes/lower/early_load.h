// The loads that a long sum does a round before it needs them.
#pragma once

#include "passes/lower/context.h"

namespace faltung {

constexpr int64_t terms_a_round = 8;

/// A load is worth doing early if each term reaches another cache line, for the driver would wait for one after
/// another. It is also if neighbouring threads all need the same values, as along a row of a matrix product: each
/// then loads a few, and they pass through shared memory, which broadcasts faster than the cache.
class EarlyLoad {
 public:
  EarlyLoad(Lowering& lowering, int expression, const std::vector<Point>& points);

  int expression() const { return expression_; }
  bool is_far() const;
  /// What a thread would hold for each term.
  int64_t words() const { return std::ssize(distinct_) * words_; }
  /// Has the threads share the load, if they can.
  bool share();
  bool is_shared() const { return thread_.has_value(); }

  /// This thread's values for the round that starts at the term `first`.
  std::vector<Number> fetch(const Index& first) const;
  /// Takes what `fetch` gave from the front of `loaded`, and returns how much that is.
  size_t begin_round(std::span<const Number> loaded);
  /// By point, for a term of that round.
  std::vector<Number> values(int64_t term) const;

 private:
  int64_t units() const { return terms_a_round * words() / 4; }
  /// The first unit of shared memory of this thread's group.
  Index base() const;

  Lowering& lowering_;
  int expression_;
  int counter_;
  Type type_;
  int64_t words_;
  Index address_;
  std::vector<Point> distinct_;  ///< A point for each address.
  std::vector<size_t> source_;   ///< By point of the sum, its place in `distinct_`.
  std::optional<Index> thread_;  ///< If it is shared.
  std::vector<Number> held_;
};

std::vector<EarlyLoad> early_loads(Lowering& lowering, const kernel::Expression& sum,
                                   const std::vector<Point>& points);

}  // namespace faltung
