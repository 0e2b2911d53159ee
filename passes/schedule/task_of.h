// What a kernel asks of a core, as the cost model sees it.
#pragma once

#include "passes/cost/task.h"
#include "passes/schedule/traffic.h"

namespace faltung {

/// For a kernel with a transform.
Task task_of(const kernel::Kernel& kernel, const Traffic& traffic);

/// The same task, with the transform of another step.
Task with_transform(Task task, const kernel::Step& step);

}  // namespace faltung
