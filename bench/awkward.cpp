// Rows that exist to find cliffs. A seed gives the same rows on every platform.
#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <random>

#include "base/arithmetic.h"
#include "bench/rows.h"

namespace faltung::bench {
namespace {

constexpr int rows_of_each_kind = 5;
/// Enough to fill a large GPU, so that only the small rows are about latency.
constexpr int64_t elements = int64_t{1} << 24;

class Draw {
 public:
  explicit Draw(uint64_t seed) : random_(seed) {}

  std::vector<Row> rows() && {
    for (number_ = 1; number_ <= rows_of_each_kind; ++number_) {
      signals();
      images();
    }
    return std::move(rows_);
  }

  /// A third are small enough to be about latency.
  std::vector<Row> assorted(int count) && {
    constexpr std::array lines{"fft",          "rfft",          "irfft",  "double",          "pulse",
                               "double_pulse", "power",         "cosine", "correlate",       "columns",
                               "real_columns", "column_filter", "welch",  "filter_gradient", "channeliser"};
    constexpr std::array planes{"planes", "real_planes", "optics"};
    for (number_ = 0; number_ < count; ++number_) {
      const size_t kind = number_ % (lines.size() + planes.size());
      const int64_t all =
          random_() % 3 == 0 ? between(elements >> 11, elements >> 3) : between(elements >> 1, elements);
      const int64_t height = any_smooth(8, 2000), width = any_smooth(16, 2000);
      const int64_t length = random_() % 4 == 0 ? any_smooth(5, 100) : any_smooth(100, kind < 9 ? 24000 : 5000);
      const std::string name = kind < lines.size() ? lines[kind] : planes[kind - lines.size()];
      add(name, name + ".fal",
          kind < lines.size() ? Sizes{{"B", ceil_div(all, length)}, {"N", length}}
                              : Sizes{{"B", ceil_div(all, height * width)}, {"H", height}, {"W", width}},
          {});
    }
    return std::move(rows_);
  }

 private:
  void signals() {
    const int64_t length = smooth(200, 60000);
    add("pulse", "pulse.fal", {{"B", batch_for(length)}, {"N", length}}, spectral_filter(1));
    const int64_t samples = between(20000, 2000000);
    add("fir", "tracks.fal", {{"B", batch_for(samples)}, {"N", samples}, {"K", between(5, 1025) | 1}},
        searched_filter(Mode::Same, 1));
    const int64_t tokens = between(500, 12000), channels = between(24, 400);
    add("causal", "causal.fal", {{"B", batch_for(tokens * channels)}, {"C", channels}, {"L", tokens}},
        searched_filter(Mode::Causal, 1));
  }

  void images() {
    const int64_t height = smooth(100, 3000), width = smooth(100, 3000);
    add("optics", "optics.fal", {{"B", batch_for(height * width)}, {"H", height}, {"W", width}},
        spectral_filter(2));
    Sizes video = frame(257);
    video["B"] = batch_for(video["H"] * video["W"]);
    add("video", "frames.fal", video, searched_filter(Mode::Same, 2));
    add("lens", "lens.fal", frame(1025), searched_filter(Mode::Same, 2));
    Sizes colour = frame(513);
    colour["C"] = between(2, 4);
    add("colour", "interleaved.fal", colour, interleaved_filter);
    const int64_t side = number_ == 1 ? 512 : between(200, 800);
    add("small", "blur.fal", {{"H", side}, {"W", side}, {"K", between(5, 129) | 1}},
        searched_filter(Mode::Same, 2));
  }

  /// Even in the logarithm.
  int64_t between(double low, double high) {
    const double unit = static_cast<double>(random_() >> 11) * 0x1p-53;
    return static_cast<int64_t>(low * std::pow((high + 1) / low, unit));
  }

  /// With no prime factor over 7, and not a power of two.
  int64_t smooth(int64_t low, int64_t high) {
    for (int64_t n = between(low, high);; ++n) {
      if (const int64_t prime = largest_prime_factor(n); prime > 2 && prime <= 7) return n;
    }
  }

  /// Half are powers of two.
  int64_t any_smooth(int64_t low, int64_t high) {
    return random_() % 2 == 0 ? smooth(low, high)
                              : static_cast<int64_t>(std::bit_floor<uint64_t>(between(2 * low, high)));
  }

  /// A video's height and width, and an odd kernel that is no taller.
  Sizes frame(int64_t widest_kernel) {
    constexpr std::array<std::array<int64_t, 2>, 8> frames{{{576, 720},
                                                            {720, 1280},
                                                            {768, 1366},
                                                            {1080, 1920},
                                                            {1080, 2048},
                                                            {1440, 2560},
                                                            {2160, 3840},
                                                            {1920, 1080}}};
    const auto [height, width] = frames[random_() % frames.size()];
    return {{"H", height}, {"W", width}, {"K", between(5, std::min(widest_kernel, height - 1)) | 1}};
  }

  int64_t batch_for(int64_t item) { return between(elements, 3 * elements) / item | 1; }

  void add(std::string_view kind, std::string program, Sizes sizes, Recipe recipe) {
    rows_.push_back({fmt::format("odd-{}-{}", kind, number_), Group::Awkward, std::move(program), std::move(sizes),
                     0, std::move(recipe)});
  }

  std::mt19937_64 random_;
  int number_ = 0;
  std::vector<Row> rows_;
};

}  // namespace

std::vector<Row> awkward_rows(uint64_t seed) { return Draw(seed).rows(); }

std::vector<Row> assorted_rows(uint64_t seed, int count) { return Draw(seed).assorted(count); }

}  // namespace faltung::bench
