// A change of only a loop's count leaves the SPIR-V as it was, so that its pipelines are reused.
#include "trace.h"

namespace faltung::testing {
namespace {

std::vector<std::vector<uint32_t>> modules_for(int64_t rounds) {
  const std::string text =
      "size R = 1\ninput x: c64[64, 64]\nv = x\nrepeat R {\n v = ifft2(fft2(v) * x) * x\n}\noutput y = v";
  std::vector<std::vector<uint32_t>> modules;
  for (const Shader& shader : compile_checked(text, options_for(), {.sizes = {{"R", rounds}}}).program.shaders)
    modules.push_back(shader.spirv);
  return modules;
}

TEST_CASE("reuse: a loop's count") {
  const auto first = modules_for(4);
  for (const int64_t rounds : {5, 1000}) {
    const bool same = modules_for(rounds) == first;
    CHECK_MESSAGE(same, rounds, " rounds");
  }
}

}  // namespace
}  // namespace faltung::testing
