#include "faltung/limits.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "program/needs.h"

namespace faltung {
namespace {

struct Adjustable {
  std::string_view name;
  int64_t Limits::*member;
  int64_t least;
};

constexpr std::array<Adjustable, 5> adjustables{{
    {"shared_bytes", &Limits::shared_bytes, 4096},
    {"threads", &Limits::threads, 32},
    {"max_binding_bytes", &Limits::max_binding_bytes, 1024},
    {"max_bindings", &Limits::max_bindings, 8},
    {"memory_bytes", &Limits::memory_bytes, 1},
}};

struct Profile {
  std::string_view name;
  Limits limits;
};

constexpr int64_t mebibyte = 1 << 20;
constexpr std::array<int64_t, 3> short_grid{65535, 65535, 65535};

constexpr auto profiles = std::to_array<Profile>({
    {"nvidia", {49152, 1024, {INT32_MAX, 65535, 65535}, 4292870144, 64, INT64_MAX, 32, true, true}},
    {"rdna", {32768, 1024, short_grid, 1024 * mebibyte, 64, INT64_MAX, 0, true, true}},
    {"intel", {32768, 1024, short_grid, 1024 * mebibyte, 64, INT64_MAX, 0, false, false}},
    {"adreno", {32768, 1024, short_grid, 128 * mebibyte, 16, INT64_MAX, 0, false, false}},
    {"metal", {32768, 1024, short_grid, 1024 * mebibyte, 30, INT64_MAX, 0, false, true}},
    {"d3d12", {32768, 1024, short_grid, 1024 * mebibyte, 64, INT64_MAX, 0, false, true}},
    {"webgpu", {16384, 256, short_grid, 128 * mebibyte, 8, INT64_MAX, 0, false, false}},
    {"minimal", {16384, 128, short_grid, 128 * mebibyte, 8, INT64_MAX, 0, true, true}},
    // 99 KiB is the least that any card since Ampere gives a workgroup.
    {"cuda", {101376, 1024, {INT32_MAX, 65535, 65535}, 4292870144, 64, INT64_MAX, 32, true, true}},
    // HIP counts a grid's threads along an axis in 32 bits.
    {"hip", {65536, 1024, {4194303, 65535, 65535}, 4292870144, 64, INT64_MAX, 0, true, true}},
    {"opencl", {32768, 256, short_grid, 128 * mebibyte, 64, INT64_MAX, 0, true, true}},
    {"opengl", {32768, 1024, short_grid, 128 * mebibyte, 8, INT64_MAX, 0, true, true}},
});

constexpr std::array<std::string_view, 3> backend_names{"vulkan", "cuda", "opencl"};

void lower(int64_t& limit, std::string_view name, int64_t value, int64_t least) {
  if (value < least) {
    throw Error(Fault::Usage, fmt::format("the limit {} must be at least {}, not {}", name, least, value));
  }
  limit = std::min(limit, value);
}

}  // namespace

std::string_view name_of(Backend backend) { return backend_names.at(static_cast<size_t>(backend)); }

Backend backend_named(std::string_view name) {
  const auto found = std::ranges::find(backend_names, name);
  if (found != backend_names.end()) return static_cast<Backend>(found - backend_names.begin());
  throw Error(Fault::Usage, fmt::format("there is no back end '{}'; choose vulkan, cuda or opencl", name));
}

Limits profile_named(std::string_view name) {
  const auto found = std::ranges::find(profiles, name, &Profile::name);
  if (found != profiles.end()) return found->limits;
  std::string names;
  for (const Profile& profile : profiles)
    names.append(names.empty() ? "" : &profile == &profiles.back() ? " or " : ", ").append(profile.name);
  throw Error(Fault::Usage, fmt::format("there is no profile '{}'; choose {}", name, names));
}

std::optional<std::string_view> profile_with(const Limits& limits) {
  const auto found = std::ranges::find(profiles, limits, &Profile::limits);
  return found == profiles.end() ? std::nullopt : std::optional(found->name);
}

Limits intersect(const Limits& a, const Limits& b) {
  Limits both = a;
  for (const Adjustable& limit : adjustables) both.*limit.member = std::min(a.*limit.member, b.*limit.member);
  for (size_t axis = 0; axis < 3; ++axis) both.max_groups[axis] = std::min(a.max_groups[axis], b.max_groups[axis]);
  both.subgroup = a.subgroup == b.subgroup ? a.subgroup : 0;
  both.f64 = a.f64 && b.f64;
  both.i64 = a.i64 && b.i64;
  both.backend = std::max(a.backend, b.backend);
  return both;
}

void lower_limit(Limits& limits, std::string_view name, int64_t value) {
  if (name == "max_groups") {
    for (int64_t& groups : limits.max_groups) lower(groups, name, value, 2);
    return;
  }
  const auto limit = std::ranges::find(adjustables, name, &Adjustable::name);
  if (limit == adjustables.end()) {
    throw Error(Fault::Usage, fmt::format("there is no limit '{}'; choose shared_bytes, threads, max_groups, "
                                          "max_binding_bytes, max_bindings or memory_bytes",
                                          name));
  }
  lower(limits.*limit->member, name, value, limit->least);
}

}  // namespace faltung
