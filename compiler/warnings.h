// Finds the lines of a program that take far more than its arrays suggest.
#pragma once

#include "ir/kernel.h"
#include "ir/machine.h"
#include "ir/plan.h"

namespace faltung {

/// For the line whose work would take longest, if that is far longer than a copy of the arrays, and for the line of
/// the largest temporary, if those need several times their memory. `graph` is as fusion took it.
std::vector<std::string> warnings_for(const Graph& graph, const Plan& plan, const Machine& machine);

}  // namespace faltung
