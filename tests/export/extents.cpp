// Shaders for a capacity, run at smaller extents with NaNs beyond them, against the host at the exact sizes.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <random>

#include "compiler/export.h"
#include "dsl/dsl.h"
#include "pipelines.h"
#include "program/extents.h"
#include "runtime/runner.h"

namespace faltung::testing {
namespace {

using Capacities = std::map<std::string, int64_t>;

constexpr std::array<std::string_view, 1> spirv{"spirv"};

/// At the least extents, and at a few others.
void check_extents(const std::string& source, const Capacities& up_to, int others = 2, double tolerance = 3e-6) {
  Pipeline pipeline{.source = source, .tolerance = tolerance, .up_to = up_to};
  const std::vector<Parameter> params = graph_of(pipeline).params;
  std::mt19937 dice(static_cast<uint32_t>(source.size()));
  for (int trial = 0; trial <= others; ++trial) {
    for (const auto& [name, integer, most, least] : params) {
      const int64_t choices = trial == 0 ? 1 : static_cast<int64_t>(most) - least + 1;
      if (least > 0) pipeline.params[name] = static_cast<double>(least + dice() % choices);
    }
    std::string at;
    for (const auto& [name, value] : pipeline.params) at += fmt::format(" {}={}", name, value);
    INFO(source, "\nat", at);
    check_pipeline(pipeline, spirv);
  }
}

std::string refusal(const std::string& source, const Capacities& up_to) {
  try {
    graph_of({.source = source, .up_to = up_to});
  } catch (const Error& error) {
    const std::string message = error.what();
    return message.substr(0, message.find('\n'));
  }
  return "no refusal";
}

int64_t least_of(const std::string& source) {
  return graph_of({.source = source, .up_to = {{"N", 500}}}).params[0].least;
}

TEST_CASE("extents: pointwise work, in any storage") {
  check_extents("input x: f32[N]\noutput y = exp(x) + 1", {{"N", 3000}});
  check_extents("input x: c64[B, 24]\nconst w: f32[24]\noutput y = x * w", {{"B", 300}});
  check_extents("input x: u8[H, W, 3]\noutput y: u8 = 255 - x\noutput z: f16 = transpose(x)",
                {{"H", 33}, {"W", 70}}, 2, 0);
  check_extents("input x: f32[H, W]\nconst mask: f32[W]\noutput y = x * mask", {{"H", 64}, {"W", 64}});
}

TEST_CASE("extents: batches of transforms") {
  check_extents("input x: c64[B, 64]\nconst h: c64[64]\noutput y = ifft(fft(x) * h)", {{"B", 200}});
  check_extents("input x: f32[B, 12, 20]\noutput y = abs2(rfft2(x))", {{"B", 37}});
  check_extents("input x: c64[48, C]\noutput y = fft(x, axis=0)", {{"C", 50}});
  check_extents("input x: f32[N]\noutput y = rfft(x, 256)", {{"N", 256}});
}

TEST_CASE("extents: convolutions in every mode, direct and in tiles") {
  for (const int taps : {5, 120}) {
    for (const char* rest : {"'full'", "'valid'", "'same'", "'same', boundary='edge'", "'same', boundary='reflect'",
                             "'same', boundary='symmetric'", "'same', boundary='wrap'"}) {
      check_extents(
          fmt::format("input x: f32[2, N]\nconst k: f32[{}]\noutput y = convolve(x + 1, k, {})", taps, rest),
          {{"N", 9000}}, 1);
    }
  }
  check_extents("input x: f32[H, W]\ninput k: f32[8, 9]\noutput y = correlate(x, k, 'same')",
                {{"H", 300}, {"W", 310}});
  check_extents(
      "input x: f32[H, W]\nconst k: f32[3, 3]\noutput y = convolve(convolve(x, k, 'same') + 1, k, 'valid')",
      {{"H", 90}, {"W", 150}});
}

TEST_CASE("extents: a chain of stencils in one kernel") {
  check_extents(R"(input x: f32[H, W, 3]
                   const k: f32[5, 5, 1]
                   def blur(v) = convolve(v, k / 5, "valid", axes=(0, 1))
                   output y = blur(sin(blur(x))))",
                {{"H", 60}, {"W", 90}});
}

TEST_CASE("extents: reductions take only what is in use") {
  check_extents(R"(input x: f32[H, W]
                   output total = sum(x + 1, 0)
                   output average = mean(nan_to_num(x) + 1)
                   output most = max(x - 2, 1)
                   output least = min(x + 2)
                   output place = argmax(x - 2))",
                {{"H", 70}, {"W", 900}});
  check_extents("input x: c64[B, 32]\noutput y = mean(abs2(fft(x)), 0)", {{"B", 400}});
  check_extents("input a: f32[20, N]\ninput b: f32[N, 24]\noutput y = a @ b", {{"N", 100}});
}

TEST_CASE("extents: views, gathers and numbers that follow them") {
  check_extents("input x: f32[H, W]\noutput y = x[::-1, ::-1] + roll(x, 2, 1) + x[-1]", {{"H", 40}, {"W", 50}});
  check_extents("input x: f32[H, W]\noutput y = x[::2, 1::3]", {{"H", 40}, {"W", 50}});
  check_extents("input x: f32[N]\noutput y = concatenate([x, ones(3), pad(x, (2, 5))])", {{"N", 200}});
  check_extents("input x: f32[N]\noutput y = abs(rfft(frames(x, 32, 8)))", {{"N", 2000}});
  check_extents("input x: f32[N]\ninput at: f32[50]\noutput y = take(x, i32(at * 300), 0, 'clip')", {{"N", 200}});
  check_extents(R"(input x: f32[H, W]
                   u, v = (arange(H)[:, None] - H / 2) / H, arange(W) / W
                   output y = x * exp(-u * u - v * v) / sqrt(H * W))",
                {{"H", 60}, {"W", 80}});
}

TEST_CASE("extents: programs that the passes rewrite") {
  for (const char* lines : {
           "output y = arange(N) * 0.5\noutput z = broadcast_to(k, (N, 9))",
           "output y = diff(x) * var(x)",
           "output y = convolve(x, k)[::3]",
           "output y = gaussian_filter(x, 2.0)",
           "output y = abs(stft(x, 16))",
           "output y = overlap_add(irfft(rfft(frames(x, 16, 4))), 4)",
           "output y = convolve(i32(x * 9), [1, 2, 3])",
           "output y = convolve(f64(x), f64(k), method='fft')",
           "output y = sum(convolve(stack([x, x * x]), stack([k, -k * k]), axes=1, method='fft'), 0)",
           "output y = convolve(convolve(x, k, 'same') ** 2, k, 'same')",
           "output y = grad(sum(convolve(x, k, 'same') ** 2), x)",
           "output y = fft(x[:, None] * cos(arange(67)))",
           "output y = median(x[:, None] * k, 1)",
           "output y = (x[:, None] * k) @ (k[:, None] * k)",
           "output y = (x[:, None] * x).T + x",
           "v = x\nrepeat 30 {\nv = v / 2\nuntil max(abs(v)) < 0.01\n}\noutput y = v",
       }) {
    check_extents(std::string("input x: f32[N]\nconst k: f32[9]\n") + lines, {{"N", 700}}, 1, 2e-5);
  }
}

TEST_CASE("extents: a chain of stencils, where memory is slow") {
  check_pipeline({.source = R"(input x: f32[H, W]
                               const k: f32[7]
                               rows = convolve(x + 1, k[None], "same", boundary="edge")
                               output y = convolve(convolve(rows, k[:, None], "same") ** 2, k[None], "same"))",
                  .params = {{"H", 131}, {"W", 203}},
                  .tolerance = 3e-6,
                  .machine = {.bytes_per_second = 3e10},
                  .up_to = {{"H", 512}, {"W", 512}}},
                 spirv);
}

TEST_CASE("extents: loops") {
  check_extents(R"(input x: f32[N]
                   const k: f32[3]
                   v = x
                   repeat 5 {
                     v = convolve(v, k, "same") + 1
                   }
                   output y = v)",
                {{"N", 3000}});
}

TEST_CASE("extents: random programs") {
  const std::vector<std::string> steps{"exp(v / 4)",
                                       "v + x",
                                       "v[::-1]",
                                       "v - mean(v, 1, True) / 2",
                                       "v * arange(W)[:, None] / W",
                                       "v + max(v, (0, 1), True)",
                                       "real(ifft(fft(v) * [1, 2, 2]))",
                                       "pad(v, ((2, 0), (0, 3), (0, 0)), 'edge')[:-2, 3:]",
                                       "pad(v, ((0, 1), (1, 0), (0, 0)))[1:, :-1]",
                                       "convolve(v, k[:3, :3], 'same', (0, 1))",
                                       "convolve(v, k[:1, :5], 'same', (0, 1), 'symmetric')",
                                       "convolve(v, k[:5, :1], 'same', (0, 1), 'wrap')",
                                       "convolve(v, k, 'same', (0, 1))",
                                       "correlate(v, k, 'same', (0, 1), 'edge')"};
  const char* more = std::getenv("FALTUNG_SEEDS");
  for (int seed = 0; seed < (more ? std::atoi(more) : 6); ++seed) {
    std::mt19937 dice(seed);
    std::string source = "input x: f32[H, W, 3]\nconst k: f32[8, 9, 1]\nv = x + 2\n";
    for (int i = 0; i < 3; ++i) source += "v = " + steps[dice() % steps.size()] + " / 2 + 1\n";
    const int64_t height = 30 + dice() % 200, width = 30 + dice() % 200;
    check_extents(source + "output y = v", {{"H", height}, {"W", width}}, 1, 2e-5);
  }
}

TEST_CASE("extents: a NaN reaches the results whose taps cover it, with a standby or without") {
  const Device device({.validate = true});
  for (const auto& [taps, slowdown] : {std::pair{9, 1}, {9, 100}}) {
    const Graph graph =
        graph_of({.source = fmt::format(
                      "input x: f32[H, W]\noutput y = convolve(x, ones(({0}, {0})), 'same', method='fft')", taps),
                  .up_to = {{"H", 300}, {"W", 330}}});
    Options options{.limits = profile_named("minimal")};
    options.machine.bytes_per_second /= slowdown;
    const Scratch scratch;
    write_folder(scratch / "folder", export_program(graph, target_named("spirv"), options));
    constexpr int height = 90, width = 101, row = 80, column = 97;
    std::vector<float> x(size_t{height} * width, 1), y(x.size());
    x[row * width + column] = NAN;
    Executable(device, load_program(scratch / "folder")).run({{"x", x, {height, width}}, {"y", y}});
    const int reach = taps / 2;
    const auto covered = [&](int at, int extent) {
      return std::min(at + reach, extent - 1) - std::max(at - reach, 0) + 1;
    };
    int wrong = 0;
    for (int i = 0; i < height * width; ++i) {
      const bool reached = std::abs(i / width - row) <= reach && std::abs(i % width - column) <= reach;
      const auto sum = static_cast<float>(covered(i / width, height) * covered(i % width, width));
      wrong += (reached ? std::isnan(y[i]) : std::abs(y[i] - sum) < 0.01F) ? 0 : 1;
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("extents: a run leaves the tiles beyond them alone, and their NaNs start no standby") {
  const Graph graph =
      graph_of({.source = "input x: f32[H, W]\nconst k: f32[65, 65]\noutput y = convolve(x, k, 'same')",
                .up_to = {{"H", 2100}, {"W", 2100}}});
  const Device device({.validate = true});
  Options options{.limits = profile_named("minimal"), .convolve = ConvolveMethod::Tiles};
  options.machine.bytes_per_second /= 100;
  const Scratch scratch;
  write_folder(scratch / "folder", export_program(graph, target_named("spirv"), options));
  Runner runner(device, at_extents(load_program(scratch / "folder"), std::array{250.0, 290.0}));
  runner.set_up();
  runner.buffers().fill_scratch(UINT32_MAX);
  runner.run();
  const auto& standby = std::get<Repeat>(runner.program().run.back());
  int64_t words = 0, written = 0;
  for (int i = 0; i < std::ssize(runner.program().buffers); ++i) {
    if (runner.program().buffers[i].role != Role::Scratch) continue;
    std::vector<uint32_t> found(runner.buffers().bytes(i) / 4);
    runner.buffers().read(i, 0, std::as_writable_bytes(std::span(found)));
    if (i == standby.until) CHECK(found[0] == 1);
    words += std::ssize(found);
    written += std::ssize(found) - std::ranges::count(found, UINT32_MAX);
  }
  CHECK(written < words / 6);
}

TEST_CASE("extents: the least is where the program takes another form") {
  CHECK(least_of("input x: f32[N]\nconst k: f32[9]\noutput y = convolve(x, k, 'same')") == 1);
  CHECK(least_of("input x: f32[N]\nconst k: f32[9]\noutput y = convolve(x, k, 'valid')") == 9);
  CHECK(least_of("input x: f32[N]\noutput y = x[:100]") == 100);
  CHECK(least_of("input x: f32[N]\noutput y = x * (N == 77)") == 78);
}

TEST_CASE("extents: what cannot follow them is refused at its line") {
  const Capacities n{{"N", 500}};
  CHECK(
      refusal("input x: c64[N]\noutput y = fft(x)", n) ==
      "test.fal:2:12: error: `N` cannot vary at run time: the length of this transform follows an extent; give it "
      "a fixed length, or use `convolve`");
  CHECK(refusal("input x: f32[N]\nsize P = fast_len(N)\noutput y = rfft(x, P)", n).starts_with("test.fal:3:12"));
  CHECK(refusal("input x: f32[N]\noutput y = correlate(x, x)", n).starts_with("test.fal:2:12"));
  CHECK(refusal("input x: f32[N]\noutput y = x * log(N)", n).starts_with("test.fal:2:12"));
  CHECK(refusal("input x: f32[N]\noutput y = x * (N % 333 == 0)", n).starts_with("test.fal:2:17"));
  CHECK(refusal("input x: f32[N]\noutput y = x * maximum(1, 2 - abs(N - 377))", n).starts_with("test.fal:2:31"));
  CHECK(refusal("input x: f32[N]\noutput y = x * (1 + N % 333 // 332)", n).starts_with("test.fal:2:"));
  for (const char* factor :
       {"where(abs(N / 100 - 3.77) < 0.001, 2, 1)", "where(abs(sqrt(N) - 19.4165) < 0.001, 2, 1)",
        "where(N / 2 == 188.5, 2, 1)", "1 + exp(-(N - 377) ** 2)", "1 + 1 / (0.5 + (N / 2 - 188.5) ** 40)",
        "where(N + 142129 / N < 754.001, 2, 1)"}) {
    CHECK_MESSAGE(
        refusal("input x: f32[N]\noutput y = x * (" + std::string(factor) + ")", n).starts_with("test.fal:2:"),
        std::string(factor));
  }
  CHECK(refusal("input x: f32[N]\nparam p = N\noutput y = x * p", n) ==
        "test.fal: error: `N` cannot vary at run time: the default of `p` follows an extent");
  CHECK(refusal("input x: f32[H, W]\noutput y = reshape(x, -1)", {{"H", 30}, {"W", 40}})
            .starts_with("test.fal:2:12"));
  CHECK(refusal("input x: f32[N]\noutput y = x", {{"N", 0}}).starts_with("test.fal:1"));
}

}  // namespace
}  // namespace faltung::testing
