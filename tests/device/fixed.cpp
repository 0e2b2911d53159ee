// Chosen layouts, limits and refusals, and programs that once failed.
#include <algorithm>

#include "tests/device/trial.h"

namespace faltung::verification {
namespace {

using Lowerings = std::map<std::string, int64_t>;
using Placements = std::map<std::string, Placement>;

struct Trial {
  std::string name;
  std::string text;
  Lowerings limits;
  Placements placements;
  std::function<void(const Lowered&)> inspect;
  std::string profile = "nvidia";
  ConvolveMethod convolve = ConvolveMethod::Cheapest;
  PrimeMethod primes = PrimeMethod::Cheapest;
  Tuning tuning;
  Machine machine;
  int64_t inspected_shared_bytes = 0;  ///< A device with less takes another plan, and only its values are checked.

  void operator()(Bench& bench) const {
    Options options{bench.limits(profile), placements, convolve, primes, tuning, machine};
    for (const auto& [limit, value] : limits) lower_limit(options.limits, limit, value);
    const Lowered compiled = run_trial(bench, text, options, bench.settings.seed);
    if (inspect && options.limits.shared_bytes >= inspected_shared_bytes) inspect(compiled);
  }
};

const Dispatch& dispatch(const Lowered& compiled, int step) {
  return std::get<Dispatch>(compiled.program.run.at(step));
}

void expect_no_scratch(const Lowered& compiled) {
  expect(compiled.plan.scratch_bytes == 0, "it uses scratch memory");
}

std::vector<Trial> layouts() {
  const std::string pulse = "input x: c64[5, 60]\nconst H: c64[60]\noutput y = ifft(fft(x) * H)\n";
  return {
      {"pitches and offsets", pulse, {}, {{"x", {{67, 1}, 8}}, {"H", {{2}, 24}}, {"y", {{61, 1}, 40}}}},
      {"column-major output", pulse, {}, {{"y", {{1, 7}}}}},
      {"a row repeated by a stride of 0", pulse, {}, {{"x", {{0, 1}}}}},
      {"uneven pieces",
       pulse,
       {},
       {{"x", {.pieces = {8, 1000, 1400}}}, {"y", {.offset_bytes = 8, .pieces = {2000, 808}}}}},
      {"in place", pulse, {}, {{"y", {.replaces = "x"}}}, expect_no_scratch},
      {"in place with pitches",
       "input x: f32[6, 32]\noutput y = rfft(x)\n",
       {},
       {{"x", {{34, 1}}}, {"y", {.replaces = "x"}}}},
      {"in place across lines",
       "input x: f32[300, 300]\noutput y = transpose(x) + x\n",
       {},
       {{"y", {.replaces = "x"}}}},
      {"bytes that share words with their neighbours",
       "input x: u8[7, 13]\noutput y: u8 = flip(x, 1)\noutput z: f16 = x / 7\n",
       {},
       {{"x", {{15, 1}, 1}}, {"y", {{14, 1}, 3}}, {"z", {{15, 1}, 2}}}},
  };
}

std::vector<Trial> limits() {
  std::string inputs, sum = "0";
  for (int i = 0; i < 20; ++i) {
    inputs += "input x" + std::to_string(i) + ": f32[3, 16]\n";
    sum += " + x" + std::to_string(i);
  }
  const auto folded = [](const Lowered& compiled) {
    const auto groups = dispatch(compiled, 0).groups;
    expect(groups[1] > 1 && std::ranges::max(groups) <= 5, "the grid is not folded");
  };
  return {
      {"the minimal profile", "input x: c64[2, 16384]\noutput y = fft(x)\n", {}, {}, {}, "minimal"},
      {"too many inputs to bind", inputs + "output y = rfft(" + sum + ")\n", {}, {}, {}, "minimal"},
      {"too many pieces to bind",
       "input x: c64[64, 48]\noutput y = fft2(x)\n",
       {{"max_binding_bytes", 2048}},
       {},
       {},
       "minimal"},
      {"a folded grid",
       "input x: c64[997, 16]\noutput y = fft(x)\n",
       {{"max_groups", 5}, {"threads", 32}},
       {},
       folded},
  };
}

/// Their threads share the left operand. Each has terms left over from its rounds, and rows from its blocks.
/// One core gives them the blocks that are otherwise for a million results.
std::vector<Trial> products(const Machine& machine) {
  const auto product = [&](const std::string& name, const std::string& left, const std::string& right) {
    const std::string text =
        "input a: " + left + "\ninput b: " + right + "\noutput y = einsum(\"ik,kj->ij\", a, b) / 9\n";
    const auto shares = [](const Lowered& compiled) {
      expect(compiled.plan.kernels.back().shared_bytes > 0, "its threads share nothing");
    };
    Trial trial{.name = name, .text = text, .machine = machine};
    if (machine.cores == 1) trial.inspect = shares;
    return trial;
  };
  return {product("aligned rows", "f32[43, 77]", "f32[77, 300]"),
          product("rows that are not aligned", "f32[35, 41]", "f32[41, 517]"),
          product("complex", "c64[21, 43]", "c64[43, 200]"),
          product("half precision", "f16[33, 50]", "f16[50, 700]"),
          product("blocks of middle size", "f32[401, 35]", "f32[35, 516]"),
          product("sums in two runs", "f32[128, 1025]", "f32[1025, 513]")};
}

/// Their blocks overhang both the rows and the columns.
std::vector<Trial> stencils() {
  const auto stencil = [](const std::string& name, const std::string& signal, const std::string& taps) {
    const std::string text =
        "input x: " + signal + "\nconst h: " + taps + "\noutput y = convolve(x, h, \"same\")\n";
    return Trial{.name = name, .text = text, .convolve = ConvolveMethod::Direct};
  };
  return {stencil("odd rows", "f32[7, 301]", "f32[9]"), stencil("even rows", "f32[2, 70]", "f32[5]"),
          stencil("odd frames", "f32[3, 37, 45]", "f32[3, 3]"), stencil("one odd row", "f32[1003]", "f32[7]")};
}

/// The ways in which threads share out the elements of an array.
std::vector<Trial> shares() {
  const auto packed = [](const Lowered& compiled) {
    expect(to_string(*compiled.plan.sequence).find("y_words") != std::string::npos,
           "no second kernel packs the output");
  };
  const std::string columns = "input x: f32[4111, 71]\n";
  return {
      {"words that end with the array",
       "input x: f32[3, 333]\noutput y: u8 = 99 * x\noutput z: f16 = x\noutput w = x > 0\n"},
      {"a ragged array", "input x: f32[5, 207]\ninput z: c64[257]\noutput y = flip(x, 1)\noutput w = 2 * z\n"},
      {"narrow transposes",
       "input x: u8[2, 36, 45]\ninput h: f16[37, 34]\n"
       "output y: u8 = transpose(x, (0, 2, 1))\noutput z: f16 = transpose(h)\n"},
      {"a transpose of three axes", "input x: f32[37, 3, 19]\noutput y = transpose(x)\n"},
      {"a batch of products",
       "input a: f32[23, 1531]\ninput b: f32[1531, 35]\noutput y = einsum(\"ik,kj->ij\", a, b) / 40\n"},
      {"long real lines",
       "input x: f32[2, 36000]\noutput y = rfft(x, norm=\"ortho\")\noutput z = idct(x, norm=\"ortho\")\n"},
      {"real columns", "input x: f32[2800, 750]\noutput y = idctn(x, norm=\"ortho\")\n"},
      {"wide columns", "input x: f32[2400, 2050]\noutput y = dct(x, axis=0, norm=\"ortho\")\n"},
      {"single butterflies",
       "input x: c64[33, 17]\ninput r: f32[35, 7]\noutput y = fft(x) / 4\noutput z = dct(r) / 5\n"
       "output w: f16 = irfft(x[:, :12])\n"},
      {"large butterflies", "input x: c64[7100, 37]\noutput y = fft(x) / 6\n"},
      {.name = "lines past a fragment",
       .text = "input x: c64[64, 16500]\noutput y = fft(x) / 128\n",
       .inspect = expect_no_scratch,
       .inspected_shared_bytes = 33000},
      {"a small real volume", "input x: c64[12, 20, 16]\noutput y = irfftn(x, norm=\"ortho\")\n"},
      {"many short rows", "input x: f32[32771, 37]\noutput y = sum(x, 1) / 6\n"},
      {"long columns", columns + "output y = sum(x, 0) / 64\noutput z = argmax(x, 0)\n"},
      {"a long row", "input x: f32[3, 4099]\noutput y = argmax(x, 1)\noutput z = sum(x, 1) / 64\n"},
      {"packed bytes",
       "input x: u8[1027, 1025]\noutput y: u8 = transpose(x)\n",
       {},
       {{"y", {.offset_bytes = 4}}},
       packed},
      {"packed booleans", "input x: f32[1027, 1025]\noutput y = transpose(x) > 0\n", {}, {}, packed},
      {"packed stereo",
       "input x: f32[524289, 2]\nconst h: f32[65, 1]\noutput y: f16 = convolve(x, h / 6, \"same\", axes=0)\n",
       {},
       {},
       packed},
  };
}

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

void expect_refusal(Bench& bench, const std::string& text, const Options& options, Fault fault,
                    const std::string& message) {
  try {
    bench.compile(graph_of(text), options);
  } catch (const Error& error) {
    expect(error.fault() == fault && error.what() == message, std::string("the refusal is: ") + error.what());
    return;
  }
  throw Failure("it is not refused");
}

void refuses_f64(Bench& bench) {
  expect_refusal(
      bench, "input x: f32[8]\nz = x + 1\noutput y = fft(f64(z) * 3)\n", {bench.limits("metal")}, Fault::Device,
      "case.fal:3:12: error: this needs f64, which the device does not have; use f32 and c64, or another device\n"
      " 3 | output y = fft(f64(z) * 3)\n"
      "   |            ^^^^^^^^^^^^^^^");
}

void keeps_to_memory_bytes(Bench& bench) {
  const std::string text = "input x: f32[1000]\noutput y = 2 * x\n";
  Options options{bench.limits()};
  lower_limit(options.limits, "memory_bytes", 8000);
  run_trial(bench, text, options, 1);
  lower_limit(options.limits, "memory_bytes", 7999);
  expect_refusal(bench, text, options, Fault::Device,
                 "the program needs 8000 bytes of device memory, 0 of them for temporaries, and the limit is 7999; "
                 "run it on smaller batches");
}

void refuses_bad_placements(Bench& bench) {
  const auto refused = [&](const Placements& placements, const std::string& message) {
    expect_refusal(bench, "input x: f32[4, 6]\noutput y = fft(x)\n", {bench.limits(), placements}, Fault::Usage,
                   "cannot place " + message);
  };
  refused({{"w", {}}}, "'w': the program has no array of that name");
  refused({{"y", {{5, 1}}}}, "'y': its strides make its elements overlap");
  refused({{"y", {.offset_bytes = 4}}}, "'y': its offset, 4, is not a whole number of 8-byte elements");
  refused({{"x", {.pieces = {48, 44}}}}, "'x': it needs 96 bytes, and its buffers have 92");
  refused({{"x", {.pieces = {96}}}, {"y", {.replaces = "x"}}}, "'y': it needs 192 bytes, and its buffers have 96");
}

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

/// Short of registers, NVIDIA's driver 580 divides a thread's number again for each stage. Given the division
/// itself, it got the remainders wrong.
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

std::vector<Case> fixed_cases() {
  std::vector<Case> cases{
      {"no f64", refuses_f64}, {"memory_bytes", keeps_to_memory_bytes}, {"bad placements", refuses_bad_placements}};
  for (const Trial& trial : layouts()) cases.push_back({"layout: " + trial.name, trial});
  for (const Trial& trial : limits()) cases.push_back({"limit: " + trial.name, trial});
  for (const Trial& trial : products(one_core)) cases.push_back({"product: " + trial.name, trial});
  for (const Trial& trial : products({})) cases.push_back({"small product: " + trial.name, trial});
  for (const Trial& trial : stencils()) cases.push_back({"stencil: " + trial.name, trial});
  for (const Trial& trial : shares()) cases.push_back({"share: " + trial.name, trial});
  for (const Trial& trial : mirrors()) cases.push_back({"mirror: " + trial.name, trial});
  for (const Trial& trial : interleavings()) cases.push_back({"interleaving: " + trial.name, trial});
  for (const Trial& trial : turned_planes()) cases.push_back({"transposing: " + trial.name, trial});
  for (const Trial& trial : pruned_lines()) cases.push_back({"pruned: " + trial.name, trial});
  for (const Trial& trial : pruned_filters()) cases.push_back({"pruned: " + trial.name, trial});
  for (const Trial& trial : padded_products()) cases.push_back({"padded product: " + trial.name, trial});
  for (const Trial& trial : scatters()) cases.push_back({"scatter: " + trial.name, trial});
  for (const Trial& trial : early_stops()) cases.push_back({"until: " + trial.name, trial});
  for (const Trial& trial : regressions()) cases.push_back({"mended: " + trial.name, trial});
  for (const Trial& trial : crowded_teams()) cases.push_back({"mended: " + trial.name, trial});
  return cases;
}

}  // namespace faltung::verification
