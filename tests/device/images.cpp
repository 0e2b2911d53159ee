// Random post-processes between storage images, in the formats of whole bytes and with every number of channels.
#include <fmt/format.h>

#include "tests/device/trial.h"

namespace faltung::verification {
namespace {

/// Each keeps the shape of v, and its values near 1.
std::string random_step(Random& random) {
  return random.among({"v * gain + x",
                       "v - other * mask[:, :, None]",
                       "flip(v, 0)",
                       "flip(v, 2)",
                       "roll(v, 1, 1)",
                       "roll(v, 1, 2)",
                       "roll(v, shift)",
                       "reshape(transpose(v, (1, 0, 2)), (H, W, C))",
                       "v - mean(v)",
                       "v - mean(v, 0, keepdims=True)",
                       "v - mean(v, 1, keepdims=True)",
                       "v - mean(v, 2, keepdims=True)",
                       "broadcast_to(v[:, :, :1], (H, W, C))",
                       "einsum(\"ij,hwj->hwi\", colours, v) / 2",
                       "convolve(v, psf[:, :, None], \"same\", axes=(0, 1)) / 5",
                       "convolve(v, psf[:, :, None], \"same\", axes=(0, 1)) / 5 + x",
                       "real(ifft2(fft2(v, axes=(0, 1)) * other, axes=(0, 1)))",
                       "irfft(rfft(v, axis=1) * gain, W, axis=1)",
                       "irfft(rfft(v, axis=0) * gain, H, axis=0) + other",
                       "real(fft(v, axis=2, norm=\"ortho\"))",
                       "reshape(real(fft(reshape(v, (H, W * C)), norm=\"ortho\")), (H, W, C))",
                       "reshape(real(fft(reshape(v, (H * C, W)), norm=\"ortho\")), (H, W, C))",
                       "v + (a + b + c + d) / 4"});
}

class Writer {
 public:
  Writer(Random& random, Options& options) : random_(random), options_(options) {}

  std::string write() {
    for (const char* side : {"H", "W"}) text_ += fmt::format("size {} = {}\n", side, random_.log_uniform(2, 70));
    text_ += fmt::format("size C = {}\nparam gain = 0.7\nparam shift: i32 = 2\n", channels_);
    text_ += "const psf: f32[5, 3]\nconst colours: f32[C, C]\n";
    const std::optional<ImageFormat> format = declare("input", "x");
    declare(random_.among({"input", "const"}), "other");
    for (const char* name : {"a", "b", "c", "d"}) declare("input", name);
    text_ += "const mask: f32[H, W]\n";
    if (random_.chance(0.5)) options_.placements["mask"].image = ImageFormat::R32f;

    text_ += "v = x\n";
    for (int64_t steps = random_.between(0, 3); steps > 0; --steps) {
      const std::string step = "v = " + random_step(random_) + "\n";
      text_ += random_.chance(0.1) ? "repeat 2 {\n" + step + "}\n" : step;
    }
    const bool in_place = random_.chance(0.4);
    if (in_place) options_.placements["y"].replaces = "x_in";
    output("y", in_place ? format : random_format(), {"v", "v", "v[:, :, :1]"});
    if (random_.chance(0.3)) output("z", random_format(), {"v * 2", "flip(v, 1)", "v[::2, :, 0]"});
    return text_;
  }

 private:
  std::optional<ImageFormat> random_format() {
    using enum ImageFormat;
    if (random_.chance(0.15)) return std::nullopt;
    if (channels_ == 1 && random_.chance(0.3)) return random_.among({R16f, R32f});
    if (channels_ <= 2 && random_.chance(0.3)) return random_.among({Rg16f, Rg32f});
    return random_.among({Rgba8, Rgba16f, Rgba32f});
  }

  std::optional<ImageFormat> declare(const char* role, const std::string& name) {
    const bool sampled = name != "x" && random_.chance(0.2);
    const std::optional<ImageFormat> format = options_.placements[name + "_in"].image =
        sampled ? ImageFormat::Sampled : random_format();
    const bool counts = format == ImageFormat::Rgba8;
    text_ += fmt::format("{0} {1}_in: {2}[H, W, C]\n{1} = {1}_in{3}\n", role, name,
                         counts ? "u8" : random_.among({"f32", "f16"}), counts ? " / 128" : "");
    return format;
  }

  void output(const std::string& name, std::optional<ImageFormat> format,
              std::initializer_list<const char*> values) {
    options_.placements[name].image = format;
    const bool counts = format == ImageFormat::Rgba8;
    text_ += fmt::format("output {}: {} = {}{}\n", name, counts ? "u8" : "f32", random_.among(values),
                         counts ? " * 60 + 128" : "");
  }

  Random& random_;
  Options& options_;
  int64_t channels_ = random_.between(1, 4);
  std::string text_;
};

void run_images(Bench& bench, uint64_t seed) {
  Random random(seed);
  Options options{bench.limits(random.among({"nvidia", "nvidia", "minimal"}))};
  using enum ConvolveMethod;
  options.convolve = random.among({Direct, Tiles, Padded});
  if (random.chance(0.2)) lower_limit(options.limits, "threads", 32);
  if (random.chance(0.15)) lower_limit(options.limits, "max_binding_bytes", 32768);
  const std::string text = Writer(random, options).write();
  run_trial(bench, text, options, seed);
}

}  // namespace

std::vector<Case> image_cases(uint64_t seed, int64_t count) {
  return seeded_cases("post-process", seed, count, run_images);
}

}  // namespace faltung::verification
