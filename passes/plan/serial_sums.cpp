#include "passes/plan/serial_sums.h"

#include <cmath>
#include <tuple>
#include <utility>

#include "base/arithmetic.h"
#include "passes/cost/roofline.h"
#include "passes/costs.h"
#include "passes/plan/sums.h"
#include "passes/product_tile.h"
#include "passes/rewrite/broadcasts.h"
#include "program/pieces.h"

namespace faltung {
namespace {

/// The terms in `runs` along a new first axis, with the summed axes gathered into the last of them. A product is
/// cut factor by factor, so that it is still seen to be one.
Array in_runs(Array terms, const std::vector<int>& axes, int64_t runs, int64_t length, bool by_factors) {
  if (by_factors)
    return in_runs(terms.operand(0), axes, runs, length, false) *
           in_runs(terms.operand(1), axes, runs, length, false);
  Shape extents, shape = terms.shape();
  for (const int axis : axes) extents.push_back(std::exchange(shape[axis], 1));
  shape[axes.back()] = length;
  shape.insert(shape.begin(), runs);
  const Indices own = coordinates_of(shape);
  const Index number = own[0] * length + own[axes.back() + 1];
  Indices at(own.begin() + 1, own.end());
  for (size_t i = 0; const Index& digit : unflatten(number, extents)) at[axes[i++]] = digit;
  return view(terms, shape, at, {{number, element_count(extents)}});
}

struct SumProblem {
  int64_t results;
  int64_t terms;  ///< Of each result.
  int64_t source;
  Type type;
  std::optional<ProductProblem> matrices;

  /// Terms that are written out, or dealt out to a team, each load two factors. A loop shares one of them.
  Work work(int loads) const {
    const double bytes = element_bytes(type);
    return {static_cast<double>(source + results) * bytes,
            static_cast<double>(results * terms) *
                (loads * load_instructions * bytes / 4 + function_cost(Function::Mul, type))};
  }

  /// Infinite if the loops would be too long to be accurate.
  double seconds_in(int64_t runs, const Options& options) const {
    const int64_t length = ceil_div(terms, runs);
    const bool stores = runs > 1 || terms <= short_reduction;
    const double more = stores ? seconds({.bytes = static_cast<double>((runs + 1) * results) * element_bytes(type)},
                                         options.machine)
                               : 0;
    const std::optional<TileChoice> tile =
        matrices ? best_tile({matrices->items * runs, matrices->sides, length, type, matrices->factors}, options)
                 : std::nullopt;
    if (length > (tile ? longest_chain * longest_chain / 2 : longest_serial_sum)) return INFINITY;
    Work loops = work(1);
    loops.path = loops.instructions / static_cast<double>(results * runs) * load_instructions;
    return more + (tile ? tile->seconds : seconds(loops, options.machine));
  }
};

/// Nothing if no loops beat the plain way. Runs take memory, so there are many only where they have to be.
std::optional<int64_t> best_runs(const SumProblem& sum, bool may_cut, const Options& options) {
  const int64_t room =
      std::min(2 * options.machine.cache_bytes, piece_bytes(options.limits)) / element_bytes(sum.type);
  // The terms of a long matrix product that a team shares each take a value that no neighbour does.
  Work plain = sum.work(2);
  if (sum.matrices && sum.terms > short_reduction)
    plain.bytes = static_cast<double>(sum.results * sum.terms) * element_bytes(sum.type);
  double least = seconds(plain, options.machine);
  std::optional<int64_t> best;
  for (int64_t runs = 1; runs == 1 || (may_cut && sum.terms / runs > short_reduction); runs *= 2) {
    if (runs > 1 && runs * sum.results > room && (best || runs > short_reduction)) break;
    const double time = sum.seconds_in(runs, options);
    if (time >= least && best) break;
    if (time < least) std::tie(least, best) = std::pair(time, runs);
  }
  return best;
}

}  // namespace

std::optional<Array> sum_serially(Array sum, int64_t source, bool in_pieces, const Options& options) {
  const op::Reduce reduce = *sum.node().as<op::Reduce>();
  const Array terms = sum.operand(0);
  const int64_t results = element_count(sum.shape()), n = element_count(terms.shape()) / results;
  const bool product = is_map(terms.node(), Function::Mul) && terms.operand(0).node().as<op::View>() &&
                       terms.operand(1).node().as<op::View>();
  const bool tiles = !in_pieces && !options.savings.recompute;
  const SumProblem problem{results, n, source, sum.type(),
                           tiles ? as_matrix_product(*sum.graph, sum.node()) : std::nullopt};
  // A short sum gains by a loop only if its results share many loads, as those of all pairs of two sets do.
  const bool shares = n > short_reduction || problem.matrices || (!product && results >= most_channels * source);
  if (reduce.reduction != Reduction::Sum || n <= most_channels || results * n / most_channels < source || !shares ||
      (in_pieces && !product))
    return std::nullopt;
  const std::optional<int64_t> runs = best_runs(problem, !in_pieces && !options.savings.no_staging, options);
  if (!runs) return std::nullopt;
  const int64_t length = *runs == 1 ? n : round_up(ceil_div(n, *runs), short_reduction / 2);
  const Array cut = in_runs(terms, reduce.axes, ceil_div(n, length), length, product);
  const int axis = reduce.axes.back() + 1;
  return make(*sum.graph, op::Reduce{.reduction = Reduction::Sum, .axes = {axis}, .serial = true}, {cut},
              sum.type(), with_extent(cut.shape(), axis, 1));
}

}  // namespace faltung
