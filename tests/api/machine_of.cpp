// Plans follow what a driver reports.
#include "api/machine_of.h"

#include "compiler/compile.h"
#include "ir/kernel.h"
#include "ir/machines.h"
#include "passes/cost/work.h"
#include "tests/api/support.h"

namespace faltung {
namespace {

Compiled compile_for(const backend::Hardware& hardware, const char* text) {
  return compile(Source{"a.fal", text}, {}, {.limits = profile_named("nvidia"), .machine = machine_of(hardware)});
}

TEST_CASE("what an H100 reports changes nothing") {
  const char* text = "input x: f32[900, 1100]\nconst k: f32[45, 45]\noutput y = convolve(x, k, \"same\")";
  const Machine reported = machine_of({.cores = 132, .resident_groups = 32, .cache_bytes = 52428800});
  CHECK(reported.launch_seconds == Machine().launch_seconds);
  CHECK(reported.byte_cost() == Machine().byte_cost());
  CHECK(compile_for({.cores = 132}, text).program.shaders.back().spirv ==
        compile_for({}, text).program.shaders.back().spirv);
}

TEST_CASE("a GPU is known by its name, and what its driver reports still counts") {
  const auto registers = [](const Machine& machine) {
    return std::pair(machine.registers, machine.thread_registers);
  };
  for (const auto& [name, profile] : {std::pair{"AMD Radeon RX 6800 (RADV NAVI21)", "rdna"},
                                      {"gfx1100", "hip"},
                                      {"Apple M1 (G13G A0)", "metal"},
                                      {"Intel(R) Arc(tm) A770 Graphics (DG2)", "intel"},
                                      {"Turnip Adreno (TM) 740", "adreno"},
                                      {"NVIDIA H100 80GB HBM3", "cuda"}}) {
    CHECK(registers(machine_for_gpu(name)) == registers(machine_for_profile(profile)));
    CHECK((registers(machine_for_gpu(name)) == registers(Machine())) ==
          std::string_view(name).starts_with("NVIDIA"));
  }
  const Machine rdna = machine_for_profile("rdna"), half = machine_of({.cores = rdna.cores / 2}, rdna);
  CHECK(half.lanes == rdna.lanes);
  CHECK(half.bytes_per_second == rdna.bytes_per_second / 2);
}

TEST_CASE("a thread of fewer registers is given less to hold") {
  const auto most_words = [](std::string_view profile) {
    const char* text = "input x: c64[10000, N]\nconst H: c64[N]\noutput y = ifft(fft(x) * H)";
    const Options options{.limits = profile_named("nvidia"), .machine = machine_for_profile(profile)};
    int64_t most = 0;
    for (const int length : {4096, 6250, 8192, 12500, 19683}) {
      const auto sequence = compile(Source{"a.fal", text}, {.sizes = {{"N", length}}}, options).plan.sequence;
      const kernel::Schedule& schedule = sequence->kernels.back().schedule;
      most = std::max(most, 2 * values_per_thread(schedule.radices[0], schedule.team));
    }
    return most;
  };
  CHECK(most_words("metal") < most_words("nvidia"));
  CHECK(most_words("metal") + 24 <= machine_for_profile("metal").thread_registers);
}

TEST_CASE("a batch that leaves a large device idle fills a small one") {
  const char* text = "input x: c64[16, 16384]\noutput y = fft(x)";
  CHECK(compile_for({.cores = 132}, text).plan.kernels.size() == 2);
  CHECK(compile_for({.cores = 16}, text).plan.kernels.size() == 1);
}

TEST_CASE("workgroups take more shared memory where a core has more, up to their own limit") {
  const auto shared_bytes = [](int64_t of_a_core) {
    const char* text = "input x: c64[10000, 7680]\nconst H: c64[7680]\noutput y = ifft(fft(x) * H)";
    const Options options{.limits = profile_named("nvidia"), .machine = {.shared_bytes = of_a_core}};
    return compile(Source{"a.fal", text}, {}, options).plan.kernels.at(0).shared_bytes;
  };
  CHECK(shared_bytes(227 << 10) > shared_bytes(0));
  CHECK(shared_bytes(227 << 10) <= profile_named("nvidia").shared_bytes);
}

}  // namespace
}  // namespace faltung
