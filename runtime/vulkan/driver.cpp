// The Vulkan back end, on a device of our own or of the application's.
#include <fmt/core.h>

#include "runtime/device.h"
#include "runtime/library.h"
#include "runtime/vulkan/commands.h"
#include "runtime/vulkan/image.h"
#include "runtime/vulkan/pipeline.h"

namespace faltung {
namespace vulkan {
namespace {

using namespace backend;

class VulkanDriver final : public Driver {
 public:
  explicit VulkanDriver(SharedContext context) : allocator_(std::make_shared<Allocator>(std::move(context))) {}

  const SharedContext& context() const { return allocator_->context(); }

  const DeviceInfo& info() const override { return context()->adapter().info; }
  std::string identity() const override {
    return fmt::format("vulkan {} {}", context()->adapter().cache_identity, context()->reports_statistics());
  }
  void* native_context() const override { return context()->device(); }
  bool is_lost() const override { return context()->is_lost(); }
  int64_t free_memory() const override { return vulkan::free_memory(context()->adapter()); }
  int64_t alignment() const override { return context()->adapter().binding_alignment; }
  backend::Hardware hardware() const override { return {.cores = context()->adapter().cores}; }
  bool slices() const override { return context()->adapter().takes_base; }
  bool has_fast_math() const override {
    const FloatControls& controls = context()->adapter().float_controls;
    return !controls.f32 || (info().limits.f64 && !controls.f64);
  }
  std::vector<std::string> take_messages() const override {
    return context()->instance() ? context()->instance()->take_messages() : std::vector<std::string>{};
  }

  std::shared_ptr<Memory> allocate(int64_t bytes, Place place, std::string_view purpose) override {
    return std::make_shared<Allocation>(allocator_, bytes, place, purpose);
  }
  std::shared_ptr<backend::Image> allocate_image(ImageFormat format, const Shape& shape,
                                                 std::string_view purpose) override {
    return std::make_shared<vulkan::Image>(allocator_, format, shape, purpose);
  }
  std::shared_ptr<const Kernel> load(const Shader& shader, const SlotKinds& slots, std::string* compiled) override {
    return std::make_shared<ComputePipeline>(context(), shader, slots, compiled);
  }
  std::shared_ptr<void> bind(std::span<Launch> launches) override {
    return std::make_shared<Owned<VkDescriptorPool>>(bind_launches(context(), launches));
  }
  std::unique_ptr<Queue> queue(Purpose purpose) override { return std::make_unique<Commands>(context(), purpose); }

 private:
  std::shared_ptr<Allocator> allocator_;
};

}  // namespace

const SharedContext& context_of(const Device& device) {
  if (const auto* driver = dynamic_cast<const VulkanDriver*>(&driver_of(device))) return driver->context();
  throw Error(Fault::Usage, fmt::format("this needs a Vulkan device, not one of {}", name_of(device.backend())));
}

}  // namespace vulkan

std::vector<backend::Offer> backend::vulkan_offers(bool validate) {
  const auto instance = std::make_shared<const vulkan::Instance>(validate);
  std::vector<Offer> offers;
  for (const vulkan::Adapter& found : instance->adapters()) {
    auto open = [instance, adapter = found](const DeviceInfo& numbered) mutable {
      adapter.info = numbered;
      return std::make_shared<vulkan::VulkanDriver>(std::make_shared<vulkan::Context>(instance, adapter));
    };
    offers.push_back({found.info, open});
  }
  return offers;
}

Limits limits_of(VkPhysicalDevice physical) { return vulkan::require_adapter(physical).info.limits; }

Device adopt_device(const VulkanDevice& device, const CacheOptions& cache) {
  refuse_fork();
  auto driver = std::make_shared<vulkan::VulkanDriver>(std::make_shared<vulkan::Context>(device));
  return Device(std::make_shared<Device::State>(std::move(driver), DeviceOptions{.cache = cache}));
}

}  // namespace faltung
