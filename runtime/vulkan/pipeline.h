// One shader, compiled by the driver.
#pragma once

#include "runtime/pipelines.h"
#include "runtime/vulkan/context.h"

namespace faltung::vulkan {

using SlotTypes = std::vector<VkDescriptorType>;

SlotTypes slot_types(const Program& program, const Dispatch& dispatch);

class Pipeline {
 public:
  Pipeline(const SharedContext& context, const Shader& shader, const SlotTypes& slots, VkPipelineCache cache);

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
