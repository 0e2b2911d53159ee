// Joins the stages: text -> graph -> scalar code -> the back end's language.
#pragma once

#include "dsl/dsl.h"
#include "ir/plan.h"
#include "passes/options.h"

namespace faltung {

struct Compiled {
  Program program;
  Plan plan;
  double compile_ms =
      0;  ///< From what `compile` was given to the kernels' code. The driver's share is still to come.
};

/// The name under which `Options::observe` is shown the graph before any pass.
constexpr std::string_view first_graph = "elaborate";

/// Needs no device, and may be called from many threads.
Compiled compile(Source source, const dsl::Bindings& bindings, const Options& options);
Compiled compile(const dsl::Module& module, const dsl::Bindings& bindings, const Options& options);
Compiled compile(const Graph& graph, const Options& options);

}  // namespace faltung
