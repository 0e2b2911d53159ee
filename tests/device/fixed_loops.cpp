// Scatters and loops.
#include "tests/device/fixed.h"

namespace faltung::verification {
namespace {

std::vector<Trial> scatters() {
  const std::string crowded =
      "input x: c64[3, 40]\ninput v: c64[3, 900]\ninput k: i32[900]\noutput y = x.at[:, k].add(v / 4)\n";
  const std::string wide =
      "input v: f32[5000]\ninput k: i32[5000]\nat = k * 997 + arange(5000)\n"
      "output y = zeros(40000).at[at].add(v)\noutput z = ones(40000).at[at].set(v)\n";
  const auto changes_only_parts = [](const Lowered& compiled) {
    for (const KernelPlan& kernel : compiled.plan.kernels)
      expect(kernel.loop_depth == 0 || kernel.groups == 1, "a round rewrites the whole array");
  };
  return {
      {"crowded sums", crowded},
      {.name = "crowded sums with few features", .text = crowded, .profile = "minimal"},
      {"in pieces", wide, {{"max_binding_bytes", 16384}}},
      {"in double precision", "input v: f64[900]\nconst k: i32[900]\noutput y = zeros(30).at[k].add(v / 4)\n"},
      {"integers that carry",
       "input k: i32[900]\noutput y = arange(30).at[k].add((i64(k[::-1]) - 20) * 3000000001)\n"},
      {"the last of several",
       "input v: f32[900]\ninput k: i32[900]\noutput y = ones((9, 5)).at[k, k[::-1] % 5].set(v)\n"},
      {"sums of any size",
       "input v: f32[900]\nsizes = 10.0 ** (6 * arange(11) - 29)\nk = arange(900) % 11\n"
       "output y = zeros(11).at[k].add(v * f32(sizes)[k]) / sizes\n"},
      {"sums that are not finite",
       "input v: f32[10]\ns = zeros(6).at[[0, 0, 1, 1, 2, 2, 3, 3, 4, 4]].add(v + [inf, 0, -inf, 0, inf, -inf, "
       "nan, inf, 0, 0])\n"
       "output y = where(isnan(s), 5, clip(s, -4, 4))\n"},
      {.name = "a row each round",
       .text = "input x: f32[100]\nfilm = zeros((900, 100))\nrepeat 5 as i {\nfilm[i] = film[i - 1] / 2 + x\n"
               "film[0, 3:] = film[i, :-3]\n}\noutput y = film\n",
       .inspect = changes_only_parts},
      {"a row of an array that is still needed",
       "input x: f32[4, 100]\nu = x\nw = x\nrepeat 3 as i {\nold = u\nu[i] = -u[i + 1]\nw = w / 2 + old - u\n}\n"
       "output y = w\n"},
      {"running sums",
       "input x: f32[3, 5000]\ninput k: i32[300, 2]\noutput y = cumsum(x, 1) / 70\n"
       "output z = cumsum(k * 50000000, 0)\n"},
  };
}

std::vector<Trial> early_stops() {
  const std::string nested =
      "input x: c64[6, 256]\nu = x\nrounds = 0\nrepeat 9 as i {\nrepeat 4 as j {\nu = "
      "transpose(ifft(fft(transpose(u)) * 0.9))\n"
      "rounds = rounds + 1\nuntil j > 2 * i\n}\nu = fft(u, norm=\"ortho\")[::-1]\nuntil rounds > 7\n}\noutput y = "
      "u\noutput n = rounds\n";
  return {{"nested", nested}, {.name = "nested with few bindings", .text = nested, .profile = "minimal"}};
}

}  // namespace

void add_loop_cases(std::vector<Case>& cases) {
  add(cases, "scatter", scatters());
  add(cases, "until", early_stops());
}

}  // namespace faltung::verification
