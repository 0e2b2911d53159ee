// Watches the calls that the library makes to Vulkan.
#pragma once

#include <vulkan/vulkan.h>

#include <atomic>

namespace faltung {

struct Driver {
  std::atomic<int> calls = 0;    ///< That allocate, submit or wait.
  std::atomic<int> objects = 0;  ///< Memory, buffers, pipelines and descriptor pools that are alive.
  std::atomic<int> allocations = 0;
  std::atomic<int> pipelines = 0;      ///< Ever created.
  std::atomic<int> primed_caches = 0;  ///< Pipeline caches that were created with data.
  std::atomic<int> dispatch_sets = 0;  ///< Descriptor sets ever allocated.
  std::atomic<int64_t> bytes = 0;      ///< Of the memory that is alive.
  std::atomic<int64_t> peak_bytes = 0;

  /// The call at which `calls` reaches this number fails with `failure`.
  std::atomic<int> failing_call = -1;
  VkResult failure = VK_ERROR_OUT_OF_DEVICE_MEMORY;
};

Driver& driver();

/// The calls of operator new by our own code on this thread so far.
int64_t heap_allocations();

}  // namespace faltung
