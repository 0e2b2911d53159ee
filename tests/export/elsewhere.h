// Hands the tests' exports to toolchains that scripts/test does not need.
//
// FALTUNG_WGSL_HOST is a command that runs a folder of WGSL. Its argument is the folder, where it finds
// "params.bin" (doubles) and "BUFFER.PIECE.bin", and it leaves the buffers there as the run does. FALTUNG_KEEP_HLSL
// is a folder that collects the HLSL. With either, the usual targets are not run.
#pragma once

#include "hosts.h"

namespace faltung::testing {

/// Exports for a target into a folder.
using Exporter = std::function<void(const std::string& folder, std::string_view target)>;

/// The `usual` ones, unless the environment asks for others. Neither WGSL nor HLSL has f64.
std::vector<std::string_view> targets_to_run(std::span<const std::string_view> usual, const Exporter& export_to,
                                             bool needs_f64 = false);

Arrays run_wgsl(const Call& call, const std::filesystem::path& folder);

}  // namespace faltung::testing
