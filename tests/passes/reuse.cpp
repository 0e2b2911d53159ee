// A change of only the batch count or a loop count leaves the SPIR-V as it was, so that its pipelines are reused.
#include "trace.h"

namespace faltung::testing {
namespace {

using Modules = std::vector<std::vector<uint32_t>>;

Modules modules_of(const std::string& text, int64_t count, std::string_view profile) {
  Modules modules;
  for (const Shader& shader :
       compile_checked(text, options_for(profile), {.sizes = {{"B", count}}}).program.shaders)
    modules.push_back(shader.spirv);
  return modules;
}

void check_reuse(const std::string& text, const std::vector<int64_t>& counts, std::string_view profile = "nvidia") {
  const Modules first = modules_of(text, counts[0], profile);
  for (const int64_t count : std::span(counts).subspan(1)) {
    const bool same = modules_of(text, count, profile) == first;
    CHECK_MESSAGE(same, text, "\nwith B = ", counts[0], " and ", count);
  }
}

TEST_CASE("reuse: a batch that may end inside a workgroup") {
  check_reuse("input x: c64[B, 256]\noutput y = fft(x)", {16385, 16386, 100003});
  check_reuse("input x: c64[B, 256]\noutput y = fft(x)", {8192, 8193});
  check_reuse("input x: f32[B, 1000]\nconst w: f32[1000]\noutput y = x * w", {2, 7, 128, 5003});
}

TEST_CASE("reuse: a batch that ends inside a thread's elements") {
  check_reuse("input x: f16[B, 1001]\noutput y: f16 = 2 * x", {101, 1001});
  check_reuse("input x: f32[B, 1001]\noutput y = 2 * x", {101, 102, 103, 165, 5003});
  check_reuse("input x: f32[B, 5000]\nconst h: f32[1, 5]\noutput y = convolve(x, h, \"same\", axes=-1)",
              {101, 5003});
}

TEST_CASE("reuse: such loads both in a loop and after it") {
  check_reuse(
      "input x: f32[B, 40, 32]\np = pad(x, ((0, 0), (4, 4), (0, 0)))\n"
      "output y = einsum(\"bij,bik->bjk\", p, p) + p[:, :32]",
      {100, 101});
}

TEST_CASE("reuse: a loop's count") {
  check_reuse("size B = 1\ninput x: c64[64, 64]\nv = x\nrepeat B {\n v = ifft2(fft2(v) * x) * x\n}\noutput y = v",
              {4, 5, 1000});
}

TEST_CASE("reuse: sizes give way to params where the push constants are full") {
  std::string text = "input x: f64[B, 1000]\n", sum = "x";
  for (int i = 0; i < 16; ++i) {
    text += "param a" + std::to_string(i) + " = 1.0\n";
    sum += " + a" + std::to_string(i);
  }
  const Program program = compile_checked(text + "output y = " + sum, options_for(), {.sizes = {{"B", 7}}}).program;
  REQUIRE(program.shaders.size() == 1);
  CHECK(program.shaders[0].push_constants.size() == 16);
}

}  // namespace
}  // namespace faltung::testing
