#include "passes/lower/lower.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/arithmetic.h"
#include "passes/lower/describe.h"
#include "passes/lower/lower_kernel.h"
#include "passes/lower/ring.h"
#include "passes/lower/team.h"
#include "passes/memory/footprint.h"
#include "program/image.h"
#include "program/steps.h"

namespace faltung {
namespace {

using kernel::Kernel;
using kernel::Sequence;
using Lines = std::vector<Interval>;

constexpr int most_dispatches = 20000;

/// Some lines of a kernel, and some of the pieces that they store to.
struct Part {
  Lines lines;
  std::set<Piece> targets;
};

/// Where a kernel stands among the statements.
struct Surroundings {
  int loop_depth = 0;
  int gate = -1;
  int watched = -1;
  bool standby = false;
};

/// Cuts one kernel's work into dispatches that keep to the limits.
class Dispatcher {
 public:
  Dispatcher(const Kernel& kernel, const Surroundings& around, const Sequence& sequence, const Options& options,
             Tables& tables, Lowered& result)
      : kernel_(kernel),
        sequence_(sequence),
        options_(options),
        tables_(tables),
        result_(result),
        accesses_(accesses_of(kernel)),
        around_(around) {
    // The kernel that sets a gate is not behind it.
    if (std::ranges::count(accesses_, around.gate, &Access::tensor) > 0) around_.gate = -1;
  }

  void run(std::vector<Step>& steps, std::vector<KernelPlan>& plans) {
    tables_.begin_kernel();
    for (std::vector<Part> work{{all_lines(kernel_), pieces(all_lines(kernel_), true)}}; !work.empty();) {
      const Part part = std::move(work.back());
      work.pop_back();
      if (auto lowered = attempt(part)) {
        plans.push_back(describe(kernel_, sequence_, part.lines, lowered->code));
        plans.back().groups = Grid(kernel_.schedule, part.lines).groups;
        plans.back().loop_depth = around_.loop_depth;
        plans.back().standby = around_.standby;
        steps.emplace_back(Dispatch{static_cast<int>(result_.code.size()), lowered->groups, lowered->bindings});
        result_.program.shaders.push_back(scalar::describe(lowered->code));
        result_.code.push_back(std::move(lowered->code));
      } else {
        const auto [first, second] = split(part);
        for (const Part& half : {second, first}) {
          if (!half.targets.empty()) work.push_back(half);
        }
      }
    }
  }

 private:
  std::set<Piece> pieces(const Lines& lines, bool stored) const {
    std::set<Piece> all;
    for (const Access& access : accesses_) {
      if ((access.store != nullptr) == stored) all.merge(footprint(access, lines, sequence_, options_));
    }
    return all;
  }

  std::vector<int> stores_of(const Part& part) const {
    std::vector<int> stores;
    for (int index = 0; index < std::ssize(kernel_.steps); ++index) {
      const auto* store = kernel_.steps[index].as<kernel::Store>();
      if (store != nullptr && std::ranges::count(part.targets, sequence_.owner(store->tensor), &Piece::owner) > 0)
        stores.push_back(index);
    }
    return stores;
  }

  struct Needs {
    std::set<Piece> loads;
    std::set<int> params;
  };

  Needs needs_of(const Part& part) const {
    Needs needs;
    for (const int index : steps_for(kernel_, stores_of(part))) {
      for (const int id : kernel_.reachable(kernel_.steps[index].values)) {
        const kernel::Expression& expression = kernel_.expressions[id];
        if (expression.as<op::Param>()) needs.params.insert(id);
        if (const auto* load = expression.as<kernel::Load>())
          needs.loads.merge(footprint({load->tensor, load->at, 1}, part.lines, sequence_, options_));
      }
    }
    return needs;
  }

  std::optional<LoweredKernel> attempt(const Part& part) {
    Needs needs = needs_of(part);
    needs.loads.insert(part.targets.begin(), part.targets.end());
    const Limits& limits = options_.limits;
    const auto images = std::ranges::count_if(
        needs.loads, [&](Piece piece) { return sequence_.tensors[piece.owner].image.has_value(); });
    ensure(images <= most_images || part.targets.size() > 1, "fusion let one store need too many images");
    if (std::ssize(needs.loads) > limits.max_bindings || images > most_images ||
        std::ssize(needs.params) * 8 > push_constant_bytes ||
        !Grid(kernel_.schedule, part.lines).in_three_axes(limits)) {
      return std::nullopt;
    }
    if (result_.code.size() >= most_dispatches) {
      throw Error(Fault::Program, fmt::format("the program needs more than {} dispatches; raise max_binding_bytes, "
                                              "max_bindings or max_groups, or use smaller arrays",
                                              most_dispatches));
    }
    const auto is_watched = [&](int buffer) {
      return around_.watched >= 0 && buffer == sequence_.tensors[around_.watched].buffer;
    };
    const auto writable = [&](int buffer, int piece) {
      return is_watched(buffer) || std::ranges::any_of(part.targets, [&](Piece target) {
               return sequence_.tensors[target.owner].buffer == buffer && target.number == piece;
             });
    };
    LoweredKernel lowered =
        lower_kernel(fmt::format("kernel{}", result_.code.size()), kernel_,
                     {part.lines, stores_of(part), writable, around_.gate, around_.watched, around_.standby},
                     sequence_, result_.program.buffers, tables_, options_);
    // The limits have kept back a binding for each flag.
    const auto flags =
        std::ranges::count_if(lowered.bindings, is_watched, &Binding::buffer) + (around_.gate >= 0 ? 1 : 0);
    if (std::ssize(lowered.bindings) - flags > limits.max_bindings) return std::nullopt;
    return lowered;
  }

  Part narrowed(const Part& part, size_t axis, Interval range) const {
    Part half{part.lines, {}};
    half.lines[axis] = range;
    std::ranges::set_intersection(part.targets, pieces(half.lines, true),
                                  std::inserter(half.targets, half.targets.end()));
    return half;
  }

  /// The bytes that the loads from split arrays run through. It may shrink some cuts before their pieces do.
  int64_t reach(const Lines& lines) const {
    int64_t bytes = 0;
    for (const Access& access : accesses_) {
      if (access.store != nullptr || pieces_of(sequence_, access.tensor, options_).size() == 1) continue;
      const kernel::Tensor& tensor = sequence_.tensors[access.tensor];
      bytes += bounds_over(tensor.address(access.at), lines).size() * bytes_of(tensor.storage);
    }
    return bytes;
  }

  /// Halves the lines where that spares the most pieces. If it spares none, and the loads leave room, halves the
  /// stores.
  std::pair<Part, Part> split(const Part& part) const {
    const auto load = [&](const Part& half) { return needs_of(half).loads.size(); };
    std::optional<std::pair<Part, Part>> best;
    std::tuple<size_t, size_t, int64_t, int64_t> least;
    for (size_t axis = 0; axis < part.lines.size(); ++axis) {
      const Interval range = part.lines[axis];
      if (range.size() == 1) continue;
      const int64_t block = kernel_.schedule.block[axis];
      const int64_t middle =
          range.low + (range.size() > block ? round_up(range.size() / 2, block) : range.size() / 2);
      std::pair halves{narrowed(part, axis, {range.low, middle - 1}), narrowed(part, axis, {middle, range.high})};
      const std::tuple score(load(halves.first) + load(halves.second),
                             halves.first.targets.size() + halves.second.targets.size(), reach(halves.first.lines),
                             -range.size());
      if (!best || score < least) std::tie(best, least) = std::pair(std::move(halves), score);
    }
    const Needs needs = needs_of(part);
    const bool spares =
        best && std::get<0>(least) + std::get<1>(least) < 2 * (needs.loads.size() + part.targets.size());
    const bool loads_fit = std::ssize(needs.loads) + table_bindings(kernel_, sequence_, options_.limits) <
                           options_.limits.max_bindings;
    const bool several_tensors = part.targets.begin()->owner != part.targets.rbegin()->owner;
    const bool must_cut_lines =
        !Grid(kernel_.schedule, part.lines).in_three_axes(options_.limits) || works_in_place(kernel_);
    if (!spares && !must_cut_lines && part.targets.size() > 1 && (loads_fit || several_tensors || !best)) {
      const auto middle = std::next(part.targets.begin(), std::ssize(part.targets) / 2);
      return {{part.lines, {part.targets.begin(), middle}}, {part.lines, {middle, part.targets.end()}}};
    }
    if (!best)
      refuse(fmt::format("{} buffers for a single line",
                         needs.loads.size() + table_bindings(kernel_, sequence_, options_.limits) + 1));
    return *best;
  }

  [[noreturn]] void refuse(const std::string& need) const {
    throw Error(
        Fault::Program,
        fmt::format("a kernel needs {}, because its arrays are cut into buffers of {} bytes and it may bind "
                    "only {}; raise max_binding_bytes or max_bindings, or use smaller arrays",
                    need, piece_bytes(options_.limits), options_.limits.max_bindings));
  }

  const Kernel& kernel_;
  const Sequence& sequence_;
  const Options& options_;
  Tables& tables_;
  Lowered& result_;
  std::vector<Access> accesses_;
  Surroundings around_;
};

/// Joins the last dispatches, which are a ring's phases.
void close_ring(const kernel::Ring& ring, const Sequence& sequence, const Options& options,
                std::vector<Step>& steps, std::vector<KernelPlan>& plans, Lowered& result) {
  const size_t count = ring.kernels.size(), first = result.code.size() - count;
  std::vector<LoweredPhase> phases;
  for (const Step& step : std::span(steps).last(count)) {
    const auto& [shader, groups, bindings] = std::get<Dispatch>(step);
    ensure(plans.end()[std::ssize(phases) - std::ssize(ring.kernels)].kernel == ring.kernels[phases.size()] &&
               groups[1] * groups[2] == 1,
           "a phase of a ring is not one dispatch along one axis");
    phases.push_back({{std::move(result.code[shader]), bindings}, groups[0]});
  }
  auto [joined, groups] = join_phases(ring, phases, sequence.tensors[ring.counters], options);
  for (size_t slot = 0; slot < joined.bindings.size(); ++slot) {
    const int buffer = joined.bindings[slot].buffer;
    const auto binds = [&](const LoweredPhase& phase) {
      return std::ranges::count(phase.kernel.bindings, buffer, &Binding::buffer) > 0;
    };
    joined.code.slots[slot].streams = result.program.buffers[buffer].pieces[0] > options.machine.cache_bytes &&
                                      std::ranges::count_if(phases, binds) == 1;
  }
  joined.code.name = fmt::format("{}{}", ring_prefix, first);
  const KernelPlan plan = describe_ring(ring, std::span(plans).last(count), joined.code, groups);
  plans.resize(plans.size() - count);
  plans.push_back(plan);
  steps.resize(steps.size() - count);
  steps.emplace_back(Dispatch{static_cast<int>(first), {static_cast<uint32_t>(groups), 1, 1}, joined.bindings});
  result.program.shaders.resize(first);
  result.program.shaders.push_back(scalar::describe(joined.code));
  result.code.resize(first);
  result.code.push_back(std::move(joined.code));
}

Surroundings inside(const kernel::Statement& loop, const Surroundings& around, const Sequence& sequence) {
  if (loop.until >= 0 && loop.until == sequence.all_finite) return {.gate = loop.until, .standby = true};
  const int depth = around.loop_depth + (loop.count == Count{1} ? 0 : 1);
  return {depth, loop.until < 0 ? around.gate : loop.until, around.watched, around.standby};
}

int64_t bytes_with_role(const std::vector<Buffer>& buffers, Role role) {
  int64_t bytes = 0;
  for (const Buffer& buffer : buffers)
    bytes += buffer.role == role ? std::reduce(buffer.pieces.begin(), buffer.pieces.end()) : 0;
  return bytes;
}

}  // namespace

Lowered lower(const Sequence& sequence, std::vector<Buffer> buffers, const Options& options) {
  Lowered result{{sequence.ports, sequence.params, std::move(buffers)}};
  Tables tables(result.program.buffers, options.limits);
  const auto lower_statements = [&](const auto& self, const std::vector<kernel::Statement>& statements,
                                    std::vector<KernelPlan>& plans,
                                    const Surroundings& around) -> std::vector<Step> {
    std::vector<Step> steps;
    for (const kernel::Statement& statement : statements) {
      const int number = statement.kernel;
      if (number >= 0) {
        const size_t first = plans.size();
        Dispatcher(sequence.kernels[number], around, sequence, options, tables, result).run(steps, plans);
        for (KernelPlan& plan : std::span(plans).subspan(first)) plan.kernel = number;
        if (const kernel::Ring* ring = sequence.ring_of(number); ring != nullptr && ring->kernels.back() == number)
          close_ring(*ring, sequence, options, steps, plans, result);
      } else if (!statement.body.empty()) {
        const int until = statement.until < 0 ? -1 : sequence.tensors[statement.until].buffer;
        steps.emplace_back(
            Repeat{statement.count, self(self, statement.body, plans, inside(statement, around, sequence)), until});
      }
    }
    return steps;
  };
  result.program.setup = lower_statements(lower_statements, sequence.setup, result.plan.setup_kernels, {});
  result.program.run =
      lower_statements(lower_statements, sequence.run, result.plan.kernels, {.watched = sequence.all_finite});
  if (sequence.all_finite >= 0) result.plan.kernels[0].standby = true;
  result.plan.scratch_bytes = bytes_with_role(result.program.buffers, Role::Scratch);
  result.plan.setup_bytes =
      bytes_with_role(result.program.buffers, Role::Setup) + bytes_with_role(result.program.buffers, Role::Table);
  return result;
}

}  // namespace faltung
