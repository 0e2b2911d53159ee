// Compiles a program for another host. program/folder.h stores and loads the files.
#pragma once

#include "compiler/passes.h"
#include "targets/export.h"

namespace faltung {

/// Needs no device. For `options.limits`, take the target's profile unless more is known of the device. Where they
/// go beyond a capped target's, the tighter holds. Equal arguments give equal files.
std::vector<ExportedFile> export_program(const Graph& graph, const Target& target, Options options,
                                         std::string_view prefix = "");

/// The part of that which comes before `export_files`, for a caller who also wants the plan.
Lowered lower_for(const Graph& graph, const Target& target, Options options);

}  // namespace faltung
