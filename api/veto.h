// A driver's own count of registers overrules the cost model's guess at them.
#pragma once

#include "api/findings.h"
#include "faltung/runtime.hpp"
#include "passes/cost/work.h"

namespace faltung {

/// By dispatch of a run. Empty if the driver does not tell.
std::vector<Allotment> allotments_of(const Executable& executable);

struct Retry {
  Compiled compiled;
  Executable executable;
};

/// Compiles once more, with another schedule for each kernel that spills, or leaves room for too few workgroups,
/// and that `findings` does not speak of. Returns that if it is then the quicker by the model.
std::optional<Retry> veto(const Executable& executable, const Plan& plan, const Options& options, Findings findings,
                          const std::function<Compiled(const Findings&)>& compile);

}  // namespace faltung
