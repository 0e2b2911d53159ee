#include "compiler/export.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/machines.h"

namespace faltung {
namespace {

Lowered run_passes_for(const Graph& graph, const Target& target, const Options& options) try {
  return run_passes(graph, options);
} catch (const Error& error) {
  if (error.fault() != Fault::Device) throw;
  // No device is in use, so the fault is the program's.
  const bool lacks_f64 = !profile_named(target.profile).f64;
  throw Error(Fault::Program,
              fmt::format("{}\nnote: the device here is the target {}{}", error.what(), target.name,
                          lacks_f64 ? ", which has no f64" : ""),
              error.span());
}

/// Shaders for an unknown device ask for no optional feature that the program did not.
void emulate_optional_types(const Graph& graph, const Target& target, Limits& limits) {
  if (target.wide == Wide::None) limits.f64 = limits.i64 = false;
  if (target.wide == Wide::All || intersect(limits, profile_named(target.profile)) != limits) return;
  limits.f64 = limits.f64 && graph.names_f64;
  for (NodeId id = 0; id < graph.size(); ++id) limits.i64 = limits.i64 && graph[id].type != Type::I64;
}

}  // namespace

Lowered lower_for(const Graph& graph, const Target& target, Options options) {
  for (const auto& [name, placement] : options.placements) {
    if (std::ranges::none_of(placement.strides, [](int64_t stride) { return stride < 0; })) continue;
    throw Error(Fault::Usage, fmt::format("cannot place '{}': a manifest holds no negative stride", name));
  }
  if (target.capped) options.limits = intersect(options.limits, profile_named(target.profile));
  emulate_optional_types(graph, target, options.limits);
  options.machine.quirks = target.quirks;
  options.machine.backend = machine_for_profile(target.profile).backend;
  if (options.verify) verify(graph);
  return run_passes_for(graph, target, options);
}

std::vector<ExportedFile> export_program(const Graph& graph, const Target& target, Options options,
                                         std::string_view prefix) {
  Lowered lowered = lower_for(graph, target, std::move(options));
  return export_files(std::move(lowered.program), std::move(lowered.code), target, prefix);
}

}  // namespace faltung
