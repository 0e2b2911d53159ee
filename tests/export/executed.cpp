// Exported code is run, and compared with what the host computes.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include <cmath>
#include <cstring>

#include "compiler/export.h"
#include "elsewhere.h"
#include "ir/scalar_builder.h"
#include "passes/lower/workarounds/workarounds.h"
#include "pipelines.h"

namespace faltung::testing {
namespace {

using scalar::Kind;
using scalar::Op;
using scalar::Scalar;

Pipeline convolution() { return {"input x: c64[3, 120]\nconst k: c64[120]\noutput y = ifft(fft(x) * fft(k))"}; }

TEST_CASE("a convolution, with its filter's spectrum made in setup") { check_pipeline(convolution()); }

TEST_CASE("a padded real convolution in two dimensions") {
  check_pipeline({R"(input x: f32[6, 10]
                     const K: c64[12, 11]
                     output y = irfft2(rfft2(x, (12, 20)) * K, (12, 20))[:6, :10])"});
}

TEST_CASE("a prime length") { check_pipeline({"input x: c64[2, 101]\noutput y = fft(x)"}); }

TEST_CASE("a length that takes several kernels") {
  check_pipeline({.source = "input x: c64[4096]\noutput y = fft(x)",
                  .limits = {{"threads", 32}, {"shared_bytes", 4096}},
                  .least_dispatches = 2});
}

TEST_CASE("f16 and u8 storage, to the last bit") {
  // The arithmetic is exact in f32. The odd sizes and the transpose leave words that several threads write.
  check_pipeline({.source = R"(input h: f16[7, 9]
                               input pixels: u8[7, 9]
                               output half: f16 = transpose(h * pixels)
                               output bright: u8 = pixels * 1.5 - 60)",
                  .tolerance = 0});
}

TEST_CASE("params, with names that the targets reserve, in functions that need exact arithmetic") {
  check_pipeline({.source = R"(input kernel: f32[50]
                               input gl_Position: f32[50]
                               param float = 1
                               param untouched = 0.25
                               param main: i32 = 0
                               output tile = roll(exp(1j * (float * kernel)) * exp(gl_Position), main) + untouched)",
                  .params = {{"float", 4096}, {"main", -3}},
                  .tolerance = 2e-6});
}

TEST_CASE("a mean of spectra, an overlap-add and a bank of filters, each in the kernel of its transform") {
  check_pipeline(
      {.source = R"(input x: c64[150, 32]
                               input z: c64[150, 32]
                               input v: c64[4, 32]
                               output power = log(mean(abs2(fft(x)), 0))
                               output signal = overlap_add(real(ifft(z)), 8)
                               output bands = sum(abs2(fft(v))[:, arange(5)[:, None] * 6 + arange(7)], -1))",
       .machine = {.cores = 1, .registers = 4096, .bytes_per_second = 3e8, .instructions_per_second = 21e8}});
}

TEST_CASE("reductions") {
  check_pipeline({"input x: f32[3, 3000]\noutput energy = sum(x * x, -1)\noutput peak = argmax(x, -1)"});
}

TEST_CASE("extents, under a boundary and a mean") {
  check_pipeline({.source = R"(input x: f32[H, W, 3]
                               const k: f32[9, 7, 1]
                               param gain = 2
                               glow = convolve(maximum(x, 0.1), k, "same", axes=(0, 1), boundary="reflect")
                               output y = x + gain * glow / mean(abs(x)))",
                  .params = {{"H", 21}, {"W", 13}},
                  .tolerance = 3e-6,
                  .up_to = {{"H", 40}, {"W", 56}}});
}

TEST_CASE("huge angles") {
  check_pipeline({.source = "input x: f32[300]\noutput y = exp(1j * (x * 2 ** 40))", .tolerance = 2e-6});
}

TEST_CASE("a matrix product, with barriers in its loop") {
  check_pipeline({"input a: f32[9, 35]\ninput b: f32[35, 512]\noutput y = einsum(\"ik,kj->ij\", a, b)"});
}

TEST_CASE("loops, counted by a param and by a number") {
  check_pipeline({.source = R"(input x: c64[2, 16]
                               param rounds: i32 = 1
                               v = x
                               repeat rounds {
                                   repeat 2 {
                                       v = fft(v, norm="ortho") * 0.5 + x
                                   }
                               }
                               output y = v)",
                  .params = {{"rounds", 3}}});
}

TEST_CASE("a stencil whose rounds go in pairs, counted by a param") {
  check_pipeline({.source = R"(input x: f32[8, 16]
                               param rounds: i32 = 1
                               v = x
                               repeat rounds {
                                   v = 0.5 * (roll(v, 1, 0) + x)
                               }
                               output y = v)",
                  .params = {{"rounds", 3}},
                  .machine = {.launch_seconds = 1e-12}});
}

TEST_CASE("two arrays that take turns, at less than their capacity") {
  for (const std::string count : {"3", "4", "rounds"}) {
    check_pipeline({.source = "input x: f32[H, W]\nparam rounds: i32 = 3\nv = x\nrepeat " + count +
                              " {\nv = 0.5 * (pad(v, ((1, 1), (0, 0)))[2:] + flip(v, 1))\n}\noutput y = v",
                    .params = {{"rounds", 3}, {"H", 5}, {"W", 7}},
                    .machine = {.launch_seconds = 1e-12},
                    .up_to = {{"H", 9}, {"W", 20}}},
                   std::to_array<std::string_view>({"spirv"}));
  }
}

constexpr const char* scatters_until = R"(input x: f32[3, 64]
                                          u = x
                                          repeat 5 as i {
                                              k = i32(x[0] * 9) + i
                                              u = real(fft(u.at[:, k].add(x), norm="ortho")).at[1, k].set(x[2])
                                              until i == 1
                                          }
                                          output y = u)";

TEST_CASE("scatters, in a loop that stops early") {
  check_pipeline({.source = scatters_until, .emulates_i64 = true});
  // glslang reads no 64-bit integers in HLSL.
  check_pipeline({scatters_until}, std::to_array<std::string_view>({"spirv", "glsl", "msl", "opencl"}));
}

TEST_CASE("infinities, and functions whose formulas hold them") {
  check_pipeline({R"(input x: f32[200]
                     param ceiling = inf
                     output y = minimum(nan_to_num(log(x), 2), ceiling) + max(where(x > 0, x, -inf)) + isnan(sqrt(x))
                     output z = angle(x + 1j * flip(x)) + i32(x * 9) // i32(flip(x) * 3 + 4))"});
}

TEST_CASE("buffers in pieces, and grids in three dimensions") {
  check_pipeline({.source = "input x: f32[6000]\noutput y = flip(x) * 2",
                  .limits = {{"threads", 32}, {"max_groups", 4}, {"max_binding_bytes", 16384}},
                  .tolerance = 0});
}

TEST_CASE("a batch that ends inside a workgroup") {
  check_pipeline({.source = "input x: f32[3, 101]\nparam gain = 2\noutput y = x * gain", .tolerance = 0});
}

TEST_CASE("double precision") {
  const Pipeline pipeline{.source = "input x: c128[2, 24]\nparam a = 0\noutput y = fft(x * exp(1j * a * real(x)))",
                          .params = {{"a", 0.1}},
                          .tolerance = 1e-15};
  check_pipeline(pipeline, std::array<std::string_view, 3>{"spirv", "glsl", "opencl"});
}

/// Words that depend on every operation, from two words and a float. All are exact, whatever the device.
std::vector<Scalar> every_operation(scalar::Builder& b, Scalar i, Scalar j, Scalar x, const Limits& limits) {
  std::vector<Scalar> words;
  const auto keep = [&](Scalar value) {
    if (value.kind() == Kind::F64) {
      words.insert(words.end(), {b.apply(Op::Low, {value}), b.apply(Op::High, {value})});
    } else if (value.kind() == Kind::I64) {
      words.insert(words.end(),
                   {convert(value, Kind::I32), convert(b.apply(Op::Shr, {value, b.integer(32)}), Kind::I32)});
    } else {
      words.push_back(value.kind() == Kind::F32 ? b.apply(Op::Bitcast, {value}) : convert(value, Kind::I32));
    }
  };
  const auto keep_all = [&](std::initializer_list<Op> ops, std::initializer_list<Scalar> operands) {
    for (const Op op : ops) keep(b.apply(op, operands));
  };
  for (const Kind kind : {Kind::I32, limits.i64 ? Kind::I64 : Kind::I32}) {
    const Scalar m = convert(i, kind) * b.integer(kind == Kind::I64 ? -3'000'000'019 : 1, kind);
    const Scalar n = convert(j, kind);
    keep_all({Op::Neg, Op::Abs, Op::Not}, {m});
    keep_all({Op::Add, Op::Sub, Op::Mul, Op::Min, Op::Max, Op::UDiv, Op::URem, Op::UMin, Op::ULess, Op::And, Op::Or,
              Op::Xor, Op::Less, Op::LessEqual, Op::Equal, Op::NotEqual},
             {m, n});
    keep_all({Op::Shl, Op::Shr, Op::Sar}, {m, j & b.integer(31)});
    keep(convert(n, Kind::F32));
  }
  for (const Kind kind : {Kind::F32, limits.f64 ? Kind::F64 : Kind::F32}) {
    const Scalar u = convert(x, kind);
    const Scalar v = convert(j, kind);
    keep_all({Op::Neg, Op::Abs, Op::Floor, Op::Ceil}, {u});
    keep_all({Op::Add, Op::Sub, Op::Mul, Op::Min, Op::Max, Op::Less, Op::LessEqual, Op::Equal}, {u, v});
    keep(fma(u, v, u));
    keep(convert(u, Kind::I32));
    keep(convert(u, Kind::F32));
    const Scalar odd =
        select(b.apply(Op::Less, {i, j}), like(u, NAN), select(b.apply(Op::Less, {u, v}), like(u, -INFINITY), u));
    keep(b.apply(Op::IsNan, {odd}));
    keep_all({Op::NotEqual, Op::Less, Op::LessEqual}, {odd, v});
    // The square has too many bits, and a fused operation would keep those that rounding loses.
    const Scalar long_one = fma(b.apply(Op::Abs, {u}), like(u, kind == Kind::F32 ? 0x1p-15 : 0x1p-30), like(u, 1));
    keep(b.exactly(Op::Sub, {b.exactly(Op::Mul, {long_one, long_one}), like(u, 1)}));
    keep(b.exactly(Op::Sub, {b.exactly(Op::Add, {u, like(u, 0x1p60)}), like(u, 0x1p60)}));
  }
  if (limits.f64) keep(b.apply(Op::Join, {i, j & b.integer(0x3FFFFFFF)}));
  keep(b.apply(Op::Round, {x}));
  keep(b.apply(Op::Round, {b.apply(Op::Sqrt, {x * x + like(x, 3)}) * like(x, 10)}));
  keep(b.apply(Op::Round, {b.apply(Op::Exp2, {x}) + b.apply(Op::Log2, {x * x + like(x, 5)}) / x}));
  keep(b.apply(Op::Unhalf, {i & b.integer(-0x4001)}));
  keep_all({Op::And, Op::Or, Op::Xor}, {b.apply(Op::Less, {i, j}), !b.apply(Op::ULess, {i, j})});
  return words;
}

constexpr std::array<int32_t, 8> operands{-7, 5, 100'000, -123'456, 33, 5, 0x3C01, -2'000'000};
constexpr std::array<float, 8> reals{2.5F, -1.5F, 0.75F, 3.5F, -2.75F, 5, 1.25F, -6.5F};
constexpr int rows = 8;

int32_t other_operand(int row) { return operands[(row + 4) % rows] % 997; }

/// A kernel that stores `every_operation` for each row, and the words that the constant folder expects of it.
struct Operations {
  explicit Operations(const Limits& limits) {
    scalar::Builder b("operations", rows);
    const int in = b.add_slot("in");
    const int out = b.add_slot("out");
    const std::vector<Scalar> row = b.load(in, b.thread(), 4);
    const std::vector<Scalar> words = every_operation(b, row[0], row[1], b.apply(Op::Bitcast, {row[2]}), limits);
    for (int i = 0; i < std::ssize(words); ++i) {
      b.store(out, b.boolean(true), b.thread() * b.integer(std::ssize(words)) + b.integer(i), {&words[i], 1});
    }
    code = std::move(b).finish();
    for (int i = 0; i < rows; ++i) {
      scalar::Builder folder("constants", 1);
      input.insert(input.end(), {operands[i], other_operand(i), std::bit_cast<int32_t>(reals[i]), 0});
      for (const Scalar word :
           every_operation(folder, folder.integer(operands[i]), folder.integer(other_operand(i)),
                           folder.constant(Kind::F32, reals[i]), limits)) {
        expected.push_back(static_cast<int32_t>(word.constant().value()));
      }
    }
  }

  void export_to(const std::string& folder, std::string_view target) const {
    const Program program{.ports = {{"in", Role::Input, Storage::I32, {std::ssize(input)}, 0, 0, {1}},
                                    {"out", Role::Output, Storage::I32, {std::ssize(expected)}, 1, 0, {1}}},
                          .buffers = {{"in", Role::Input, {4 * std::ssize(input)}},
                                      {"out", Role::Output, {4 * std::ssize(expected)}}},
                          .shaders = {scalar::describe(code)},
                          .run = {Dispatch{.bindings = {{0, 0, false}, {1, 0, true}}}}};
    const Target& named = target_named(target);
    write_folder(folder, export_files(program, {work_around(named.quirks, code, 1)}, named));
  }

  scalar::Code code;
  std::vector<int32_t> input;
  std::vector<int32_t> expected;
};

TEST_CASE("every operation gives what the constant folder does") {
  const auto exporter = [](const std::string& folder, std::string_view target) {
    Operations(profile_named(target_named(target).profile)).export_to(folder, target);
  };
  for (const std::string_view target : targets_to_run(runnable_targets, exporter)) {
    INFO("target ", std::string(target));
    Limits limits = profile_named(target_named(target).profile);
    limits.i64 = limits.i64 && target != "hlsl";  // glslang lacks the 64-bit integers of shader model 6.
    const Operations operations(limits);
    const Scratch scratch;
    operations.export_to(scratch / "folder", target);
    const auto input = std::as_bytes(std::span(operations.input));
    const Bytes output = run_folder(scratch / "folder", {{"in", {input.begin(), input.end()}}}, {}).at("out");
    const size_t columns = operations.expected.size() / rows;
    for (size_t i = 0; i < operations.expected.size(); ++i) {
      int32_t word = 0;
      std::memcpy(&word, &output.at(4 * i), 4);
      CHECK_MESSAGE(word == operations.expected[i], "row ", i / columns, ", word ", i % columns);
    }
  }
}

/// `command` has a place for the source file, and one for the result.
void check_compiles(std::string_view target, std::string_view command) {
  const Scratch scratch;
  Operations(profile_named(target_named(target).profile)).export_to(scratch / "operations", target);
  const Pipeline pipeline{"input x: f16[3, 1001]\nparam gain = 2\noutput y: u8 = abs(fft(sin(x))) * gain"};
  export_to(scratch / "pipeline", pipeline, graph_of(pipeline), target);
  export_to(scratch / "scatters", {scatters_until}, graph_of(Pipeline{scatters_until}), target);
  for (const std::string& folder : {scratch / "operations", scratch / "pipeline", scratch / "scatters"}) {
    const ExportedFolder exported(folder);
    for (const ShaderRecord& shader : exported.manifest().shaders) {
      shell(fmt::format(fmt::runtime(command), folder + "/" + shader.file.name, scratch / "assembly"));
      CHECK(content_of(scratch / "assembly").find(shader.entry) != std::string::npos);
    }
  }
}

TEST_CASE("HIP compiles for an AMD GPU") {
  check_compiles(
      "hip",
      CLANG " -x hip --rocm-path=/usr --cuda-device-only --offload-arch=gfx90a -nogpulib -O1 -Werror -S {} -o {}");
}

#ifdef NVCC
TEST_CASE("CUDA compiles") { check_compiles("cuda", NVCC " -Werror all-warnings -arch=sm_80 -cubin {} -o {}"); }
#endif

#ifdef PTXAS
TEST_CASE("PTX assembles") { check_compiles("ptx", PTXAS " --warning-as-error -arch=sm_80 {} -o {}"); }
#endif

}  // namespace
}  // namespace faltung::testing
