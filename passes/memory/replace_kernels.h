#pragma once

#include <algorithm>

#include "ir/kernel.h"

namespace faltung {

/// A kernel that does the same to the tensors that `renamed` gives, and that no tuning counts.
inline kernel::Kernel on_other_tensors(kernel::Kernel kernel, const std::function<int(int)>& renamed) {
  kernel.place = -1;
  for (kernel::Expression& expression : kernel.expressions) {
    if (auto* load = std::get_if<kernel::Load>(&expression.operation)) load->tensor = renamed(load->tensor);
  }
  for (kernel::Step& step : kernel.steps) {
    if (auto* store = std::get_if<kernel::Store>(&step.action)) store->tensor = renamed(store->tensor);
  }
  return kernel;
}

/// Puts in the place of each kernel's statement, inside loops too, the statements that `replacement` gives for it.
inline void replace_kernels(
    kernel::Sequence& sequence,
    const std::function<std::vector<kernel::Statement>(const kernel::Statement&)>& replacement) {
  const auto replace = [&](const auto& self, std::vector<kernel::Statement>& statements) -> void {
    std::vector<kernel::Statement> result;
    for (kernel::Statement& statement : statements) {
      self(self, statement.body);
      std::ranges::copy(statement.kernel >= 0 ? replacement(statement) : std::vector{statement},
                        std::back_inserter(result));
    }
    statements = std::move(result);
  };
  replace(replace, sequence.setup);
  replace(replace, sequence.run);
}

}  // namespace faltung
