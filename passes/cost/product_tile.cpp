#include "passes/cost/product_tile.h"

#include "passes/cost/roofline.h"
#include "passes/costs.h"
#include "passes/product_tile.h"

namespace faltung {
namespace {

using kernel::ProductTile;

/// A warp's access takes a turn of the core's cache for each line that it touches.
double access_cost(int64_t neighbours, int64_t bytes, const Machine& machine) {
  const int64_t lines = ceil_div(machine.lanes * bytes, std::min(neighbours * bytes, machine.cache_line_bytes));
  return load_instructions + static_cast<double>(machine.schedulers * lines);
}

std::optional<double> seconds_of(const ProductProblem& problem, const ProductTile& tile, const Options& options) {
  const Machine& machine = options.machine;
  const int64_t results = tile.each[0] * tile.each[1], bytes = element_bytes(problem.type);
  int64_t groups = ceil_div(problem.items, tile.items), shared = 0;
  int64_t registers = results * bytes / 4 * (problem.terms > longest_chain ? 2 : 1) + 3 * machine.register_step;
  Work work{.bytes = static_cast<double>(problem.items * problem.sides[0] * problem.sides[1] * bytes)};
  double term =
      static_cast<double>(results * element_bytes(problem.factors[0]) * element_bytes(problem.factors[1])) /
      static_cast<double>(element_bytes(real_of(problem.type)) * element_bytes(real_of(problem.type))) *
      (is_double(problem.type) ? machine.double_cost : 1);
  for (const int side : {0, 1}) {
    const int64_t size = element_bytes(problem.factors[side]),
                  staged = ceil_div(tile.each[side] * tile.terms, tile.threads[1 - side]);
    if (tile.each[side] * size % unit_bytes != 0) return std::nullopt;
    groups *= ceil_div(problem.sides[side], tile.extent(side));
    shared += tile.buffers * tile.terms * pitch_of(tile, side, problem.factors[side]) * unit_bytes;
    registers += (2 * tile.each[side] + staged) * size / 4 + staged / 2;
    const int64_t neighbours =
        std::array{tile.extent(side), tile.terms, tile.items}[static_cast<size_t>(problem.along[side])];
    term += load_instructions * static_cast<double>(tile.each[side] * size) / unit_bytes +
            access_cost(neighbours, size, machine) * static_cast<double>(staged) / static_cast<double>(tile.terms);
    work.bytes += static_cast<double>(problem.items * problem.sides[side] * problem.terms * size);
  }
  if (shared > options.limits.shared_bytes || registers > machine.registers_each(tile.team())) return std::nullopt;
  const int64_t resident = std::min({machine.registers / (registers * round_up(tile.team(), machine.lanes)),
                                     core_shared_bytes(options) / shared, machine.resident_groups});
  const int64_t rounds = ceil_div(problem.terms, tile.terms), turns = ceil_div(groups, machine.cores);
  const double barriers =
      static_cast<double>(rounds * (3 - tile.buffers) * tile.team() / machine.lanes) * load_instructions;
  const double thread = term * static_cast<double>(rounds * tile.terms) + barriers +
                        access_cost(problem.stored == Along::Items ? tile.items : tile.extent(1), bytes, machine) *
                            static_cast<double>(results);
  work.instructions = thread * static_cast<double>(turns * machine.cores * round_up(tile.team(), machine.lanes));
  work.path = thread * static_cast<double>(ceil_div(turns, std::max<int64_t>(resident, 1)));
  return seconds(work, machine);
}

}  // namespace

std::optional<TileChoice> best_tile(const ProductProblem& problem, const Options& options) {
  if (is_integer(problem.type) || (is_double(problem.type) && !options.limits.f64)) return std::nullopt;
  const bool across_items = problem.stored == Along::Items || std::ranges::count(problem.along, Along::Items) > 0;
  const int64_t most_threads = std::min<int64_t>(256, options.limits.threads);
  std::optional<TileChoice> best;
  const auto consider = [&](ProductTile tile) {
    for (const int64_t terms : {16, 8, 4}) {
      for (const int64_t buffers : {2, 1}) {
        tile.terms = ceil_div(problem.terms, ceil_div(problem.terms, terms));
        tile.buffers = buffers;
        const std::optional<double> time = seconds_of(problem, tile, options);
        if (time && (!best || *time < best->seconds)) best = {tile, *time};
      }
    }
  };
  // A side is cut as finely as the registers need, and no further than it is long.
  const auto cuts = [&](int side) {
    std::vector<std::pair<int64_t, int64_t>> all;
    for (const int64_t each : {8, 6, 4, 2}) {
      for (int64_t threads = 1; threads <= 64 && threads / 2 * each < problem.sides[side]; threads *= 2)
        all.emplace_back(threads, each);
    }
    return all;
  };
  for (const auto columns = cuts(1); const auto& [row_threads, rows] : cuts(0)) {
    for (const auto& [column_threads, each] : columns) {
      ProductTile tile{.threads = {row_threads, column_threads},
                       .each = {rows, each},
                       .run = unit_bytes / element_bytes(problem.type)};
      for (; tile.team() <= most_threads && tile.items < 2 * problem.items; tile.items *= 2) {
        const bool fills = 2 * tile.team() > most_threads || tile.items >= problem.items;
        if (tile.team() >= 2 * options.machine.lanes ||
            (fills && tile.extent(0) >= problem.sides[0] && tile.extent(1) >= problem.sides[1]) ||
            tile.team() == most_threads)
          consider(tile);
        if (!across_items && tile.team() >= most_threads / 2) break;
      }
    }
  }
  return best;
}

}  // namespace faltung
