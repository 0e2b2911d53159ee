#include "runtime/vulkan/recorder.h"

#include <algorithm>
#include <cstring>

#include "runtime/steps.h"
#include "runtime/vulkan/pipeline.h"
#include "runtime/vulkan/staging.h"

namespace faltung::vulkan {
namespace {

using PushBlock = std::array<std::byte, push_constant_bytes>;

template <class T>
void put(PushBlock& block, int offset, T value) {
  ensure(offset >= 0 && offset + sizeof value <= block.size(), "a param lies outside the push constants");
  std::memcpy(&block[offset], &value, sizeof value);
}

PushBlock push_block(const Shader& shader, std::span<const double> params) {
  PushBlock block{};
  for (const PushConstant& constant : shader.push_constants) {
    const double value = constant.param < 0 ? constant.size : params[constant.param];
    switch (constant.type) {
      case Type::F32: put(block, constant.offset, static_cast<float>(value)); break;
      case Type::F64: put(block, constant.offset, value); break;
      case Type::I32: put(block, constant.offset, static_cast<int32_t>(value)); break;
      default: throw Bug("a push constant is not an f32, f64 or i32");
    }
  }
  return block;
}

int64_t rounds_of(const Repeat& repeat, std::span<const double> params) {
  return repeat.count.param < 0 ? repeat.count.fixed : static_cast<int64_t>(params[repeat.count.param]);
}

bool does_nothing(const Step& step, std::span<const double> params) {
  const auto* repeat = std::get_if<Repeat>(&step);
  return repeat && (rounds_of(*repeat, params) <= 0 || std::ranges::all_of(repeat->body, [&](const Step& inner) {
                      return does_nothing(inner, params);
                    }));
}

void bind(VkDevice device, VkDescriptorSet set, const Dispatch& dispatch, const Buffers& buffers) {
  for (uint32_t slot = 0; slot < dispatch.bindings.size(); ++slot) {
    const Range range = buffers.range_of(dispatch.bindings[slot]);
    const VkDescriptorBufferInfo info{range.buffer, static_cast<VkDeviceSize>(range.offset),
                                      static_cast<VkDeviceSize>(range.bytes)};
    const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstSet = set,
                                     .dstBinding = slot,
                                     .descriptorCount = 1,
                                     .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                     .pBufferInfo = &info};
    vkUpdateDescriptorSets(device, 1, &write, 0, nullptr);
  }
}

}  // namespace

Recorder::Recorder(const SharedContext& context, const Program& program, const Pipelines& pipelines,
                   const Buffers& buffers)
    : program_(program), pipelines_(pipelines) {
  constexpr std::string_view doing = "binding buffers";
  const std::vector<const Dispatch*> dispatches = dispatches_of(program);
  VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1};  // A pool may not be empty.
  for (const Dispatch* dispatch : dispatches) size.descriptorCount += dispatch->bindings.size();
  pool_ = create(context, vkCreateDescriptorPool, vkDestroyDescriptorPool,
                 {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                  .maxSets = static_cast<uint32_t>(dispatches.size() + 1),
                  .poolSizeCount = 1,
                  .pPoolSizes = &size},
                 doing);
  for (const Dispatch* dispatch : dispatches) {
    VkDescriptorSetLayout layout = pipelines[dispatch->shader].set_layout();
    const VkDescriptorSetAllocateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                           .descriptorPool = *pool_,
                                           .descriptorSetCount = 1,
                                           .pSetLayouts = &layout};
    check(vkAllocateDescriptorSets(context->device(), &info, &sets_[dispatch]), doing);
    bind(context->device(), sets_[dispatch], *dispatch, buffers);
  }
}

void Recorder::record(Commands& commands, const std::vector<Step>& steps, std::span<const double> params) {
  for (const Step& step : steps) {
    if (const auto* dispatch = std::get_if<Dispatch>(&step)) {
      record(commands, *dispatch, params);
    } else if (!does_nothing(step, params)) {
      const auto& repeat = std::get<Repeat>(step);
      for (int64_t left = rounds_of(repeat, params); left > 0; --left) record(commands, repeat.body, params);
    }
  }
}

void Recorder::record(Commands& commands, const Dispatch& dispatch, std::span<const double> params) {
  const Pipeline& pipeline = pipelines_[dispatch.shader];
  const Shader& shader = program_.shaders[dispatch.shader];
  VkCommandBuffer buffer = commands.recording();
  vkCmdBindPipeline(buffer, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.handle());
  vkCmdBindDescriptorSets(buffer, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.layout(), 0, 1, &sets_.at(&dispatch), 0,
                          nullptr);
  if (!shader.push_constants.empty()) {
    const PushBlock block = push_block(shader, params);
    vkCmdPushConstants(buffer, pipeline.layout(), VK_SHADER_STAGE_COMPUTE_BIT, 0, block.size(), block.data());
  }
  vkCmdDispatch(buffer, dispatch.groups[0], dispatch.groups[1], dispatch.groups[2]);
  commands.barrier();
  commands.finish_if_long();
}

}  // namespace faltung::vulkan
