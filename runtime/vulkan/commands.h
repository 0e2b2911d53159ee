// Records commands, submits them and waits.
#pragma once

#include "runtime/vulkan/context.h"

namespace faltung::vulkan {

/// Later kernels and copies see all that earlier ones wrote.
void record_barrier(VkCommandBuffer commands);

/// The launch must be bound.
void record_launch(VkCommandBuffer commands, const backend::Launch& launch, const backend::PushBlock& params,
                   backend::Groups first, backend::Groups count);

class Commands final : public backend::Queue {
 public:
  explicit Commands(SharedContext context, backend::Purpose purpose = backend::Purpose::Kernels);

  void launch(const backend::Launch& launch, const backend::PushBlock& params, backend::Groups first,
              backend::Groups count) override;
  void copy(const backend::Range& from, const backend::Range& to) override;
  void fill(const backend::Range& range, uint32_t word) override;
  void finish() override;
  double time(const std::function<void()>& record) override;

  /// The command buffer, begun if it was not.
  VkCommandBuffer recording();
  VkCommandPool pool() const { return *pool_; }
  VkFence fence() const { return *fence_; }

 private:
  SharedContext context_;
  backend::Purpose purpose_;
  Owned<VkCommandPool> pool_;
  Owned<VkFence> fence_;
  Owned<VkQueryPool> timestamps_;
  VkCommandBuffer buffer_ = VK_NULL_HANDLE;
  bool begun_ = false;
};

}  // namespace faltung::vulkan
