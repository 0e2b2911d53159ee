// The veto, with counts of spilled bytes that no driver of a processor would give.
#include "api/veto.h"

#include "api/program_cache.h"
#include "runtime/executable.h"
#include "tests/api/support.h"

namespace faltung {
namespace {

/// A transform whose kernel can be said to spill.
struct Spilling {
  Device device;
  Options options{.limits = device.limits()};
  Graph graph =
      dsl::elaborate(dsl::parse(Source{"a.fal", "input x: c64[9000, 4096]\noutput y = ifft(abs2(fft(x)))"}), {});
  Compiled first = compile(graph, options);
  Executable executable{device, first.program};
  std::optional<Executable> retried;
  int retries = 0;

  /// Equal shaders share a kernel while it is in use, so this also tells of the next executable of that program.
  static void say_spills(const Executable& of, int64_t bytes) {
    for (const auto& kernel : of.state().loaded->kernels)
      const_cast<backend::Kernel&>(*kernel).statistics.local_bytes = bytes;
  }

  bool is_replaced(int64_t before, int64_t after, const Findings& findings = {}) {
    say_spills(executable, before);
    const auto compile = [&](const Findings& other) {
      Compiled compiled = compile_tuned(graph, options, other);
      ++retries;
      say_spills(retried.emplace(device, compiled.program), after);
      return compiled;
    };
    return veto(executable, first.plan, options, findings, compile).has_value();
  }
};

TEST_CASE_FIXTURE(Spilling, "a kernel that spills gets one retry, which is kept if it spills less") {
  CHECK(is_replaced(400, 0));
  CHECK(retried->program().shaders[0].spirv != first.program.shaders[0].spirv);
  CHECK(!is_replaced(400, 800));
  CHECK(retries == 2);
}

TEST_CASE_FIXTURE(Spilling, "a kernel that does not spill, or was tuned, gets no retry") {
  CHECK(!is_replaced(0, 0));
  CHECK(!is_replaced(400, 0, findings_of({}, first.plan)));
  CHECK(retries == 0);
}

TEST_CASE_FIXTURE(Spilling, "a verdict is reached once for each evidence") {
  const TemporaryFolder folder;
  const DiskCache cache({.folder = folder.path});
  const dsl::Module module = dsl::parse(Source{"a.fal", "input x: f32[4]\noutput y = x"});
  const auto verdict = [&](std::byte evidence, const std::optional<Program>& answer) {
    return verdict_through(cache, module, {}, options, {}, {&evidence, 1}, [&] { return ++retries, answer; });
  };
  CHECK(!verdict(std::byte{1}, std::nullopt));
  CHECK(!verdict(std::byte{1}, first.program));
  CHECK(verdict(std::byte{2}, first.program));
  CHECK(verdict(std::byte{2}, std::nullopt).value().shaders[0].spirv == first.program.shaders[0].spirv);
  CHECK(retries == 2);
}

}  // namespace
}  // namespace faltung
