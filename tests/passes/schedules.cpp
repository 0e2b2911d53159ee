// Bounds that any good schedule keeps to. What the cost model chooses within them is in benchmark_plans.txt.
#include <fmt/format.h>

#include "base/arithmetic.h"
#include "ir/kernel.h"
#include "passes/cost/work.h"
#include "passes/costs.h"
#include "passes/schedule/schedule.h"
#include "trace.h"

namespace faltung::testing {
namespace {

constexpr Machine h100;

Plan one_kernel_plan(const std::string& text, const Options& options) {
  Plan plan = compile_checked(text, options).plan;
  plan.kernels = plan.usual_kernels();
  // A small convolution first looks for NaNs.
  if (!plan.convolutions.empty())
    std::erase_if(plan.kernels, [](const KernelPlan& kernel) { return kernel.radices.empty(); });
  REQUIRE(plan.kernels.size() == 1);
  return plan;
}

KernelPlan only_kernel(const std::string& text, std::string_view profile = "nvidia") {
  return one_kernel_plan(text, options_for(profile)).kernels[0];
}

KernelPlan filter_of(int length, std::string_view profile = "nvidia") {
  return only_kernel(
      fmt::format("input x: c64[10000, {0}]\nconst H: c64[{0}]\noutput y = ifft(fft(x) * H)", length), profile);
}

kernel::Kernel last_kernel(const std::string& text) {
  return one_kernel_plan(text, options_for()).sequence->kernels.back();
}

/// Of its first transform, in the fullest stage.
int64_t words_per_thread(const kernel::Kernel& kernel) {
  const Type type = kernel.expressions[kernel.steps[0].values[0]].type;
  return values_per_thread(kernel.schedule.radices[0], kernel.schedule.team) * element_bytes(type) / 4;
}

TEST_CASE("columns are read in whole sectors, and a few are spread over the device") {
  const auto columns = [](const char* x, const char* function) {
    return only_kernel(fmt::format("input x: {}\noutput y = {}(x, axis=0)", x, function));
  };
  for (const char* x : {"c64[1000, 8192]", "c64[2560, 4096]", "c64[4096, 4099]"})
    CHECK(8 * columns(x, "fft").lines >= h100.sector_bytes);
  for (const char* x : {"f32[360, 8192]", "f32[1024, 8192]", "f32[2400, 8192]"})
    CHECK(4 * columns(x, "dct").lines >= h100.sector_bytes);
  for (const char* x : {"c64[512, 512]", "c64[512, 1024]"}) CHECK(2 * columns(x, "fft").groups > h100.cores);
}

TEST_CASE("a line that fills the registers has a team that leaves it some to work with") {
  for (const int length : {19200, 20000, 20480}) {
    INFO(length);
    const std::string text = fmt::format("input x: c64[40000, {}]\noutput y = fft(x)", length);
    const kernel::Kernel kernel = last_kernel(text);
    CHECK(h100.registers_each(kernel.schedule.threads()) >= words_per_thread(kernel) + 24);
  }
}

TEST_CASE("long rows leave room for a second workgroup, unless they are too few to need one") {
  const auto check = [](std::string_view type, int length, std::string_view result) {
    const auto text = [&](int rows) {
      return fmt::format("input x: {}[{}, {}]\noutput y = {}", type, rows, length, result);
    };
    INFO(text(10000));
    const int64_t shared_bytes = profile_named("nvidia").shared_bytes;
    CHECK(2 * only_kernel(text(10000)).shared_bytes <= shared_bytes);
    const kernel::Kernel many = last_kernel(text(10000));
    CHECK(h100.registers_each(2 * round_up(many.schedule.team, 32)) >= words_per_thread(many) + 24);
    CHECK(last_kernel(text(100)).schedule.shared_words >= many.schedule.shared_words);
  };
  for (const int length : {2800, 3780}) check("c128", length, "fft(x)");
  for (const int length : {10500, 12500}) check("f32", length, "rfft(x)");
  for (const int length : {9000, 13440}) check("f32", length, "idct(x)");
  for (const int length : {8640, 9600}) check("f32", length, "irfft(abs2(rfft(x)))");
}

TEST_CASE("a workgroup fills most of its warps, whatever their width") {
  for (const int length : {64, 100, 256, 560, 750}) {
    INFO(length);
    for (const auto& [profile, lanes] : {std::pair("nvidia", 32), std::pair("hip", 64)}) {
      const int threads = filter_of(length, profile).threads;
      CHECK(4 * threads >= 3 * round_up(threads, lanes));
    }
  }
}

TEST_CASE("a thread has registers for its share of a line") {
  for (const int length : {1470, 4096, 4900, 5600, 8000, 8192, 14112, 15552, 18590, 19600}) {
    for (const char* result : {"fft(x)", "ifft(abs2(fft(x)))"}) {
      INFO(length, " ", result);
      const kernel::Kernel kernel =
          last_kernel(fmt::format("input x: c64[10000, {}]\noutput y = {}", length, result));
      CHECK(h100.registers_each(kernel.schedule.threads()) >= words_per_thread(kernel) + 16);
    }
  }
}

TEST_CASE("a workgroup of tiny convolutions has enough to do") {
  for (const int length : {2, 3, 8, 15, 16}) CHECK(filter_of(length).lines * length >= 128);
}

TEST_CASE("a few threads share the stores of a single butterfly") {
  const auto team = [](const char* shape, int axis) {
    const KernelPlan kernel = only_kernel(fmt::format("input x: c64[{}]\noutput y = fft(x, axis={})", shape, axis));
    return kernel.threads / kernel.lines;
  };
  CHECK(team("100000, 7", 1) > 1);
  CHECK(team("100000, 19", 1) > 1);
  CHECK(team("17, 100000", 0) == 1);
}

TEST_CASE("many short rows are reduced by small teams") {
  const auto team = [](int rows) {
    const KernelPlan kernel = only_kernel(fmt::format("input x: f32[{}, 64]\noutput y = sum(x, 1)", rows));
    return kernel.threads / kernel.lines;
  };
  CHECK(team(100000) < team(1000));
}

TEST_CASE("a thread of a transpose walks along the axis that is contiguous in its input") {
  const auto lines = [](const char* order) {
    const std::string text = fmt::format("input x: f32[64, 96, 128]\noutput y = transpose(x, ({}))", order);
    return compile_checked(text, options_for()).plan.sequence->kernels.at(0).lines;
  };
  CHECK(lines("0, 2, 1")[0] == 64);
  CHECK(lines("0, 2, 1")[1] < 128);
  CHECK(lines("2, 1, 0")[0] < 128);
  CHECK(lines("2, 1, 0")[1] == 96);
}

TEST_CASE("a few convolutions take more threads each, and exchange in one round") {
  int wider = 0;
  for (const int length : {256, 630, 1024, 4096}) {
    INFO(length);
    const KernelPlan many = filter_of(length);
    const KernelPlan few =
        only_kernel(fmt::format("input x: c64[16, {0}]\nconst H: c64[{0}]\noutput y = ifft(fft(x) * H)", length));
    CHECK(few.threads / few.lines >= many.threads / many.lines);
    wider += few.threads / few.lines > many.threads / many.lines ? 1 : 0;
    CHECK(few.shared_bytes >= 8 * length * few.lines);
  }
  CHECK(wider >= 2);
}

TEST_CASE("the tiles of a plain image are never taken to lie across memory") {
  for (int taps = 17; taps < 37; taps += 2) {
    INFO(taps);
    const KernelPlan kernel = only_kernel(
        fmt::format("input x: c64[192, 270]\nconst h: c64[{0}, {0}]\noutput y = convolve(x, h, \"same\")", taps));
    CHECK(kernel.lines == 1);
  }
}

TEST_CASE("a plane of every third row is stored along its rows") {
  Options options = options_for();
  options.tuning.convolutions[0] = {150, 168, 60};
  const char* text = "input x: f32[142, 160, 54]\nconst h: f32[11, 11, 11]\noutput y = convolve(x, h, \"same\")";
  const Plan plan = compile_checked(text, options).plan;
  REQUIRE(has(plan.choices.at(1), "planes of"));
  CHECK(plan.sequence->kernels.at(plan.kernels.back().kernel).schedule.abreast <= 2);
}

TEST_CASE("interleaved channels are shared evenly between workgroups") {
  const auto channels_each = [](int channels, int taps) {
    const char* text =
        "input x: f32[1080, 1920, {0}]\nconst h: f32[{1}, {1}, 1]\noutput y = convolve(x, h, \"same\", axes=(0, "
        "1))";
    Options options = options_for();
    options.tuning.convolutions[0] = {64, 128};
    return one_kernel_plan(fmt::format(fmt::runtime(text), channels, taps), options).kernels[0].lines;
  };
  for (const auto& [channels, taps] : {std::pair(2, 21), {3, 21}, {3, 45}, {4, 31}})
    CHECK(channels % channels_each(channels, taps) == 0);
}

TEST_CASE("a veto never takes columns one at a time, whatever the bricks of the first choice") {
  for (const char* profile : {"nvidia", "cuda"}) {
    const Options options = options_for(profile);
    const Plan plan =
        compile_checked("input x: f32[8, 4096, 4096]\nconst H: c64[4096, 2049]\noutput y = irfft2(rfft2(x) / H)",
                        options)
            .plan;
    const kernel::Kernel& columns = plan.sequence->kernels[plan.kernels.at(1).kernel];
    REQUIRE(columns.schedule.abreast > 1);
    for (const int64_t spilled : {16, 112, 400}) {
      const auto other =
          second_choice({.registers = 128, .spilled_bytes = spilled}, columns, *plan.sequence, options);
      CHECK((!other || other->abreast > 1));
    }
  }
}

TEST_CASE("a thread of a matrix product has as many results as leave the device full") {
  const auto results_each = [](int side) {
    const KernelPlan kernel = only_kernel(
        fmt::format("input a: f32[{0}, 64]\ninput b: f32[64, {0}]\noutput y = einsum(\"ik,kj->ij\", a, b)", side));
    return int64_t{side} * side / (kernel.groups * kernel.threads);
  };
  CHECK(results_each(128) < results_each(512));
  CHECK(results_each(512) < results_each(2048));
}

}  // namespace
}  // namespace faltung::testing
