#include "runtime/vulkan/pipeline_store.h"

#include <fmt/format.h>

namespace faltung::vulkan {
namespace {

std::string key_of(const Context& context, const Shader& shader, const SlotTypes& slots) {
  std::string key = fmt::format("pipeline {} {} ", context.adapter().cache_identity, context.reports_statistics());
  for (const VkDescriptorType slot : slots) key += slot == VK_DESCRIPTOR_TYPE_STORAGE_IMAGE ? 'i' : 'b';
  key += '\n';
  return key.append(reinterpret_cast<const char*>(shader.spirv.data()), 4 * shader.spirv.size());
}

std::optional<std::string> data_of(VkDevice device, VkPipelineCache cache) {
  size_t bytes = 0;
  if (vkGetPipelineCacheData(device, cache, &bytes, nullptr) != VK_SUCCESS) return std::nullopt;
  std::string data(bytes, '\0');
  if (vkGetPipelineCacheData(device, cache, &bytes, data.data()) != VK_SUCCESS) return std::nullopt;
  data.resize(bytes);
  return data;
}

}  // namespace

PipelineStore::PipelineStore(SharedContext context, const CacheOptions& options)
    : context_(std::move(context)), disk_(options) {}

std::shared_ptr<const Pipeline> PipelineStore::find_or_create(const Shader& shader, const SlotTypes& slots) {
  std::string key = key_of(*context_, shader, slots);
  {
    const std::scoped_lock lock(mutex_);
    const auto known = in_use_.find(key);
    if (auto pipeline = known == in_use_.end() ? nullptr : known->second.lock()) return pipeline;
  }
  std::shared_ptr<const Pipeline> pipeline = create_through_disk(key, shader, slots);
  const std::scoped_lock lock(mutex_);
  std::erase_if(in_use_, [](const auto& entry) { return entry.second.expired(); });
  in_use_.insert_or_assign(std::move(key), pipeline);
  return pipeline;
}

std::shared_ptr<const Pipeline> PipelineStore::create_through_disk(const std::string& key, const Shader& shader,
                                                                   const SlotTypes& slots) const {
  if (!disk_.enabled()) return std::make_shared<Pipeline>(context_, shader, slots, VK_NULL_HANDLE);
  const std::optional<std::string> stored = disk_.find(key);
  const auto cache = create(context_, vkCreatePipelineCache, vkDestroyPipelineCache,
                            {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                             .initialDataSize = stored ? stored->size() : 0,
                             .pInitialData = stored ? stored->data() : nullptr},
                            "opening a pipeline cache");
  auto pipeline = std::make_shared<Pipeline>(context_, shader, slots, *cache);
  if (stored) return pipeline;
  if (const std::optional<std::string> data = data_of(context_->device(), *cache)) disk_.store(key, *data);
  return pipeline;
}

}  // namespace faltung::vulkan
