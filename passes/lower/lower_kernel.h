// One dispatch of a kernel as scalar code.
#pragma once

#include "passes/lower/memory.h"
#include "passes/lower/tables.h"
#include "passes/options.h"

namespace faltung {

/// The part of a kernel's work that one dispatch does.
struct Share {
  std::vector<Interval> lines;  ///< By axis.
  std::vector<int> stores;      ///< The steps that store.
  Writable writable;
  int gate = -1;     ///< A tensor of one I32, if any. The dispatch does nothing unless it is 0.
  int watched = -1;  ///< A tensor of one I32, if any, that an inverse transform clears if its result is not finite.
  bool seldom = false;  ///< The gate is mostly closed, so the dispatch is to have few workgroups.
};

struct LoweredKernel {
  scalar::Code code;
  std::vector<Binding> bindings;
  std::array<uint32_t, 3> groups;
};

/// The steps that the stores need, themselves included, in order.
std::vector<int> steps_for(const kernel::Kernel& kernel, const std::vector<int>& stores);

LoweredKernel lower_kernel(const std::string& name, const kernel::Kernel& kernel, const Share& share,
                           const kernel::Sequence& sequence, const std::vector<Buffer>& buffers, Tables& tables,
                           const Options& options);

}  // namespace faltung
