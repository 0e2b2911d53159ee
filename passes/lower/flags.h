// What a standby needs of kernels: that the usual ones tell it when to run, and that its own cost little otherwise.
#pragma once

#include "ir/machine.h"
#include "passes/lower/context.h"

namespace faltung {

/// Stores 0 in the tensor `flag` if the fragment of a step is not finite. A transform spreads such a value over its
/// whole line, so a thread looks at one register.
void clear_unless_finite(Lowering& lowering, int flag, int step);

/// Gives a large dispatch far fewer workgroups, since even those that end at once
/// take time to start. Returns the turns, without their counter, that each must then take.
Turns take_turns(std::array<uint32_t, 3>& groups, const kernel::Kernel& kernel, const Machine& machine);

}  // namespace faltung
