// A program's shaders, compiled by the driver.
#pragma once

#include "faltung/device.hpp"
#include "faltung/program.hpp"

namespace faltung {

namespace vulkan {
class Pipeline;
}

/// What the driver tells of a kernel, if it has VK_KHR_pipeline_executable_properties.
struct KernelStatistics {
  std::optional<int64_t> registers;                       ///< For one thread.
  std::optional<int64_t> local_bytes;                     ///< Above 0 when registers have spilled.
  std::vector<std::pair<std::string, int64_t>> reported;  ///< Every figure, under the driver's own names.
};

/// Allocates no buffers, and may be made on many threads at once. Copies share the pipelines.
class Pipelines {
 public:
  /// Compiles on at most `threads` threads (0: one a core).
  Pipelines(const Device& device, const Program& program, int threads = 0);

  const KernelStatistics& statistics(int shader) const;
  const vulkan::Pipeline& operator[](int shader) const { return *pipelines_.at(shader); }

 private:
  std::vector<std::shared_ptr<const vulkan::Pipeline>> pipelines_;
};

}  // namespace faltung
