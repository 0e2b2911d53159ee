// The plans of the benchmark's rows. After a change to the cost model, review the new ones:
//     FALTUNG_UPDATE_SNAPSHOTS=1 build/test_passes -tc='snapshot*'; git diff tests/passes/benchmark_plans.txt
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "passes/schedule/pins.h"
#include "trace.h"

namespace faltung::testing {
namespace {

struct Row {
  std::string name;
  std::string program;  ///< In bench/rows.
  std::map<std::string, int64_t> sizes;
  size_t most_kernels;
};

const std::vector<Row> rows{
    {"pulse-1024", "pulse", {{"B", 65536}, {"N", 1024}}, 1},
    {"pulse-4096", "pulse", {{"B", 16384}, {"N", 4096}}, 1},
    {"pulse-16384", "pulse", {{"B", 4096}, {"N", 16384}}, 1},
    {"pulse-1m", "pulse", {{"B", 64}, {"N", 1048576}}, 3},
    {"linear-4096", "linear", {{"B", 32}, {"C", 768}, {"L", 4096}}, 1},
    {"causal-4096", "causal", {{"B", 32}, {"C", 768}, {"L", 4096}}, 1},
    {"fir-1025", "fir", {{"N", 67107840}, {"K", 1025}}, 1},
    {"optics-1024", "optics", {{"B", 64}, {"H", 1024}, {"W", 1024}}, 3},
    {"optics-4096", "optics", {{"B", 4}, {"H", 4096}, {"W", 4096}}, 3},
    {"optics-pad", "optics_padded", {{"B", 4}, {"H", 2048}, {"W", 2048}}, 3},
    {"wiener-4096", "wiener", {{"B", 8}, {"H", 4096}, {"W", 4096}}, 3},
    {"bloom-4k", "lens", {{"H", 2160}, {"W", 3840}, {"K", 513}}, 3},
    {"blur-8192", "blur", {{"H", 8192}, {"W", 8192}, {"K", 31}}, 1},
    {"volume-256", "volume", {{"B", 4}, {"D", 256}, {"H", 256}, {"W", 256}}, 3},
    {"demag", "demag", {{"D", 64}, {"H", 256}, {"W", 256}}, 5},
    {"c2c-256", "fft", {{"B", 262144}, {"N", 256}}, 1},
    {"c2c-1000", "fft", {{"B", 65536}, {"N", 1000}}, 1},
    {"c2c-1024", "fft", {{"B", 65536}, {"N", 1024}}, 1},
    {"c2c-2187", "fft", {{"B", 32768}, {"N", 2187}}, 1},
    {"c2c-3003", "fft", {{"B", 16384}, {"N", 3003}}, 1},
    {"c2c-4096", "fft", {{"B", 16384}, {"N", 4096}}, 1},
    {"c2c-8192", "fft", {{"B", 8192}, {"N", 8192}}, 1},
    {"c2c-16384", "fft", {{"B", 4096}, {"N", 16384}}, 1},
    {"c2c-1m", "fft", {{"B", 64}, {"N", 1048576}}, 2},
    {"c2c-1021", "fft", {{"B", 65536}, {"N", 1021}}, 1},
    {"c2c-4099", "fft", {{"B", 16384}, {"N", 4099}}, 1},
    {"r2c-4096", "rfft", {{"B", 32768}, {"N", 4096}}, 1},
    {"z2z-1024", "double", {{"B", 32768}, {"N", 1024}}, 1},
    {"z2z-4096", "double", {{"B", 8192}, {"N", 4096}}, 1},
    {"c2c-2d-4096", "planes", {{"B", 4}, {"H", 4096}, {"W", 4096}}, 2},
    {"c2c-2d-8192", "planes", {{"B", 1}, {"H", 8192}, {"W", 8192}}, 2},
    {"r2c-2d-1080p", "real_planes", {{"B", 64}, {"H", 1080}, {"W", 1920}}, 2},
    {"c2c-3d-256", "cubes", {{"B", 4}, {"N", 256}}, 2},
    {"bloom-written-out", "bloom", {{"H", 1080}, {"W", 1920}, {"K", 257}}, 3},
    {"gated-4096", "gated", {{"B", 32}, {"C", 768}, {"L", 4096}}, 1},
    {"register-2048", "register", {{"B", 16}, {"H", 2048}, {"W", 2048}}, 4},
    {"lucy-512", "richardson_lucy", {{"D", 128}, {"H", 512}, {"W", 512}}, 7},
    {"logmel-30s", "spectrogram", {{"B", 64}, {"N", 480000}}, 2},
    {"ctf-360", "ctf", {{"B", 1024}, {"N", 360}}, 3},
    {"edge-31", "fft", {{"B", 541200}, {"N", 31}}, 1},
    {"edge-61", "fft", {{"B", 275036}, {"N", 61}}, 1},
    {"edge-20000", "fft", {{"B", 838}, {"N", 20000}}, 1},
    {"edge-32768", "fft", {{"B", 512}, {"N", 32768}}, 1},
    {"edge-65536", "fft", {{"B", 256}, {"N", 65536}}, 1},
    {"edge-z-16384", "double", {{"B", 512}, {"N", 16384}}, 1},
    {"edge-z-10000", "double", {{"B", 838}, {"N", 10000}}, 1},
    {"edge-z-3780", "double", {{"B", 2219}, {"N", 3780}}, 1},
    {"edge-r-12500", "rfft", {{"B", 2684}, {"N", 12500}}, 1},
    {"edge-r-44100", "rfft", {{"B", 760}, {"N", 44100}}, 2},
    {"edge-r-65536", "rfft", {{"B", 512}, {"N", 65536}}, 2},
    {"edge-r-1m", "rfft", {{"B", 32}, {"N", 1048576}}, 2},
    {"edge-few-256", "fft", {{"B", 512}, {"N", 256}}, 1},
    {"edge-one-16384", "fft", {{"B", 1}, {"N", 16384}}, 2},
    {"edge-one-r-32768", "rfft", {{"B", 1}, {"N", 32768}}, 2},
    {"edge-pulse-18000", "pulse", {{"B", 932}, {"N", 18000}}, 1},
    {"edge-pulse-19683", "pulse", {{"B", 852}, {"N", 19683}}, 1},
    {"edge-pulse-20000", "pulse", {{"B", 838}, {"N", 20000}}, 1},
    {"edge-pulse-25000", "pulse", {{"B", 671}, {"N", 25000}}, 3},
    {"edge-pulse-32768", "pulse", {{"B", 512}, {"N", 32768}}, 2},
    {"edge-r-cube-128", "real_cube", {{"N", 128}}, 2},
    {"edge-square-128", "square", {{"N", 128}}, 3},
    {"edge-square-256", "square", {{"N", 256}}, 3},
};

std::string text_of(const Row& row) {
  std::ostringstream text;
  text << std::ifstream(FALTUNG_SOURCE_DIR "/bench/rows/" + row.program + ".fal").rdbuf();
  return text.str();
}

Plan plan_of(const Row& row) { return compile_checked(text_of(row), options_for(), {.sizes = row.sizes}).plan; }

Plan plan_of_row(const std::string& name) {
  const auto row = std::ranges::find(rows, name, &Row::name);
  REQUIRE(row != rows.end());
  return plan_of(*row);
}

std::string describe(const Row& row) {
  const Plan plan = compile(Source{"a.fal", text_of(row)}, {.sizes = row.sizes}, options_for()).plan;
  std::string text = fmt::format("{}: {} KiB of scratch\n", row.name, plan.scratch_bytes >> 10);
  for (const std::string& choice : plan.choices) text += fmt::format("  {}\n", choice.substr(0, choice.find(';')));
  const std::vector<std::string> outlines = outlines_of(*plan.sequence);
  for (const kernel::Kernel* kernel : tunable_kernels(*plan.sequence)) {
    const std::vector<int> radices = whole_schedule(*kernel).radices;
    text += fmt::format("  kernel {}\n    ", outlines[kernel->place]);
    if (!radices.empty()) text += fmt::format("radices {}, ", fmt::join(radices, " x "));
    text += to_string(kernel->schedule) + "\n";
  }
  return text + "\n";
}

TEST_CASE("snapshot of the benchmark's plans") {
  const std::string path = FALTUNG_SOURCE_DIR "/tests/passes/benchmark_plans.txt";
  std::string all;
  for (const Row& row : rows) all += describe(row);
  if (std::getenv("FALTUNG_UPDATE_SNAPSHOTS") != nullptr) std::ofstream(path) << all;
  std::string stored;
  std::getline(std::ifstream(path), stored, '\0');
  const size_t start = all.rfind("\n\n", std::ranges::mismatch(all, stored).in1 - all.begin()) + 1;
  const bool same = all == stored;
  CHECK_MESSAGE(same, "set FALTUNG_UPDATE_SNAPSHOTS to accept the change, which starts at\n",
                all.substr(start, 600));
}

TEST_CASE("the benchmark's rows take few kernels") {
  for (const Row& row : rows) {
    INFO(row.name);
    const size_t kernels = plan_of(row).usual_kernels().size();
    CHECK(kernels >= 1);
    CHECK(kernels <= row.most_kernels);
  }
}

TEST_CASE("a whole schedule is legal, and pinning it gives the same kernel") {
  const auto schedules = [](const Plan& plan) {
    std::string text;
    for (const kernel::Kernel* kernel : tunable_kernels(*plan.sequence)) text += to_string(kernel->schedule) + "\n";
    return text;
  };
  for (const Row& row : rows) {
    INFO(row.name);
    Options options = options_for();
    const Plan plan = compile(Source{"a.fal", text_of(row)}, {.sizes = row.sizes}, options).plan;
    for (const kernel::Kernel* kernel : tunable_kernels(*plan.sequence)) {
      options.tuning.kernels[kernel->place] = whole_schedule(*kernel);
      CHECK(is_legal(whole_schedule(*kernel), *kernel, options.limits));
    }
    CHECK(schedules(compile(Source{"a.fal", text_of(row)}, {.sizes = row.sizes}, options).plan) == schedules(plan));
  }
}

TEST_CASE("convolutions need one padded spectrum of scratch, or only their standby's marks") {
  constexpr int64_t spectrum = 3 * (2160 + 512) * ((3840 + 512) / 2 + 1) * 8;
  CHECK(plan_of_row("bloom-4k").scratch_bytes <= spectrum);
  CHECK(plan_of_row("fir-1025").scratch_bytes < 1 << 20);
  CHECK(plan_of_row("blur-8192").scratch_bytes < 8192 * 8192 * 4 / 7);
}

TEST_CASE("a filter given by a cheap formula is not stored") {
  const Plan plan = plan_of_row("ctf-360");
  CHECK(plan.setup_bytes <= 360 * 360 * 8);
  CHECK(plan.scratch_bytes < 2 * 1024 * 360 * 360 * 4);
}

}  // namespace
}  // namespace faltung::testing
