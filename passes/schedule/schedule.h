#pragma once

#include "passes/cost/work.h"
#include "passes/schedule/pins.h"

namespace faltung {

/// The quickest schedule for one kernel that keeps to the pins.
kernel::Schedule choose_schedule(const kernel::Kernel& kernel, const kernel::Sequence& sequence,
                                 const Options& options, const Pins& pins = {});

/// The best few others that are not `known`, for a tuner to time.
std::vector<Pins> alternatives(const kernel::Kernel& kernel, const kernel::Sequence& sequence,
                               const Options& options, size_t count, std::vector<Pins> known = {});

/// The kernel's time, now that a driver has allotted its registers. Zero if it has no transform.
double seconds_with(Allotment allotment, const kernel::Kernel& kernel, const kernel::Sequence& sequence,
                    const Options& options);

/// Another schedule, if that allotment leaves the kernel much slower than the other is likely to be.
std::optional<Pins> second_choice(Allotment allotment, const kernel::Kernel& kernel,
                                  const kernel::Sequence& sequence, const Options& options);

}  // namespace faltung
