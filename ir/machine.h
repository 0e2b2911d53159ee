// The facts about a GPU that decide which plan is quick. `Limits` has those that decide which plans are allowed.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "base/arithmetic.h"
#include "faltung/backend.hpp"
#include "ir/quirks.h"

namespace faltung {

/// The defaults are those of an H100 under Vulkan.
struct Machine {
  int64_t cores = 132;     ///< Multiprocessors, or compute units.
  int64_t lanes = 32;      ///< The threads of a warp, which run in step.
  int64_t schedulers = 4;  ///< A core deals its warps out to so many, each with its own part of the registers.
  int64_t resident_groups = 32;  ///< The most workgroups on a core.

  int64_t registers = 65536;       ///< The words of a core.
  int64_t thread_registers = 255;  ///< The most that a thread gets,
  int64_t register_step = 8;       ///< in multiples of this.
  /// Its compiler needs so many times the registers that NVIDIA's does.
  double register_factor = 1;
  /// The shared memory of all a core's workgroups, unless one of them may declare more. An H100 has 228 KiB, but
  /// its Vulkan driver lets them have only 48.
  int64_t shared_bytes = 48 << 10;

  /// Of shared memory. The padding of exchanges is built on this number, so it cannot vary yet.
  static constexpr int banks = 32;

  int64_t sector_bytes = 32;  ///< The least that memory moves.
  int64_t cache_line_bytes = 128;
  int64_t core_cache_bytes = 256 << 10;  ///< Shared memory is a part of it.
  int64_t cache_bytes = 50 << 20;
  int64_t code_cache_bytes = 128 << 10;

  double bytes_per_second = 3e12;
  double instructions_per_second = 21e12;  ///< Of all threads together, as a transform sustains.
  double launch_seconds = 2.857e-6;        ///< What one more dispatch adds.
  double double_cost = 2;                  ///< The instructions in f32 that issue in the time of one in f64.

  Backend backend = Backend::Vulkan;  ///< Its compiler allots the registers.
  Quirks quirks;

  /// The instructions that issue in the time of one byte to or from memory,
  double byte_cost() const { return instructions_per_second / bytes_per_second; }

  /// Batches tend to be powers of two, and one of 128 lines all but fills 132 cores, or 108.
  int64_t round_cores() const { return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(cores * 3 / 2))); }
  /// Much of an array this small stays in the cache.
  int64_t cached_bytes() const { return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(cache_bytes))); }
  /// A core issues for so many threads at once.
  int64_t issuing_threads() const { return schedulers * lanes; }
  /// The registers of each thread, if a core holds so many.
  int64_t registers_each(int64_t threads) const {
    return std::min(registers / round_up(threads, issuing_threads()) / register_step * register_step,
                    thread_registers);
  }
};

}  // namespace faltung
