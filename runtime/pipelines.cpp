#include "runtime/pipelines.h"

#include "runtime/device.h"
#include "runtime/parallel.h"
#include "runtime/steps.h"
#include "runtime/vulkan/pipeline.h"

namespace faltung {

Pipelines::Pipelines(const Device& device, const Program& program, int threads)
    : pipelines_(program.shaders.size()) {
  std::vector<std::optional<int>> slots(program.shaders.size());
  for (const Dispatch* dispatch : dispatches_of(program)) {
    const int count = static_cast<int>(dispatch->bindings.size());
    ensure(slots.at(dispatch->shader).value_or(count) == count, "dispatches of one shader differ in their slots");
    slots[dispatch->shader] = count;
  }
  const auto compile = [&](int64_t i) {
    if (slots[i])
      pipelines_[i] = std::make_shared<vulkan::Pipeline>(device.state().context, program.shaders[i], *slots[i]);
  };
  parallel_for(std::ssize(pipelines_), compile, threads);
}

const KernelStatistics& Pipelines::statistics(int shader) const {
  ensure(pipelines_.at(shader) != nullptr, "a shader that is never dispatched has no statistics");
  return pipelines_[shader]->statistics();
}

}  // namespace faltung
