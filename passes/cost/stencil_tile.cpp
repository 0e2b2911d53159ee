#include "passes/cost/stencil_tile.h"

#include <cmath>
#include <utility>

#include "passes/cost/roofline.h"
#include "passes/costs.h"

namespace faltung {
namespace {

constexpr std::array<int64_t, 3> runs{1, 2, 4};

double real(int64_t n) { return static_cast<double>(n); }

/// Half of it hides behind arithmetic. A run of more than one access leaves gaps between neighbouring threads.
double access_cost(int64_t run, double bytes) {
  return load_instructions / 2 * bytes / 4 * std::max(real(run) * bytes / 16, 1.0);
}

/// A thread holds its results, and twice as many taps, which its layers share.
int64_t registers_for(const StencilStage& stage, Sides block, const Machine& machine) {
  return block[0] * block[1] * (stage.words + 2 * stage.words / stage.layers) + 4 * machine.register_step;
}

/// The instructions of a thread. Infinite if its block takes over half of the registers that it may have.
double cost_of(const StencilStage& stage, Sides block, bool stores, const Machine& machine) {
  if (2 * registers_for(stage, block, machine) > machine.thread_registers + 1) return INFINITY;
  const int64_t elements = block[0] * block[1];
  const double keeping = stores ? access_cost(block[1], real(stage.bytes)) : access_cost(1, 4) * real(stage.words);
  double cost = real(elements) * (stage.instructions + keeping);
  for (const StencilSource& source : stage.sources) {
    const int64_t run = ceil_div(block[1] * source.channels, stage.channels);
    const int64_t window = (block[0] + source.span[0]) * (run + source.span[1] * source.channels);
    const double unpacking = source.bytes < 4 ? 2 : 0;
    const double loading = source.across ? access_cost(1, real(machine.sector_bytes))
                                         : access_cost(source.held ? 1 : run, source.bytes);
    cost += real(std::min(source.taps * elements, window)) * (loading + unpacking);
  }
  return cost;
}

/// The cheapest block with which a team covers a held stage's region, and its cost.
std::pair<double, Sides> best_block(const StencilStage& stage, Sides region, int64_t team, const Machine& machine) {
  std::pair<double, Sides> best{INFINITY, {}};
  for (const int64_t units : runs) {
    const int64_t run = units * stage.unit, down = team / ceil_div(region[1], run);
    if (down == 0) continue;
    const Sides block{ceil_div(region[0], down), run};
    best = std::min(best, {cost_of(stage, block, false, machine), block});
  }
  return best;
}

/// Of one pixel, to and from memory.
double bytes_moved(const StencilProblem& problem) {
  int64_t bytes = problem.stages[0].bytes * problem.stages[0].channels;
  for (const StencilStage& stage : problem.stages) {
    for (const StencilSource& source : stage.sources) bytes += source.held ? 0 : source.bytes * source.channels;
  }
  return real(bytes);
}

/// Fills in the blocks of the held stages, and the seconds.
void complete(StencilTile& tile, const StencilProblem& problem, const Options& options) {
  const Machine& machine = options.machine;
  const StencilStage& last = problem.stages[0];
  double thread = cost_of(last, tile.blocks[0], true, machine);
  int64_t shared = 0, registers = registers_for(last, tile.blocks[0], machine);
  for (const StencilStage& stage : std::span(problem.stages).subspan(1)) {
    const Sides region = region_of(stage, tile.pixels);
    const auto [cost, block] = best_block(stage, region, tile.team, machine);
    tile.blocks.push_back(block);
    thread += cost;
    shared += 4 * stage.words * padded_size(region);
    registers = std::max(registers, registers_for(stage, block, machine));
  }
  if (std::isinf(thread) || shared > options.limits.shared_bytes || registers > machine.registers_each(tile.team))
    return;
  const int64_t tiles = ceil_div(problem.pixels[0], tile.pixels[0]) * ceil_div(problem.pixels[1], tile.pixels[1]);
  const int64_t turns = ceil_div(problem.items * tiles, machine.cores);
  const int64_t resident = std::clamp<int64_t>(
      std::min(machine.registers / (registers * tile.team), resident_groups(tile.team, shared, options)), 1, turns);
  // While a workgroup waits for its loads, only another can work.
  thread *= 1 + 1 / real(resident * resident);
  // Each row of a tile ends inside a cache line, and perhaps inside a sector.
  const int64_t row = tile.pixels[1] * last.channels * last.bytes;
  const double waste = 1 + real(machine.sector_bytes) / real(row) / (row % machine.sector_bytes == 0 ? 4 : 1);
  tile.seconds =
      seconds({real(problem.items * problem.pixels[0] * problem.pixels[1]) * bytes_moved(problem) * waste,
               thread * real(turns * machine.cores * tile.team), thread * real(ceil_div(turns, resident))},
              machine);
}

}  // namespace

Sides region_of(const StencilStage& stage, Sides pixels) {
  return {pixels[0] + stage.halo[0], (pixels[1] + stage.halo[1]) * stage.channels};
}

int64_t padded_size(Sides region) { return region[0] * (region[1] + Machine::banks / 4); }

std::optional<StencilTile> best_tile(const StencilProblem& problem, const Options& options) {
  const StencilStage& last = problem.stages[0];
  const int64_t most_threads = std::min<int64_t>(256, options.limits.threads);
  StencilTile best{.seconds = INFINITY};
  for (const int64_t team : {most_threads / 2, most_threads}) {
    for (int64_t along = 4; along <= team; along += 4) {
      const int64_t down = problem.pixels[0] > 1 ? team / along : 1;
      for (int64_t rows = 1; rows <= 16 && rows / 2 * down < problem.pixels[0]; rows *= 2) {
        for (const int64_t units : runs) {
          const int64_t run = units * last.unit;
          if (along * run % last.channels != 0) continue;
          StencilTile tile{{rows * down, along * run / last.channels}, team, {{rows, run}}, INFINITY};
          complete(tile, problem, options);
          if (tile.seconds < best.seconds) best = std::move(tile);
        }
      }
    }
  }
  return std::isinf(best.seconds) ? std::nullopt : std::optional(best);
}

double seconds_apart(const StencilProblem& problem, const Options& options) {
  double total = 0;
  for (StencilStage stage : problem.stages) {
    for (StencilSource& source : stage.sources) source.held = false;
    const int64_t layers = std::exchange(stage.layers, 1);
    stage.bytes /= layers;
    stage.words /= layers;
    stage.instructions /= real(layers);
    if (const auto tile = best_tile({problem.items, problem.pixels, {stage}}, options))
      total += real(layers) * tile->seconds;
  }
  return total;
}

}  // namespace faltung
