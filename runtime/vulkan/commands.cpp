#include "runtime/vulkan/commands.h"

#include <thread>

#include "runtime/vulkan/pipeline.h"

namespace faltung::vulkan {
namespace {

constexpr VkPipelineStageFlags our_stages = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags our_writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
constexpr VkAccessFlags our_reads = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;

void publish_writes(VkCommandBuffer commands, VkPipelineStageFlags to_stages, VkAccessFlags to_accesses) {
  const VkMemoryBarrier barrier{
      .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER, .srcAccessMask = our_writes, .dstAccessMask = to_accesses};
  vkCmdPipelineBarrier(commands, our_stages, to_stages, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

}  // namespace

void record_barrier(VkCommandBuffer commands) { publish_writes(commands, our_stages, our_reads | our_writes); }

void record_launch(VkCommandBuffer commands, const backend::Launch& launch, const backend::PushBlock& params,
                   backend::Groups first, backend::Groups count) {
  const auto& pipeline = static_cast<const ComputePipeline&>(*launch.kernel);
  auto* set = static_cast<VkDescriptorSet>(launch.binding);
  const bool from_start = first == backend::Groups{};
  if (launch.waits) record_barrier(commands);
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                    from_start ? pipeline.handle() : pipeline.handle_for_slices(*launch.shader));
  vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.layout(), 0, 1, &set, 0, nullptr);
  if (!launch.shader->push_constants.empty())
    vkCmdPushConstants(commands, pipeline.layout(), VK_SHADER_STAGE_COMPUTE_BIT, 0, params.size(), params.data());
  if (from_start) return vkCmdDispatch(commands, count[0], count[1], count[2]);
  vkCmdDispatchBase(commands, first[0], first[1], first[2], count[0], count[1], count[2]);
}

Commands::Commands(SharedContext context, backend::Purpose purpose)
    : context_(std::move(context)), purpose_(purpose) {
  constexpr std::string_view doing = "making a command buffer";
  pool_ = create(context_, vkCreateCommandPool, vkDestroyCommandPool,
                 {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                  .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                  .queueFamilyIndex = context_->adapter().queue_family},
                 doing);
  fence_ = create(context_, vkCreateFence, vkDestroyFence, {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, doing);
  const VkCommandBufferAllocateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = *pool_, .commandBufferCount = 1};
  check(vkAllocateCommandBuffers(context_->device(), &info, &buffer_), doing);
}

VkCommandBuffer Commands::recording() {
  if (!begun_) {
    const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                        .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    check(vkBeginCommandBuffer(buffer_, &info), "recording commands");
    begun_ = true;
    record_barrier(buffer_);
  }
  return buffer_;
}

void Commands::launch(const backend::Launch& launch, const backend::PushBlock& params, backend::Groups first,
                      backend::Groups count) {
  record_launch(recording(), launch, params, first, count);
}

void Commands::copy(const backend::Range& from, const backend::Range& to) {
  const VkBufferCopy region{static_cast<VkDeviceSize>(from.offset), static_cast<VkDeviceSize>(to.offset),
                            static_cast<VkDeviceSize>(to.bytes)};
  vkCmdCopyBuffer(recording(), static_cast<VkBuffer>(from.handle), static_cast<VkBuffer>(to.handle), 1, &region);
}

void Commands::fill(const backend::Range& range, uint32_t word) {
  vkCmdFillBuffer(recording(), static_cast<VkBuffer>(range.handle), range.offset, range.bytes, word);
}

void Commands::finish() {
  if (!std::exchange(begun_, false)) return;
  publish_writes(buffer_, VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
  check(vkEndCommandBuffer(buffer_), "recording commands");
  VkFence done = *fence_;
  check(vkResetFences(context_->device(), 1, &done), "running");
  context_->submit(purpose_, buffer_, done);
  const VkResult waited = vkWaitForFences(context_->device(), 1, &done, VK_TRUE, UINT64_MAX);
  // A wait can fail while the work goes on, and the caller is about to free what that work uses.
  while (waited < VK_SUCCESS && vkGetFenceStatus(context_->device(), done) == VK_NOT_READY)
    std::this_thread::yield();
  context_->check_work(waited, "running");
}

double Commands::time(const std::function<void()>& record) {
  const Adapter& adapter = context_->adapter();
  if (adapter.timestamp_bits == 0)
    throw Error(Fault::Device, adapter.info.name + " has no timestamps to time with");
  if (!*timestamps_) {
    timestamps_ = create(
        context_, vkCreateQueryPool, vkDestroyQueryPool,
        {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, .queryType = VK_QUERY_TYPE_TIMESTAMP, .queryCount = 2},
        "making timestamps");
  }
  vkCmdResetQueryPool(recording(), *timestamps_, 0, 2);
  vkCmdWriteTimestamp(recording(), VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, *timestamps_, 0);
  record();
  vkCmdWriteTimestamp(recording(), VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, *timestamps_, 1);
  finish();
  std::array<uint64_t, 2> ticks{};
  check(vkGetQueryPoolResults(context_->device(), *timestamps_, 0, 2, sizeof ticks, ticks.data(), sizeof ticks[0],
                              VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
        "reading timestamps");
  const uint64_t elapsed = (ticks[1] - ticks[0]) & (UINT64_MAX >> (64 - adapter.timestamp_bits));
  return static_cast<double>(elapsed) * adapter.timestamp_period_ns * 1e-6;
}

}  // namespace faltung::vulkan
