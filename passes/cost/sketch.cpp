#include "passes/cost/sketch.h"

#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "passes/cost/candidates.h"
#include "passes/cost/work.h"
#include "passes/costs.h"

namespace faltung {
namespace {

Streams streams_of(const Sketch& x) {
  const int element = element_bytes(complex_of(x.type));
  const auto bytes = static_cast<double>(x.length * element);
  const auto by = [&](Side side, auto... ways) { return ((side.way == ways) || ...) ? side.share * bytes : 0; };
  using enum Way;
  const bool across = x.in.way != Along || x.out.way != Along;
  return {.loaded_along = by(x.in, Along),
          .stored_along = by(x.out, Along),
          .loaded_across = by(x.in, Across, Ragged),
          .stored_across = by(x.out, Across, Ragged),
          .ragged = by(x.out, Ragged),
          .bricked = by(x.in, Bricked) + by(x.out, Bricked),
          .shared = static_cast<double>(x.products) * bytes,
          .filters = static_cast<double>(x.filters) / static_cast<double>(x.lines) * bytes,
          .element_bytes = across ? std::min<int64_t>(element_bytes(x.type), x.narrowest) : element,
          .gap = !across          ? 0
                 : x.channels > 0 ? x.channels
                                  : INT32_MAX};
}

Task task_of(const Sketch& x) {
  const Type type = complex_of(x.type);
  const int64_t words = element_bytes(type) / 4, near = std::max(x.channels, x.pruning.parts);
  const int64_t length = std::max<int64_t>(x.length, 2), products = x.products + (x.mirrors ? 2 : 0);
  return {.near_lines = near > 1 ? near : x.lines,
          .far_lines = near > 1 ? ceil_div(x.lines, near) : 1,
          .length = length,
          .rows = x.rows,
          .parts = x.pruning.parts,
          .run = x.pruning.run,
          .element_words = words,
          .longest_step = length,
          .transforms = static_cast<double>(x.transforms),
          .live_words = static_cast<double>(x.fragments * words),
          .shuffles = x.mirrors || x.permutes ? 1.0 : 0.0,
          .mirrors = x.mirrors,
          .formula = x.formula + static_cast<double>(products + 1) * function_cost(Function::Mul, type),
          .guards = (x.in.share != 1 ? 1.0 : 0.0) + (x.out.share != 1 ? 1.0 : 0.0),
          .gathers = x.permutes ? 2.0 : 0.0,
          .first_words = static_cast<double>(words * x.pruning.parts),
          .operand_words = static_cast<double>(products * words),
          .streams = streams_of(x)};
}

}  // namespace

double Pricer::seconds(const Sketch& sketch) {
  const Task task = task_of(sketch);
  Task form = task;
  const int64_t enough = 4 * options_.machine.cores * options_.machine.registers / task.length;
  form.near_lines = std::bit_width(static_cast<uint64_t>(std::min(sketch.lines, enough))) / 2;
  form.far_lines = sketch.channels;
  form.guards = 0;
  form.streams = {.bricked = task.streams.bricked > 0 ? 1.0 : 0.0, .gap = task.streams.gap};
  const auto [entry, fresh] = schedules_.try_emplace(form);
  if (fresh) entry->second = candidates(task, options_, {}, 1)[0].schedule;
  return faltung::seconds(task, entry->second, options_);
}

}  // namespace faltung
