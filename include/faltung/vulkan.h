/* For a C application that has a Vulkan device of its own. vulkan.hpp states the contracts. */
#pragma once

#include <vulkan/vulkan_core.h>

#include "faltung/runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct faltung_recorder faltung_recorder;

typedef struct faltung_vulkan_device {
  VkPhysicalDevice physical;
  VkDevice device;
  VkPhysicalDeviceFeatures enabled;
  uint32_t queue_family;
  VkQueue queue;
} faltung_vulkan_device;

typedef struct faltung_buffer_range {
  VkBuffer buffer;
  VkDeviceSize offset;
  VkDeviceSize bytes;
} faltung_buffer_range;

/* An image if it has one, and otherwise the ranges. */
typedef struct faltung_resource {
  const char* name;
  size_t range_count;
  const faltung_buffer_range* ranges;
  VkImageView image;
  VkImageLayout layout; /* Zero means GENERAL. */
} faltung_resource;

typedef struct faltung_param {
  const char* name;
  double value;
} faltung_param;

FALTUNG_API faltung_status faltung_limits_of(VkPhysicalDevice physical, faltung_limits* limits,
                                             faltung_error** error);
FALTUNG_API faltung_status faltung_device_adopt(const faltung_vulkan_device* vulkan,
                                                const faltung_cache_options* cache, faltung_device** device,
                                                faltung_error** error);

FALTUNG_API faltung_status faltung_recorder_create(const faltung_executable* executable, size_t count,
                                                   const faltung_resource* resources, size_t scratch_count,
                                                   const faltung_buffer_range* scratch, faltung_recorder** recorder,
                                                   faltung_error** error);
/* The same, with the memory for the tables and for setup's results too. */
FALTUNG_API faltung_status faltung_recorder_create_in(const faltung_executable* executable, size_t count,
                                                      const faltung_resource* resources, size_t scratch_count,
                                                      const faltung_buffer_range* scratch, size_t setup_count,
                                                      const faltung_buffer_range* setup,
                                                      faltung_recorder** recorder, faltung_error** error);
FALTUNG_API faltung_status faltung_recorder_with(const faltung_recorder* recorder, size_t count,
                                                 const faltung_resource* changed, faltung_recorder** other,
                                                 faltung_error** error);
FALTUNG_API faltung_status faltung_recorder_record_setup(const faltung_recorder* recorder, VkCommandBuffer commands,
                                                         faltung_error** error);
/* Allocates only for more than 128 params. */
FALTUNG_API faltung_status faltung_recorder_record(const faltung_recorder* recorder, VkCommandBuffer commands,
                                                   size_t count, const faltung_param* params,
                                                   faltung_error** error);
FALTUNG_API void faltung_recorder_free(faltung_recorder* recorder);

#ifdef __cplusplus
}
#endif
