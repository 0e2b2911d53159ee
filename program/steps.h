// Walks over a program's steps.
#pragma once

#include <functional>

#include "faltung/program.hpp"

namespace faltung {

/// In order, with a loop's body once: as a Plan lists its kernels.
std::vector<const Dispatch*> dispatches_of(const std::vector<Step>& steps);
/// Setup's, then the run's.
std::vector<const Dispatch*> dispatches_of(const Program& program);

/// Whether each step has to wait for those before it, and last whether what follows them all has. It has.
std::vector<bool> barriers_in(const std::vector<Step>& steps);

/// The value of each of a program's params, by its place.
using ParamValues = std::function<double(int)>;

/// How a host that can wait for the device learns that a loop has stopped.
struct Lookout {
  int64_t patience = 0;  ///< The dispatches of a loop before the first look. Each later one takes twice as many.
  std::function<bool(int buffer)> has_stopped;  ///< Whether the buffer's first word is not 0, by now.
};

/// Visits the dispatches as they run, with a loop's body once a round.
void unroll(const std::vector<Step>& steps, const ParamValues& params,
            const std::function<void(const Dispatch&)>& visit, const Lookout& lookout = {});

/// The name of a shader whose workgroups wait for one another starts so. It does nothing unless the dispatch before
/// it has just cleared their counters.
constexpr std::string_view ring_prefix = "ring";

}  // namespace faltung
