#include "tests/api/driver.h"

#include <map>
#include <mutex>

namespace faltung {
namespace {

thread_local int64_t news = 0;

bool fails() { return ++driver().calls == driver().failing_call; }

template <class Create>
VkResult creating(const Create& create) {
  if (fails()) return driver().failure;
  const VkResult result = create();
  driver().objects += result == VK_SUCCESS ? 1 : 0;
  return result;
}

/// With no size, the memory is freed.
void account(VkDeviceMemory memory, int64_t bytes) {
  static std::mutex mutex;
  static auto& sizes = *new std::map<VkDeviceMemory, int64_t>;  // A static Device frees its memory last.
  const std::scoped_lock lock(mutex);
  driver().bytes += bytes - sizes[memory];
  driver().peak_bytes = std::max<int64_t>(driver().peak_bytes, driver().bytes);
  sizes[memory] = bytes;
}

}  // namespace

Driver& driver() {
  static Driver watched;
  return watched;
}

int64_t heap_allocations() { return news; }

}  // namespace faltung

using faltung::account, faltung::creating, faltung::driver, faltung::fails;
using Callbacks = const VkAllocationCallbacks*;

// Declares the real function, and begins its stand-in.
#define WRAP(Result, name, ...)                 \
  extern "C" Result __real_##name(__VA_ARGS__); \
  extern "C" Result __wrap_##name(__VA_ARGS__)

// operator new
WRAP(void*, _Znwm, size_t bytes) {
  ++faltung::news;
  return __real__Znwm(bytes);
}

WRAP(VkResult, vkAllocateMemory, VkDevice device, const VkMemoryAllocateInfo* info, Callbacks host,
     VkDeviceMemory* made) {
  ++driver().allocations;
  const VkResult result = creating([&] { return __real_vkAllocateMemory(device, info, host, made); });
  if (result == VK_SUCCESS) account(*made, static_cast<int64_t>(info->allocationSize));
  return result;
}

WRAP(void, vkFreeMemory, VkDevice device, VkDeviceMemory memory, Callbacks host) {
  --driver().objects;
  account(memory, 0);
  __real_vkFreeMemory(device, memory, host);
}

WRAP(VkResult, vkCreateBuffer, VkDevice device, const VkBufferCreateInfo* info, Callbacks host, VkBuffer* made) {
  return creating([&] { return __real_vkCreateBuffer(device, info, host, made); });
}

WRAP(void, vkDestroyBuffer, VkDevice device, VkBuffer buffer, Callbacks host) {
  --driver().objects;
  __real_vkDestroyBuffer(device, buffer, host);
}

WRAP(VkResult, vkCreateComputePipelines, VkDevice device, VkPipelineCache cache, uint32_t count,
     const VkComputePipelineCreateInfo* infos, Callbacks host, VkPipeline* made) {
  ++driver().pipelines;
  return creating([&] { return __real_vkCreateComputePipelines(device, cache, count, infos, host, made); });
}

WRAP(void, vkDestroyPipeline, VkDevice device, VkPipeline pipeline, Callbacks host) {
  --driver().objects;
  __real_vkDestroyPipeline(device, pipeline, host);
}

WRAP(VkResult, vkCreateDescriptorPool, VkDevice device, const VkDescriptorPoolCreateInfo* info, Callbacks host,
     VkDescriptorPool* made) {
  return creating([&] { return __real_vkCreateDescriptorPool(device, info, host, made); });
}

WRAP(void, vkDestroyDescriptorPool, VkDevice device, VkDescriptorPool pool, Callbacks host) {
  --driver().objects;
  __real_vkDestroyDescriptorPool(device, pool, host);
}

WRAP(VkResult, vkAllocateDescriptorSets, VkDevice device, const VkDescriptorSetAllocateInfo* info,
     VkDescriptorSet* made) {
  ++driver().dispatch_sets;
  return fails() ? driver().failure : __real_vkAllocateDescriptorSets(device, info, made);
}

WRAP(VkResult, vkCreatePipelineCache, VkDevice device, const VkPipelineCacheCreateInfo* info, Callbacks host,
     VkPipelineCache* made) {
  driver().primed_caches += info->initialDataSize > 0 ? 1 : 0;
  return __real_vkCreatePipelineCache(device, info, host, made);
}

WRAP(VkResult, vkQueueSubmit, VkQueue queue, uint32_t count, const VkSubmitInfo* infos, VkFence done) {
  return fails() ? driver().failure : __real_vkQueueSubmit(queue, count, infos, done);
}

WRAP(VkResult, vkWaitForFences, VkDevice device, uint32_t count, const VkFence* fences, VkBool32 all,
     uint64_t timeout) {
  return fails() ? driver().failure : __real_vkWaitForFences(device, count, fences, all, timeout);
}
