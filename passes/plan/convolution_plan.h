// Chooses how a convolution is done.
#pragma once

#include <optional>

#include "ir/graph.h"
#include "ir/plan.h"
#include "passes/options.h"

namespace faltung {

/// A kernel of up to so many taps gets a direct sum, in which a huge value harms only the results that it is in.
constexpr int64_t most_direct_taps = 49;

/// Along one axis: the outputs [start, start + count) of the full convolution of `signal` and `taps` elements.
struct ConvolvedAxis {
  int64_t signal;
  int64_t taps;
  int64_t start;
  int64_t count;
  bool operator==(const ConvolvedAxis&) const = default;
};

struct ConvolutionProblem {
  std::vector<ConvolvedAxis> axes;
  Type type;
  int64_t items;     ///< The results along the other axes.
  int64_t filters;   ///< The distinct kernels that each run has to transform.
  int64_t channels;  ///< How many of the items are interleaved in memory.
  int64_t spectra;   ///< The distinct kernels, those of setup too.
  op::Convolve::Method method = op::Convolve::Method::Any;

  bool operator==(const ConvolutionProblem&) const = default;
  int64_t taps() const;
  int rank() const { return static_cast<int>(axes.size()); }
  /// Real elements for each complex one.
  int64_t packing(int axis) const { return axis == rank() - 1 && is_real(type) ? 2 : 1; }
};

/// Cyclic convolutions of `size` elements, `blocks` of them along the axis. With more than one they overlap by taps
/// - 1.
struct Blocking {
  int64_t size;
  int64_t blocks;
};

struct ConvolutionPlan {
  std::vector<Blocking> axes;  ///< Empty for a direct sum. For real data the last size is even.
  bool plane = false;          ///< Two axes are transformed together inside one workgroup.
  double seconds = 0;
};

struct ConvolutionChoice {
  ConvolutionPlan plan;
  std::string reason;
  ConvolutionSite site;
};

/// How far apart overlapping blocks of `size` start. With `trim`, a little less than they could, if the last block
/// then ends nearer the signal's end: each register that may lie past it costs a guard in every block.
int64_t choose_step(const ConvolvedAxis& axis, int64_t size, bool trim);

/// Takes the plan with the sizes `tuned`, if there is one.
ConvolutionChoice plan_convolution(const ConvolutionProblem& problem, const Options& options,
                                   const std::optional<Shape>& tuned);

}  // namespace faltung
