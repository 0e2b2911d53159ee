// The seam between the runtime and a GPU's API: allocate or borrow, copy, load a kernel, launch, wait.
#pragma once

#include <atomic>
#include <functional>
#include <span>

#include "faltung/device.hpp"
#include "faltung/program.hpp"

namespace faltung {

/// What the driver tells of a kernel, if anything.
struct KernelStatistics {
  std::optional<int64_t> registers;                       ///< For one thread.
  std::optional<int64_t> local_bytes;                     ///< Above 0 when registers have spilled.
  std::vector<std::pair<std::string, int64_t>> reported;  ///< Every figure, under the driver's own names.
};

namespace backend {

/// Bytes of one buffer, or a whole image.
struct Range {
  void* handle = nullptr;  ///< A VkBuffer, VkImageView or cl_mem. CUDA has none, and its offsets are addresses.
  int64_t offset = 0;
  int64_t bytes = 0;
  std::byte* mapped = nullptr;  ///< For Place::Host: where the host finds the buffer's start.
  int layout = 0;               ///< For an image: its VkImageLayout when kernels use it.

  Range part(int64_t start, int64_t count) const { return {handle, offset + start, count, mapped}; }
  bool overlaps(const Range& other) const {
    return handle == other.handle && offset < other.offset + other.bytes && other.offset < offset + bytes;
  }
  bool operator==(const Range&) const = default;
};

enum class Place { Device, Host };

class Memory {
 public:
  Memory() = default;
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  virtual ~Memory() = default;

  const Range& range() const { return range_; }
  /// Unlike a handle, no later memory has the same.
  uint64_t identity() const { return identity_; }
  /// Differs between any two memories, and after each `touch`.
  uint64_t version() const { return version_; }
  void touch() { version_ = unique_number(); }

 protected:
  Range range_;

 private:
  static uint64_t unique_number() {
    static std::atomic<uint64_t> last = 0;
    return ++last;
  }

  uint64_t identity_ = unique_number();
  std::atomic<uint64_t> version_ = identity_;
};

/// An image, which starts zeroed. Its bytes are its texels, row after row with no gaps.
class Image : public Memory {
 public:
  virtual void write(int64_t offset, std::span<const std::byte> data) = 0;
  virtual void read(int64_t offset, std::span<std::byte> data) const = 0;
};

/// One shader, compiled by the driver.
class Kernel {
 public:
  virtual ~Kernel() = default;

  KernelStatistics statistics;
};

enum class SlotKind : char { Buffer = 'b', StorageImage = 'i', SampledImage = 's' };
using SlotKinds = std::vector<SlotKind>;
using Groups = std::array<uint32_t, 3>;
using PushBlock = std::array<std::byte, push_constant_bytes>;

/// A dispatch with its memory.
struct Launch {
  const Shader* shader = nullptr;
  const Kernel* kernel = nullptr;
  Groups groups{};
  bool waits = true;  ///< If not, it may overlap the launches since the last that did.
  std::vector<Range> slots;
  void* binding = nullptr;  ///< What `Driver::bind` made of the slots.
};

/// Work for the device, from one thread at a time. It sees all that had finished before, and a launch sees what
/// earlier launches wrote. Copies and fills are ordered only by `finish`.
class Queue {
 public:
  virtual ~Queue() = default;

  /// Runs `count` workgroups from `first` on. Only a driver that `slices` takes a part of the dispatch.
  virtual void launch(const Launch& launch, const PushBlock& params, Groups first, Groups count) = 0;
  virtual void copy(const Range& from, const Range& to) = 0;
  virtual void fill(const Range& range, uint32_t word) = 0;
  /// Submits what is recorded, and waits for it.
  virtual void finish() = 0;
  /// Finishes what `record` records, and returns the milliseconds that the device took. `record` may call `finish`.
  virtual double time(const std::function<void()>& record) = 0;
};

/// A queue that may be the caller's. Work goes to the device as it comes, and nothing waits but `finish`.
class Stream : public Queue {
 public:
  /// Where the caller's `data` is. It has no size.
  virtual Range borrow(void* data) const = 0;
  /// Whether kernels can reach it, as far as the driver tells.
  virtual bool reaches(void* data) const = 0;
  /// Memory for the work that is put on the stream from now until this object goes. One call at most.
  virtual Range temporary(int64_t bytes) = 0;
  /// Whether the work is being captured to be run later, so that nothing may wait for it.
  virtual bool is_captured() const { return false; }
  /// If the work is being captured to be run later, `owner` lives as long as the capture.
  virtual void keep_if_captured(const std::shared_ptr<const void>& /*owner*/) {}
};

/// Transfers can overlap another thread's kernels if they have a queue of their own.
enum class Purpose : uint8_t { Kernels, Transfers };

/// What a driver tells of a GPU beside its limits. 0 where it does not.
struct Hardware {
  int64_t cores = 0;
  int64_t resident_groups = 0;  ///< The most on a core.
  int64_t cache_bytes = 0;
  bool waits = false;  ///< A workgroup can wait for another that has started.
};

/// An open device, for any number of threads. What it makes keeps the device open. Failures are device Errors.
class Driver {
 public:
  virtual ~Driver() = default;

  virtual const DeviceInfo& info() const = 0;
  /// Differs where a compiled kernel would not carry over.
  virtual std::string identity() const = 0;
  virtual void* native_context() const = 0;
  virtual bool is_lost() const = 0;
  virtual int64_t free_memory() const { return info().limits.memory_bytes; }
  /// A slot's offset is a multiple of this.
  virtual int64_t alignment() const = 0;
  virtual Hardware hardware() const { return {}; }
  virtual bool slices() const { return false; }
  /// Holds if its compiler cannot be asked to keep NaNs and infinities.
  virtual bool has_fast_math() const { return false; }
  virtual std::vector<std::string> take_messages() const { return {}; }

  /// `purpose` names it if there is no room.
  virtual std::shared_ptr<Memory> allocate(int64_t bytes, Place place, std::string_view purpose) = 0;
  /// `shape` starts with the height and the width.
  virtual std::shared_ptr<Image> allocate_image(ImageFormat format, const Shape& shape, std::string_view purpose);

  /// `compiled` may be null. If it is not empty, it holds what an earlier call left in it.
  virtual std::shared_ptr<const Kernel> load(const Shader& shader, const SlotKinds& slots,
                                             std::string* compiled) = 0;
  /// Makes the launches ready. They stay so while the result lives.
  virtual std::shared_ptr<void> bind(std::span<Launch> /*launches*/) { return {}; }

  virtual std::unique_ptr<Queue> queue(Purpose purpose) = 0;
  virtual std::unique_ptr<Stream> borrow_stream(void* stream);
  /// Returns once the kernels and memory that borrowed streams have used may be freed.
  virtual void wait_for_streams() noexcept {}
};

/// A device that can be opened.
struct Offer {
  DeviceInfo info;
  std::function<std::shared_ptr<Driver>(const DeviceInfo& numbered)> open;
};

/// None is empty: with no device, each throws an Error that says what to install.
std::vector<Offer> vulkan_offers(bool validate);
std::vector<Offer> cuda_offers();
std::vector<Offer> opencl_offers();

}  // namespace backend
}  // namespace faltung
