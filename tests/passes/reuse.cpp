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

TEST_CASE("reuse: a workgroup to a line") {
  const std::string filter = "input x: c64[B, 4096]\nconst H: c64[4096]\noutput y = ifft(fft(x) * H)";
  check_reuse(filter, {257, 1000, 1001, 16384});
  check_reuse(filter, {2, 100, 101});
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

TEST_CASE("reuse: workgroups that run through the batch first, to share a filter") {
  const std::string optics = "input x: c64[B, 256, 256]\nconst H: c64[256, 256]\noutput y = ifft2(fft2(x) * H)";
  check_reuse(optics, {16, 17, 64});
  check_reuse(optics, {65, 66, 1000});
  check_reuse(optics, {16, 17, 100}, "metal");
}

TEST_CASE("reuse: loads that are kept inside their buffers") {
  check_reuse("input x: f32[B, 50000]\nconst h: f32[1, 257]\noutput y = convolve(x, h, \"same\", axes=-1)",
              {100, 101, 1000});
  check_reuse(
      "input x: f32[B, 200, 300]\nconst h: f32[1, 65, 65]\noutput y = convolve(x, h, \"same\", axes=(1, 2))",
      {100, 101});
}

TEST_CASE("reuse: such loads both in a loop and after it") {
  check_reuse(
      "input x: f32[B, 40, 32]\np = pad(x, ((0, 0), (4, 4), (0, 0)))\n"
      "output y = einsum(\"bij,bik->bjk\", p, p) + p[:, :32]",
      {100, 101});
}

TEST_CASE("reuse: a length that takes several kernels") {
  check_reuse("input x: c64[B, 131072]\noutput y = fft(x)", {16, 17, 101});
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
