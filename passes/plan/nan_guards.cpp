#include "passes/plan/nan_guards.h"

#include <algorithm>

#include "passes/cost/roofline.h"
#include "passes/costs.h"
#include "passes/rewrite/magnitudes.h"

namespace faltung {
namespace {

/// A standby would find such an input gone.
bool runs_in_place(const Options& options) {
  return std::ranges::any_of(options.placements, [](const auto& entry) { return !entry.second.replaces.empty(); });
}

}  // namespace

bool can_count_nans(const ConvolutionProblem& problem, const ConvolutionPlan& plan, const Options& options) {
  int64_t points = 1;
  for (const Blocking& axis : plan.axes) points *= axis.size;
  return (plan.plane || problem.rank() == 1) &&
         2 * points / problem.packing(problem.rank() - 1) <= fragment_capacity(problem.type, options);
}

// Counting does the work twice, and marking reads the signal twice. A standby launches each kernel again, and one
// more.
bool is_cheap_to_guard(const ConvolutionProblem& problem, const ConvolutionPlan& plan, bool counts,
                       const Machine& machine) {
  const double launches = problem.filters > 0 ? 2 : 1, launch = seconds({}, machine);
  if (counts) return plan.seconds - launches * launch <= (launches + 1) * launch;
  int64_t samples = problem.items;
  for (const ConvolvedAxis& axis : problem.axes) samples *= std::max(axis.count, axis.signal);
  return is_brief(samples * element_bytes(problem.type), machine);
}

NanGuards::NanGuards(const Graph& graph, const Options& options, Guarding guarding, UsualPlans& usual)
    : graph_(graph),
      phases_(phases_of(graph)),
      finite_(always_finite(graph)),
      usual_(usual),
      is_standby_(guarding == Guarding::Everywhere),
      everywhere_(is_standby_ || runs_in_place(options)),
      exposed_(graph.size()) {}

ConvolutionPlan NanGuards::plan(const ConvolutionProblem& problem, const std::function<ConvolutionPlan()>& search) {
  const auto known = std::ranges::find(usual_, problem, &UsualPlans::value_type::first);
  return is_standby_ && known != usual_.end() ? known->second : usual_.emplace_back(problem, search()).second;
}

std::vector<int> NanGuards::choose(NodeId convolve, int longer, bool cheap) {
  const Node& node = graph_[convolve];
  // If the second is the longer, either a short block meets a long filter, or the caller has given the filter
  // first.
  const bool first_varies = !phases_[node.operands[0]].setup, second_varies = !phases_[node.operands[1]].setup;
  std::vector<int> operands{0, 1};
  if (longer == 0 || first_varies != second_varies) operands = {longer == 0 || first_varies ? 0 : 1};
  std::erase_if(operands, [&](int operand) { return finite_[node.operands[operand]]; });
  exposed_[convolve] = !operands.empty() && !everywhere_ && !phases_[convolve].setup && !cheap;
  return exposed_[convolve] ? std::vector<int>() : operands;
}

std::vector<int> NanGuards::exposed_ports() const {
  std::vector<bool> exposed = exposed_;
  for (NodeId id = 0; id < graph_.size(); ++id) {
    for (const NodeId operand : graph_[id].operands) exposed[id] = exposed[id] || exposed[operand];
  }
  std::vector<int> ports;
  for (const auto& [port, value] : graph_.outputs) {
    if (exposed[value]) ports.push_back(port);
  }
  return ports;
}

}  // namespace faltung
