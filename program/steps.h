// Walks over a program's steps.
#pragma once

#include <functional>

#include "faltung/program.hpp"

namespace faltung {

/// In order, with a loop's body once: as a Plan lists its kernels.
std::vector<const Dispatch*> dispatches_of(const std::vector<Step>& steps);
/// Setup's, then the run's.
std::vector<const Dispatch*> dispatches_of(const Program& program);

/// The value of each of a program's params, by its place.
using ParamValues = std::function<double(int)>;

/// Visits the dispatches as they run, with a loop's body once a round.
void unroll(const std::vector<Step>& steps, const ParamValues& params,
            const std::function<void(const Dispatch&)>& visit);

/// The name of a shader whose workgroups wait for one another starts so. It does nothing unless the dispatch before
/// it has just cleared their counters.
constexpr std::string_view ring_prefix = "ring";

}  // namespace faltung
