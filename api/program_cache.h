// Spares the compiler from compiling a program twice.
#pragma once

#include "api/findings.h"
#include "base/disk_cache.h"

namespace faltung {

/// The program that `compile_tuned` gives, from the cache if it is there. `Options::observe` sees nothing then.
Program compile_through(const DiskCache& cache, const dsl::Module& module,
                        const std::map<std::string, int64_t>& sizes, const Options& options,
                        const Findings& findings = {});

/// What `decide` makes of that program, given the `evidence`: another one, or nothing. It is asked only once.
std::optional<Program> verdict_through(const DiskCache& cache, const dsl::Module& module,
                                       const std::map<std::string, int64_t>& sizes, const Options& options,
                                       const Findings& findings, std::span<const std::byte> evidence,
                                       const std::function<std::optional<Program>()>& decide);

}  // namespace faltung
