// What the copies of a DeviceArray share.
#pragma once

#include <atomic>

#include "faltung/array.hpp"
#include "runtime/buffers.h"

namespace faltung {

struct DeviceArray::State : std::enable_shared_from_this<State> {
  State(const Device& owner, Storage storage, Shape shape);

  /// Where the array's bytes [offset, offset + bytes) lie, if one binding can hold them.
  std::optional<vulkan::Range> range_of(int64_t offset, int64_t bytes) const;

  Device device;
  Program layout;  ///< One port in one buffer.
  Buffers buffers;
  std::atomic<uint64_t> version = 0;  ///< Grows with each change.
};

}  // namespace faltung
