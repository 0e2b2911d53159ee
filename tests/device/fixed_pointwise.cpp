// The ways in which threads share out products, stencils and plain arrays.
#include "tests/device/fixed.h"

namespace faltung::verification {
namespace {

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

}  // namespace

void add_pointwise_cases(std::vector<Case>& cases) {
  add(cases, "product", products(one_core));
  add(cases, "small product", products({}));
  add(cases, "stencil", stencils());
  add(cases, "share", shares());
}

}  // namespace faltung::verification
