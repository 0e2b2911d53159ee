#include "passes/cost/product_tile.h"

#include "passes/cost/roofline.h"
#include "passes/costs.h"
#include "passes/product_tile.h"

namespace faltung {
namespace {

using kernel::ProductTile;

/// In a turn, a core's cache takes in two sectors of a warp's access, or looks up four of its lines.
double access_cost(int64_t neighbours, int64_t bytes, const Machine& machine) {
  const auto touched = [&](int64_t unit) {
    return static_cast<double>(ceil_div(machine.lanes * bytes, std::min(neighbours * bytes, unit)));
  };
  return load_instructions + static_cast<double>(machine.schedulers) *
                                 (touched(machine.sector_bytes) / 2 + touched(machine.cache_line_bytes) / 4);
}

double real_products(const ProductProblem& problem, const Machine& machine) {
  return (is_complex(problem.factors[0]) ? 2 : 1) * (is_complex(problem.factors[1]) ? 2 : 1) *
         (is_double(problem.type) ? machine.double_cost : 1);
}

std::optional<double> seconds_of(const ProductProblem& problem, const ProductTile& tile, const Options& options) {
  const Machine& machine = options.machine;
  const int64_t results = tile.each[0] * tile.each[1], bytes = element_bytes(problem.type),
                threads = round_up(tile.team(), machine.lanes);
  std::array sides = problem.sides;
  if (problem.run > 0) {
    // A thread's result for each row passes through shared memory. A graph holds only short lines, and writes out
    // the reductions of very short ones.
    if (tile.extent(1) <= short_reduction) return std::nullopt;
    if ((problem.whole_runs && tile.extent(1) != problem.run) || tile.extent(1) * bytes > least_shared_bytes ||
        2 * (tile.each[0] * tile.team() + 1) * bytes > options.limits.shared_bytes)
      return std::nullopt;
    sides[1] = sides[1] / problem.run * round_up(problem.run, tile.extent(1));
  }
  int64_t groups = ceil_div(problem.items, tile.items),
          moved = sides[0] * sides[1] * bytes / (problem.run > 0 ? tile.extent(1) : 1), shared = 0;
  int64_t registers = results * bytes / 4 * (problem.terms > longest_chain ? 2 : 1) + 4 * machine.register_step;
  // A thread's instructions for one term, and for bringing those of a round.
  double term = static_cast<double>(results) * real_products(problem, machine);
  double bringing = load_instructions * static_cast<double>(ceil_div(threads, machine.lanes));
  for (const int side : {0, 1}) {
    const int64_t size = element_bytes(problem.factors[side]),
                  brought = ceil_div(tile.each[side] * tile.terms, tile.threads[1 - side]);
    if (tile.each[side] * size % unit_bytes != 0) return std::nullopt;
    const std::array neighbours{tile.extent(side), tile.terms, tile.items};
    groups *= ceil_div(sides[side], tile.extent(side));
    moved += problem.sides[side] * problem.terms * size;
    shared += tile.terms * pitch_of(tile, side, problem.factors[side]) * unit_bytes;
    registers += (tile.each[side] + brought) * size / 4;
    term += load_instructions * static_cast<double>(tile.each[side] * size) / unit_bytes;
    bringing += access_cost(neighbours[static_cast<size_t>(problem.along[side])], size, machine) *
                static_cast<double>(brought);
  }
  if (shared > options.limits.shared_bytes || registers > machine.registers_each(threads)) return std::nullopt;
  const int64_t turns = ceil_div(groups, machine.cores);
  const int64_t resident = std::clamp<int64_t>(
      std::min(machine.registers / (registers * threads), core_shared_bytes(options) / shared), 1, turns);
  // While a workgroup brings terms, only another can multiply.
  const double round =
      term * static_cast<double>(tile.terms) + bringing * (1 + 1 / static_cast<double>(resident * resident));
  const double thread = round * static_cast<double>(ceil_div(problem.terms, tile.terms)) +
                        access_cost(problem.stored == Along::Items ? tile.items : tile.extent(1), bytes, machine) *
                            static_cast<double>(results);
  // Memory is slower for parts of its lines.
  const bool across = std::ranges::count(problem.along, Along::Items) > 0;
  const double waste =
      across ? 1 + static_cast<double>(machine.sector_bytes) / static_cast<double>(4 * tile.items * bytes) : 1;
  return seconds({static_cast<double>(problem.items) * static_cast<double>(moved) * waste,
                  thread * static_cast<double>(turns * machine.cores * threads),
                  thread * static_cast<double>(ceil_div(turns, resident))},
                 machine);
}

/// The threads along a side, and the rows or columns of each. They reach less than twice as far as it is long.
std::vector<std::pair<int64_t, int64_t>> cuts_of(int64_t side) {
  std::vector<std::pair<int64_t, int64_t>> cuts;
  for (const int64_t each : {8, 6, 4, 2}) {
    for (int64_t threads = 1; threads <= 64 && threads / 2 * each < side; threads *= 2)
      cuts.emplace_back(threads, each);
  }
  return cuts;
}

}  // namespace

std::optional<TileChoice> best_tile(const ProductProblem& problem, const Options& options) {
  if (is_integer(problem.type) || (is_double(problem.type) && !options.limits.f64)) return std::nullopt;
  const int64_t most_threads = std::min<int64_t>(256, options.limits.threads);
  std::optional<TileChoice> best;
  for (const auto columns = cuts_of(problem.sides[1]);
       const auto& [row_threads, rows] : cuts_of(problem.sides[0])) {
    for (const auto& [column_threads, each] : columns) {
      ProductTile tile{1, {row_threads, column_threads}, {rows, each}, unit_bytes / element_bytes(problem.type)};
      for (; tile.team() <= most_threads && tile.items < 2 * problem.items; tile.items *= 2) {
        for (int64_t terms = 16; terms >= 4 && 8 * tile.team() >= most_threads; terms /= 2) {
          tile.terms = ceil_div(problem.terms, ceil_div(problem.terms, terms));
          const std::optional<double> time = seconds_of(problem, tile, options);
          if (time && (!best || *time < best->seconds)) best = {tile, *time};
        }
      }
    }
  }
  return best;
}

}  // namespace faltung
