// A loop does not copy what it carries. The nests of faltung-verify check the results.
#include "trace.h"

namespace faltung::testing {
namespace {

const std::string start = "input x: f32[2048, 2048]\nparam n: i32 = 5\nu = x\n";
const std::string stencil = "u = 0.5 * (roll(u, 1, 0) + roll(u, -1, 1))\n";
const std::string stop = "until max(u) < 0.5\n";

std::string repeat(std::string_view count, const std::string& body) {
  return fmt::format("repeat {} {{\n{}}}\n", count, body);
}

/// How deep in loops each kernel is that only copies the array.
std::vector<int> copies_in(const std::string& text, const Options& options = options_for()) {
  std::vector<int> depths;
  for (const KernelPlan& kernel : compile_checked(start + text + "output y = u", options).plan.kernels) {
    if (kernel.fused.size() == 2 && kernel.fused[0].starts_with("load") && kernel.bytes_written > 4)
      depths.push_back(kernel.loop_depth);
  }
  return depths;
}

TEST_CASE("loops: a fixed count needs no copy at all") {
  for (const std::string count : {"1", "2", "3", "8", "9"}) {
    CAPTURE(count);
    CHECK(copies_in(repeat(count, stencil)).empty());
    CHECK(copies_in(repeat(count, "u = sin(u)\n")).empty());
    CHECK(copies_in(repeat(count, repeat("3", stencil))).empty());
    CHECK(copies_in(repeat(count, repeat("4", stencil) + stencil)).empty());
    CHECK(copies_in(repeat(count, stencil) + repeat("5", "u = flip(u, 0) + x\n")).empty());
  }
}

TEST_CASE("loops: where only the run knows the count, an odd one ends with a copy") {
  CHECK(copies_in(repeat("9", stencil + stop)) == std::vector{0});
  // There may be no first round, so the input is copied too.
  CHECK(copies_in(repeat("n", stencil)) == std::vector{0, 0});
  CHECK(copies_in(repeat("n", stencil + stop)) == std::vector{0, 0});
  CHECK(copies_in(repeat("n", repeat("3", stencil))) == std::vector{0, 0});
  CHECK(copies_in(repeat("n", repeat("4", stencil))) == std::vector{0});
  CHECK(copies_in("u = 2 * u\n" + repeat("n", stencil)) == std::vector{0});
}

TEST_CASE("loops: arrays in pieces take turns too") {
  Options options = options_for();
  options.limits.max_binding_bytes = 8 << 20;
  CHECK(copies_in(repeat("9", stencil), options).empty());
  CHECK(copies_in(repeat("n", stencil), options) == std::vector{0, 0});
}

TEST_CASE("loops: a host need make only half as many passes as a param counts") {
  const Compiled compiled = compile_checked(start + repeat("n", stencil) + "output y = u", options_for());
  CHECK(std::get<Repeat>(compiled.program.run.end()[-2]).count == Count{.param = 0, .rounds_a_pass = 2});
  CHECK(compiled.plan.scratch_bytes < (16 << 20) + 1024);
}

TEST_CASE("loops: an inner loop works on a copy where the old value is still needed") {
  CHECK(copies_in("u = 2 * u\n" + repeat("n", "old = u\n" + repeat("n", "u = sin(u)\n") + "u = u - old\n")) ==
        std::vector{1});
}

}  // namespace
}  // namespace faltung::testing
