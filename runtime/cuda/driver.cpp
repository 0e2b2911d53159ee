// The CUDA back end.
#include <fmt/core.h>

#include <algorithm>

#include "runtime/cuda/kernel.h"
#include "runtime/cuda/stream.h"

namespace faltung {
namespace cuda {
namespace {

using backend::Place;

class Allocation final : public backend::Memory {
 public:
  Allocation(SharedContext context, int64_t bytes, Place place, std::string_view purpose)
      : context_(std::move(context)) {
    const Current current(*context_);
    Address address = 0;
    void* mapped = nullptr;
    const auto attempt = [&] {
      return place == Place::Host ? cuMemHostAlloc(&mapped, bytes, 0) : cuMemAlloc_v2(&address, bytes);
    };
    Result result = attempt();
    if (result == out_of_memory) {
      context_->trim_pool();
      result = attempt();
    }
    context_->check(result, fmt::format("allocating {} bytes for {}", bytes, purpose));
    range_ = {nullptr, static_cast<int64_t>(address), bytes, static_cast<std::byte*>(mapped)};
  }

  ~Allocation() override {
    const Current current(*context_);
    range_.mapped ? cuMemFreeHost(range_.mapped) : cuMemFree_v2(range_.offset);
  }

 private:
  SharedContext context_;
};

/// A workgroup that opts in may have all of a core's shared memory, so that needs no figure of its own.
backend::Hardware hardware_of(int ordinal) {
  int device = 0;
  check(cuDeviceGet(&device, ordinal), "opening a device");
  const auto attribute = [&](DeviceAttribute which) {
    int value = 0;
    return cuDeviceGetAttribute(&value, which, device) == 0 ? value : 0;  // An old driver lacks some.
  };
  return {.cores = attribute(MultiprocessorCount),
          .resident_groups = attribute(MaxBlocksPerMultiprocessor),
          .cache_bytes = attribute(L2CacheSize),
          .waits = attribute(ComputeCapabilityMajor) >= 7};
}

class CudaDriver final : public backend::Driver {
 public:
  CudaDriver(int ordinal, DeviceInfo info)
      : info_(std::move(info)), hardware_(hardware_of(ordinal)), context_(std::make_shared<Context>(ordinal)) {}

  const DeviceInfo& info() const override { return info_; }
  std::string identity() const override { return info_.name + " " + info_.driver; }
  void* native_context() const override { return context_->handle(); }
  bool is_lost() const override { return context_->is_lost(); }
  int64_t alignment() const override { return 16; }
  backend::Hardware hardware() const override { return hardware_; }

  int64_t free_memory() const override {
    const Current current(*context_);
    size_t free = 0, total = 0;
    context_->check(cuMemGetInfo_v2(&free, &total), "asking for the free memory");
    return static_cast<int64_t>(free);
  }

  std::shared_ptr<backend::Memory> allocate(int64_t bytes, Place place, std::string_view purpose) override {
    return std::make_shared<Allocation>(context_, bytes, place, purpose);
  }
  std::shared_ptr<const backend::Kernel> load(const Shader& shader, const backend::SlotKinds&,
                                              std::string* compiled) override {
    return std::make_shared<Kernel>(*context_, shader, compiled);
  }
  std::unique_ptr<backend::Queue> queue(backend::Purpose) override { return std::make_unique<Stream>(context_); }
  std::unique_ptr<backend::Stream> borrow_stream(void* stream) override {
    return std::make_unique<Stream>(context_, stream);
  }

  void wait_for_streams() noexcept override {
    const Current current(*context_);
    cuCtxSynchronize();
    context_->trim_pool();
  }

 private:
  DeviceInfo info_;
  backend::Hardware hardware_;
  SharedContext context_;
};

DeviceInfo describe(int ordinal) {
  constexpr std::string_view doing = "listing devices";
  int device = 0, version = 0;
  check(cuDeviceGet(&device, ordinal), doing);
  const auto attribute = [&](DeviceAttribute which) {
    int value = 0;
    check(cuDeviceGetAttribute(&value, which, device), doing);
    return value;
  };
  std::array<char, 256> name{};
  size_t memory = 0;
  check(cuDeviceGetName(name.data(), name.size() - 1, device), doing);
  check(cuDeviceTotalMem_v2(&memory, device), doing);
  check(cuDriverGetVersion(&version), doing);
  DeviceInfo info{.name = name.data(),
                  .driver = fmt::format("CUDA {}.{} for sm_{}{}", version / 1000, version % 1000 / 10,
                                        attribute(ComputeCapabilityMajor), attribute(ComputeCapabilityMinor)),
                  .kind = attribute(Integrated) ? DeviceKind::Integrated : DeviceKind::Discrete,
                  .limits = profile_named("cuda")};
  check(cuDeviceGetUuid(info.uuid.data(), device), doing);
  Limits& limits = info.limits;
  limits.shared_bytes = attribute(MaxSharedMemoryPerBlockOptin);
  limits.threads = attribute(MaxThreadsPerBlock);
  limits.max_groups = {attribute(MaxGridDimX), attribute(MaxGridDimY), attribute(MaxGridDimZ)};
  limits.memory_bytes = static_cast<int64_t>(memory);
  limits.subgroup = attribute(WarpSize);
  return info;
}

}  // namespace
}  // namespace cuda

std::vector<backend::Offer> backend::cuda_offers() {
  cuda::load_functions();
  int count = 0;
  cuda::check(cuda::cuDeviceGetCount(&count), "listing devices");
  std::vector<Offer> offers(count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    offers[ordinal] = {cuda::describe(ordinal), [ordinal](const DeviceInfo& numbered) {
                         return std::make_shared<cuda::CudaDriver>(ordinal, numbered);
                       }};
  }
  return offers;
}

}  // namespace faltung
