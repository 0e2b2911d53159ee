// Writes a job's results to their files.
#pragma once

#include "cli/job.h"

namespace faltung::cli {

/// By the outputs' names.
using Results = std::map<std::string, FileArray>;

/// Checks --depth and --rate.
void require_sample_options(const Invocation& invocation);

/// Throws unless each output's format can hold it.
void require_fitting_formats(const Job& job, const std::vector<Port>& ports, const Invocation& invocation);

/// No file gets its name until all are written. Returns warnings of what was lost.
std::vector<std::string> write_outputs(const Job& job, Results results, const Invocation& invocation);

}  // namespace faltung::cli
