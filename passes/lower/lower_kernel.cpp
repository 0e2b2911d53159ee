#include "passes/lower/lower_kernel.h"

#include <algorithm>

#include "passes/accesses.h"
#include "passes/costs.h"
#include "passes/lower/context.h"
#include "passes/lower/emulate/emulate.h"
#include "passes/lower/expand_wraps.h"
#include "passes/lower/flags.h"
#include "passes/lower/in_use.h"
#include "passes/lower/interior.h"
#include "passes/lower/slots.h"
#include "passes/lower/workarounds/workarounds.h"

namespace faltung {
namespace {

using namespace kernel;

void lower_scatter(Lowering& lowering, const kernel::Step& step) {
  const Store& store = *step.as<Store>();
  const Tensor& tensor = lowering.sequence.tensors[store.tensor];
  const std::vector<Slot> slots = lowering.team.deal(step.extent);
  const std::vector<std::vector<Number>> columns = evaluate(lowering, step.values, positions_of(slots));
  for (size_t i = 0; i < slots.size(); ++i) {
    Point point{{position_id, slots[i].position}};
    for (size_t k = 1; k < columns.size(); ++k) {
      const int64_t extent = lowering.kernel.expressions[step.values[k]].as<Bound>()->extent;
      point[value_id(step.values[k])] = lowering.indices.variable(columns[k][i].re, {0, extent - 1});
    }
    Guard guard = slots[i].active;
    for (const Condition& condition : lowering.team.line_exists()) require(guard, condition);
    for (const auto& [index, extent] : store.guard)
      require(guard, {at_point(on_line(lowering, index), point), extent});
    if (never(guard)) continue;
    const Index address = at_point(on_line(lowering, tensor.address(store.at)), point);
    if (store.combine == Combine::Put) {
      lowering.memory.store(tensor, {address}, guard, {&columns[0][i], 1}, type_of(tensor.storage));
    } else {
      lowering.memory.combine(*store.combine, tensor, address, guard, columns[0][i]);
    }
  }
}

/// The registers that a step stores, each with all the conditions under which it does.
std::vector<Slot> stored_slots(Lowering& lowering, const kernel::Step& step) {
  const Store& store = *step.as<Store>();
  const Tensor& tensor = lowering.sequence.tensors[store.tensor];
  // An exchange costs less than atomics, so each thread takes whole words of a narrow type.
  const int64_t per_word = 4 / stored_bytes(tensor);
  const bool packs = per_word > 1 && !lowering.kernel.product_tile() && !lowering.kernel.patch() &&
                     slope(tensor.address(store.at), position_id) == 1;

  std::vector<Slot> slots = packs ? lowering.team.deal_runs(step.extent, per_word) : slots_to_store(lowering, step);
  for (Slot& slot : slots) {
    for (const Condition& condition : lowering.team.line_exists()) require(slot.active, condition);
    for (const auto& [index, extent] : store.guard) {
      require(slot.active, {on_line(lowering, index).substitute(position_id, slot.position), extent});
    }
    Indices at = tensor.in_use.empty() ? Indices() : on_line(lowering, store.at);
    for (Index& index : at) index = index.substitute(position_id, slot.position);
    for (const Condition& condition : in_use(tensor, at)) require(slot.active, condition);
  }
  std::erase_if(slots, [](const Slot& slot) { return never(slot.active); });
  return slots;
}

void store_slots(Lowering& lowering, const kernel::Step& step, const std::vector<Slot>& slots) {
  const Store& store = *step.as<Store>();
  const Tensor& tensor = lowering.sequence.tensors[store.tensor];
  const Indices place = on_line(lowering, place_in(tensor, store.at));
  const std::vector<std::vector<Number>> columns = evaluate_step(lowering, step, positions_of(slots));
  const Type type = lowering.kernel.expressions[step.values[0]].type;
  for (size_t i = 0; i < slots.size(); ++i) {
    Indices here = place;
    for (Index& index : here) index = index.substitute(position_id, slots[i].position);
    std::vector<Number> values(columns.size());
    for (size_t k = 0; k < values.size(); ++k) values[k] = columns[k][i];
    lowering.memory.store(tensor, here, slots[i].active, values, type);
  }
}

/// The Runnings that a step uses.
std::vector<int> totals_of(const Kernel& kernel, const kernel::Step& step) {
  std::vector<int> totals = kernel.reachable(step.values);
  std::erase_if(totals, [&](int id) { return !kernel.expressions[id].as<Running>(); });
  return totals;
}

/// The stores of totals, by step, once the totals have this trip's terms. All else that they do waits for the last
/// trip.
void store_totals(Lowering& lowering, const std::map<int, std::vector<Slot>>& stores) {
  if (stores.empty()) return;
  const scalar::Scalar is_last = lowering.indices.test({{lowering.trips.trip() - (lowering.kernel.trips - 1), 1}});
  const scalar::Builder::Loop branch = lowering.builder.begin_loop(1, {}, is_last);
  for (const auto& [index, slots] : stores) store_slots(lowering, lowering.kernel.steps[index], slots);
  lowering.memory.flush();
  lowering.builder.end_loop(branch, {});
}

Fragment lower_patch(Lowering& lowering, const kernel::Step& step, const Patch& patch) {
  const std::vector<Slot> slots = lowering.team.deal(step.extent);
  const std::vector<std::vector<Number>> columns = evaluate_step(lowering, step, positions_of(slots));
  std::vector<Slot> places;
  std::vector<Number> values;
  for (size_t i = 0; i < slots.size(); ++i) {
    const Point point{{position_id, slots[i].position}};
    Slot place{at_point(patch.place, point), slots[i].active};
    for (const auto& [index, extent] : patch.guard) require(place.active, {at_point(index, point), extent});
    for (int64_t k = 0; k < std::ssize(columns) && !never(place.active); ++k) {
      places.push_back({place.position + k * patch.length, place.active});
      values.push_back(columns[k][i]);
    }
  }
  return lowering.exchange.publish(lowering.kernel.expressions[step.values[0]].type,
                                   patch.length * std::ssize(columns), places, values);
}

Fragment lower_hold(Lowering& lowering, const kernel::Step& step) {
  if (const std::optional<Patch>& patch = step.as<Hold>()->patch) return lower_patch(lowering, step, *patch);
  Fragment fragment{.type = lowering.kernel.expressions[step.values[0]].type,
                    .length = step.extent,
                    .slots = slots_for(lowering, step),
                    .held = true};
  const Indices positions = positions_of(fragment.slots);
  const std::vector<Number> values = evaluate(lowering, step.values, positions)[0];
  for (size_t i = 0; i < values.size(); ++i) fragment.known[positions[i]] = values[i];
  return fragment;
}

/// Whether a step loads memory that the kernel overwrites.
bool loads_overwritten(const Lowering& lowering, const kernel::Step& step) {
  return std::ranges::any_of(lowering.kernel.reachable(step.values), [&](int id) {
    const auto* load = lowering.kernel.expressions[id].as<Load>();
    return load != nullptr && std::ranges::any_of(lowering.kernel.steps, [&](const kernel::Step& other) {
             return overwrites(other) &&
                    lowering.sequence.owner(other.as<Store>()->tensor) == lowering.sequence.owner(load->tensor);
           });
  });
}

/// Stores wait for their neighbours, but not past the next fragment, which needs their registers. Those that
/// overwrite wait to the end, and until every thread of the line has done its loads.
void lower_steps(Lowering& lowering, const std::vector<int>& steps, int watched) {
  const bool in_place = works_in_place(lowering.kernel);
  bool loads_in_flight = false;
  std::map<int, std::vector<Slot>> of_totals;
  for (const int index : steps) {
    const kernel::Step& step = lowering.kernel.steps[index];
    if (!step.as<Store>() && !in_place) lowering.memory.flush();
    if (step.as<Transform>()) {
      lowering.fragments[index] = lower_transform(lowering, index);
      if (watched >= 0 && step.as<Transform>()->inverse) clear_unless_finite(lowering, watched, index);
    } else if (step.as<Reduce>()) {
      lowering.fragments[index] = lower_reduction(lowering, step, slots_for(lowering, step));
    } else if (step.as<Hold>()) {
      lowering.fragments[index] = lower_hold(lowering, step);
    } else if (step.as<Store>()->combine) {
      lower_scatter(lowering, step);
    } else if (const std::vector<int> totals = totals_of(lowering.kernel, step); !totals.empty()) {
      evaluate(lowering, totals, positions_of(of_totals[index] = stored_slots(lowering, step)));
    } else {
      store_slots(lowering, step, stored_slots(lowering, step));
    }
    const bool ends_past_barrier = step.as<Transform>() && lowering.kernel.schedule.radices[index].size() > 1;
    loads_in_flight = !ends_past_barrier && (loads_in_flight || (in_place && loads_overwritten(lowering, step)));
  }
  if (loads_in_flight && lowering.team.size() > 1) lowering.builder.barrier();
  lowering.memory.flush();
  store_totals(lowering, of_totals);
}

int64_t count_loops(const scalar::Code& code) {
  return std::ranges::count(code.instructions, scalar::Op::Loop, &scalar::Instruction::op);
}

/// A thread of a stencil needs its results and a window of taps, though a driver would load every tap first. 0 for
/// any other kernel.
int64_t stencil_registers(const Kernel& kernel, const Machine& machine) {
  const bool is_stencil = kernel.patch() != nullptr || (kernel.steps.size() == 1 && kernel.lines.size() > 1 &&
                                                        std::ssize(accesses_of(kernel)) >= short_reduction);
  if (!is_stencil || std::ranges::any_of(kernel.expressions, is_double, &Expression::type)) return 0;
  int64_t words = 0;
  for (const kernel::Step& step : kernel.steps) {
    const int64_t each = std::max(element_bytes(kernel.expressions[step.values[0]].type) / 4, 1);
    words =
        std::max(words, step.extent / (kernel.patch() ? kernel.schedule.team : 1) * std::ssize(step.values) * each);
  }
  return std::max<int64_t>(2 * words + machine.thread_registers / 8,
                           machine.thread_registers / (kernel.patch() ? 2 : 4));
}

/// Numbers the slots that are used from 0, and returns their bindings.
std::vector<Binding> compact_slots(scalar::Code& code, const std::vector<Binding>& all) {
  std::vector<Binding> used;
  std::vector<int64_t> numbers;
  for (size_t slot = 0; slot < all.size(); ++slot) {
    numbers.push_back(std::ssize(used));
    if (code.slots[slot].read || code.slots[slot].written)
      used.push_back({all[slot].buffer, all[slot].piece, code.slots[slot].written});
  }
  std::erase_if(code.slots, [](const scalar::Slot& slot) { return !slot.read && !slot.written; });
  for (scalar::Instruction& instruction : code.instructions) {
    if (is_access(instruction.op) && instruction.number != scalar::shared_memory)
      instruction.number = numbers[instruction.number];
  }
  return used;
}

}  // namespace

std::vector<int> steps_for(const Kernel& kernel, const std::vector<int>& stores) {
  std::vector<bool> needed(kernel.steps.size());
  for (const int store : stores) needed[store] = true;
  std::vector<int> steps;
  for (int index = static_cast<int>(kernel.steps.size()) - 1; index >= 0; --index) {
    if (!needed[index]) continue;
    steps.insert(steps.begin(), index);
    for (const int id : kernel.reachable(kernel.steps[index].values)) {
      if (const auto* read = kernel.expressions[id].as<Read>()) needed[read->step] = true;
    }
  }
  return steps;
}

LoweredKernel lower_kernel(const std::string& name, const Kernel& kernel, const Share& share,
                           const Sequence& sequence, const std::vector<Buffer>& buffers, Tables& tables,
                           const Options& options) {
  scalar::Builder builder(name, kernel.schedule.threads());
  std::array<uint32_t, 3> groups = *Grid(kernel.schedule, share.lines).in_three_axes(options.limits);
  Turns turns = share.seldom ? take_turns(groups, kernel, options.machine) : Turns{};
  const int64_t layers = groups.back();
  const scalar::Scalar disguise =
      options.machine.quirks.hoards_registers ? opaque_zero(builder, layers) : builder.integer(0);
  IndexCode indices(builder);
  const bool transforms =
      std::ranges::any_of(kernel.steps, [](const kernel::Step& step) { return step.as<Transform>() != nullptr; });
  Memory memory(builder, indices, buffers, share.writable, transforms ? disguise : builder.integer(0));
  if (share.gate >= 0) {
    const scalar::Scalar stopped = memory.load(sequence.tensors[share.gate], 0).re;
    builder.exit(builder.apply(scalar::Op::NotEqual, {stopped, builder.integer(0)}));
  }
  const auto loop = turns.count > 1 ? std::optional(builder.begin_loop(turns.count, {})) : std::nullopt;
  if (loop) turns.counter = loop->counter;
  Team team(builder, indices, kernel.schedule, share.lines, options.limits, turns);
  const scalar::Scalar needed = any_needed(kernel, sequence, team.first_line(), kernel.schedule.block, indices);
  const auto branch = needed.is(1) ? std::nullopt : std::optional(builder.begin_loop(1, {}, needed));
  Trips trips(builder, indices, kernel.trips);
  Exchange exchange(builder, indices, team, kernel, options.limits.shared_bytes / 4);
  Lowering lowering{sequence,
                    kernel,
                    tables,
                    builder,
                    indices,
                    memory,
                    trips,
                    team,
                    exchange,
                    disguise,
                    std::vector<Fragment>(kernel.steps.size())};
  lower_steps(lowering, steps_for(kernel, share.stores), share.watched);
  trips.end();
  if (branch) builder.end_loop(*branch, {});
  if (loop) {
    // The next turn uses the same shared memory.
    if (kernel.schedule.threads() > 1) builder.barrier();
    builder.end_loop(*loop, {});
  }
  scalar::Code code = emulate_wide_types(expand_wraps(std::move(builder).finish()), options.limits);
  LoweredKernel lowered{work_around(options.machine.quirks, std::move(code), layers), {}, groups};
  lowered.bindings = compact_slots(lowered.code, memory.bindings());
  // Only a transform's schedule has counted registers.
  if (transforms && lowered.code.shared_words > 0)
    lowered.code.resident_groups = static_cast<int>(
        resident_groups(kernel.schedule.threads(),
                        4 * std::max<int64_t>(kernel.schedule.shared_words, lowered.code.shared_words), options));
  if (const int64_t registers = stencil_registers(kernel, options.machine); registers > 0)
    lowered.code.resident_groups = static_cast<int>(std::clamp<int64_t>(
        options.machine.registers / registers / round_up(kernel.schedule.threads(), options.machine.lanes), 1,
        options.machine.resident_groups));
  // Left alone, a driver starts all the loads of a long round at once, and gives them every register.
  if (!transforms && !kernel.product_tile() && !kernel.patch() && count_loops(lowered.code) > (branch ? 1 : 0))
    lowered.code.resident_groups =
        static_cast<int>(std::min(2 * options.machine.registers / (options.machine.thread_registers + 1) /
                                      round_up(kernel.schedule.threads(), options.machine.lanes),
                                  options.machine.resident_groups));
  return lowered;
}

}  // namespace faltung
