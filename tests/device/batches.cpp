// Programs over many lines or planes, whose kernels loop over lines, hold them, or pass them on through a ring.
#include <fmt/format.h>

#include "tests/device/generator.h"
#include "tests/device/trial.h"

namespace faltung::verification {
namespace {

/// What a plan has if it is as it should be.
enum class Feature : uint8_t { Total, Window, Hold, LineFirst, Ring, Block, Turn };

struct Body {
  Feature feature;
  std::string_view text;
};

/// Over `x`, `z` and a real `r`, all of [B, C, N], and a filter `h`. F and G are unitary. Each has a gain near 1.
constexpr std::array lines{
    Body{Feature::Total, "output y = mean(abs2(rfft(r, norm=\"ortho\")), 1)"},
    Body{Feature::Total, "output y = sum(conj(z) * G(F(x) * h), 1) / sqrt(C)"},
    Body{Feature::Total, "output y = max(abs(F(x)), 1)\noutput w = min(real(F(x)), 1)"},
    Body{Feature::Total, "output y = mean(abs2(F(x)), (0, 1))"},
    Body{Feature::Total, "output y = log(1 + fftshift(mean(abs2(F(x)), 1), -1))[:, 1:]"},
    Body{Feature::Total, "output y: f16 = mean(abs(F(x)), 1)"},
    Body{Feature::Total, "output y = sum(abs2(F(x)) >= 0, 1)\noutput w = max(abs2(F(x)) >= 0, 1)"},
    Body{Feature::Total, "output y = G(F(x) * conj(h))\noutput w = G(sum(F(x) * conj(F(z)), 1)) / sqrt(C)"},
    Body{Feature::Total, "output y = mean(F(x) * conj(F(z)), 1) / (1 + mean(abs2(F(x)), 1) * mean(abs2(F(z)), 1))"},
    Body{Feature::Total, "output y = G(F(x) / sqrt(1 + mean(abs2(F(x)), 1, keepdims=True)))"},
    Body{Feature::Total, "s = mean(abs2(F(x)), 1)\noutput y = s[:, 1:] - s[:, :-1]"},
    Body{Feature::Total, "output y = mean(abs(dct(r, norm=\"ortho\")), 1)"},
    Body{Feature::Total, "output y = mean(abs2(fft(transpose(x, (2, 1, 0)), axis=0, norm=\"ortho\")), 1)"},
    Body{Feature::Total,
         "v = x[:, 0]\nrepeat 3 {\n v = 0.5 * v + sum(conj(z) * F(z * v[:, None]), 1) / C\n}\noutput y = v"},
    Body{Feature::Window, "output y = overlap_add(irfft(rfft(r) * h[:N // 2 + 1], N), N // 4) / 2"},
    Body{Feature::Window, "output y = overlap_add(G(x) * h, N // 2)[:, 3:-1]\noutput w = abs(G(x))"},
    Body{Feature::Window, "output y = overlap_add(real(G(x)), N // 3 + 1) / 2"},
    Body{Feature::Window,
         "output y = mean(frames(pad(transpose(abs(F(x)), (0, 2, 1)), ((0, 0), (0, 0), (1, 1))), 3, 1), -1)"},
    Body{Feature::Window, "output y = max(frames(transpose(abs(F(x)), (0, 2, 1)), 3, 1), -1)"},
    Body{Feature::Hold, "output y = sum(frames(abs2(rfft(r, norm=\"ortho\")), 5, 2), -1) / 5"},
    Body{Feature::Hold,
         "s = rfft(frames(pad(reshape(r, (B, C * N)), ((0, 0), (N, N)), \"reflect\"), N, N // 2), 2 * N, "
         "norm=\"ortho\")\n"
         "output y = abs(s) @ maximum(1 - abs(arange(N + 1)[:, None] - arange(12) * N / 12) / 2, 0)"},
    Body{Feature::Hold, "s = rfft(r, norm=\"ortho\")\noutput y = irfft(s / sqrt(1 + abs2(s)), N, norm=\"ortho\")"},
    Body{Feature::Hold,
         "output y = convolve(abs(F(x)), [[[0.2, 0.3, 0.3, 0.2]]], \"same\", axes=-1, method=\"direct\")"},
    Body{Feature::Hold,
         "v = reshape(r[:, :C // 2 * 2, :N // 4 * 4], (B, C // 2, 2, N // 4, 4))\n"
         "output y = idctn(dctn(v, axes=(2, 4), norm=\"ortho\") * real(h[:4]), axes=(2, 4), norm=\"ortho\")"},
    Body{Feature::Hold,
         "v = reshape(pad(x, ((0, 0), (0, -C % 8), (0, -N % 8))), (B, -1, 8, (N + 7) // 8, 8))\n"
         "output y = abs(fftn(v, axes=(2, 4), norm=\"ortho\"))\noutput w = dstn(real(v), 1, axes=(2, 4), "
         "norm=\"ortho\")[..., 1:]"},
    Body{Feature::Hold,
         "at = (arange(7)[:, None] ** 2 + arange(6)) % N\n"
         "output y = transpose(mean(F(x)[..., at] * h[:6], -1), (0, 2, 1))"},
};

/// Long columns of narrow types.
constexpr std::array columns{
    Body{Feature::Turn,
         "input v: f16[2, 8 * H, W]\ninput gate: f16[2, 8 * H, W]\ninput k: f32[8 * H, W]\n"
         "output y: f16 = gate * convolve(v, k / sqrt(8 * H), axes=1)[:, :8 * H]"},
    Body{Feature::Turn,
         "input p: u8[6 * H, 2, W]\ns = rfft((p - mean(p, 0)) / 64, 12 * H, 0, norm=\"ortho\")\n"
         "output y = irfft(abs2(s), 12 * H, 0, norm=\"ortho\")[:6 * H] / 8"},
};

/// The two halves of a separable filter, on interleaved bytes and on a volume.
constexpr std::array stencils{
    Body{Feature::Block,
         "input p: u8[H, W, 3]\ng = abs(h[0, :9]) / 12\n"
         "output y: u8 = convolve(convolve(p, g[:, None], \"same\", axes=1, boundary=\"edge\"), g[:, None, None], "
         "\"same\", axes=0)"},
    Body{Feature::Block,
         "input p: u8[H, 4 * W, 3]\noutput y = convolve(p / 255, abs(h[0, :9, None]) / 9, \"same\", axes=1, "
         "boundary=\"reflect\")"},
    Body{Feature::Block, "output y = convolve(r, real(h[:11, :1, None]) / 3, \"same\", axes=0)"},
};

/// Over `x` and a real `r` of [B, H, W], and a filter `h`.
constexpr std::array planes{
    Body{Feature::Ring, "output y = ifft2(fft2(x) * h)"},
    Body{Feature::Ring, "output y = fft2(x, norm=\"ortho\")"},
    Body{Feature::Ring, "param gain = 0.5\noutput y: f16 = gain * irfft2(rfft2(r) * h[:, :W // 2 + 1], (H, W))"},
    Body{Feature::Ring, "output w = fft2(x, norm=\"ortho\")\noutput y = ifft2(w * h, norm=\"ortho\") + x"},
    Body{Feature::Ring, "v = x\nrepeat 2 {\n v = ifft2(fft2(v) * h) * 0.7\n}\noutput y = v"},
    Body{Feature::Ring,
         "c = reshape(x[:B // 2 * 2], (2, B // 2, H, W))\noutput y = ifft2(fft2(c) * h)[..., 1:, :]"},
    Body{Feature::Ring, "output y = fft(x, norm=\"ortho\")[::-1] + ifft2(fft2(x) * h)"},
    Body{Feature::LineFirst, "output y = max(abs(ifft(reshape(x, (B, H * W)), 2 * H * W, norm=\"ortho\")), -1)"},
    Body{Feature::LineFirst, "output y = argmax(abs(ifft(1 + 0.01 * reshape(x, (B, H * W)))[:, :-3] ), -1)"},
    Body{Feature::LineFirst, "output y = min(irfft(reshape(x, (B, H * W)), 2 * H * W, norm=\"ortho\"), -1)"},
};

std::string program_of_lines(std::string_view body, int64_t b, int64_t c, int64_t n, bool wide) {
  return fmt::format(
      "size B = {0}\nsize C = {1}\nsize N = {2}\ninput x: {3}[B, C, N]\ninput z: {3}[B, C, N]\ninput r: {4}[B, C, "
      "N]\n"
      "const h: {3}[N]\ndef F(v) = fft(v, norm=\"ortho\")\ndef G(v) = ifft(v, norm=\"ortho\")\n{5}\n",
      b, c, n, wide ? "c128" : "c64", wide ? "f64" : "f32", body);
}

std::string program_of_planes(std::string_view body, int64_t b, int64_t h, int64_t w) {
  return fmt::format(
      "size B = {}\nsize H = {}\nsize W = {}\ninput x: c64[B, H, W]\ninput r: f32[B, H, W]\nconst h: c64[H, "
      "W]\n{}\n",
      b, h, w, body);
}

bool has(Feature feature, const kernel::Kernel& kernel) {
  const auto has_expression = [&]<class Op>(Op) {
    return std::ranges::any_of(kernel.expressions,
                               [](const kernel::Expression& x) { return x.as<Op>() != nullptr; });
  };
  if (feature == Feature::Block) return kernel.lines.size() == 3 && kernel.steps[0].extent >= 24;
  if (feature == Feature::Hold)
    return std::ranges::any_of(kernel.steps,
                               [](const kernel::Step& step) { return step.as<kernel::Hold>() != nullptr; });
  return feature == Feature::Total ? has_expression(kernel::Running{}) : has_expression(kernel::Previous{});
}

bool has(Feature feature, const kernel::Sequence& sequence) {
  const auto has_temporary = [&](const auto& is_wanted) {
    return std::ranges::any_of(sequence.tensors,
                               [&](const kernel::Tensor& x) { return x.role == Role::Scratch && is_wanted(x); });
  };
  if (feature == Feature::Ring) return !sequence.rings.empty();
  if (feature == Feature::Turn)
    return has_temporary([](const kernel::Tensor& x) { return bytes_of(x.storage) < 4; });
  // The terms, which are reals, are never stored.
  if (feature == Feature::LineFirst)
    return !has_temporary([&](const kernel::Tensor& x) {
      return x.storage == Storage::F32 && 4 * x.bytes() > sequence.tensors[0].bytes();
    });
  return std::ranges::any_of(sequence.kernels, [&](const kernel::Kernel& kernel) { return has(feature, kernel); });
}

Case chosen_case(const std::string& name, const std::string& text, Feature feature) {
  return {name, [=](Bench& bench) {
            Options options{bench.limits()};
            options.machine = feature == Feature::Turn ? one_core : tiny_core;
            const Lowered lowered = run_trial(bench, text, options, 1);
            if (feature != Feature::Ring || options.limits.backend == Backend::Cuda)
              expect(has(feature, *lowered.plan.sequence), "the plan lacks what the case is for");
          }};
}

}  // namespace

Generated generate_batch(Random& random, bool may_use_f64) {
  const auto any_of = [&](const auto& bodies) { return bodies[random.between(0, bodies.size() - 1)].text; };
  if (random.chance(0.3)) {
    const auto extent = [&] { return random.among({30, 36, 48, 50, 64, 64}); };
    const Shape shape{random.between(20, 44), extent(), extent()};
    return {program_of_planes(random.chance(0.15)  ? any_of(stencils)
                              : random.chance(0.2) ? any_of(columns)
                                                   : any_of(planes),
                              shape[0], shape[1], shape[2])};
  }
  const Shape shape{random.among({1, 2, 5}), random.log_uniform(3, 200),
                    random.among({12, 16, 17, 30, 64, 67, 100, 128, 256})};
  const bool wide = may_use_f64 && random.chance(0.15);
  return {program_of_lines(any_of(lines), shape[0], shape[1], shape[2], wide)};
}

std::vector<Case> chosen_batch_cases() {
  std::vector<Case> cases;
  cases.reserve(lines.size() + planes.size() + stencils.size() + columns.size());
  for (const auto& [feature, text] : lines)
    cases.push_back(
        chosen_case(fmt::format("lines: {}", cases.size()), program_of_lines(text, 3, 101, 64, false), feature));
  for (const auto& [feature, text] : planes)
    cases.push_back(
        chosen_case(fmt::format("planes: {}", cases.size()), program_of_planes(text, 38, 48, 64), feature));
  for (const auto& [feature, text] : stencils)
    cases.push_back(
        chosen_case(fmt::format("stencils: {}", cases.size()), program_of_planes(text, 21, 43, 52), feature));
  for (const auto& [feature, text] : columns)
    cases.push_back(
        chosen_case(fmt::format("columns: {}", cases.size()), program_of_planes(text, 1, 400, 18), feature));
  return cases;
}

}  // namespace faltung::verification
