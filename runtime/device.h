// What the copies of a Device share.
#pragma once

#include "faltung/device.hpp"
#include "runtime/vulkan/pipeline_store.h"
#include "runtime/vulkan/staging.h"

namespace faltung {

struct Device::State {
  State(vulkan::SharedContext opened, const DeviceOptions& options);

  vulkan::SharedContext context;
  vulkan::Staging staging;
  vulkan::PipelineStore pipelines;
};

}  // namespace faltung
