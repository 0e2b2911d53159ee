#include "passes/plan/serial_sums.h"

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

}  // namespace

std::optional<Array> sum_serially(Array sum, int64_t source, bool in_pieces, const Options& options) {
  const op::Reduce reduce = *sum.node().as<op::Reduce>();
  const Array terms = sum.operand(0);
  const int64_t count = element_count(terms.shape()), results = element_count(sum.shape()), n = count / results;
  const bool product = is_map(terms.node(), Function::Mul) && terms.operand(0).node().as<op::View>() &&
                       terms.operand(1).node().as<op::View>();
  if (reduce.reduction != Reduction::Sum || n <= most_channels || count < most_channels * source ||
      (in_pieces && !product))
    return std::nullopt;
  const bool tiles = !in_pieces && !options.savings.recompute;
  const std::optional<ProductProblem> matrices = tiles ? as_matrix_product(*sum.graph, sum.node()) : std::nullopt;

  // Terms that are written out, or dealt out to a team, each load both their factors. A loop shares one of them.
  const int64_t bytes = element_bytes(sum.type());
  const double load = load_instructions * static_cast<double>(bytes) / 4,
               each = load + function_cost(Function::Mul, sum.type());
  const Work plain{.bytes = static_cast<double>((source + results) * bytes),
                   .instructions = static_cast<double>(count) * (each + load)};
  double least = seconds(plain, options.machine);
  std::optional<int64_t> best;
  for (int64_t runs = 1; runs == 1 || n / runs > short_reduction; runs *= 2) {
    const int64_t length = ceil_div(n, runs);
    const bool spares =
        runs * results * bytes <= std::min(2 * options.machine.cache_bytes, piece_bytes(options.limits));
    if (runs > 1 && (in_pieces || options.savings.no_staging || !(spares || length >= longest_serial_sum / 2)))
      break;
    std::optional<ProductProblem> cut = matrices;
    if (cut) cut = {cut->items * runs, cut->sides, length, cut->type, cut->factors};
    const std::optional<TileChoice> tile = cut ? best_tile(*cut, options) : std::nullopt;
    if (tile ? length > longest_chain * longest_chain / 2 : length > longest_serial_sum || n <= short_reduction)
      continue;
    double time = tile ? tile->seconds
                       : seconds({plain.bytes, static_cast<double>(count) * each,
                                  static_cast<double>(length) * each * load_instructions},
                                 options.machine);
    if (runs > 1 || n <= short_reduction)
      time += seconds({.bytes = static_cast<double>((runs + 1) * results * bytes)}, options.machine);
    if (time >= least && best) break;
    if (time < least) std::tie(least, best) = std::pair(time, runs);
  }
  if (!best) return std::nullopt;
  const int64_t length = *best == 1 ? n : round_up(ceil_div(n, *best), short_reduction / 2);
  const Array cut = in_runs(terms, reduce.axes, ceil_div(n, length), length, product);
  const int axis = reduce.axes.back() + 1;
  return make(*sum.graph, op::Reduce{.reduction = Reduction::Sum, .axes = {axis}, .serial = true}, {cut},
              sum.type(), with_extent(cut.shape(), axis, 1));
}

}  // namespace faltung
