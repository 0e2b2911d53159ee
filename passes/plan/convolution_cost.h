// What each way to do a convolution costs.
#pragma once

#include "passes/cost/sketch.h"
#include "passes/plan/convolution_plan.h"

namespace faltung {

/// In seconds.
double convolution_cost(const ConvolutionProblem& problem, const ConvolutionPlan& plan, Pricer& pricer);

/// About how much memory it takes beside its operands and its result.
double convolution_bytes(const ConvolutionProblem& problem, const ConvolutionPlan& plan, Pricer& pricer);

}  // namespace faltung
