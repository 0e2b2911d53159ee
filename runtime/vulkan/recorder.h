// Turns a program's steps into commands.
#pragma once

#include <unordered_map>

#include "runtime/buffers.h"
#include "runtime/pipelines.h"
#include "runtime/vulkan/commands.h"

namespace faltung::vulkan {

class Recorder {
 public:
  /// Binds the buffers to every dispatch of the program. The three must outlive it.
  Recorder(const SharedContext& context, const Program& program, const Pipelines& pipelines,
           const Buffers& buffers);

  /// Records steps of the program, with a barrier after each dispatch. `params` has a value for each of its params.
  /// A long loop is submitted in parts on the way, so that no command buffer grows with its count.
  void record(Commands& commands, const std::vector<Step>& steps, std::span<const double> params);
  void record(Commands& commands, const Dispatch& dispatch, std::span<const double> params);

 private:
  const Program& program_;
  const Pipelines& pipelines_;
  Owned<VkDescriptorPool> pool_;
  std::unordered_map<const Dispatch*, VkDescriptorSet> sets_;
};

}  // namespace faltung::vulkan
