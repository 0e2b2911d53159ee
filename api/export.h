// Compiles a program for another host, and stores it as a folder. runtime/folder.h loads one.
#pragma once

#include <filesystem>

#include "compiler/graph.h"
#include "passes/options.h"
#include "targets/export.h"

namespace faltung {

/// Needs no device. For `options.limits`, take the target's profile unless more is known of the device. Where they
/// go beyond a capped target's, the tighter holds. Equal arguments give equal files.
std::vector<ExportedFile> export_program(Graph graph, const Target& target, Options options);

/// Makes the folder if need be. The files of an earlier export are replaced, once all the new ones are written.
/// No other file is touched: one that is in the way is an Error.
void write_folder(const std::filesystem::path& folder, const std::vector<ExportedFile>& files);

}  // namespace faltung
