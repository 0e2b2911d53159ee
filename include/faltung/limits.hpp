// What a device allows: an input to the compiler, so that it plans without a device.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "faltung/backend.hpp"

namespace faltung {

struct Limits {
  int64_t shared_bytes = 0;             ///< For one workgroup.
  int64_t threads = 0;                  ///< In one workgroup.
  std::array<int64_t, 3> max_groups{};  ///< Along each axis of a dispatch.
  int64_t max_binding_bytes = 0;
  int64_t max_bindings = 0;  ///< Storage buffers in one kernel.
  int64_t memory_bytes = INT64_MAX;
  int64_t subgroup = 0;  ///< 0 where it is not to be relied on.
  bool f64 = false;
  bool i64 = false;
  Backend backend = Backend::Vulkan;  ///< Whose language the kernels are to be in.

  bool operator==(const Limits&) const = default;
};

/// Every API that we target has this much room for a kernel's params.
constexpr int push_constant_bytes = 128;

/// "nvidia", "rdna", "intel", "adreno", "metal", "d3d12", "webgpu", "minimal", "cuda", "hip", "opencl" or "opengl".
/// Another name is a usage Error.
FALTUNG_API Limits profile_named(std::string_view name);

/// The tighter of the two in each limit. The back end is Vulkan unless either names another.
FALTUNG_API Limits intersect(const Limits& a, const Limits& b);

/// Lowers the limit of that name, if `value` is lower. An unknown name or an unworkable value is a usage Error.
FALTUNG_API void lower_limit(Limits& limits, std::string_view name, int64_t value);

}  // namespace faltung
