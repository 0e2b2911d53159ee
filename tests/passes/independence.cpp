// What is chosen for one transform does not depend on the rest of the program.
#include <random>

#include "ir/kernel.h"
#include "trace.h"

namespace faltung::testing {
namespace {

/// Each takes some choice that could look too far. '@' stands for what makes its names its own.
const std::vector<std::string> fragments{
    "input x@: c64[512, 32768]\noutput y@ = fft(x@)",
    "input x@: c64[512, 32768]\nconst H@: c64[32768]\noutput y@ = ifft(fft(x@) * H@)",
    "input x@: c64[512, 20020]\noutput y@ = fft(x@)",
    "input x@: c64[20000, 31]\noutput y@ = fft(x@)",
    "input x@: c64[4, 8]\noutput y@ = fft(x@)",
    "input x@: c64[100, 64, 64]\nconst H@: c64[64, 64]\noutput y@ = ifft2(fft2(x@) * H@)",
    "input x@: c64[9, 720, 800]\nconst H@: c64[720, 800]\noutput y@ = ifft2(fft2(x@) * H@)",
    "input x@: c64[4096, 2048]\noutput y@ = fft2(x@)",
    "input x@: c64[2, 1048576]\nconst H@: c64[1048576]\noutput y@ = ifft(fft(x@) * H@)",
    "input x@: f32[3, 100000]\noutput y@ = rfft(x@)",
    "input x@: f32[360, 640, 3]\noutput y@ = rfft2(x@, axes=(0, 1))",
    "input x@: f32[360, 640, 3]\noutput y@ = rfft(x@, axis=1)",
    "input x@: c64[64, 64, 33]\noutput y@ = rfftn(irfftn(x@) ** 2)",
    "input x@: f32[500, 700]\nconst h@: f32[31, 31]\noutput y@ = convolve(x@, h@, \"same\")",
    "input x@: f32[300, 2000]\ninput w@: f32[2000, 300]\noutput y@ = einsum(\"ik,kj->ij\", x@, w@)",
    "input x@: f32[512, 512]\noutput y@ = transpose(x@)",
    "input x@: f32[512, 512]\noutput y@ = 2 * x@",
    "input x@: f32[512, 512]\noutput y@ = sum(x@, 1)",
    "input x@: f32[40000, 30000]\noutput y@ = x@ + 1",
    "input x@: c64[300, 400]\nv@ = x@\nrepeat 9 {\n v@ = ifft2(abs2(fft2(v@))) * x@\n}\noutput y@ = v@",
};

std::string named(const std::string& fragment, char name) {
  std::string text = fragment;
  std::ranges::replace(text, '@', name);
  return text + "\n";
}

/// All of each kernel of a run but its names.
std::vector<std::string> kernels_of(const std::string& text) {
  const Plan plan = compile(Source{"test.fal", text}, {}, options_for()).plan;
  std::vector<std::string> kernels;
  for (const KernelPlan& kernel : plan.kernels) {
    const kernel::Kernel& ir = plan.sequence->kernels[kernel.kernel];
    kernels.push_back(fmt::format("{} expressions on {}: {}; reads {}, writes {}", ir.expressions.size(),
                                  to_string(ir.lines), to_string(ir.schedule), kernel.bytes_read,
                                  kernel.bytes_written));
  }
  std::ranges::sort(kernels);  // Independent kernels may overlap.
  return kernels;
}

TEST_CASE("adding independent code never changes a plan") {
  std::vector<std::vector<std::string>> alone;
  alone.reserve(std::size(fragments));
  for (const std::string& fragment : fragments) alone.push_back(kernels_of(named(fragment, 'a')));
  std::mt19937 random(1);
  for (size_t first = 0; first < fragments.size(); ++first) {
    std::string text;
    std::vector<std::string> expected;
    char name = 'a';
    for (const size_t chosen :
         {random() % fragments.size(), first, random() % fragments.size(), random() % fragments.size()}) {
      text += named(fragments[chosen], name++);
      std::ranges::copy(alone[chosen], std::back_inserter(expected));
    }
    std::ranges::sort(expected);
    INFO(text);
    CHECK(fmt::format("{}", fmt::join(kernels_of(text), "\n")) == fmt::format("{}", fmt::join(expected, "\n")));
  }
}

TEST_CASE("a transform keeps its plan beside another use of its input, and under a transposed const") {
  const std::string rows = named(fragments[0], 'a');
  CHECK(std::ranges::count(kernels_of(rows + "output z = fft(xa[:4, :8])"), kernels_of(rows).at(0)) == 1);
  const std::string arrays = "input x: c64[100, 64, 64]\nconst H: c64[64, 64]\n";
  CHECK(kernels_of(arrays + "output y = ifft2(fft2(x) * transpose(H))").size() == 1);
}

}  // namespace
}  // namespace faltung::testing
