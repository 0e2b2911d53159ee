// Chosen layouts and limits, and what is refused.
#include <algorithm>

#include "tests/device/fixed.h"

namespace faltung::verification {
namespace {

const Dispatch& dispatch(const Lowered& compiled, int step) {
  return std::get<Dispatch>(compiled.program.run.at(step));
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

}  // namespace

void add_placement_cases(std::vector<Case>& cases) {
  cases.insert(cases.end(), {{"no f64", refuses_f64},
                             {"memory_bytes", keeps_to_memory_bytes},
                             {"bad placements", refuses_bad_placements}});
  add(cases, "layout", layouts());
  add(cases, "limit", limits());
}

}  // namespace faltung::verification
