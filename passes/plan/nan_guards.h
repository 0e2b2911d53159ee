// A transform spreads a NaN over its whole line, and a convolution that prevents this reads its signal twice. So a
// large one runs unguarded, and the plan has a *standby*: the same program with every convolution guarded, whose
// kernels end at once unless a transform has made a value that is not finite.
#pragma once

#include "passes/options.h"
#include "passes/plan/convolution_plan.h"
#include "passes/rewrite/phases.h"

namespace faltung {

enum class Guarding : uint8_t { WhereCheap, Everywhere };

/// What the usual plan chose. Its standby takes the same, which spares the search and lets the two share a setup.
using UsualPlans = std::vector<std::pair<ConvolutionProblem, ConvolutionPlan>>;

/// Whether the plan is one kernel, with room to convolve the places of the NaNs beside the signal. Otherwise more
/// kernels mark those places.
bool can_count_nans(const ConvolutionProblem& problem, const ConvolutionPlan& plan, const Options& options);

/// Whether a guard takes less time than a standby that does nothing.
bool is_cheap_to_guard(const ConvolutionProblem& problem, const ConvolutionPlan& plan, bool counts,
                       const Machine& machine);

/// Decides which of a graph's convolutions by transforms are guarded.
class NanGuards {
 public:
  NanGuards(const Graph& graph, const Options& options, Guarding guarding, UsualPlans& usual);

  /// For a standby, the usual plan if there is one. Otherwise what `search` gives.
  ConvolutionPlan plan(const ConvolutionProblem& problem, const std::function<ConvolutionPlan()>& search);
  /// The operands of this Convolve to guard: none, if it is left to a standby. `longer` is the one that its
  /// transforms take as the signal.
  std::vector<int> choose(NodeId convolve, int longer, bool cheap);
  /// The outputs that depend on a convolution that was left to a standby.
  std::vector<int> exposed_ports() const;

 private:
  const Graph& graph_;
  std::vector<Phase> phases_;
  std::vector<bool> finite_;
  UsualPlans& usual_;
  bool is_standby_;
  bool everywhere_;
  std::vector<bool> exposed_;
};

}  // namespace faltung
