// Tests for each pass over the graph, in order: what it should change, and what it should leave alone.
#include <fmt/format.h>

#include "trace.h"

namespace faltung::testing {
namespace {

const std::string one_transform = "input x: c64[4, 8]\noutput y = fft(x)";

Trace trace_of(std::string_view x, std::string_view result, std::string_view profile = "nvidia") {
  return Trace(fmt::format("input x: {}\noutput y = {}", x, result), options_for(profile));
}

size_t kernels_for(std::string_view x, std::string_view result, std::string_view profile = "nvidia") {
  return trace_of(x, result, profile).plan().kernels.size();
}

TEST_CASE("fold") {
  CHECK(Trace("input x: c64[8]\noutput y = conj(conj(x)) * 2 * 3").after("fold") == lines({
                                                                                        "%0: c64[8] = x",
                                                                                        "%1: c64[] = 6",
                                                                                        "%2: c64[8] = %1[]",
                                                                                        "%3: c64[8] = mul(%0, %2)",
                                                                                        "output y = %3",
                                                                                    }));
  CHECK(Trace("input x: c64[8]\noutput y = x * fft(f32(arange(8)))").after("fold") ==
        lines({
            "%0: c64[8] = x",
            "%1: c64[8] = table",
            "%2: c64[8] = mul(%0, %1)",
            "output y = %2",
        }));
  // The first product may overflow, and zero times NaN is NaN.
  CHECK(occurrences(Trace("input x: f32[8]\noutput y = x * 1e20 * 1e-20").after("fold"), "mul(") == 2);
  CHECK(has(Trace("input x: f32[8]\noutput y = x * 0").after("fold"), "mul("));
  CHECK_FALSE(Trace(one_transform).changed_by("fold"));
}

TEST_CASE("find-convolutions") {
  const auto finds = [](const char* result) {
    const char* arrays = "input x: f32[5, 3, 40]\nconst k: f32[3, 25]\ninput g: f32[5, 3, 25]\n";
    return Trace(std::string(arrays) + result).changed_by("find-convolutions");
  };
  CHECK(finds("output y = irfft(rfft(x, 64) * rfft(k, 64))"));
  CHECK(finds("output y = irfft(rfft(g, 64) * rfft(x, 64))"));
  // The last term would wrap round.
  CHECK_FALSE(finds("output y = irfft(rfft(x, 62) * rfft(k, 62))"));
  CHECK_FALSE(finds("output y = irfft(rfft(x, 65) * rfft(k, 65), 65)"));
  CHECK_FALSE(finds("output y = irfft(rfft(x, 64) * conj(rfft(k, 64)))"));
  // A run would transform x twice.
  CHECK_FALSE(finds("output z = rfft(x, 64)\noutput y = irfft(z * rfft(k, 64))"));
}

TEST_CASE("expand-convolutions") {
  Options options = options_for();
  options.convolve = ConvolveMethod::Direct;
  const Trace direct("input x: f32[16]\ninput k: f32[2]\noutput y = convolve(x, k)", options);
  CHECK(direct.after("expand-convolutions") == lines({
                                                   "%0: f32[16] = x",
                                                   "%1: f32[2] = k",
                                                   "%2: f32[17] = %0[i0 - 1] if 0 <= i0 - 1 < 16",
                                                   "%3: f32[17] = %1[1]",
                                                   "%4: f32[17] = mul(%2, %3)",
                                                   "%5: f32[17] = %0[i0] if 0 <= i0 < 16",
                                                   "%6: f32[17] = %1[0]",
                                                   "%7: f32[17] = mul(%5, %6)",
                                                   "%8: f32[17] = add(%4, %7)",
                                                   "output y = %8",
                                               }));
  const Trace cropped("input x: f32[160]\ninput k: f32[60]\noutput y = convolve(x, k)[64:69]", options);
  CHECK(has(cropped.after("expand-convolutions"), "f32[5, 60] = mul("));
  CHECK_FALSE(Trace(one_transform).changed_by("expand-convolutions"));
}

TEST_CASE("order-axes") {
  CHECK(Trace("input x: c64[4, 8]\noutput y = ifft2(conj(fft2(x)), norm=\"forward\")").after("order-axes") ==
        lines({
            "%0: c64[4, 8] = x",
            "%1: c64[4, 8] = fft(%0, axis 1)",
            "%2: c64[4, 8] = fft(%1, axis 0)",
            "%3: c64[4, 8] = conj(%2)",
            "%4: c64[4, 8] = ifft(%3, axis 0)",
            "%5: c64[4, 8] = ifft(%4, axis 1)",
            "output y = %5",
        }));
  CHECK(Trace("input x: c64[4, 8]\noutput y = fft(fft(x, axis=0), axis=1)").changed_by("order-axes"));
  // Here the first transform's result is wanted too.
  CHECK_FALSE(
      Trace("input x: c64[4, 8]\noutput z = fft(x, axis=0)\noutput y = fft(z, axis=1)").changed_by("order-axes"));
}

TEST_CASE("trim-transforms") {
  CHECK(Trace("input x: c64[4, 8]\noutput y = fft(pad(x, ((0, 4), (0, 0))))").after("trim-transforms") ==
        lines({
            "%0: c64[4, 8] = x",
            "%1: c64[4, 8] = fft(%0, axis 1)",
            "%2: c64[8, 8] = %1[i0, i1] if 0 <= i0 < 4",
            "output y = %2",
        }));
  CHECK(Trace("input x: c64[4, 8]\noutput y = fft(x)[1:3]").after("trim-transforms") ==
        lines({
            "%0: c64[4, 8] = x",
            "%1: c64[2, 8] = %0[i0 + 1, i1]",
            "%2: c64[2, 8] = fft(%1, axis 1)",
            "output y = %2",
        }));
  // Zeros and crops along a line spare no line.
  CHECK_FALSE(Trace("input x: c64[4, 8]\noutput y = fft(x, 16)[:, :3]").changed_by("trim-transforms"));
}

TEST_CASE("rotate-loops") {
  const auto loop = [](const char* count, const char* body) {
    return Trace(
        fmt::format("input x: c64[400, 800]\nv = x\nrepeat {} {{\n v = {}\n}}\noutput y = v", count, body));
  };
  // The rows' inverse transform and the next round's forward one share a kernel.
  const Trace rotated = loop("50", "ifft2(conj(fft2(v))) * x");
  CHECK(occurrences(rotated.before("rotate-loops"), "carried(") == 1);
  CHECK(occurrences(rotated.after("rotate-loops"), "carried(") == 2);
  CHECK(std::ranges::count(rotated.plan().kernels, 1, &KernelPlan::loop_depth) == 2);
  CHECK(transforms_in(rotated.plan().kernels, 1) == 4);
  CHECK_FALSE(loop("50", "v * x + 1").changed_by("rotate-loops"));
}

TEST_CASE("split-reductions") {
  const Trace large("input x: f32[1000, 1000]\noutput y = sum(x)");
  CHECK(has(large.before("split-reductions"), "axes 0 1)"));
  CHECK_FALSE(has(large.after("split-reductions"), "axes 0 1)"));
  CHECK(occurrences(large.after("split-reductions"), "sum(") >= 2);

  const Trace transformed("input x: c64[300, 256]\noutput y = max(abs2(fft(x)))");
  CHECK(has(transformed.after("split-reductions"), "f32[300, 1] = max("));
  CHECK_FALSE(Trace("input x: f32[50, 200]\noutput y = sum(x, 1, keepdims=True)").changed_by("split-reductions"));
}

TEST_CASE("split-reductions: many long columns go in short runs") {
  const auto split = [](const char* shape) {
    return Trace(fmt::format("input x: f32[{}]\noutput y = sum(x, 0)", shape)).after("split-reductions");
  };
  CHECK(occurrences(split("4096, 4096"), "sum(") == 2);
  CHECK(occurrences(split("4097, 64"), "sum(") == 2);
  CHECK(occurrences(split("200, 64"), "sum(") == 1);
}

TEST_CASE("split-reductions: a long matrix product with few results becomes a batch of short ones") {
  const std::string text = "input a: f32[40, 5000]\ninput b: f32[5000, 50]\noutput y = einsum(\"ik,kj->ij\", a, b)";
  const Trace trace(text);
  CHECK(has(trace.after("split-reductions"), ", 40, 50, 1] = stored("));
  CHECK(trace.plan().kernels.size() == 2);
}

TEST_CASE("expand-cosines") {
  for (const char* function : {"dct", "dst"}) {
    for (int type = 1; type <= 4; ++type) {
      const Trace trace(fmt::format("input x: f32[3, 12]\noutput y = {}(x, {})", function, type));
      INFO(trace.before("expand-cosines"), trace.after("expand-cosines"));
      CHECK(has(trace.before("expand-cosines"), function));
      CHECK_FALSE(has(trace.after("expand-cosines"), function));
      CHECK(occurrences(trace.after("expand-cosines"), "fft(") == 1);
    }
  }
  CHECK_FALSE(Trace("input x: f32[12]\noutput y = rfft(x)").changed_by("expand-cosines"));
}

TEST_CASE("expand-cosines: an inverse over two axes has one temporary") {
  CHECK(Trace("input x: f32[256, 512]\noutput y = idctn(x)").plan().scratch_bytes <= 256 * 512 * 4);
}

TEST_CASE("expand-real") {
  const auto transform_in = [](const std::string& text) {
    return line_with(Trace(text).after("expand-real"), "fft(");
  };
  // An even length is packed into half as many complex numbers.
  CHECK(has(transform_in("input x: f32[400]\noutput y = rfft(x)"), "c64[200] = fft("));
  CHECK(has(transform_in("input x: c64[201]\noutput y = irfft(x)"), "c64[200] = ifft("));
  CHECK(has(transform_in("input x: f32[45]\noutput y = rfft(x)"), "c64[45] = fft("));
  CHECK_FALSE(Trace(one_transform).changed_by("expand-real"));
}

TEST_CASE("expand-real: a spectrum too long for real columns is put in order, unless an inverse follows") {
  const auto stores = [](int length, const char* result) {
    const Trace trace(fmt::format("input x: f32[4, {}]\noutput y = {}", length, result));
    return has(trace.after("expand-real"), "stored(");
  };
  CHECK(stores(1 << 23, "rfft(x)"));
  CHECK(stores(1 << 23, "dct(x)"));
  CHECK_FALSE(stores(1 << 22, "rfft(x)"));
  CHECK_FALSE(stores(32768, "rfft(x)"));
  CHECK_FALSE(stores(65536, "irfft(abs2(rfft(x)))"));
  CHECK_FALSE(stores(1 << 23, "irfft(abs2(rfft(x)))"));
}

TEST_CASE("expand-real: a long real or cosine transform takes two kernels") {
  for (const char* x : {"f32[100, 65536]", "f32[3, 44100]", "f32[59049]", "f64[2, 1000000]"}) {
    INFO(x);
    for (const char* result : {"rfft(x)", "abs2(rfft(x))", "dct(x)", "dst(x)"}) CHECK(kernels_for(x, result) == 2);
  }
  CHECK(kernels_for("f32[8192, 4096]", "rfft(x, axis=0)") == 2);
  CHECK(kernels_for("f32[8192, 4096]", "dct(x, axis=0)") == 2);
  CHECK(kernels_for("f32[2048, 1024]", "dct(x, axis=0)") == 1);
}

TEST_CASE("fuse: a cosine transform is stored case by case only where that fills sectors") {
  const auto stores = [](const char* x, const char* result) {
    return occurrences(trace_of(x, result).after("fuse"), "y[");
  };
  CHECK(stores("f32[100, 1024]", "dct(x)") == 2);
  CHECK(stores("f32[1024, 100]", "idct(x, axis=0)") == 4);
  CHECK(stores("f32[100, 1026]", "idct(x)") == 1);
  CHECK(has(trace_of("f32[100, 1026]", "idct(x)").after("fuse"), "y[l0, p] ="));
  CHECK(stores("f32[100, 10]", "dct(x)") == 1);
  CHECK(kernels_for("f32[2, 4194304]", "idct(x)") == 3);
}

TEST_CASE("expand-cosines: types 2 and 3 of an even length load two factors a point") {
  for (const char* result : {"dct(x)", "idct(x)", "dst(x)", "idst(x)"}) {
    const std::string kernel = trace_of("f32[100, 1000]", result).after("fuse");
    INFO(kernel);
    CHECK(occurrences(kernel, "= table") == 2);
  }
}

TEST_CASE("fuse: the interleaved halves of a cosine transform are stored 16 bytes or a number at a time") {
  const auto stored_words = [](const char* x, const char* result) {
    return line_with(trace_of(x, result).after("lower"), " y: ");
  };
  // With last radices that are even and odd, and that leave threads idle or do not.
  for (const char* x : {"f32[100, 1024]", "f32[100, 1080]", "f32[100, 1920]", "f32[100, 3000]"}) {
    INFO(x);
    CHECK(has(stored_words(x, "idct(x)"), "width 4"));
    CHECK(has(stored_words(x, "dct(x, 4)"), "width 2"));
  }
  CHECK(has(trace_of("f64[100, 1024]", "idct(x)").after("fuse"), "y[l0, p] ="));
  CHECK(has(trace_of("f64[100, 14000]", "idct(x)").after("fuse"), "y[l0, 4*p + 3] ="));
  CHECK(has(stored_words("f32[100, 1, 256]", "idct(dct(x) ** arange(1, 4)[:, None])"), "width 4"));
}

TEST_CASE("fuse: a short row that cannot take a run in one store is stored an element at a time") {
  const auto has_runs = [](const Placement& placement) {
    Options options = options_for();
    options.placements["y"] = placement;
    return has(Trace("input x: f32[100, 1024]\noutput y = idct(x)", options).after("fuse"), "y[l0, 4*p]");
  };
  CHECK(has_runs({.strides = {1028, 1}, .offset_bytes = 16}));
  CHECK_FALSE(has_runs({.strides = {1026, 1}}));
  CHECK_FALSE(has_runs({.strides = {2048, 2}}));
  CHECK_FALSE(has_runs({.offset_bytes = 4}));
}

TEST_CASE(
    "expand-lengths: a line may outgrow a fragment, if there are many and it shares with one other transform") {
  CHECK(kernels_for("c64[128, 20000]", "fft(x)") == 1);
  CHECK(kernels_for("c128[128, 10000]", "ifft(abs2(fft(x)))") == 1);
  CHECK(kernels_for("c64[128, 20000]", "fft(x * ifft(abs2(fft(x))))") == 2);
  CHECK(kernels_for("c64[4, 20000]", "ifft(abs2(fft(x)))") > 1);
  CHECK(kernels_for("c64[128, 24000]", "ifft(abs2(fft(x)))") > 1);
  CHECK(kernels_for("c64[128, 20000]", "fft(x)", "minimal") == 2);
}

TEST_CASE("prune-lines: a lone transform of a few fragments takes one kernel") {
  for (const char* x : {"c64[100, 24000]", "c64[100, 49152]", "c64[100, 65536]", "c128[100, 16384]"}) {
    INFO(x);
    for (const char* result : {"fft(x)", "ifft(x)", "abs2(fftshift(fft(x), 1))"})
      CHECK(kernels_for(x, result) == 1);
  }
  CHECK(trace_of("c64[100, 32768]", "fft(x)").plan().scratch_bytes == 0);
}

TEST_CASE("prune-lines: a filter of many lines of two fragments takes two kernels") {
  CHECK(kernels_for("c64[1024, 32768]", "ifft(abs2(fft(x)))") == 2);
  CHECK(kernels_for("c128[1024, 16384]", "ifft(abs2(fft(x)))") == 2);
}

TEST_CASE("prune-lines: not where the four-step or one workgroup is as quick") {
  const auto prunes = [](const char* x, const char* result) {
    return trace_of(x, result).changed_by("prune-lines");
  };
  CHECK(prunes("c64[300, 32768]", "fft(x)"));
  CHECK_FALSE(prunes("c64[4, 32768]", "fft(x)"));
  CHECK_FALSE(prunes("c64[100, 16384]", "fft(x)"));
  CHECK_FALSE(prunes("c64[100, 131072]", "fft(x)"));
  CHECK_FALSE(prunes("c64[300, 65536]", "ifft(abs2(fft(x)))"));
  CHECK_FALSE(prunes("c64[300, 32768]", "fft(x * ifft(abs2(fft(x))))"));
  CHECK_FALSE(prunes("c64[300, 32768]", "fft(x) * ifft(x)"));
  CHECK_FALSE(prunes("c64[300, 32768]", "ifft(fft(x), 30720)"));
  CHECK_FALSE(prunes("c64[300, 32768]", "ifft(fft(x)[:10])"));
  CHECK_FALSE(prunes("c64[32768, 100]", "fft(x, axis=0)"));
  CHECK_FALSE(prunes("c64[32768, 100]", "fft(transpose(x))"));
  CHECK_FALSE(prunes("c64[100, 8, 32768]", "fft(sum(x, 1))"));

  Options in_place = options_for();
  in_place.placements["y"].replaces = "x";
  CHECK_FALSE(Trace("input x: c64[100, 32768]\noutput y = fft(x)", in_place).changed_by("prune-lines"));
}

TEST_CASE("expand-lengths: a few long lines are spread over the device") {
  CHECK(kernels_for("c64[16384]", "fft(x)") == 2);
  CHECK(kernels_for("f64[4, 16384]", "rfft(x)") == 2);
  CHECK(kernels_for("c64[200, 16384]", "fft(x)") == 1);
  CHECK(kernels_for("c64[1024]", "fft(x)") == 1);
}

TEST_CASE("expand-lengths: many complex rows of a large radix take a convolution") {
  const auto convolves = [](const char* x, const char* result) {
    return trace_of(x, result).changed_by("expand-lengths");
  };
  CHECK(convolves("c64[100000, 61]", "fft(x)"));
  CHECK_FALSE(convolves("c64[100000, 7]", "fft(x)"));
  // Each thread has a column of its own.
  CHECK_FALSE(convolves("c64[61, 100000]", "fft(x, axis=0)"));
}

TEST_CASE("expand-lengths") {
  const Trace long_line("input x: c64[1048576]\noutput y = fft(x)");
  CHECK(occurrences(long_line.after("expand-lengths"), "= fft(") >= 2);
  CHECK_FALSE(has(long_line.after("expand-lengths"), "c64[1048576] = fft("));
  CHECK(has(long_line.plan().choices.at(0), "four-step"));

  const Trace prime("input x: c64[1021]\noutput y = fft(x)");
  CHECK_FALSE(has(prime.after("expand-lengths"), "c64[1021] = fft("));
  CHECK(transforms_in(prime.plan().kernels) == 2);
  CHECK_FALSE(Trace("input x: c64[1000]\noutput y = fft(x)").changed_by("expand-lengths"));
}

TEST_CASE("expand-lengths: many real columns split sooner than complex ones") {
  const auto splits = [](const char* x, const char* function) {
    return Trace(fmt::format("input x: {}\noutput y = {}(x, axis=0)", x, function)).changed_by("expand-lengths");
  };
  CHECK(splits("f32[8192, 4096]", "idct"));
  CHECK(splits("c64[4097, 4096]", "irfft"));
  CHECK_FALSE(splits("c64[4096, 4096]", "fft"));
  CHECK_FALSE(splits("f32[512, 1024]", "rfft"));
}

TEST_CASE("split-gathers") {
  // Any index may fall in any of 16 pieces, and a kernel binds 8.
  const std::string text = "input x: f32[262144]\ninput at: i32[100]\noutput y = take(x, at, 0)";
  Options options = options_for("minimal");
  CHECK_FALSE(Trace(text, options).changed_by("split-gathers"));
  lower_limit(options.limits, "max_binding_bytes", 1 << 16);
  const Trace split(text, options);
  CHECK(occurrences(split.after("split-gathers"), "stored(") >= 2);
  CHECK(split.plan().kernels.size() >= 2);
}

TEST_CASE("fold-tables") {
  // Bluestein's chirp is transformed on the host.
  Options options = options_for();
  options.primes = PrimeMethod::Bluestein;
  const Trace trace("input x: c64[4, 211]\noutput y = fft(x)", options);
  CHECK(occurrences(trace.before("fold-tables"), "fft(") == 3);
  CHECK(occurrences(trace.after("fold-tables"), "fft(") == 2);
  CHECK(trace.plan().setup_kernels.empty());
  CHECK_FALSE(Trace(one_transform).changed_by("fold-tables"));
}

TEST_CASE("hoist-setup") {
  CHECK(Trace("input x: c64[4, 16]\nconst k: c64[16]\noutput y = x * fft(k)").after("hoist-setup") ==
        lines({
            "%0: c64[4, 16] = x",
            "%1: c64[16] = k",
            "%2: c64[16] = fft(%1, axis 0)",
            "%3: c64[16] = stored(%2)",
            "%4: c64[4, 16] = %3[i1]",
            "%5: c64[4, 16] = mul(%0, %4)",
            "output y = %5",
        }));
  CHECK_FALSE(Trace("input x: c64[4, 16]\ninput k: c64[16]\noutput y = x * fft(k)").changed_by("hoist-setup"));
  CHECK_FALSE(Trace("const k: c64[16]\nparam a = 1.0\noutput y = fft(k + a)").changed_by("hoist-setup"));
  // Conjugating costs less than a copy of the filter.
  CHECK_FALSE(Trace("input x: c64[4, 16]\nconst k: c64[16]\noutput y = x * conj(k)").changed_by("hoist-setup"));
}

TEST_CASE("store-costly") {
  // Inlined, each round of this stencil would triple the text of the kernel.
  std::string stencil = "input x: f32[1000]\nv = x\n";
  for (int round = 0; round < 12; ++round) stencil += "v = v + roll(v, 1) * roll(v, -1)\n";
  const Trace repeated(stencil + "output y = v");
  CHECK(has(repeated.after("store-costly"), "stored("));
  CHECK(repeated.plan().kernels.size() < 12);

  const std::string arrays = "input x: f32[4096, 65536]\ninput k: f32[65536]\n";
  CHECK(Trace(arrays + "output y = x * tanh(log(sin(k)))").changed_by("store-costly"));
  CHECK_FALSE(Trace(arrays + "output y = x * (k + 1)").changed_by("store-costly"));
  CHECK_FALSE(Trace(arrays + "output y = tanh(log(sin(x)))").changed_by("store-costly"));
}

}  // namespace
}  // namespace faltung::testing
