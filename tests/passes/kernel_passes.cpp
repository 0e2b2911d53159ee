// Tests for each pass from fusion on, in order: what it should change, and what it should leave alone.
#include <fmt/format.h>

#include "ir/kernel.h"
#include "trace.h"

namespace faltung::testing {
namespace {

const std::string one_transform = "input x: c64[4, 8]\noutput y = fft(x)";
const std::string plane_filter = "input x: c64[600, 700]\ninput k: c64[600, 700]\noutput y = ifft2(fft2(x) * k)";

TEST_CASE("fuse") {
  const Trace filter("input x: c64[4, 16]\nconst k: c64[16]\noutput y = ifft(fft(x) * fft(k), norm=\"forward\")");
  CHECK(filter.after("fuse") == lines({
                                    "x: c64[4, 16]",
                                    "k: c64[16]",
                                    "y: c64[4, 16]",
                                    "t0: c64[16]",
                                    "setup",
                                    "  kernel 0 for l < []",
                                    "    %0 = k[p]",
                                    "    fragment0 = fft(%0 for p < 16)",
                                    "    %1 = fragment0[p]",
                                    "    t0[p] = %1 for p < 16",
                                    "run",
                                    "  kernel 1 for l < [4]",
                                    "    %0 = x[l0, p]",
                                    "    fragment0 = fft(%0 for p < 16)",
                                    "    %1 = fragment0[p]",
                                    "    %2 = t0[p]",
                                    "    %3 = mul(%1, %2)",
                                    "    fragment1 = ifft(%3 for p < 16)",
                                    "    %4 = fragment1[p]",
                                    "    y[l0, p] = %4 for p < 16",
                                }));
  const std::string x = "input x: c64[600, 700]\n";
  CHECK(Trace(x + "output y = transpose(fftshift(abs(fft(flip(x), 1024))))[3:]").plan().kernels.size() == 1);
  CHECK(Trace(x + "output y = argmax(abs2(fft(x)), 1)").plan().kernels.size() == 1);
  // A line of the second transform needs every line of the first.
  CHECK(Trace(x + "output y = fft2(x)").plan().kernels.size() == 2);
}

TEST_CASE("place-ports") {
  Options options = options_for();
  options.placements["y"] = {.strides = {1, 5}, .offset_bytes = 16};
  const Trace placed(one_transform, options);
  CHECK(line_with(placed.after("place-ports"), "y: ") == "y: c64[4, 8] at i0 + 5*i1 + 2");
  CHECK(placed.program().ports.at(0).strides == Shape{8, 1});
  CHECK(placed.program().ports.at(1).strides == Shape{1, 5});
  CHECK_FALSE(Trace(one_transform).changed_by("place-ports"));

  options.placements["y"] = {.strides = {1, 3}};
  CHECK_THROWS_WITH_AS(Trace(one_transform, options), "cannot place 'y': its strides make its elements overlap",
                       Error);
}

TEST_CASE("keep-setup-results") {
  const auto buffers = [](const char* role, Role kind) {
    const Trace trace(fmt::format("input x: c64[600, 700]\n{} k: c64[600, 700]\noutput y = x * fft2(k)", role));
    return std::ranges::count(trace.program().buffers, kind, &Buffer::role);
  };
  // The spectrum must outlast setup, but what lies between its two transforms need not.
  CHECK(buffers("const", Role::Setup) == 1);
  CHECK(buffers("const", Role::Scratch) == 1);
  CHECK(buffers("input", Role::Setup) == 0);
}

TEST_CASE("pack-outputs") {
  const auto blur = [](const char* shape, const char* type, Options options = options_for()) {
    options.tuning.convolutions[0] = {32, 32};
    const char* text =
        "input x: f32[{0}]\nconst h: f32[9, 9, 1]\n"
        "output y: {1} = convolve(x, h, \"same\", axes=(0, 1))";
    return Trace(fmt::format(fmt::runtime(text), shape, type), options);
  };
  for (const char* type : {"u8", "f16"}) {
    const Trace large = blur("1080, 1920, 3", type);
    CHECK(large.plan().usual_kernels().size() == 2);
    CHECK_FALSE(has(large.after("lower"), "atomic"));
  }
  CHECK(has(blur("300, 400, 3", "u8").after("lower"), "atomic"));
  CHECK_FALSE(blur("1080, 1920, 3", "f32").changed_by("pack-outputs"));
  CHECK_FALSE(Trace("input x: f32[1081, 1921]\noutput y: u8 = x").changed_by("pack-outputs"));

  // The temporary would not fit.
  Options tight = options_for();
  lower_limit(tight.limits, "memory_bytes", 40 << 20);
  CHECK_FALSE(has(to_string(*blur("1080, 1920, 3", "u8", tight).plan().sequence), "y_words"));
}

TEST_CASE("protect-overwrites") {
  Options options = options_for();
  options.placements["y"].replaces = "x";
  const Trace crossing("input x: c64[512, 512]\noutput y = transpose(fft(x))", options);
  CHECK(has(crossing.after("protect-overwrites"), "y_new"));
  CHECK(crossing.plan().kernels.size() == 2);

  // Each line is stored where it was loaded from.
  const Trace in_place("input x: c64[512, 512]\noutput y = fft(x)", options);
  CHECK_FALSE(in_place.changed_by("protect-overwrites"));
  CHECK(in_place.plan().scratch_bytes == 0);
  CHECK(in_place.program().ports.at(0).buffer == in_place.program().ports.at(1).buffer);
}

TEST_CASE("schedule") {
  for (const char* profile : {"nvidia", "metal", "d3d12", "minimal"}) {
    for (const int length : {2, 143, 360, 1024}) {
      INFO(profile, " ", length);
      const Trace trace(fmt::format("input x: c64[999, {}]\noutput y = fft(x)", length), options_for(profile));
      CHECK_FALSE(has(trace.before("schedule"), "by radices"));
      CHECK(has(trace.after("schedule"), "by radices"));
      const KernelPlan& kernel = trace.plan().kernels.at(0);
      int product = 1;
      for (const int radix : kernel.radices.at(0)) product *= radix;
      CHECK(product == length);
      CHECK(kernel.groups * kernel.lines >= 999);
    }
  }
  // What the caller prefers is left as it is.
  Options options = options_for();
  options.tuning.kernels[0] = {.radices = {5, 8, 9}};
  const Trace preferred("input x: c64[999, 360]\noutput y = fft(x)", options);
  CHECK(preferred.plan().kernels.at(0).radices.at(0) == std::vector{5, 8, 9});
}

TEST_CASE("lay-out") {
  const Trace trace(plane_filter);
  CHECK(line_with(trace.before("lay-out"), "t0: ") == "t0: c64[600, 700]");
  CHECK(has(line_with(trace.after("lay-out"), "t0: "), " at "));
  for (const std::string port : {"x: ", "k: ", "y: "}) {
    CHECK(line_with(trace.after("lay-out"), port) == port + "c64[600, 700]");
  }
  // A const that the columns' kernel reads across is copied once into that kernel's order.
  const Trace constant("input x: c64[600, 700]\nconst k: c64[600, 700]\noutput y = ifft2(fft2(x) * k)");
  CHECK(has(constant.after("lay-out"), "k_bricked"));
  CHECK(constant.plan().setup_kernels.size() == 1);
  CHECK_FALSE(Trace("input x: c64[600, 700]\nconst k: c64[700]\noutput y = fft(x) * k").changed_by("lay-out"));
}

TEST_CASE("lay-out: a long inverse stores whole sectors, and reads its twiddles along memory") {
  const auto sequence = Trace("input x: c64[4, 32768]\noutput y = ifft(x)").plan().sequence;
  const auto fastest_axis = [&](Role role) {
    const auto tensor = std::ranges::find(sequence->tensors, role, &kernel::Tensor::role);
    REQUIRE(tensor != sequence->tensors.end());
    return std::ranges::min(tensor->layout, {}, &kernel::Digit::stride).axis;
  };
  CHECK(fastest_axis(Role::Scratch) == 1);
  CHECK(fastest_axis(Role::Table) == 0);
}

TEST_CASE("stage-wide-loads") {
  // The array is in 16 pieces, and a kernel binds 8.
  Options options = options_for("minimal");
  lower_limit(options.limits, "max_binding_bytes", 1 << 16);
  const Trace columns("input x: c64[128, 1024]\noutput y = fft(x, axis=0)", options);
  CHECK(has(columns.after("stage-wide-loads"), "x_lines"));
  CHECK_FALSE(Trace("input x: c64[1024, 128]\noutput y = fft(x)", options).changed_by("stage-wide-loads"));
}

TEST_CASE("schedule: shared memory") {
  // A line of 64 KiB passes through less shared memory than that, a part at a time.
  const std::string text = "input x: c64[64, 8192]\noutput y = fft(x)";
  const Trace trace(text);
  REQUIRE(trace.plan().kernels.size() == 1);
  CHECK(trace.plan().kernels[0].shared_bytes > 0);
  CHECK(trace.plan().kernels[0].shared_bytes < 64 << 10);

  Options options = options_for();
  options.tuning.kernels[0].shared_bytes = 9000;
  CHECK(Trace(text, options).plan().kernels.at(0).shared_bytes <= 9000);
  CHECK(Trace("input x: f32[9999]\noutput y = x + 1").plan().kernels.at(0).shared_bytes == 0);
}

TEST_CASE("schedule: a preload moves loads, and adds none") {
  const auto lowered = [](Preload preload) {
    Options options = options_for();
    options.tuning.kernels[0].preload = preload;
    return Trace("input x: c64[9, 4096]\ninput k: c64[4096]\noutput y = ifft(fft(x) * k)", options).after("lower");
  };
  const std::string plain = lowered(Preload::Nothing);
  const auto barriers_before = [](const std::string& code, const char* load) {
    return occurrences(code.substr(0, code.find(load)), "barrier");
  };
  CHECK(barriers_before(lowered(Preload::Operands), "load[k]") < barriers_before(plain, "load[k]"));
  CHECK(lowered(Preload::Twiddles) != plain);
  CHECK(occurrences(lowered(Preload::Both), "load[") == occurrences(plain, "load["));
}

TEST_CASE("alternate-directions") {
  const Trace trace("input x: c64[4, 600, 700]\ninput k: c64[700]\noutput y = ifft2(fft2(x) * k)");
  REQUIRE(trace.plan().kernels.size() == 3);
  CHECK(occurrences(trace.after("alternate-directions"), "backwards") == 1);
  CHECK_FALSE(Trace(one_transform).changed_by("alternate-directions"));
}

TEST_CASE("allocate") {
  const auto scratch_buffers = [](const Trace& trace) {
    return std::ranges::count(trace.program().buffers, Role::Scratch, &Buffer::role);
  };
  // The middle kernel writes over what it reads.
  const Trace once(plane_filter);
  CHECK(has(once.after("allocate"), "t1: "));
  CHECK(scratch_buffers(once) == 1);

  std::string chain = "input x: c64[600, 700]\nv = x\n";
  for (int link = 0; link < 4; ++link) chain += "v = ifft2(fft2(v) * x) + x\n";
  CHECK(scratch_buffers(Trace(chain + "output y = v")) <= 2);

  // Here the columns' kernel reads two temporaries, so they stay apart.
  CHECK(scratch_buffers(Trace("input x: c64[600, 700]\ninput k: c64[600, 700]\noutput y = fft2(x) * fft2(k)")) ==
        2);
}

TEST_CASE("lower") {
  const Trace map("input x: f32[4096]\nparam a = 2.0\noutput y = x * a");
  CHECK(has(map.after("lower"), "load[x]"));
  CHECK(has(map.after("lower"), "store[y]"));
  CHECK_FALSE(has(map.after("lower"), "barrier"));
  CHECK(std::ranges::count(map.program().shaders.at(0).push_constants, 0, &PushConstant::param) == 1);
  CHECK(has(Trace("input x: c64[4096]\noutput y = fft(x)").after("lower"), "barrier"));

  // Zeros of padding take no arithmetic.
  const auto additions = [](const char* text) { return occurrences(Trace(text).after("lower"), "f32 = add"); };
  CHECK(additions("input x: c64[4, 2]\noutput y = fft(x, 8)") < additions("input x: c64[4, 8]\noutput y = fft(x)"));

  Options options = options_for();
  lower_limit(options.limits, "max_groups", 2);
  CHECK(Trace("input x: c64[1000, 1024]\noutput y = fft(x)", options).plan().kernels.size() > 1);
}

TEST_CASE("what the limits cannot hold is refused") {
  CHECK_THROWS_WITH_AS(Trace("input x: c128[8]\noutput y = fft(x)", options_for("metal")),
                       doctest::Contains("this needs f64"), Error);
  Options options = options_for();
  lower_limit(options.limits, "memory_bytes", 1 << 20);
  CHECK_THROWS_WITH_AS(Trace(plane_filter, options), doctest::Contains("run it on smaller batches"), Error);
}

}  // namespace
}  // namespace faltung::testing
