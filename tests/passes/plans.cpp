// What the passes promise together: few kernels, little memory, and no work done twice.
#include <fmt/format.h>

#include <sstream>

#include "passes/schedule/pins.h"
#include "program/steps.h"
#include "trace.h"

namespace faltung::testing {
namespace {

TEST_CASE("a plane that fits a workgroup takes one kernel, unless its rows are not contiguous") {
  const auto kernels = [](const char* result) {
    const char* arrays = "input x: f32[100, 64, 96]\nconst H: c64[64, 49]\noutput y = ";
    return Trace(std::string(arrays) + result).plan().kernels.size();
  };
  CHECK(kernels("rfft2(x)") == 1);
  CHECK(kernels("irfft2(rfft2(x) * H)") == 1);
  CHECK(kernels("rfft2(transpose(x, (2, 1, 0)))") == 2);
}

TEST_CASE("a real inverse of the caller's spectrum shares a plane with the transform after it") {
  const auto plan = [](const char* result) {
    const char* arrays = "input u: c64[128, 128, 65]\ninput v: c64[128, 128, 65]\ninput w: f32[128, 128, 128]\n";
    const Trace trace(fmt::format("{}output y = {}", arrays, result));
    return fmt::format("{} kernels, {} transposing", trace.plan().kernels.size(),
                       occurrences(trace.after("regroup-axes"), "transposing"));
  };
  CHECK(plan("irfftn(u)") == "2 kernels, 1 transposing");
  CHECK(plan("rfftn(irfftn(u) ** 2)") == "3 kernels, 2 transposing");
  CHECK(plan("rfftn(2 * irfftn(u) * irfftn(v))") == "4 kernels, 3 transposing");
  // A transposing forward would read w across.
  CHECK(plan("rfftn(irfftn(u) * w)") == "3 kernels, 1 transposing");
  // Rows share the kernel of a reduction, and skip the lines of padding.
  CHECK(plan("max(irfftn(u), 2)") == "3 kernels, 0 transposing");
  CHECK(plan("rfftn(irfftn(u[..., :40], (128, 128, 128)) ** 2)") == "5 kernels, 0 transposing");
  CHECK(plan("irfftn(rfftn(w) * u)") == "3 kernels, 0 transposing");
}

TEST_CASE("a transposing plane is stored a complex number at a time") {
  const Trace trace("input u: c64[100, 64, 33]\noutput y = irfft2(u)");
  CHECK(outlines_of(*trace.plan().sequence) ==
        std::vector<std::string>{"[100] fft 2048 in 64 rows, store 2048, store 2048"});
}

TEST_CASE("a large dense 2-D filter has short columns") {
  const auto shortens = [](const char* x, const char* result) {
    const Trace trace(fmt::format("input x: c64[{}]\nconst H: c64[1024, 1024]\noutput y = {}", x, result));
    return trace.changed_by("regroup-axes");
  };
  CHECK(shortens("64, 1024, 1024", "ifft2(fft2(x) * H)"));
  // Planes would transform the rows of padding, and those that are thrown away.
  CHECK_FALSE(shortens("64, 512, 1024", "ifft2(fft2(x, (1024, 1024)) * H)"));
  CHECK_FALSE(shortens("64, 1024, 1024", "ifft2(fft2(x) * H)[:, :512]"));
}

TEST_CASE("regrouping loses neither the zero rows nor a shared kernel") {
  CHECK(Trace("input x: c64[512, 512]\noutput y = fft2(x, (4096, 4096))").plan().scratch_bytes <= 512 * 4096 * 8);
  const char* chained = "input x: c64[4194304]\nconst H: c64[4194304]\noutput y = fft(abs2(ifft(fft(x) * H)))";
  CHECK(Trace(chained).plan().kernels.size() == 4);
}

TEST_CASE("a filter that many real lines share leaves two products in the run") {
  const Trace trace("input x: f32[64, 512]\nconst H: c64[257]\noutput y = irfft(rfft(x) * H)");
  const std::string& kernels = trace.after("fuse");
  const size_t run = kernels.find("\nrun\n");
  CHECK(occurrences(kernels.substr(run, kernels.find("= ifft(", run) - run), "= mul(") == 2);
}

TEST_CASE("a const filter is transformed in setup") {
  const auto plan = [](const char* role) {
    return Trace(fmt::format("input x: f32[64, 1000]\n{} k: f32[1000]\noutput y = convolve(x, k)", role)).plan();
  };
  CHECK(transforms_in(plan("const").setup_kernels) == 1);
  CHECK(transforms_in(plan("const").kernels) == 4);  // Two of them count NaNs.
  CHECK(transforms_in(plan("input").setup_kernels) == 0);
  CHECK(transforms_in(plan("input").kernels) == 5);
}

TEST_CASE("one input under many filters is transformed once") {
  for (const int filters : {2, 5, 40}) {
    INFO(filters);
    const Trace trace(fmt::format(
        "input x: c64[300, 512]\nconst bank: c64[{}, 300, 512]\noutput y = ifft2(fft2(x) * bank)", filters));
    int64_t points = 0;
    for (const kernel::Kernel* kernel : tunable_kernels(*trace.plan().sequence)) {
      for (const kernel::Step& step : kernel->steps) {
        const auto* transform = step.as<kernel::Transform>();
        if (transform != nullptr && !transform->inverse) points += element_count(kernel->lines) * step.extent;
      }
    }
    CHECK(points == 2 * 300 * 512);  // Once in each of two kernels.
  }
}

TEST_CASE("a real filter is stored real") {
  const auto setup_bytes = [](const char* filter) {
    const char* arrays = "input x: c64[512, 512]\nconst k: c64[512, 512]\n";
    return Trace(fmt::format("{}output y = ifft2(fft2(x) * {})", arrays, filter)).plan().setup_bytes;
  };
  constexpr int64_t real_plane = 512 * 512 * 4;
  CHECK(setup_bytes("abs2(fft2(k))") / real_plane == 1);
  CHECK(setup_bytes("fft2(k)") / real_plane == 2);
}

TEST_CASE("a formula beside a real plane is stored only if it is long") {
  const auto kernels = [](const char* formula) {
    const char* text =
        "input x: f32[4096, 64, 64]\ninput d: f32[4096, 1, 1]\ns = d * (fftfreq(64)[:, None] ** 2 + rfftfreq(64) "
        "** 2)\n"
        "output y = irfft2(rfft2(x) * {})";
    return Trace(fmt::format(fmt::runtime(text), formula)).plan().kernels.size();
  };
  CHECK(kernels("sin(s) * exp(-s)") == 1);
  CHECK(kernels("cos(sin(tanh(cos(s))))") == 2);
}

TEST_CASE("a small convolution is spread over the device") {
  for (const auto& [side, taps] : {std::pair{219, 45}, {128, 17}, {300, 29}, {60, 31}}) {
    INFO(side, " under ", taps);
    const Plan plan =
        Trace(fmt::format("input x: f32[{0}, {0}]\nconst h: f32[{1}, {1}]\noutput y = convolve(x, h, \"same\")",
                          side, taps))
            .plan();
    REQUIRE(plan.kernels.size() == 1);
    CHECK(plan.kernels[0].radices.size() == 4);  // Two of them count NaNs.
    CHECK(plan.kernels[0].groups >= 4);
  }
}

TEST_CASE("a standby shares the setup, and its dispatches are small") {
  const Trace trace("input x: f32[16384, 2048]\nconst k: f32[2048]\noutput y = convolve(x, k)[:, :2048]");
  CHECK(transforms_in(trace.plan().setup_kernels) == 1);
  CHECK(transforms_in(trace.plan().kernels) == 6);
  REQUIRE(trace.plan().kernels.size() == 3);
  for (const Step& step : std::get<Repeat>(trace.program().run.back()).body)
    CHECK(std::ranges::max(std::get<Dispatch>(step).groups) <= 1024);
}

TEST_CASE("a convolution of bytes looks for no NaNs") {
  for (const int side : {300, 4000}) {
    const Trace trace(
        fmt::format("input x: u8[{0}, {0}]\nconst k: f32[31, 31]\noutput y = convolve(x / 255, k)", side));
    CHECK(transforms_in(trace.plan().kernels) == 2);
  }
}

TEST_CASE("looking for NaNs adds no barrier between the kernels of a convolution") {
  const auto barriers = [](const std::vector<Step>& steps) { return std::ranges::count(barriers_in(steps), true); };
  const Trace small("input x: f32[512, 512]\nconst k: f32[257, 257]\noutput y = convolve(x, k, \"same\")");
  REQUIRE(small.program().run.size() == 5);
  CHECK(barriers(small.program().run) == 4);
  const Trace large("input x: f32[2160, 3840]\nconst k: f32[513, 513]\noutput y = convolve(x, k, \"same\")");
  REQUIRE(large.program().run.size() == 5);
  CHECK(barriers(large.program().run) == 5);
  CHECK(barriers(std::get<Repeat>(large.program().run.back()).body) == 4);
}

TEST_CASE("a very short filter is summed directly, and a long signal is not padded whole") {
  const auto plan = [](const char* signal, const char* filter) {
    const char* text = "input x: {}\nconst h: {}\noutput y = convolve(x, h, \"same\")";
    return Trace(fmt::format(fmt::runtime(text), signal, filter)).plan();
  };
  CHECK(transforms_in(plan("f32[5000]", "f32[2]").kernels) == 0);
  CHECK(transforms_in(plan("f32[20000000]", "f32[5]").kernels) == 0);
  for (const Plan& tiles : {plan("f32[5813613]", "f32[2795]"), plan("c64[1538, 2042]", "c64[43, 43]")}) {
    CHECK(tiles.usual_kernels().size() == 1);
    CHECK(transforms_in(tiles.usual_kernels()) == 2);
  }
}

Trace filter_loop(const std::string& count) {
  return Trace(
      fmt::format("input x: c64[300, 400]\ninput k: c64[300, 400]\nparam n: i32 = 3\nv = x\n"
                  "repeat {} {{\n v = ifft2(fft2(v) * fft2(k)) * x\n}}\noutput y = v",
                  count));
}

TEST_CASE("a loop's invariants are outside it") {
  const Trace trace = filter_loop("20");
  CHECK(transforms_in(trace.plan().kernels, 1) == 4);
  for (const KernelPlan& kernel : trace.plan().kernels) {
    if (kernel.loop_depth > 0) CHECK(std::ranges::count(kernel.fused, "load k") == 0);
  }
}

TEST_CASE("a plan does not grow with a loop's count") {
  const Trace few = filter_loop("20");
  for (const char* count : {"1000000", "n"}) {
    const Trace many = filter_loop(count);
    CHECK(many.after("lower") == few.after("lower"));
    CHECK(many.program().run.size() == few.program().run.size());
    CHECK(many.plan().kernels.size() == few.plan().kernels.size());
    CHECK(many.plan().scratch_bytes == few.plan().scratch_bytes);
  }
}

TEST_CASE("a forced method of convolution is the one taken") {
  for (const char* arrays :
       {"input x: f32[100000]\nconst k: f32[33]", "input x: f32[700, 900]\nconst k: f32[7, 5]"}) {
    INFO(std::string(arrays));
    const auto plan = [&](ConvolveMethod method, const char* words) {
      Options options = options_for();
      options.convolve = method;
      Plan result = Trace(fmt::format("{}\noutput y = convolve(x, k, \"same\")", arrays), options).plan();
      const std::string& choice = result.choices.at(0);
      CHECK_MESSAGE(has(choice.substr(0, choice.find(", as asked;")), words), choice);
      CHECK(has(choice, ", as asked;"));
      return result;
    };
    CHECK(transforms_in(plan(ConvolveMethod::Direct, "a direct sum").kernels) == 0);
    const Plan tiles = plan(ConvolveMethod::Tiles, "overlap-save tiles");
    CHECK(transforms_in(tiles.kernels) == tiles.kernels.back().radices.size());
    CHECK(transforms_in(tiles.kernels) >= 2);
    const Plan padded = plan(ConvolveMethod::Padded, "one transform padded");
    CHECK(padded.kernels.size() >= 3);
    CHECK(padded.scratch_bytes > 0);
  }
}

TEST_CASE("a forced method for primes is the one taken") {
  for (const int prime : {257, 1019}) {
    INFO(prime);
    const auto trace = [&](PrimeMethod method) {
      Options options = options_for();
      options.primes = method;
      return Trace(fmt::format("input x: c64[{}]\noutput y = fft(x)", prime), options);
    };
    const auto chose = [&](const Trace& result, const char* words) {
      const std::string start = fmt::format("length {}: {}", prime, words);
      return std::ranges::any_of(result.plan().choices,
                                 [&](const std::string& line) { return line.starts_with(start); });
    };
    const Trace rader = trace(PrimeMethod::Rader);
    CHECK(chose(rader, "Rader"));
    CHECK(has(rader.after("expand-lengths"), fmt::format("c64[{}]", prime - 1)));

    const Trace bluestein = trace(PrimeMethod::Bluestein);
    CHECK(chose(bluestein, "Bluestein"));
    int length = 1;
    for (const int radix : bluestein.plan().kernels.at(0).radices.at(0)) length *= radix;
    CHECK(length >= 2 * prime - 2);
  }
}

}  // namespace
}  // namespace faltung::testing
