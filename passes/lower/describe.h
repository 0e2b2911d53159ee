#pragma once

#include "compiler/kernel.h"
#include "compiler/plan.h"
#include "compiler/scalar.h"

namespace faltung {

/// The plan's entry for a dispatch of some of a kernel's lines, but for its place in the program.
KernelPlan describe(const kernel::Kernel& kernel, const kernel::Pipeline& pipeline,
                    const std::vector<Interval>& lines, const scalar::Code& code);

}  // namespace faltung
