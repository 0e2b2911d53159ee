// The plans of large batches under CUDA. `faltung-verify batches` checks the results of small ones.
#include "passes/schedule/schedule.h"
#include "trace.h"

namespace faltung::testing {
namespace {

Options on_cuda() {
  Options options = options_for("cuda");
  options.limits.backend = options.machine.backend = Backend::Cuda;
  options.limits.shared_bytes = 227 << 10;
  options.machine.quirks.lacks_waiting = false;
  options.verify = true;
  return options;
}

TEST_CASE("a batch of planes takes one trip, and scratch that does not grow with it") {
  const auto plan = [](int64_t batch, int64_t side) {
    const char* text = "input x: c64[B, N, N]\nconst h: c64[N, N]\noutput y = ifft2(fft2(x) * h)";
    return compile(Source{"a.fal", text}, {.sizes = {{"B", batch}, {"N", side}}}, on_cuda()).plan;
  };
  for (const auto& [batch, side] : {std::pair{1024, 256}, {512, 360}, {64, 1024}}) {
    const Plan ring = plan(batch, side);
    REQUIRE(ring.sequence->rings.size() == 1);
    CHECK(ring.sequence->rings[0].kernels.size() == 3);
    CHECK(ring.scratch_bytes < Machine().cache_bytes);
  }
  CHECK(plan(16, 256).sequence->rings.empty());
  CHECK(plan(4, 4096).sequence->rings.empty());
}

TEST_CASE("both gradients of a filter share a kernel, which may spill its totals") {
  const Options options = on_cuda();
  const Plan plan = compile(Source{"a.fal", R"(input x: f32[32, 768, 4096]
                                       input k: f32[768, 4096]
                                       input dy: f32[32, 768, 4096]
                                       loss = sum(convolve(x, k, axes=-1)[..., :4096] * dy)
                                       output dx = grad(loss, x)
                                       output dk = grad(loss, k))"},
                            {}, options)
                        .plan;
  const auto looped =
      std::ranges::find_if(plan.sequence->kernels, [](const kernel::Kernel& x) { return x.trips > 1; });
  REQUIRE(looped != plan.sequence->kernels.end());
  CHECK(std::ranges::count_if(looped->steps,
                              [](const kernel::Step& x) { return x.as<kernel::Transform>() != nullptr; }) == 3);
  CHECK(!second_choice({.registers = 128, .spilled_bytes = 104}, *looped, *plan.sequence, options));
}

}  // namespace
}  // namespace faltung::testing
