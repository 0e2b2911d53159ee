// None of these was timed. docs/tuning.md says where the figures come from, and one that is not given is the
// H100's.
#include "ir/machines.h"

#include <array>
#include <utility>

namespace faltung {
namespace {

/// From the flops that a maker states, of which a multiply-add counts two. An H100's transforms sustain this share.
constexpr double sustained(double flops) { return flops / 2 * 0.63; }

/// A Radeon RX 6800, in waves of 64. A core is a compute unit: half of a workgroup processor.
constexpr Machine rdna{.cores = 60,
                       .lanes = 64,
                       .schedulers = 2,
                       .resident_groups = 16,
                       .registers = 65536,
                       .thread_registers = 256,
                       .shared_bytes = 64 << 10,
                       .cache_bytes = 128 << 20,
                       .code_cache_bytes = 32 << 10,
                       .bytes_per_second = 512e9,
                       .instructions_per_second = sustained(16.2e12),
                       .double_cost = 16};

/// An M1, under Mesa's compiler.
constexpr Machine apple{.cores = 8,
                        .registers = 53248,
                        .thread_registers = 128,
                        .register_step = 4,
                        .register_factor = 1.55,
                        .shared_bytes = 32 << 10,
                        .bytes_per_second = 67e9,
                        .instructions_per_second = sustained(2.6e12)};

/// An Arc A770. A core is half of an Xe-core, which is as much as one workgroup can use.
constexpr Machine intel{.cores = 64,
                        .lanes = 16,
                        .schedulers = 8,
                        .resident_groups = 16,
                        .registers = 65536,
                        .thread_registers = 128,
                        .shared_bytes = 64 << 10,
                        .bytes_per_second = 512e9,
                        .instructions_per_second = sustained(19.7e12)};

/// An Adreno 740, taken to be as quick as an M1. It keeps a third of its 49,152 and 192 registers in hand,
/// since Mesa's compiler spills before they are full.
constexpr Machine adreno{.cores = 8,
                         .lanes = 64,
                         .schedulers = 2,
                         .resident_groups = 16,
                         .registers = 32768,
                         .thread_registers = 128,
                         .register_step = 4,
                         .register_factor = 1.55,
                         .shared_bytes = 32 << 10,
                         .bytes_per_second = apple.bytes_per_second,
                         .instructions_per_second = apple.instructions_per_second};

/// An H100 under CUDA.
constexpr Machine cuda{.backend = Backend::Cuda};

using Named = std::pair<std::string_view, const Machine&>;

constexpr std::array<Named, 6> profiles{
    {{"cuda", cuda}, {"rdna", rdna}, {"hip", rdna}, {"metal", apple}, {"intel", intel}, {"adreno", adreno}}};

/// AMD's OpenCL calls a GPU by its instruction set.
constexpr std::array<Named, 6> makers{
    {{"AMD", rdna}, {"Radeon", rdna}, {"gfx", rdna}, {"Apple", apple}, {"Intel", intel}, {"Adreno", adreno}}};

}  // namespace

Machine machine_for_profile(std::string_view profile) {
  const auto found = std::ranges::find(profiles, profile, &Named::first);
  return found == profiles.end() ? Machine() : found->second;
}

Machine machine_for_gpu(std::string_view name) {
  const auto found = std::ranges::find_if(makers, [&](const Named& x) { return name.find(x.first) != name.npos; });
  return found == makers.end() ? Machine() : found->second;
}

}  // namespace faltung
