// Records commands, submits them and waits.
#pragma once

#include <functional>

#include "runtime/vulkan/context.h"

namespace faltung::vulkan {

/// Later kernels and copies see all that earlier ones wrote.
void record_barrier(VkCommandBuffer commands);

/// For one thread at a time. What it records sees all that had finished before.
class Commands {
 public:
  explicit Commands(SharedContext context, Lane lane = Lane::Kernels);

  /// The command buffer, begun if it was not.
  VkCommandBuffer recording();
  void barrier();
  /// Submits what was recorded, waits for it, and leaves its results visible to the host.
  void finish();
  /// The same, once the command buffer has thousands of barriers.
  void finish_if_long();
  /// Finishes what `record` records, and returns the milliseconds that the device took. `record` may call finish().
  double time(const std::function<void()>& record);

  VkCommandPool pool() const { return *pool_; }
  VkFence fence() const { return *fence_; }

 private:
  SharedContext context_;
  Lane lane_;
  Owned<VkCommandPool> pool_;
  Owned<VkFence> fence_;
  Owned<VkQueryPool> timestamps_;
  VkCommandBuffer buffer_ = VK_NULL_HANDLE;
  bool begun_ = false;
  int barriers_ = 0;
};

}  // namespace faltung::vulkan
