#pragma once

#include "ir/kernel.h"
#include "ir/plan.h"
#include "ir/scalar.h"

namespace faltung {

/// "load x", "mul", or nothing for what only moves values about.
std::string name_of(const kernel::Expression& expression, const kernel::Sequence& sequence);
/// "fft 4096", "sum of 30", "store y"
std::string name_of(const kernel::Step& step, const kernel::Sequence& sequence);

/// The plan's entry for a dispatch of some of a kernel's lines, but for its place in the program.
KernelPlan describe(const kernel::Kernel& kernel, const kernel::Sequence& sequence,
                    const std::vector<Interval>& lines, const scalar::Code& code);

/// One plan for the dispatch of a ring, from those of its phases.
KernelPlan describe_ring(const kernel::Ring& ring, std::span<const KernelPlan> phases, const scalar::Code& code,
                         int64_t groups);

}  // namespace faltung
