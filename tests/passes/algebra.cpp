// The rewrites that find the fast form of a formula: what each should change, and what it should leave alone.
// `faltung-verify algebra` checks their values.
#include "trace.h"

namespace faltung::testing {
namespace {

Trace trace_of(const std::string& arrays, const std::string& result) {
  return Trace(arrays + "\noutput y = " + result);
}

bool does(const Plan& plan, std::string_view step) {
  return std::ranges::any_of(plan.kernels, [&](const KernelPlan& kernel) {
    return has(fmt::format("{}", fmt::join(kernel.fused, "; ")), step);
  });
}

TEST_CASE("order-products") {
  const std::string arrays =
      "input a: f32[8, 2000]\ninput b: f32[2000, 1500]\ninput c: f32[1500, 900]\ninput w: f32[2000]";
  const std::string chain = trace_of(arrays, "einsum(\"kl,jk,ij->il\", c, b, a)").after("order-products");
  CHECK(occurrences(chain, "= sum(") == 2);
  CHECK(has(chain, "f32[8, 1, 1500, 1] = sum(") != has(chain, "f32[8, 1, 1, 1500] = sum("));
  CHECK(trace_of(arrays, "einsum(\"ij,jk,j->ik\", a, b, w)").changed_by("order-products"));
  CHECK_FALSE(trace_of(arrays, "a @ b").changed_by("order-products"));
  // The weight keeps this sum from overflowing.
  CHECK_FALSE(trace_of(arrays, "sum(b * 1e-30)").changed_by("order-products"));
}

TEST_CASE("a chain of products is reordered, but for what is shared or constant") {
  const std::string arrays =
      "input a: f32[2000, 2000]\ninput b: f32[2000, 2000]\nconst c: f32[2000, 2000]\ninput v: f32[2000]";
  CHECK_FALSE(does(trace_of(arrays, "a @ b @ v").plan(), "product in tiles"));
  CHECK_FALSE(trace_of(arrays, "a @ b @ c").changed_by("order-products"));
  CHECK_FALSE(trace_of(arrays, "c @ c @ v").changed_by("order-products"));
  CHECK_FALSE(trace_of(arrays + "\noutput p = a @ b", "p @ v").changed_by("order-products"));
}

TEST_CASE("a product is reduced or reshaped in its own kernel") {
  const std::string arrays = "input a: f32[40000, 64]\ninput b: f32[64, 1000]";
  for (const char* result : {"max(a @ b, 1)", "argmin(sum(b ** 2, 0) - 2 * a @ b, 1)", "mean(tanh(a @ b), 0)"}) {
    const Trace trace = trace_of(arrays, result);
    CHECK(does(trace.plan(), "product in tiles"));
    CHECK(trace.plan().scratch_bytes < 8 << 20);
  }
  const Trace reshaped = trace_of(arrays, "reshape(a @ b, (400, -1)) + 1");
  CHECK(does(reshaped.plan(), "product in tiles"));
  CHECK(reshaped.plan().kernels.size() == 1);
  CHECK(does(trace_of("input x: c64[64, 64, 2048]\ninput w: c64[64, 64, 32]",
                      "einsum(\"bik,iok->bok\", fft(x)[..., :32], w)")
                 .plan(),
             "product in tiles"));
}

TEST_CASE("the tiles of a convolution reduce their own results") {
  const std::string arrays = "input x: f32[8, 1, 900, 1000]\nconst k: f32[8, 21, 21]\n";
  for (const char* result : {"argmax(correlate(x, k, \"valid\", axes=(2, 3)), (2, 3))",
                             "mean(convolve(reshape(x, (8, 1, -1)), reshape(k, (8, -1)), axes=2) ** 2, 2)"}) {
    for (const KernelPlan& kernel : trace_of(arrays, result).plan().kernels) CHECK(kernel.bytes_written < 64 << 20);
  }
}

TEST_CASE("cut-correlations") {
  const std::string arrays = "input x: f32[8, 1000003]\ninput z: f32[8, 1000003]\ninput h: f32[129]";
  for (const char* result :
       {"correlate(x, z, axes=1)[:, 1000000:1000100]", "grad(sum(z * convolve(x, h, \"same\")), h)"}) {
    const Trace trace = trace_of(arrays, result);
    CHECK(trace.changed_by("cut-correlations"));
    for (const KernelPlan& kernel : trace.plan().kernels) CHECK(kernel.bytes_written < 24 << 20);
  }
  CHECK_FALSE(trace_of(arrays, "correlate(x, z, \"same\", axes=1)").changed_by("cut-correlations"));
  CHECK_FALSE(
      trace_of(arrays, "correlate(x[:1], z, axes=(0, 1))[:, 1000000:1000100]").changed_by("cut-correlations"));
  CHECK_FALSE(trace_of(arrays, "convolve(x, h)[:, 5000:5100]").changed_by("cut-correlations"));
}

TEST_CASE("a layer's gradients transform each channel once") {
  const Trace trace =
      trace_of("input x: f32[16, 1, 32, 2000]\ninput k: f32[32, 32, 99]\ninput seed: f32[16, 32, 2000]",
               "grad(sum(seed * sum(convolve(x, k, \"same\", axes=-1), 2)), k)");
  CHECK(does(trace.plan(), "product in tiles"));
}

TEST_CASE("delays plus coordinates are added in 32 bits") {
  const std::string arrays = "input x: f32[1, 64, 5000]\ninput delay: i32[16, 64, 1]";
  CHECK_FALSE(has(trace_of(arrays, "sum(take_along_axis(x, delay + arange(4000), 2), 1)").after("fold"), "i64"));
}

TEST_CASE("a real spectrum that meets a bank of filters is unpacked once") {
  const Trace trace = trace_of("input x: f32[100, 1, 4096]\nconst bank: c64[40, 2049]", "irfft(rfft(x) * bank)");
  CHECK(has(trace.after("store-costly"), "c64[100, 1, 2049] = stored("));
  const Trace pairs = trace_of("input x: f32[8, 100, 4096]\ns = rfft(x)", "irfft(sign(s[:, None] * conj(s)))");
  CHECK(pairs.plan().kernels.size() == 2);
}

TEST_CASE("one spectrum that is stored many times over is transformed once") {
  Options options = options_for();
  options.machine.launch_seconds = 1e-12;
  const Trace trace("input a: c64[3, 64]\ninput b: c64[6, 1, 1]\noutput y = fft(a * b, axis=0)", options);
  CHECK(trace.plan().kernels[0].bytes_written == 48);
}

TEST_CASE("find-views") {
  const std::string arrays = "input x: f32[8, 100000]\ninput at: i32[50]";
  CHECK(has(trace_of(arrays, "x[:, 256 * arange(300)[:, None] + arange(1024)]").after("find-views"),
            "[i0, 256*i1 + i2]"));
  CHECK_FALSE(has(trace_of(arrays, "x[:, arange(300000) // 3]").after("find-views"), "gather"));
  CHECK_FALSE(trace_of(arrays, "x[:, arange(300) ** 2]").changed_by("find-views"));
  CHECK_FALSE(trace_of(arrays, "x[:, at + arange(50)]").changed_by("find-views"));
}

TEST_CASE("move-weights") {
  const std::string arrays =
      "input x: c64[64, 100, 512]\nconst w: c64[8, 64]\ninput gain: f32[64, 1, 1]\nconst h: c64[99]";
  const auto moved = [&](const char* result) { return trace_of(arrays, result).after("move-weights"); };
  CHECK(has(moved("einsum(\"dm,mfn->dfn\", w, fft(x))"), "c64[8, 100, 512, 1] = fft("));
  CHECK(has(moved("sum(gain * real(ifft(x)), 0)"), "c64[1, 100, 512] = ifft("));
  CHECK(has(moved("sum(gain * convolve(x, h), 0)"), "c64[1, 100, 610] = convolve("));
  for (const char* result : {"einsum(\"dm,dfn->mfn\", w, fft(x[:8]))", "einsum(\"dm,mfn->dfn\", w, real(fft(x)))",
                             "sum(gain * abs(fft(x)), 0)", "sum(x * fft(x), 0)"})
    CHECK_FALSE(trace_of(arrays, result).changed_by("move-weights"));
}

TEST_CASE("a loop of overlapping tiles is not rotated") {
  CHECK_FALSE(trace_of("input x: f32[3, 1024, 1024]\nconst k: f32[21, 21]\nv = x\nrepeat 9 {\nv = x * convolve(v, "
                       "k, \"same\")\n}",
                       "v")
                  .changed_by("rotate-loops"));
}

TEST_CASE("spectra that run across memory are turned before an overlap-add") {
  CHECK(trace_of("input s: c64[32, 513, 2000]", "istft(s, 1024, 256)").changed_by("turn-columns"));
  const Trace loop = trace_of(
      "input m: f32[32, 513, 201]\ninput start: f32[32, 51200]\nx = start\n"
      "repeat 9 {\nx = istft(m * sign(stft(x, 1024, 256)), 1024, 256)\n}",
      "x");
  CHECK(loop.changed_by("turn-columns"));
  CHECK_FALSE(loop.changed_by("rotate-loops"));
}

TEST_CASE("a matrix product goes in tiles, in a kernel of its own") {
  const std::string arrays = "input a: c64[32, 64, 4096]\ninput b: f32[300, 5000]";
  const Trace spectra = trace_of(arrays, "ifft(einsum(\"ikn,jkn->ijn\", a, conj(a)))");
  CHECK(spectra.plan().kernels.size() == 2);
  CHECK(does(spectra.plan(), "product in tiles"));
  CHECK(does(trace_of(arrays, "einsum(\"ikn,jkn->ijn\", a[:, :16], a[:, 16:32])").plan(), "product in tiles"));
  CHECK_FALSE(does(trace_of(arrays, "einsum(\"ikn,jkn->ijn\", a[:3, :3], a[:3, 3:6])").plan(), "product in tiles"));
  // Its two users do not each redo it.
  const Trace shared(arrays + "\np = b @ b.T\noutput y = p + 1\noutput z = 2 * p");
  CHECK(occurrences(shared.after("fuse"), "= product(") == 1);
}

TEST_CASE("polyphase") {
  const std::string arrays = "input x: f32[8, 100000]\nconst h: f32[401]\n";
  for (const char* stuffed : {"reshape(pad(x[:, :, None], ((0, 0), (0, 0), (0, 19))), (8, -1))",
                              "20 * zeros((8, 2000000)).at[:, 3::20].set(x)",
                              "where(arange(2000000) % 20 == 0, x[:, arange(2000000) // 20], 0)"}) {
    const Trace trace = trace_of(arrays + "s = " + stuffed, "convolve(s, h, \"same\")[:, ::19]");
    CHECK_FALSE(has(trace.after("polyphase"), "convolve("));
    CHECK(trace.plan().kernels.size() == 1);
  }
  CHECK(trace_of(arrays, "abs(convolve(x, h))[:, ::400]").changed_by("polyphase"));
  CHECK(trace_of(arrays, "convolve(x, h)[:, ::10]").plan().kernels[0].bytes_written < 400'000);
  CHECK_FALSE(trace_of(arrays, "convolve(x, h)[:, ::2]").changed_by("polyphase"));
  CHECK_FALSE(trace_of(arrays, "convolve(x, h, method=\"fft\")[:, ::400]").changed_by("polyphase"));
}

TEST_CASE("alias-strides") {
  const std::string arrays = "input x: c64[8192, 4096]";
  CHECK(does(trace_of(arrays, "abs(ifft(fft(x) * 2j))[:, 3::8]").plan(), "ifft 512"));
  CHECK_FALSE(trace_of(arrays, "ifft(x)[:, ::3]").changed_by("alias-strides"));
  CHECK_FALSE(trace_of(arrays + "\nz = ifft(x)", "z[:, ::8] + z[:, 1::8]").changed_by("alias-strides"));
}

TEST_CASE("move-sums") {
  const std::string arrays =
      "input x: c64[16, 8, 512]\ninput z: c64[16, 8, 512]\nconst h: c64[8, 512]\nparam gain = 2.0";
  const auto moved = [&](const char* result) { return trace_of(arrays, result).after("move-sums"); };
  CHECK(has(moved("sum(ifft(fft(x) * h), 0)"), "c64[1, 8, 512] = fft("));
  CHECK(has(moved("sum(real(ifft(fft(x) * h))[..., :100], 1)"), "c64[16, 1, 512] = ifft("));
  CHECK(occurrences(moved("gain * ifft(x) + 1 - ifft(z * h) / 4"), "ifft(") == 1);
  for (const char* result :
       {"sum(abs(fft(x)), 0)", "sum(fft(x), 2)", "fft(x) + ifft(z)", "fft(x) - mean(fft(x), 0)"})
    CHECK_FALSE(trace_of(arrays, result).changed_by("move-sums"));
}

TEST_CASE("a layer sums its channels in the spectrum, or as a matrix product") {
  const auto layer = [](int taps) {
    return trace_of(fmt::format("input x: f32[16, 32, 64, 64]\nconst k: f32[32, 32, {0}, {0}]", taps),
                    "sum(convolve(x[:, None], k, \"same\", axes=(-2, -1)), 2)")
        .plan();
  };
  CHECK(layer(21).scratch_bytes < 64 << 20);
  CHECK(layer(3).kernels.size() == 1);
  CHECK(does(layer(3), "product in tiles"));
  CHECK(does(trace_of("input x: f32[16, 3, 224, 224]\nconst k: f32[64, 3, 7, 7]",
                      "sum(correlate(x[:, None], k, \"same\", axes=(-2, -1)), 2)[..., ::2, ::2]")
                 .plan(),
             "product in tiles"));
}

TEST_CASE("spectra of small planes are summed in the kernel that makes them") {
  const Trace trace = trace_of("input a: f32[24, 1280, 32, 32]\ninput b: f32[24, 1280, 32, 32]",
                               "mean(real(ifft2(conj(fft2(a)) * fft2(b))), 0)");
  CHECK(trace.plan().kernels.size() == 2);
  CHECK(trace.plan().scratch_bytes < 32 << 20);
}

TEST_CASE("stack-convolutions") {
  const std::string arrays =
      "input x: f32[8, 512, 512]\nconst a: f32[31, 31]\nconst b: f32[31, 31]\ndef f(k) = convolve(x, k, \"same\")";
  CHECK(occurrences(trace_of(arrays, "stack([f(a), f(b), f(a * b)], 1)").after("stack-convolutions"),
                    "convolve(") == 1);
  CHECK_FALSE(trace_of(arrays, "stack([f(a), f(b[1:])], 1)").changed_by("stack-convolutions"));
  CHECK_FALSE(trace_of(arrays, "concatenate([f(a), f(b)], 1)").changed_by("stack-convolutions"));
}

TEST_CASE("only the threads at the ends of a signal guard its taps") {
  const Trace trace = trace_of("input x: f32[4, 160000]\nconst h: f32[21]", "convolve(x, h)");
  const std::string& code = trace.after("lower");
  REQUIRE(occurrences(code, "loop") == 2);
  CHECK_FALSE(has(code.substr(0, code.rfind("loop")), "select"));
}

TEST_CASE("a loop with momentum copies nothing in its rounds") {
  const Trace trace = trace_of(
      "input x: f32[64, 512]\nconst h: c64[257]\nv = x\nbefore = x\n"
      "repeat 5 {\nahead = 2 * v - before\nbefore = v\nv = abs(irfft(rfft(ahead) * h)) + ahead\n}",
      "v");
  CHECK(std::ranges::count(trace.plan().kernels, 1, &KernelPlan::loop_depth) == 1);
}

TEST_CASE("a plan warns of a line that takes far more than its arrays suggest") {
  const auto warnings = [](const char* result) {
    return fmt::format(
        "{}", fmt::join(trace_of("input x: f32[20000]\nd = x[:, None] - x", result).plan().warnings, "\n"));
  };
  CHECK(warnings("real(fft(x))").empty());
  CHECK(warnings("sum(d[..., None] * sin(d[..., None] + arange(30)), (1, 2))")
            .starts_with("line 3: this takes at least"));
  CHECK(has(warnings("sum(abs(fft2(d[:4096, :4096])))"), "line 3: this keeps c64[4096, 4096] in memory"));
}

TEST_CASE("lift-repeats") {
  const std::string arrays = "input x: c64[256, 256]\ninput s: c64[500, 1, 1]";
  CHECK(occurrences(trace_of(arrays, "fft2(s * x)").after("lift-repeats"), "c64[1, 256, 256] = fft(") == 2);
  CHECK_FALSE(trace_of(arrays, "irfft(s * x)").changed_by("lift-repeats"));
  CHECK_FALSE(trace_of(arrays, "fft(x * s[0])").changed_by("lift-repeats"));
}

TEST_CASE("find-real-data") {
  const std::string arrays = "input x: f32[4, 64, 64]\ninput z: f32[4, 64, 64]\nconst h: c64[64, 64]\nX = fft2(x)";
  const auto finds = [&](const char* result) {
    return has(trace_of(arrays, result).after("find-real-data"), "irfft(");
  };
  CHECK(finds("real(ifft2(X * h))"));
  CHECK(finds("real(fftshift(ifft2(ifftshift(fftshift(X, (1, 2)) * h, (1, 2)))))"));
  CHECK(finds("abs(ifft2(X * conj(fft2(z))))"));
  CHECK_FALSE(finds("abs(ifft2(X * h))"));
  CHECK_FALSE(finds("ifft2(X * h)"));
  CHECK_FALSE(finds("real(ifft2(X * h)) + imag(X)"));
}

TEST_CASE("skip-zeros") {
  const std::string bank = "\nbank = maximum(1 - abs(arange(257) - 4 * arange(64)[:, None]) / 4, 0)";
  const auto bands = [&](const char* type, const char* matrix) {
    return trace_of(fmt::format("input x: {}[9000, 512]", type) + bank,
                    fmt::format("abs2(rfft(x)) @ ({}).T", matrix));
  };
  CHECK(bands("i16", "bank").plan().kernels.size() == 1);
  CHECK(occurrences(bands("i16", "bank").after("skip-zeros"), "= gather(") == 7);
  // Only data that may hold a NaN are searched for one.
  CHECK_FALSE(has(bands("i16", "bank").after("skip-zeros"), "= max("));
  CHECK(has(bands("f32", "bank").after("skip-zeros"), "= max("));
  CHECK_FALSE(bands("f32", "bank + 1e-9").changed_by("skip-zeros"));
}

TEST_CASE("the indices of a sum of gathers are not stored") {
  for (const char* role : {"const", "input"}) {
    const Plan plan = trace_of(fmt::format("input x: f32[40, 720, 1024]\n{} angle: f32[720]\n", role) +
                                   "at = 512 + arange(-256, 256) * cos(angle)[:, None, None] + arange(-256, "
                                   "256)[:, None] * sin(angle)[:, None, None]",
                               "sum(take_along_axis(x[:, :, None], i32(at)[None], 3) * (at - floor(at)), 1)")
                          .plan();
    CHECK(plan.scratch_bytes + plan.setup_bytes < 1 << 20);
  }
}

TEST_CASE("a long formula that is gathered from many times is stored") {
  const Trace trace = trace_of("input x: f32[16, 64]\nconst h: f32[31]\ninput at: i32[16, 500]",
                               "sum(take_along_axis(convolve(x, h), at, 1, \"clip\"), 0)");
  CHECK(trace.plan().kernels.size() == 2);
}

TEST_CASE("a short sum is neither redone by each kernel, nor written out without bound") {
  const Trace twice = trace_of("input x: f32[24, 512, 4096]\ns = sum(x, 0)",
                               "real(ifft(fft(s, axis=0) + fft(s), axis=0)) + max(s, 0)");
  const auto loads = [](const KernelPlan& kernel) { return std::ranges::count(kernel.fused, "load x") > 0; };
  CHECK(std::ranges::count_if(twice.plan().kernels, loads) == 1);
  size_t words = 0;
  const Trace nested = trace_of("input x: f32[22500, 16, 8]", "argmax(abs(sum(sum(x, 2), 1)))");
  for (const Shader& shader : nested.program().shaders) words += shader.spirv.size();
  CHECK(4 * words < 60'000);
}

}  // namespace
}  // namespace faltung::testing
