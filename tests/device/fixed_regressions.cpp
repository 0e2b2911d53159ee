// Programs that once failed.
#include "tests/device/fixed.h"

namespace faltung::verification {
namespace {

std::vector<Trial> regressions() {
  return {
      {"a reduction read under a guard",
       "input x: f32[3, 100]\noutput y = pad(sum(x, 1, True), ((0, 0), (1, 2))) / 10\n"},
      {"wider elements in place",
       "input x: f32[7, 9]\noutput y = rfft(x[:, :4])\n",
       {},
       {{"y", {.replaces = "x"}}}},
      {"tables in many pieces",
       "input x: c64[1031]\noutput y = fft(x, norm=\"ortho\")\n",
       {{"max_binding_bytes", 4096}},
       {},
       {},
       "minimal",
       {},
       PrimeMethod::Bluestein},
      {"a padded temporary of one element",
       "input x: c64[90, 2]\noutput y = pad(mean(x, (0, 1), True), ((0, 99), (0, 1)))\n"},
      {"a gather from the caller's many pieces",
       "input x: f32[41, 8]\ninput i: i32[9]\noutput y = take(2 * x, i, 0, \"clip\")\n",
       {},
       {{"x", {.pieces = std::vector<int64_t>(9, 160)}}},
       {},
       "minimal"},
      {"a gather from many pieces",
       "input x: f32[41, 64]\ninput i: i32[9]\noutput y = take(x, i, 0, \"clip\")\n",
       {{"max_binding_bytes", 1024}},
       {},
       {},
       "minimal"},
      {"the terms of a direct convolution are not stored",
       "input x: f32[500]\nconst k: f32[15]\ndef blur(v) = convolve(v, k, \"same\") / 4\noutput y = "
       "blur(blur(sin(blur(x))))\n",
       {},
       {},
       [](const Lowered& compiled) {
         expect(compiled.plan.scratch_bytes <= 4096, "it uses too much scratch memory");
       },
       "nvidia",
       ConvolveMethod::Direct},
      {"large tables behind a gather",
       "input x: f32[3, 6280]\nv = dct(x, axis=0, norm=\"ortho\")\noutput y = irfft(rfft(v, norm=\"ortho\") + v[:, "
       ":3141], norm=\"ortho\")\n",
       {{"max_binding_bytes", 25120}},
       {},
       {},
       "minimal",
       {},
       PrimeMethod::Rader},
      {"a gather from a bricked temporary",
       "input x: c64[4, 415]\nv = fft2(x, norm=\"ortho\")\noutput y = take(v, [414, 0, 207], 1)\n"
       "output z = ifft2(v, norm=\"ortho\")[:, :3]\n",
       {{"max_binding_bytes", 2213}},
       {},
       {},
       "minimal"},
      {"a product with an array in many pieces",
       "input x: f32[40, 600]\nconst m: f32[8, 40]\noutput y = einsum(\"ab,bc->ac\", m, x) / 6\n",
       {{"max_binding_bytes", 10240}},
       {},
       {},
       "minimal"},
      {"an exchange after a shared load",
       "input a: f32[4, 8, 64]\ninput b: f32[64, 256]\nparam lag: i32 = 1\n"
       "output y = roll(fft(einsum(\"mik,kj->mij\", a, b), axis=1), lag, axis=1) / 20\n"},
      {"a gather before a long column, in uneven pieces",
       "input x: c64[4096, 2]\nconst at: i32[4]\nconst w: f32[3]\n"
       "output y = ifft2(fft2(take(x, at * 1, 1, \"clip\")[:, :2], (4096, 3)) * w)\n",
       {{"max_binding_bytes", 43690}},
       {{"x", {{4, 2}, 24, {14120, 36992, 27096, 22992, 40592}}}, {"y", {.replaces = "x"}}},
       {},
       "minimal"},
      {"bricks that would spill into another piece, beside a store in place",
       "input x: f32[10, 128]\nv = x * x\nrepeat 4 {\n"
       "v = 0.6 * v + 0.4 * ifftshift(irfft(rfft(dctn(v, 3, norm=\"ortho\")) * x[:, :65]), 0)\n}\noutput y = v\n",
       {{"max_binding_bytes", 5546}},
       {},
       {},
       "minimal"},
      {"a line through all the pieces of an array, beside several scalars",
       "input x: c64[422, 30]\ninput a: f32[]\ninput b: f32[]\ninput c: f32[]\n"
       "output y = min(real(sum(x, 1))) / (1 + a * a) * b - c\n",
       {{"max_binding_bytes", 25320}},
       {},
       {},
       "minimal"},
      {"a gather from ragged rows in pieces",
       "const a: c64[3, 15673]\noutput y = take_along_axis(real(a), argmax(real(a), 0)[None], 0)\n",
       {{"max_binding_bytes", 62692}},
       {},
       {},
       "minimal"},
      {"a reordering across many pieces",
       "input x: f32[65536]\noutput y = dct(x, norm=\"ortho\")\n",
       {{"max_binding_bytes", 32768}},
       {},
       [](const Lowered& compiled) { expect(compiled.code.size() < 200, "it takes too many dispatches"); },
       "minimal"},
  };
}

/// Short of registers, NVIDIA's driver 580 divides a thread's number again for each stage. Given the division
/// itself, it got the remainders wrong.
std::vector<Trial> crowded_teams() {
  std::vector<Trial> trials;
  for (const int team : {365, 371, 382}) {
    const Pins crowded{.radices = {9, 9, 9, 20}, .team = team, .preload = Preload::Twiddles};
    trials.push_back({.name = "remainders in a team of " + std::to_string(team),
                      .text = "input x: c64[3, 14580]\nconst H: c64[14580]\noutput y = ifft(fft(x) * H)\n",
                      .inspect =
                          [=](const Lowered& compiled) {
                            expect(compiled.plan.kernels.at(0).threads == team, "it has another team");
                          },
                      .tuning = {.kernels = {{0, crowded}}},
                      .machine = one_core,
                      .inspected_shared_bytes = 49152});
  }
  return trials;
}

}  // namespace

void add_regression_cases(std::vector<Case>& cases) {
  add(cases, "mended", regressions());
  add(cases, "mended", crowded_teams());
}

}  // namespace faltung::verification
