// The device memory and commands of one run at a time.
#pragma once

#include "runtime/call.h"
#include "runtime/device_array.h"
#include "runtime/vulkan/recorder.h"

namespace faltung {

/// Kernels use a DeviceArray where it lies, if that is how the program was compiled to find it. Every other array
/// is copied to or from a buffer of the workspace.
class Workspace {
 public:
  /// The three must outlive it. After an Error it must not run again.
  Workspace(const Device& device, const Program& program, const Pipelines& pipelines);

  void run(const Call& call);

 private:
  /// Tells an array from every other, even a later one at the same address, and does not keep it alive.
  struct Identity {
    std::weak_ptr<DeviceArray::State> array;
    uint64_t version = 0;

    bool operator==(const Identity& other) const;
  };

  std::vector<const DeviceArray*> lenders(const Call& call) const;
  void bind(const std::vector<const DeviceArray*>& lent);
  /// Nothing if a const is on the host, where a change would go unseen.
  std::optional<std::vector<Identity>> consts_of(const Call& call) const;
  void upload(const Call& call, int port);
  void download(const Call& call, int port);

  const Device& device_;
  const Program& program_;
  const Pipelines& pipelines_;
  vulkan::Commands commands_;
  std::vector<bool> is_lent_;  ///< By buffer. `buffers_` has no memory for those.
  std::optional<Buffers> buffers_;
  std::vector<Identity> bound_to_;
  std::optional<vulkan::BoundProgram> bound_;
  std::optional<std::vector<Identity>> set_up_for_;
};

}  // namespace faltung
