#include "compiler/passes.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/save_memory.h"
#include "compiler/warnings.h"
#include "passes/check_limits.h"
#include "passes/fuse/fuse.h"
#include "passes/memory/memory_passes.h"
#include "passes/plan/plan_passes.h"
#include "passes/rewrite/graph_passes.h"
#include "passes/schedule/schedule_passes.h"
#include "program/extents.h"

namespace faltung {
namespace {

template <class Ir>
void inspect(std::string_view pass, const Ir& ir, const Options& options) {
  if (options.observe) options.observe(pass, to_string(ir));
  try {
    if (options.verify) verify(ir);
  } catch (const Bug& bug) {
    throw Bug("after " + std::string(pass) + ": " + bug.what());
  }
}

/// What the passes over the graph found.
struct Notes {
  Choices choices;
  std::vector<ConvolutionSite> sites;
  UsualPlans plans;
  std::vector<int> exposed_ports;  ///< The outputs that need a standby.
};

Graph simplify(Graph graph, const Options& options, Guarding guarding, Notes& notes) {
  Choices& choices = notes.choices;
  const auto after = [&](std::string_view pass, Graph result) {
    graph = std::move(result);
    inspect(pass, graph, options);
  };
  after("fold", fold(graph));
  check_precision(graph, options.limits);
  after("find-views", find_views(graph));
  after("order-products", order_products(graph, options));
  after("skip-zeros", skip_zeros(graph, options));
  after("lift-repeats", lift_repeats(graph, options));
  after("find-real-data", find_real_data(graph));
  after("stack-convolutions", stack_convolutions(graph));
  after("polyphase", polyphase(graph, options, choices));
  after("move-sums", move_sums(graph));
  after("move-weights", move_weights(graph, options));
  after("separate-kernels", separate_kernels(graph, options, choices));
  after("cut-correlations", cut_correlations(graph, options));
  after("expand-scatters", expand_scatters(graph, !options.machine.quirks.lacks_float_atomics));
  after("find-convolutions", find_convolutions(graph));
  NanGuards guards(graph, options, guarding, notes.plans);
  Graph expanded = expand_convolutions(graph, options, choices, notes.sites, guards);
  notes.exposed_ports = guards.exposed_ports();
  after("expand-convolutions", std::move(expanded));
  after("move-sums-again", move_sums(graph));
  after("alias-strides", alias_strides(graph, options));
  after("turn-columns", turn_long_columns(graph, options, choices));
  // The order of the axes decides which lines are zero, and both are plainer to see before the expansions.
  after("order-axes", order_axes(graph));
  after("join-tiny-planes", join_tiny_planes(graph, options, choices));
  after("regroup-axes", regroup_axes(graph, options, choices));
  after("trim-transforms", trim_transforms(graph));
  if (!options.savings.no_rotation) after("rotate-loops", rotate_loops(graph));
  after("prune-lines", prune_lines(graph, options, choices));
  // Each expansion leaves transforms of the kinds that the next ones take.
  after("expand-cosines", expand_cosines(graph, options));
  after("expand-real", expand_real(graph, options, choices));
  after("expand-lengths", expand_lengths(graph, options, choices));
  check_twiddles(graph);
  // The lines that kernels will have are now known.
  after("accumulate-lines", accumulate_lines(graph, options));
  after("split-reductions", split_reductions(graph, options));
  after("hold-lines", hold_lines(graph));
  after("split-gathers", split_gathers(graph, options.limits));
  after("fold-tables", fold(graph));
  after("hoist-setup", hoist_setup(graph, options));
  after("store-emulated", store_emulated(graph, options.limits));
  after("store-costly", store_costly(graph, options));
  return graph;
}

bool stops_early(const Graph& graph) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (const auto* loop = graph[id].as<op::Loop>(); loop != nullptr && loop->until >= 0) return true;
  }
  return false;
}

/// Kernels with their schedules and layouts.
void arrange(kernel::Sequence& sequence, const Options& options) {
  const auto run = [&](std::string_view name, void (&pass)(kernel::Sequence&, const Options&)) {
    pass(sequence, options);
    inspect(name, sequence, options);
  };
  run("gate-loops", gate_loops);
  run("place-ports", place_ports);
  run("keep-setup-results", keep_setup_results);
  run("pack-outputs", pack_outputs);
  run("merge-variables", merge_variables);
  run("protect-overwrites", protect_overwrites);
  // The phases of a ring wait for each other, so they cannot be behind a gate, or skip what is beyond an extent.
  if (sequence.all_finite < 0 && !has_extents(sequence.params)) run("propose-rings", propose_rings);
  run("schedule", schedule_kernels);
  // Layouts follow the schedules, and the pieces that a line touches follow the layouts.
  run("lay-out", lay_out_tensors);
  run("stage-wide-loads", stage_wide_loads);
  run("follow-layouts", follow_layouts);
  run("alternate-directions", alternate_directions);
  run("form-rings", form_rings);
  run("peel-loops", peel_loops);
  run("swap-buffers", swap_buffers);
  run("nest-gates", nest_gates);
}

kernel::Sequence plan_standby(Graph graph, const Notes& usual, Options options) {
  const std::vector<int>& ports = usual.exposed_ports;
  std::erase_if(graph.outputs, [&](const Output& output) { return std::ranges::count(ports, output.port) == 0; });
  options.tuning = {};
  options.observe = nullptr;
  Notes unread{.plans = usual.plans};
  kernel::Sequence standby = fuse(simplify(std::move(graph), options, Guarding::Everywhere, unread), options);
  make_standby(standby);
  arrange(standby, options);
  return standby;
}

Lowered plan_and_lower(const Graph& graph, Options options) {
  // Lowering adds a binding for the flag that says whether a loop has stopped, and one for a standby's.
  if (stops_early(graph)) --options.limits.max_bindings;
  Notes notes;
  const Graph simple = simplify(graph, options, Guarding::WhereCheap, notes);
  if (!notes.exposed_ports.empty()) --options.limits.max_bindings;
  kernel::Sequence sequence = fuse(simple, options);
  inspect("fuse", sequence, options);
  arrange(sequence, options);
  if (!notes.exposed_ports.empty()) append_standby(sequence, plan_standby(graph, notes, options), options);
  follow_extents(sequence, options);
  inspect("follow-extents", sequence, options);
  std::vector<Buffer> buffers = allocate_buffers(sequence, options);
  inspect("allocate", sequence, options);
  overlap_kernels(sequence, options);
  inspect("overlap", sequence, options);
  // Its second names for memory would mislead the allocator.
  split_copies(sequence, options);
  inspect("split-copies", sequence, options);

  Lowered lowered = lower(sequence, std::move(buffers), options);
  for (const scalar::Code& code : lowered.code) inspect("lower", code, options);
  lowered.plan.choices = std::move(notes.choices);
  lowered.plan.convolutions = std::move(notes.sites);
  for (kernel::Tensor& tensor : sequence.tensors) tensor.values = nullptr;
  lowered.plan.sequence = std::make_shared<const kernel::Sequence>(std::move(sequence));
  lowered.plan.warnings = warnings_for(simple, lowered.plan, options.machine);
  return lowered;
}

void check_resources(const Lowered& lowered, const Limits& limits) {
  const int64_t bytes = bytes_needed(lowered.program);
  if (bytes > limits.memory_bytes) {
    throw Error(
        Fault::Device,
        fmt::format("the program needs {} bytes of device memory, {} of them for temporaries, and the limit is {}; "
                    "run it on smaller batches",
                    bytes, lowered.plan.scratch_bytes, limits.memory_bytes));
  }
}

}  // namespace

Lowered run_passes(const Graph& graph, const Options& options) {
  for (const Port& port : graph.ports)
    check_array(element_count(port.shape) * bytes_of(port.storage), options.limits);
  Lowered lowered = plan_and_lower(graph, options);
  const auto plan_again = [&](const Options& other) { return plan_and_lower(graph, other).program; };
  if (const auto lean =
          save_memory(lowered.program, options, options.limits.memory_bytes, Patience::Unlimited, plan_again)) {
    lowered = plan_and_lower(graph, *lean);
    lowered.plan.choices.push_back(to_string(lean->savings));
  }
  check_resources(lowered, options.limits);
  return lowered;
}

}  // namespace faltung
