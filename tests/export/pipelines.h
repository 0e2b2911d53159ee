// Exports a pipeline, runs it, and compares the outputs with what the host computes.
#pragma once

#include "faltung/options.hpp"
#include "hosts.h"
#include "ir/graph.h"
#include "ir/machine.h"

namespace faltung::testing {

constexpr std::array<std::string_view, 5> runnable_targets{"spirv", "glsl", "hlsl", "msl", "opencl"};

struct Pipeline {
  std::string source;
  Params params;
  std::map<std::string, int64_t> limits;
  double tolerance = 1e-6;  ///< Of the relative L2 error.
  size_t least_dispatches = 1;
  std::map<std::string, Placement> placements;
  bool emulates_i64 = false;
  Machine machine;
  std::map<std::string, int64_t> up_to;  ///< The capacities of its extents. `params` has those in use.
};

Graph graph_of(const Pipeline& pipeline);
void export_to(const std::string& folder, const Pipeline& pipeline, const Graph& graph, std::string_view name);
void check_pipeline(const Pipeline& pipeline, std::span<const std::string_view> targets = runnable_targets);

}  // namespace faltung::testing
