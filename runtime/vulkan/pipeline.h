// One shader, compiled by the driver.
#pragma once

#include "runtime/pipelines.h"
#include "runtime/vulkan/context.h"

namespace faltung::vulkan {

class Pipeline {
 public:
  Pipeline(const SharedContext& context, const Shader& shader, int slots);

  VkPipeline handle() const { return *pipeline_; }
  VkPipelineLayout layout() const { return *layout_; }
  VkDescriptorSetLayout set_layout() const { return *set_layout_; }
  const KernelStatistics& statistics() const { return statistics_; }

 private:
  Owned<VkDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout> layout_;
  Owned<VkPipeline> pipeline_;
  KernelStatistics statistics_;
};

}  // namespace faltung::vulkan
