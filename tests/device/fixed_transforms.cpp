// Transforms whose results are stored or computed in unusual ways.
#include <algorithm>

#include "tests/device/fixed.h"

namespace faltung::verification {
namespace {

/// Results that are stored in several parts, each from the registers that hold it.
std::vector<Trial> mirrors() {
  const std::string both = "output y = rfft(x, norm=\"ortho\")\noutput z = dct(x, norm=\"ortho\")\n";
  const std::string columns =
      "output y = dct(x, axis=0, norm=\"ortho\")\noutput z = idst(x, axis=0, norm=\"ortho\")\n";
  return {
      {"an even line", "input x: f32[2, 44100]\n" + both},
      {"an odd line", "input x: f32[19683]\n" + both},
      {"a line in f64", "input x: f64[10000]\n" + both},
      {"stereo", "input x: f32[36000, 2]\noutput y = abs(rfft(x, axis=0, norm=\"ortho\"))[1:]\n"},
      {"even columns", "input x: f32[100, 37]\n" + columns},
      {"odd columns", "input x: f32[75, 40]\n" + columns},
      {"long columns", "input x: f32[8232, 9]\n" + columns},
      {"in place", "input x: f32[60, 48]\noutput y = dctn(x, norm=\"ortho\")\n", {}, {{"y", {.replaces = "x"}}}},
      {"a reflecting pad",
       "input x: c64[5, 96]\noutput y = pad(fft(x, norm=\"ortho\"), ((0, 0), (40, 7)), \"reflect\")\n"},
      {"a narrow output", "input x: f32[5, 96]\noutput y: f16 = dct(x, norm=\"ortho\")\n"},
  };
}

/// Rows that take turns between the two ends of a fragment, and are stored in runs.
std::vector<Trial> interleavings() {
  const std::string x = "input x: f32[3, 1, 500]\nv = idct(x, norm=\"ortho\")\n";
  return {
      {"with operands", x + "const g: f32[501]\noutput y = v * g[1:] + x[..., ::-1]\n"},
      {"backwards", x + "output y = v[..., ::-1]\noutput z = dst(x, 4, norm=\"ortho\")\n"},
      {"after a reduction", x + "output y = v / max(abs(v), -1, True)\n"},
      {"in place", x + "output y = v\n", {}, {{"y", {.replaces = "x"}}}},
      {"off the grid",
       "input x: f32[25, 21000]\noutput y = idct(x, norm=\"ortho\")\n",
       {},
       {{"y", {.strides = {21003, 1}, .offset_bytes = 12}}}},
      {"of three filters", "input x: f32[3, 1, 500]\nconst g: f32[3, 500]\noutput y = idct(dct(x) * g)\n"},
  };
}

/// The spectra are random, so their first and last columns hold what a real signal's cannot.
std::vector<Trial> turned_planes() {
  const std::string both =
      "def signal(v) = irfftn(v, norm=\"ortho\")\ndef spectrum(v) = rfftn(v, norm=\"ortho\")\n";
  const std::string u = both + "input u: c64[20, 48, 25]\n";
  return {
      {"a volume", u + "output y = signal(u)\n"},
      {"a narrow output", u + "output y: f16 = signal(u)\n"},
      {"strided", u + "output y = signal(u)\n", {}, {{"y", {{5000, 100, 2}, 4}}}},
      {"a square, in place", u + "output y = spectrum(signal(u) ** 2 / 2)\n", {}, {{"y", {.replaces = "u"}}}},
      {"a product that is stored too", u + "output z = signal(u) * signal(conj(u)) / 2\noutput y = spectrum(z)\n"},
      {"a given field", u + "input w: f32[20, 48, 48]\noutput y = spectrum(signal(u) * w / 2)\n"},
      {"a solver", u + "v = u\nrepeat 5 {\n v = 0.5 * v + 0.4 * spectrum(sin(signal(v)))\n}\noutput y = v\n"},
      {"two precisions", u + "input v: c128[20, 48, 25]\noutput y: c64 = spectrum(signal(u) * signal(v) / 2)\n"},
      {"whole planes in f64",
       "input u: c128[3, 45, 16]\noutput y = rfft2(irfft2(u, norm=\"ortho\") ** 2 / 2, norm=\"ortho\")\n"},
  };
}

void expect_pruned(const Lowered& compiled) {
  const auto in_parts = [](const std::string& choice) { return choice.find("each compute a part") != choice.npos; };
  expect(std::ranges::any_of(compiled.plan.choices, in_parts), "the line is not pruned");
}

/// With so little shared memory a workgroup holds 2048 points, or 1024 in f64.
std::vector<Trial> pruned_lines() {
  const auto pruned = [](const std::string& name, const std::string& text, const Placements& placements = {}) {
    return Trial{
        name, "def f(v) = fft(v, norm=\"ortho\")\n" + text, {{"shared_bytes", 4096}}, placements, expect_pruned};
  };
  const std::string x = "input x: c64[25, 4096]\n";
  return {
      pruned("two parts", x + "output y = f(x)\n"),
      pruned("an inverse in three", "input x: c64[5, 5, 6144]\noutput y = ifft(x, norm=\"ortho\")\n"),
      {.name = "four parts",
       .text = "input x: c64[25, 65536]\noutput y = fft(x) / 256\n",
       .inspect = expect_no_scratch,
       .inspected_shared_bytes = 32768},
      pruned("mixed radices in f64", "input x: c128[26, 1920]\noutput y = f(x)\n"),
      pruned("padded and cropped",
             "input x: f32[25, 2700]\noutput y = fft(x, 4096, norm=\"ortho\")[:, 5:3900:3]\n"),
      pruned("shifted across the parts", x + "output y = roll(f(x), 37, 1)\n"),
      pruned("bins of two parts meet", x + "z = f(x)\noutput y = z * flip(z, 1) / 2\n"),
      pruned("reduced both ways", x + "z = abs2(f(x))\noutput y = max(z, 1)\noutput w = sum(z, 0) / 25\n"),
      pruned("a narrow output", x + "output y: f16 = abs(f(x))\n", {{"y", {{4099, 1}}}}),
      pruned("pitches and offsets", x + "output y = f(x)\n", {{"x", {{4103, 1}, 8}}, {"y", {{8194, 2}, 24}}}),
  };
}

std::vector<Trial> pruned_filters() {
  const auto filter = [](const std::string& name, const std::string& text) {
    return Trial{name, text, {{"shared_bytes", 8192}}, {}, expect_pruned};
  };
  return {filter("a filter that keeps its spectrum",
                 "input x: c128[256, 4096]\nconst h: c128[4096]\n"
                 "output z = fft(x)\noutput y = ifft(z * fft(h)) + x\n"),
          filter("a bank of filters",
                 "input x: c64[32, 8192]\nconst h: c64[8, 8192]\n"
                 "output y = fft(ifft(x)[:, None] * h)[..., 3:5000]\n")};
}

/// Each is on one side or the other of what `find_convolutions` may rewrite.
std::vector<Trial> padded_products() {
  const auto product = [](const std::string& name, const std::string& result) {
    return Trial{name, "input x: f32[5, 3, 40]\nconst k: f32[3, 25]\noutput y = (" + result + ") / 5\n"};
  };
  return {product("just long enough", "irfft(rfft(x, 64) * rfft(k, 64))"),
          product("one term wraps round", "irfft(rfft(x, 64) * rfft(pad(k, ((0, 0), (1, 0))), 64))"),
          product("spectra that are repeated", "irfft(rfft(x, 70)[:, :, None] * rfft(k, 70)[::-1])"),
          product("a spectrum that is reversed", "irfft(rfft(x, 64) * rfft(k, 64)[:, ::-1])"),
          product("another norm", "0.01 * irfft(rfft(x, 64) * rfft(k, 64), norm=\"forward\")"),
          product("an odd inverse", "irfft(rfft(x, 64) * rfft(k, 64), 65)"),
          product("an odd transform", "irfft(rfft(x, 65) * rfft(k, 65), 64)"),
          product("a square", "irfft(rfft(x, 80) * rfft(x, 80))")};
}

}  // namespace

void add_transform_cases(std::vector<Case>& cases) {
  add(cases, "mirror", mirrors());
  add(cases, "interleaving", interleavings());
  add(cases, "transposing", turned_planes());
  add(cases, "pruned", pruned_lines());
  add(cases, "pruned", pruned_filters());
  add(cases, "padded product", padded_products());
}

}  // namespace faltung::verification
