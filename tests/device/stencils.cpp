// Chains of stencils, whose kernels hold patches of their temporaries in shared memory.
#include <fmt/format.h>

#include "tests/device/generator.h"
#include "tests/device/trial.h"

namespace faltung::verification {
namespace {

/// Each stencil has a gain near 1. Those by `frames` are a least and a greatest value.
constexpr std::string_view prelude = R"(const g: f32[9]
def along(v, n, axis) = moveaxis(reshape(v[:n], (n, 1, 1, 1)), 0, axis)
def smooth(v, n, axis, mode) = convolve(v, along(g / 2 / sqrt(n), n, axis), "same", axes=axis, boundary=mode)
def square(v, n, mode) = convolve(v, along(g / 2, n, 1) * along(g[::-1] / n, n, 2), "same", axes=(1, 2), boundary=mode)
def crop(v, n) = convolve(v, along(g / 2, n, 1) * along(g / n, n, 2), "valid", axes=(1, 2))
def windows(v, n, axis) = frames(pad(moveaxis(v, axis, -1), ((0, 0), (0, 0), (0, 0), (n // 2, n // 2)), "edge"), n, 1)
def least(v, n, axis) = moveaxis(min(windows(v, n, axis), -1), -1, axis)
def greatest(v, n, axis) = moveaxis(max(windows(v, n, axis), -1), -1, axis)
def around(v) = (roll(v, 1, 1) + roll(v, -1, 1) + roll(v, 2, 2) - roll(v, -1, 2) - v) / 2
)";

struct Chain {
  std::string_view input;
  std::string_view body;
  std::optional<ImageFormat> image;  ///< Of `x` and `y`.
};

constexpr std::array chains{
    Chain{"u8[1, 60, 64, 3]", R"(output y: u8 = 128 + smooth(smooth(x - 128, 7, 2, "edge"), 7, 1, "edge") / 4)"},
    Chain{"f32[2, 61, 67, 1]", R"(output y = smooth(smooth(x, 9, 1, "reflect"), 9, 2, "zero"))"},
    Chain{"u8[1, 64, 128, 1]", R"(s = square(x / 255, 3, "edge")
output y = abs(square(s, 3, "symmetric"))
output w: u8 = 50 * abs(s[:, ::1] - square(s, 3, "zero")))"},
    Chain{"u8[1, 64, 96, 1]", "output y: u8 = greatest(greatest(least(least(x, 5, 2), 5, 1), 5, 2), 5, 1)"},
    Chain{"f32[1, 64, 64, 1]", "v = x\nrepeat 2 {\n v = around(tanh(around(tanh(v))))\n}\noutput y = v"},
    Chain{"c64[1, 70, 72, 1]", "output y = crop(crop(x, 3), 3)"},
    Chain{"f32[1, 64, 64, 4]", R"(s = square(x, 3, "edge")
output y = square(s[..., ::-1], 3, "edge"))"},
    Chain{"f32[1, 64, 64, 1]", R"(a, b = sin(square(x, 3, "edge")), cos(square(x, 3, "edge"))
output y = square(a, 3, "edge") * square(b, 3, "edge"))"},
    Chain{"f32[1, 128, 192, 1]", R"(output y = square(x, 9, "reflect"))"},
    Chain{"f32[2, 150, 200, 1]", R"(k = exp(-((arange(9)[:, None] - 4) ** 2 + (arange(8) - 3) ** 2) / 5)
s = convolve(x, k[..., None] / 3, "valid", axes=(1, 2))
output y = mean(s * s, (1, 2)))"},
    Chain{"u8[50, 70, 4]",
          R"(output y: u8 = 128 + smooth(smooth(x[None] - 128, 7, 2, "edge"), 7, 1, "zero")[0] / 4)",
          ImageFormat::Rgba8},
    Chain{"f32[3, 1, 2000, 1]", R"(output y = smooth(tanh(smooth(x, 9, 2, "wrap")), 9, 2, "wrap"))"},
};

std::string program_of(std::string_view input, std::string_view body) {
  return fmt::format("input x: {}\n{}{}\n", input, prelude, body);
}

std::string any_stencil(Random& random, const std::string& v, bool is_real) {
  const auto mode = [&] { return random.among({"zero", "edge", "edge", "reflect", "symmetric", "wrap"}); };
  const int64_t taps = random.among({3, 5, 7, 9}), axis = random.between(1, 2);
  switch (random.between(0, is_real ? 7 : 4)) {
    case 0:
    case 1: return fmt::format("smooth({}, {}, {}, \"{}\")", v, taps - random.between(0, 1), axis, mode());
    case 2: return fmt::format("square({}, {}, \"{}\")", v, random.among({2, 3, 4, 8, 9}), mode());
    case 3: return fmt::format("crop({}, {})", v, random.between(2, 4));
    case 4: return fmt::format("around({})", v);
    case 5: return fmt::format("{}({}, {}, {})", random.among({"least", "greatest"}), v, taps, axis);
    case 6: return fmt::format("tanh(square({}, 3, \"{}\"))", v, mode());
    default: return fmt::format("({0} + smooth(sin({0}), {1}, {2}, \"{3}\")) / 2", v, taps, axis, mode());
  }
}

/// What may come between two stencils.
std::string any_view(Random& random, const std::string& v) {
  return fmt::format(fmt::runtime(random.among({"swapaxes({}, 1, 2)", "{}[..., ::-1]", "{}[:, 1:, 2:]", "{}[::-1]",
                                                "mean({}, -1, keepdims=True)", "{}[:, ::-1]"})),
                     v);
}

}  // namespace

Generated generate_stencils(Random& random, bool may_use_f64) {
  const std::string_view type = random.among({"u8", "u8", "f16", "f32", "f32", "c64", may_use_f64 ? "f64" : "f32"});
  const int64_t items = random.among({1, 1, 2}), rows = random.between(24, 70);
  const int64_t columns = random.among({32, 45, 64, 70, 100}), channels = random.among({1, 1, 1, 2, 3, 4});
  std::string body = type == "u8" ? "v0 = x / 128 - 1\n" : "v0 = x\n";
  const int64_t count = random.between(2, 3);
  for (int64_t i = 0; i < count; ++i) {
    const std::string last = fmt::format("v{}", i), seen = random.chance(0.2) ? any_view(random, last) : last;
    body += fmt::format("v{} = {}\n", i + 1, any_stencil(random, seen, type != "c64"));
  }
  if (random.chance(0.15)) body += fmt::format("output w = v{}\n", random.between(1, count - 1));
  body += fmt::format(fmt::runtime(type == "u8" ? "output y: u8 = 128 + 40 * v{}" : "output y = v{}"), count);
  return {program_of(fmt::format("{}[{}, {}, {}, {}]", type, items, rows, columns, channels), body)};
}

std::vector<Case> chosen_stencil_cases() {
  std::vector<Case> cases;
  cases.reserve(chains.size());
  for (const Chain& chain : chains) {
    cases.push_back({fmt::format("chain: {}", cases.size()), [chain](Bench& bench) {
                       Options options{bench.limits()};
                       options.machine = one_core;
                       if (options.limits.backend == Backend::Vulkan)
                         options.placements["x"].image = options.placements["y"].image = chain.image;
                       const Lowered lowered = run_trial(bench, program_of(chain.input, chain.body), options, 1);
                       expect(std::ranges::any_of(lowered.plan.sequence->kernels, &kernel::Kernel::patch),
                              "no kernel holds a patch");
                     }});
  }
  return cases;
}

}  // namespace faltung::verification
