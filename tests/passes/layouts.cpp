// The plans for pictures and sounds as users hold them. `faltung-verify stencils` checks the results of small
// chains.
#include "ir/kernel.h"
#include "trace.h"

namespace faltung::testing {
namespace {

Plan plan_of(const std::string& text) {
  Options options = options_for("nvidia");
  options.verify = true;
  return compile(Source{"a.fal", text}, {}, options).plan;
}

std::vector<const kernel::Kernel*> kernels_of(const Plan& plan) {
  std::vector<const kernel::Kernel*> kernels;
  for (const kernel::Statement& statement : plan.sequence->run) {
    if (statement.kernel >= 0) kernels.push_back(&plan.sequence->kernels[statement.kernel]);
  }
  return kernels;
}

TEST_CASE("a chain of stencils takes one kernel and no scratch") {
  for (const char* text : {R"(input x: u8[2160, 3840, 3]
                              const g: f32[7]
                              rows = convolve(x, g[:, None], "same", axes=1, boundary="edge")
                              output y: u8 = convolve(rows, g[:, None, None], "same", axes=0, boundary="edge"))",
                           R"(input u: f32[4096, 4096]
                              def lap(a) = roll(a, 1, 0) + roll(a, -1, 0) + roll(a, 1, 1) + roll(a, -1, 1) - 4 * a
                              output y = u + 0.01 * lap(u ** 3 - u - 0.5 * lap(u)))",
                           R"(input x: f32[4096, 4096]
                              k = [[1, 0, -1], [2, 0, -2], [1, 0, -1]]
                              gx, gy = convolve(x, k, "same"), convolve(x, transpose(k), "same")
                              def box(a) = convolve(a, ones((5, 5)), "same")
                              output y = box(gx * gx) * box(gy * gy))"}) {
    CAPTURE(text);
    const Plan plan = plan_of(text);
    CHECK(kernels_of(plan).size() == 1);
    CHECK(plan.scratch_bytes == 0);
  }
}

TEST_CASE("separate-kernels") {
  const auto separates = [](const std::string& formula) {
    const std::string arrays = "input x: f32[4096, 4096]\nconst g: f32[9]\nconst h: f32[9, 9]\nr = arange(9) - 4\n";
    return Trace(arrays + "output y = " + formula).changed_by("separate-kernels");
  };
  CHECK(separates("convolve(x, g[:, None] * g / sum(g) ** 2, \"same\")"));
  CHECK(separates("correlate(x, exp(-(r[:, None] ** 2 + r ** 2) / 4.5), \"valid\")"));
  CHECK(separates("convolve(x, ones((9, 9)))"));
  CHECK_FALSE(separates("convolve(x, h)"));
  CHECK_FALSE(separates("convolve(x, g[:, None] + g)"));
  CHECK_FALSE(separates("convolve(x, exp(-(r[:, None] ** 2 + r ** 2) / 4.5) + 1e-6)"));
  CHECK_FALSE(separates("convolve(x, g[:, None] * g, method=\"fft\")"));
  CHECK_FALSE(separates("convolve(x, g[:, None] * g) + convolve(x, h)"));
}

TEST_CASE("a temporary that a transform needs too stays in memory") {
  const Plan plan = plan_of(R"(input x: f32[4096, 4096]
                               const k: f32[5, 5]
                               s = convolve(x, k, "same")
                               output y = convolve(s, k, "same")
                               output z = rfft(s))");
  CHECK(std::ranges::none_of(kernels_of(plan), &kernel::Kernel::patch));
}

TEST_CASE("a long convolution of interleaved stereo works in place in its one temporary") {
  const Plan plan =
      plan_of("input x: f32[28800000, 2]\nconst h: f32[144000, 2]\noutput y = convolve(x, h, axes=0)");
  CHECK(std::ranges::any_of(kernels_of(plan), [](const kernel::Kernel* kernel) {
    return std::ranges::any_of(kernel->steps, [](const kernel::Step& step) {
      return step.as<kernel::Store>() && step.as<kernel::Store>()->overwrites;
    });
  }));
}

TEST_CASE("a workgroup takes columns of three channels in whole sectors") {
  const Plan plan = plan_of("input x: c64[8, 1024, 1024, 3]\noutput y = fft2(x, axes=(1, 2))");
  CHECK(kernels_of(plan).back()->schedule.abreast * 8 % Machine().sector_bytes == 0);
}

TEST_CASE("the lines of a polyphase filter bank share their rows in a workgroup") {
  const Plan plan = plan_of(
      "input x: c64[65536, 1024]\nconst h: f32[8, 1024]\n"
      "output y = fft(correlate(x, h, \"valid\", axes=0))");
  CHECK(kernels_of(plan).at(0)->schedule.lines() > 1);
}

}  // namespace
}  // namespace faltung::testing
