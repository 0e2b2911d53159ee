// From a graph to scalar code.
#pragma once

#include "compiler/graph.h"
#include "compiler/plan.h"
#include "compiler/scalar.h"
#include "passes/options.h"

namespace faltung {

struct Lowered {
  Program program;                 ///< Its shaders still lack their SPIR-V.
  std::vector<scalar::Code> code;  ///< By shader.
  Plan plan;
};

/// Runs every pass in order. Throws an Error for a program that the limits cannot hold.
Lowered run_passes(Graph graph, const Options& options);

}  // namespace faltung
