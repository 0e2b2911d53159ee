// Includes VkFFT's Vulkan back end.
#pragma once

#include <glslang/Public/resource_limits_c.h>

#define VKFFT_BACKEND 0

#ifdef VKFFT_LISTS_OLD_LIMITS
/// Debian 12's VkFFT lists glslang's limits by position, as they were before Debian 12's glslang added some, and so
/// does not compile. This type takes that list and hands on glslang's defaults, which it was a copy of.
struct OldGlslangLimits {
  int counts[93];
  glslang_limits_t limits;

  const glslang_resource_t* operator&() const { return glslang_default_resource(); }
};
#define glslang_resource_t OldGlslangLimits
#endif

#include <vkFFT.h>

#undef glslang_resource_t
