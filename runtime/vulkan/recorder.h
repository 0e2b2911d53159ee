// Turns a program's steps into commands.
#pragma once

#include <unordered_map>

#include "runtime/pipelines.h"
#include "runtime/vulkan/staging.h"

namespace faltung::vulkan {

/// The value of each of a program's params, by its place.
using ParamValues = std::function<double(int)>;

/// A program with memory bound to every dispatch. It never changes, so any number of threads may record it.
class BoundProgram {
 public:
  /// The program and its pipelines must outlive it.
  BoundProgram(const SharedContext& context, const Program& program, const Pipelines& pipelines,
               const std::function<Range(const Binding&)>& range_of);

  /// With a barrier after each dispatch. A long loop is submitted in parts on the way, so that no command buffer
  /// grows with its count.
  void record(Commands& commands, const std::vector<Step>& steps, std::span<const double> params) const;
  void record(Commands& commands, const Dispatch& dispatch, std::span<const double> params) const;
  /// For an application's command buffer: with a barrier before each dispatch, and no allocation.
  void record(VkCommandBuffer commands, const std::vector<Step>& steps, const ParamValues& params) const;

 private:
  template <class Visit>
  static void unroll(const std::vector<Step>& steps, const ParamValues& params, const Visit& visit);
  void record_dispatch(VkCommandBuffer buffer, const Dispatch& dispatch, const ParamValues& params) const;

  const Program& program_;
  const Pipelines& pipelines_;
  Owned<VkDescriptorPool> pool_;
  std::unordered_map<const Dispatch*, VkDescriptorSet> sets_;
};

}  // namespace faltung::vulkan
