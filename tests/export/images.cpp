// Arrays in storage images: what their texels mean, and that each target reads and writes them.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "compiler/export.h"
#include "pipelines.h"
#include "program/steps.h"
#include "runtime/runner.h"
#include "runtime/texels.h"

namespace faltung::testing {
namespace {

using enum ImageFormat;
using Placements = std::map<std::string, Placement>;

constexpr std::array<std::string_view, 4> shading_targets{"spirv", "glsl", "hlsl", "msl"};

constexpr const char* bloom = R"(input scene: f16[6, 10, 3]
                                 const psf: f32[3, 3]
                                 param threshold = 0.5
                                 glow = rfft2(maximum(scene - threshold, 0), (8, 12), axes=(0, 1))
                                     |> mul(rfft2(psf, (8, 12))[:, :, None])
                                     |> irfft2((8, 12), axes=(0, 1))
                                 output lit: f16 = scene + glow[1:7, 1:11])";

/// Now and then a sum in f32 lies on the other side of a tie from the evaluator's.
constexpr double half_tolerance = 1e-4;

TEST_CASE("images: a bloom between rgba16f images") {
  check_pipeline(
      {.source = bloom,
       .tolerance = half_tolerance,
       .placements = {{"scene", {.image = Rgba16f}}, {"psf", {.image = R32f}}, {"lit", {.image = Rgba16f}}}});
}

TEST_CASE("images: a bloom in place") {
  const Pipeline pipeline{.source = bloom,
                          .tolerance = half_tolerance,
                          .placements = {{"scene", {.image = Rgba16f}}, {"lit", {.replaces = "scene"}}}};
  check_pipeline(pipeline, shading_targets);
  const Scratch scratch;
  CHECK_THROWS_WITH_AS(export_to(scratch / "folder", pipeline, graph_of(pipeline), "opencl"),
                       "'scene' cannot be an image: in OpenCL 1.2 no kernel may both read and write one; give the "
                       "output an image of its own",
                       Error);
}

TEST_CASE("images: every format, to the last bit") {
  check_pipeline({.source = R"(input counts: u8[5, 7, 4]
                               input wide: f32[5, 7, 2]
                               output bright: u8 = flip(counts, 2) * 1.5 - 60
                               output grey = transpose(wide[:, :, 1]) * 2
                               output same = wide)",
                  .tolerance = 0,
                  .placements = {{"counts", {.image = Rgba8}},
                                 {"wide", {.image = Rgba32f}},
                                 {"bright", {.image = Rgba8}},
                                 {"grey", {.image = R32f}},
                                 {"same", {.image = Rgba32f}}}});
}

TEST_CASE("images: sampled textures, and the formats with one or two channels") {
  check_pipeline({.source = R"(input colour: f32[5, 7, 3]
                               input depth: f32[5, 7]
                               output near: f16 = flip(depth, 0) * 2
                               output motion: f16 = colour[:, :, 1:]
                               output both = stack([depth, colour[:, :, 0]], -1))",
                  .tolerance = 0,
                  .placements = {{"colour", {.image = Sampled}},
                                 {"depth", {.image = Sampled}},
                                 {"near", {.image = R16f}},
                                 {"motion", {.image = Rg16f}},
                                 {"both", {.image = Rg32f}}}},
                 shading_targets);
}

TEST_CASE("images: packed formats, from values that they hold") {
  const Pipeline packed{.source = R"(input x: f32[5, 7, 3]
                                     output hdr = floor(abs(x) * 32) * 4
                                     output deep = floor(abs(x) * 1023) / 1023)",
                        .placements = {{"hdr", {.image = R11g11b10f}}, {"deep", {.image = Rgb10a2}}}};
  // HLSL declares no format, and glslang guesses others than these.
  check_pipeline(packed, std::to_array<std::string_view>({"spirv", "glsl", "msl"}));
  check_pipeline({.source = "input x: u8[5, 7, 4]\noutput y: u8 = flip(x, 1)",
                  .tolerance = 0,
                  .placements = {{"y", {.image = Bgra8}}}},
                 std::to_array<std::string_view>({"spirv", "glsl", "msl", "opencl"}));
}

TEST_CASE("images: complex values, in the layers of texture arrays") {
  const Pipeline ocean{.source = R"(const spectrum: c64[3, 8, 16, 1]
                                    input pair: c64[8, 16, 2]
                                    input mask: f32[3, 8, 16, 2]
                                    waves = ifft2(spectrum * pair, axes=(1, 2))
                                    output height = real(waves) * mask
                                    output slope = waves
                                    output first = fft(pair[:, :, 1]))",
                       .placements = {{"spectrum", {.image = Sampled}},
                                      {"pair", {.image = Rgba32f}},
                                      {"mask", {.image = Rgba32f}},
                                      {"height", {.image = Rgba32f}},
                                      {"slope", {.image = Rgba32f}},
                                      {"first", {.image = Rg32f}}}};
  check_pipeline(ocean, shading_targets);
  check_pipeline({.source = "input x: f32[3, 4, 5, 1]\noutput y = x[::-1, :, ::-1] + sum(x, 0)",
                  .placements = {{"x", {.image = R32f}}, {"y", {.replaces = "x"}}}},
                 shading_targets);
  check_pipeline({.source = "input x: c64[3, 4, 5, 2]\noutput y = fft(x, axis=0)",
                  .placements = {{"x", {.image = Sampled}}, {"y", {.image = Rgba32f}}}});
}

/// The texels of y, from those of x.
template <class To, class From>
std::vector<To> process(const Pipeline& pipeline, const std::vector<From>& texels) {
  const Scratch scratch;
  export_to(scratch / "folder", pipeline, graph_of(pipeline), "spirv");
  const Device device({.validate = true});
  Runner runner(device, ExportedFolder(scratch / "folder").program());
  runner.buffers().write(runner.port("x").buffer, 0, std::as_bytes(std::span(texels)));
  runner.run();
  std::vector<To> result(texels.size());
  runner.buffers().read(runner.port("y").buffer, 0, std::as_writable_bytes(std::span(result)));
  CHECK(device.take_validation_messages().empty());
  return result;
}

Pipeline copy_of(const std::string& type, ImageFormat from, ImageFormat to) {
  return {.source = "input x: " + type + "\noutput y = x",
          .placements = {{"x", {.image = from}}, {"y", {.image = to}}}};
}

TEST_CASE("images: rgba8 runs from 0 to 1 for a real array, and missing channels are black and opaque") {
  const std::vector<float> reals =
      process<float>(copy_of("f32[1, 1, 3]", Rgba8, Rgba32f), std::vector<uint8_t>{0, 51, 255, 7});
  const std::vector<float> expected{0, 0.2F, 1, 1};
  for (size_t i = 0; i < expected.size(); ++i) CHECK(reals[i] == doctest::Approx(expected[i]).epsilon(2e-7));
  CHECK(
      process<uint8_t>(copy_of("f32[1, 2, 2]", Rgba32f, Rgba8), std::vector<float>{0.25, 7, 1, 0, -1, NAN, 1, 0}) ==
      std::vector<uint8_t>{64, 255, 0, 255, 0, 0, 0, 255});
}

TEST_CASE("images: a store to rgba16f rounds to the nearest even") {
  const std::vector<float> reals{1 + 0x1p-11, 1 + 0x3p-11, 1 + 0x7p-13, -65520};
  CHECK(process<uint16_t>(copy_of("f32[1, 1, 4]", Rgba32f, Rgba16f), reals) ==
        std::vector<uint16_t>{0x3C00, 0x3C02, 0x3C01, 0xFC00});
}

TEST_CASE("images: a store to a packed format takes the nearest value, and lays the bits out as the APIs do") {
  const auto stored = [](ImageFormat format, const std::vector<float>& channels) {
    const Scratch scratch;
    const Pipeline pipeline = copy_of(fmt::format("f32[1, 1, {}]", channels.size()), Rgba32f, format);
    export_to(scratch / "folder", pipeline, graph_of(pipeline), "spirv");
    Runner runner(Device({.validate = true}), ExportedFolder(scratch / "folder").program());
    runner.write("x", std::as_bytes(std::span(channels)));
    runner.run();
    uint32_t texel = 0;
    runner.buffers().read(runner.port("y").buffer, 0, std::as_writable_bytes(std::span(&texel, 1)));
    CHECK(std::ranges::equal(to_texels(runner.port("y"), format, std::as_bytes(std::span(channels))),
                             std::as_bytes(std::span(&texel, 1))));
    return texel;
  };
  const auto small_floats = [](uint32_t r, uint32_t g, uint32_t b) { return r | g << 11U | b << 22U; };
  CHECK(stored(R11g11b10f, {1 + 0x1p-7, 1 + 0x3p-7, 1 + 0x7p-8}) == small_floats(0x3C0, 0x3C2, 0x1E1));
  CHECK(stored(R11g11b10f, {-2, 1e9, INFINITY}) == small_floats(0, 0x7BF, 0x3E0));
  CHECK(stored(Rgb10a2, {0.3F, 7, NAN, 0.6F}) == (307U | 1023U << 10U | 2U << 30U));
  CHECK(stored(Bgra8, {1, 0.2F, 0}) == 0xFFFF3300);
}

TEST_CASE("images: the runtime converts arrays as kernels do, and sees a const change") {
  const Pipeline pipeline{.source = "const k: f32[1, 2, 3]\noutput y = sum(k)",
                          .placements = {{"k", {.image = Rgba8}}}};
  const Scratch scratch;
  export_to(scratch / "folder", pipeline, graph_of(pipeline), "spirv");
  const Device device({.validate = true});
  Runner runner(device, ExportedFolder(scratch / "folder").program());
  const auto total = [&] {
    std::array<float, 1> y{};
    runner.run();
    runner.read("y", std::as_writable_bytes(std::span(y)));
    return y[0];
  };
  CHECK(total() == 0);
  const std::array<float, 6> values{0.2F, 2, -1, NAN, 0.4F, 1};
  runner.write("k", std::as_bytes(std::span(values)));
  CHECK(total() == doctest::Approx(2.6));

  const int image = runner.port("k").buffer;
  runner.buffers().write(image, 2, std::array{std::byte{255}});
  std::array<uint8_t, 8> texels{};
  runner.buffers().read(image, 0, std::as_writable_bytes(std::span(texels)));
  CHECK(texels == std::array<uint8_t, 8>{51, 255, 255, 255, 0, 102, 255, 255});
  CHECK(total() == doctest::Approx(3.6));
  CHECK_THROWS_AS(runner.buffers().write(image, 8, std::array{std::byte{0}}), Error);
  CHECK(device.take_validation_messages().empty());
}

std::vector<ExportedFile> exported(const std::string& source, const Placements& placements,
                                   std::string_view target = "spirv") {
  return export_program(graph_of({source}), target_named(target), {profile_named("minimal"), placements});
}

Program program_of(const std::string& source, const Placements& placements) {
  return parse_manifest(exported(source, placements).back().content, "m").program;
}

TEST_CASE("images: the last transform stores whole texels, in place too") {
  const auto kernels = [](const Placements& placements) { return program_of(bloom, placements).run.size(); };
  CHECK(kernels({}) == 3);
  CHECK(kernels({{"scene", {.image = Rgba16f}}, {"lit", {.image = Rgba16f}}}) == 3);
  CHECK(kernels({{"scene", {.image = Rgba16f}}, {"lit", {.replaces = "scene"}}}) == 3);
}

TEST_CASE("images: a kernel binds at most four, however large they are") {
  std::string source, sum = "0";
  Placements placements;
  for (const std::string name : {"a", "b", "c", "d", "e", "f"}) {
    source += fmt::format("input {0}: f32[4096, 4096, 4]\noutput twice_{0} = 2 * {0}\n", name);
    sum += " + " + name;
    placements[name].image = placements["twice_" + name].image = Rgba32f;
  }
  const Program program = program_of(source + "output y = (" + sum + ")[:9, :9]", placements);
  for (const Dispatch* dispatch : dispatches_of(program)) {
    const auto is_image = [&](const Binding& binding) { return program.buffers[binding.buffer].image.has_value(); };
    CHECK(std::ranges::count_if(dispatch->bindings, is_image) <= 4);
  }
  CHECK(program.buffers[0].pieces == std::vector<int64_t>{4096 * 4096 * 16});
}

TEST_CASE("images: what cannot be one is refused") {
  const auto check = [](const std::string& type, const Placements& placements, const std::string& message) {
    CHECK_THROWS_WITH_AS(exported("input x: " + type + "\noutput y = x[1:]", placements), message.c_str(), Error);
  };
  const std::string x = "cannot place 'x': ";
  check("f32[8]", {{"x", {.image = R32f}}},
        x + "an r32f image is [H, W], [H, W, C] or [L, H, W, C] with C = 1, not [8]");
  check("f32[2, 2, 3]", {{"x", {.image = R32f}}},
        x + "an r32f image is [H, W], [H, W, C] or [L, H, W, C] with C = 1, not [2, 2, 3]");
  check("f32[3, 9, 9]", {{"x", {.image = Rgba8}}},
        x + "an rgba8 image is [H, W], [H, W, C] or [L, H, W, C] with C up to 4, not [3, 9, 9]");
  check("f32[2, 70000]", {{"x", {.image = R32f}}},
        x + "an image has at most 65536 texels a side, and it is [2, 70000]");
  check("u8[2, 2]", {{"x", {.image = Rgba16f}}}, x + "an rgba16f image holds f32, f16 or c64, not u8");
  check("c64[2, 2, 2]", {{"x", {.image = Rg32f}}},
        x + "an rg32f image of c64 is [H, W], [H, W, C] or [L, H, W, C] with C = 1, not [2, 2, 2]");
  check("f32[2, 2]", {{"x", {.image = Bgra8}}},
        x + "only an output can be a bgra8 image; to read one, give it as sampled");
  check("f32[2, 2]", {{"x", {.image = Sampled}}, {"y", {.replaces = "x"}}},
        "cannot place 'y': a sampled image can only be read; give the output an image of its own, and name its "
        "format");
  check("c64[2, 2]", {{"x", {.image = Rgba8}}}, x + "an rgba8 image holds f32, f16 or u8, not c64");
  check("f32[2, 2]", {{"x", {.offset_bytes = 4, .image = R32f}}}, x + "an image has no strides, offset or pieces");
  const std::string other = "cannot place 'y': it replaces 'x', which is no image of its format, height and width";
  check("f32[2, 2]", {{"x", {.image = R32f}}, {"y", {.replaces = "x"}}}, other);
  check("f32[2, 2]", {{"y", {.replaces = "x", .image = R32f}}}, other);
  CHECK_THROWS_WITH_AS(exported("input x: f32[2, 2]\noutput y = x", {{"x", {.image = R32f}}}, "cuda"),
                       "'x' cannot be an image: the surfaces of CUDA and HIP convert no formats; copy the image to "
                       "a buffer, and bind that",
                       Error);
}

TEST_CASE("images: a manifest keeps them, and they must fit their arrays") {
  const std::string text =
      exported("input x: f32[2, 5, 3]\noutput y = x", {{"x", {.image = Rgba8}}}).back().content;
  CHECK(text.find(R"("pieces": [40], "image": {"format": "rgba8", "width": 5, "height": 2})") != std::string::npos);
  CHECK(to_json(parse_manifest(text, "m")) == text);
  const auto fault = [&](void (*change)(Program&)) {
    Manifest manifest = parse_manifest(text, "m");
    change(manifest.program);
    return find_fault(manifest).value_or("");
  };
  CHECK(fault([](Program& p) { p.buffers[0].image = Rgba16f; }) == "the array 'x' does not fill its image");
  CHECK(fault([](Program& p) { p.ports[0].storage = Storage::I32; }) ==
        "the array 'x' is misplaced: an rgba8 image holds f32, f16 or u8, not i32");
  CHECK(fault([](Program& p) { p.ports[0].buffer = 1; }) == "the buffer 'x' is an image that holds no array");
}

}  // namespace
}  // namespace faltung::testing
