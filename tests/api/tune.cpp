// Tuning, and the files that remember it.
#include <fstream>

#include "api/agreement.h"
#include "api/machine_of.h"
#include "api/tune.h"
#include "api/tuning_store.h"
#include "faltung/faltung.h"
#include "passes/schedule/pins.h"
#include "tests/api/support.h"

namespace faltung {
namespace {

constexpr const char* transform = "input x: c64[B, 128]\noutput y = fft(x)";

const Pins other_radices{.radices = {2, 8, 8}, .team = 16};

Graph graph_of(const std::string& text, const Sizes& sizes = {}) {
  return dsl::elaborate(dsl::parse({"a.fal", text}), {.sizes = sizes});
}

void replace_in(const std::filesystem::path& file, const std::string& old, const std::string& with) {
  std::string text;
  std::getline(std::ifstream(file), text, '\0');
  std::ofstream(file) << text.replace(text.find(old), old.size(), with);
}

struct Tunings : TemporaryFolder {
  const dsl::Module module = dsl::parse({"a.fal", transform});
  const Sizes sizes{{"B", 4}};
  const Graph graph = dsl::elaborate(module, {.sizes = sizes});
  const Options options{.limits = profile_named("minimal")};
  const DeviceInfo card{.name = "A card"};
  const TuningKey key{module, sizes, options, card};
  const TuningStore store{{.folder = path}};

  std::string remember(const Pins& pins, int64_t batch = 4) const {
    const Sizes own{{"B", batch}};
    const Plan plan = compile(graph_of(transform, own), options).plan;
    return store.store({module, own, options, card}, findings_of({.kernels = {{0, pins}}}, plan)).value();
  }
  /// As `Pipeline` would plan it.
  Plan plan_of(const std::string& text, int64_t batch = 4) const {
    const dsl::Module own = dsl::parse({"a.fal", text});
    const Sizes given{{"B", batch}};
    return compile_tuned(graph_of(text, given), options, store.find({own, given, options, card})).plan;
  }
  void copy_version_1() const {
    std::filesystem::copy(FALTUNG_SOURCE_DIR "/tests/api/tuning-v1", path + "/tuning");
  }
};

TEST_CASE_FIXTURE(Tunings,
                  "a schedule follows its kernel to another text or batch, and to no other kernel or device") {
  CHECK(plan_of(transform).tuning.empty());
  remember(other_radices);
  for (const int64_t batch : {1, 4, 5, 4000}) {
    const Plan plan =
        plan_of("# Now with a comment\ninput a: c64[B, 128]\noutput b = fft(a)\noutput c = abs(a)", batch);
    CHECK(plan.kernels.at(0).radices.at(0) == other_radices.radices);
    CHECK(plan.tuning == "took 1 of 1 stored schedule");
  }
  CHECK(plan_of("input x: c128[B, 128]\noutput y = fft(x)").tuning.empty());
  CHECK(plan_of("input x: c64[128, B]\noutput y = fft(x, axis=0)").tuning.empty());
  CHECK(store.find({module, sizes, options, {.name = "Another card"}}).kernels.empty());
}

TEST_CASE_FIXTURE(Tunings, "the nearest batch that was tuned decides, even where the default won") {
  remember(other_radices, 4);
  remember({}, 4096);
  CHECK_FALSE(plan_of(transform, 50).tuning.empty());
  CHECK(plan_of(transform, 500).tuning.empty());
}

TEST_CASE_FIXTURE(Tunings, "every part of a schedule is remembered, and a damaged file loses no other") {
  const Pins whole{{2, 8, 8}, 16, 4, 2, 3, 1, 5000, Preload::Operands};
  remember(whole, 4);
  const std::string file = remember(other_radices, 4096);
  const auto known = [&] { return store.find(key).kernels.begin()->second; };
  CHECK(known() == std::map<int64_t, Pins>{{4, whole}, {4096, other_radices}});
  replace_in(file, "\"team\": 16", "\"team\": 96");
  CHECK(known() == std::map<int64_t, Pins>{{4, whole}});
  std::ofstream(file) << "{\"version\": 2, \"ker";
  CHECK(known().size() == 1);
}

// `faltung tune` of release 0.1.0 wrote these two.
TEST_CASE_FIXTURE(Tunings, "a file of the first release applies, as far as its kernels still exist") {
  copy_version_1();
  const auto tuned = [&](const char* text, const Sizes& given, const Machine& machine = {}) {
    const dsl::Module own = dsl::parse({"a.fal", text});
    const Options lavapipe{.limits = {32768, 1024, {65535, 65535, 65535}, 134217728, 32}, .machine = machine};
    const Findings found = store.find({own, given, lavapipe, {.name = "llvmpipe (LLVM 15.0.6, 256 bits)"}});
    return compile_tuned(graph_of(text, given), lavapipe, found).plan;
  };
  // So short a convolution now has another kernel, which counts its NaNs, unless a standby costs nothing.
  const char* filter = "input s: f32[4, 3000]\nconst h: f32[61]\noutput z = convolve(s, h, \"same\")\n";
  CHECK(tuned(filter, {}).tuning == "took 0 of 1 stored schedule and 1 of 1 stored convolution size");
  const Plan whole = tuned(filter, {}, {.launch_seconds = 1e-12});
  CHECK(whole.tuning == "took 1 of 1 stored schedule and 1 of 1 stored convolution size");
  CHECK(whole.convolutions.at(0).sizes == Shape{1024});
  CHECK(whole.usual_kernels().back().lines == 4);
  CHECK(whole.usual_kernels().back().threads == 4 * 16);

  // So small a filter is now always summed directly.
  const Plan part = tuned(
      "input x: c64[B, 96, 160]\nconst H: c64[96, 160]\ninput s: f32[4, 3000]\nconst h: f32[41]\n"
      "output y = ifft(fft(x) * H)\noutput z = convolve(s, h, \"same\")\n",
      {{"B", 2}});
  CHECK(part.tuning == "took 1 of 2 stored schedules and 0 of 1 stored convolution size");
  const Pins first = whole_schedule(*tunable_kernels(*part.sequence).at(0));
  CHECK(std::tie(first.team, first.lines, first.preload) == std::tuple(16, 4, Preload::Operands));
}

TEST_CASE_FIXTURE(Tunings, "a file of version 1 is for its own program, until that is tuned again") {
  copy_version_1();
  CHECK(plan_of(transform).kernels.at(0).radices.at(0) == other_radices.radices);
  CHECK(plan_of(transform, 5).tuning.empty());
  remember({.radices = {8, 2, 8}});
  CHECK(plan_of(transform).kernels.at(0).radices.at(0) == std::vector{8, 2, 8});
}

TEST_CASE_FIXTURE(Tunings, "a damaged file of version 1 is ignored") {
  copy_version_1();
  replace_in(path + "/tuning/1748b026.json", "\"team\": 16", "\"team\": 96");
  CHECK(plan_of(transform).tuning.empty());
}

TEST_CASE_FIXTURE(Tunings, "a schedule of version 1 goes to the kernel with its outline, wherever that now is") {
  const Graph three = graph_of(
      "input a: f32[99]\ninput x: c64[2, 4, 128]\noutput b = 2 * a\noutput y = fft(x[0])\noutput z = ifft(x[1])");
  const Findings old{.kernels = {{"[4] fft 128, store 128 #1", {{1, other_radices}}},
                                 {"[4] fft 64, store 64 #0", {{1, {.team = 8}}}}},
                     .by_outline = true};
  const Plan plan = compile_tuned(three, options, old).plan;
  CHECK(plan.kernels.at(1).radices.at(0) != other_radices.radices);
  CHECK(plan.kernels.at(2).radices.at(0) == other_radices.radices);
  CHECK(plan.tuning == "took 1 of 2 stored schedules");
}

TEST_CASE_FIXTURE(Tunings, "a schedule that is not legal is left out") {
  const std::vector<Pins> illegal{
      {.team = 4096},        {.lines = 4096},          {.team = 64, .lines = 4}, {.team = -1},
      {.radices = {16, 16}}, {.radices = {128}},       {.radices = {0, 8}},      {.shared_width = 3},
      {.shared_bytes = 8},   {.shared_bytes = 1 << 20}};
  for (const Pins& pins : illegal) {
    remember(pins);
    const Compiled compiled = compile_tuned(graph, options, store.find(key));
    CHECK(compiled.plan.tuning == "took 0 of 1 stored schedule");
    CHECK(compiled.program.shaders[0].spirv == compile(graph, options).program.shaders[0].spirv);
  }
}

TEST_CASE("pinned radices get a team that suits them, unless they would not prune the line") {
  const auto kernel = [](const char* text, const std::vector<int>& radices) {
    return compile(graph_of(text), {.limits = profile_named("nvidia"), .tuning = {{{0, {.radices = radices}}}}})
        .plan.kernels.at(0);
  };
  const KernelPlan row = kernel("input x: c64[4096, 1024]\noutput y = fft(x)", {4, 16, 16});
  CHECK(row.radices.at(0) == std::vector{4, 16, 16});
  CHECK(256 % (row.threads / row.lines) == 0);
  const char* pruned = "input x: c64[512, 32768]\noutput y = fft(x)";
  CHECK(kernel(pruned, {16, 4, 16, 16}).radices.at(0) == std::vector{16, 4, 16, 16});
  CHECK(kernel(pruned, {32, 32, 16}).radices.at(0) != std::vector{32, 32, 16});
}

TEST_CASE_FIXTURE(Tunings, "a pipeline takes the tuning that another stored") {
  const Device device;
  const Options own{.limits = device.limits()};
  const Tuning tuning{.kernels = {{0, other_radices}}};
  const Pipeline untuned(transform, {.cache = {.folder = path}});
  const auto before = untuned.prepare(device, sizes).program().shaders[0].spirv;
  store.store({module, sizes, own, device.info()}, findings_of(tuning, compile(graph, own).plan));
  const auto after =
      Pipeline(transform, {.cache = {.folder = path}}).prepare(device, sizes).program().shaders[0].spirv;
  CHECK(after != before);
  CHECK(after == compile(graph, {.limits = device.limits(), .tuning = tuning, .machine = machine_of(device)})
                     .program.shaders[0]
                     .spirv);
}

TEST_CASE("results agree within rounding, and not beyond") {
  const auto outputs = [](const Floats& values) {
    const std::span<const std::byte> bytes = std::as_bytes(std::span(values));
    return Outputs{{Storage::F32, {bytes.begin(), bytes.end()}}};
  };
  CHECK(agree(outputs({1, 2, NAN}), outputs({1, 2.000001F, NAN}), {Type::F32}));
  CHECK_FALSE(agree(outputs({1, 2, 3}), outputs({1, 2.001F, 3}), {Type::F32}));
  CHECK_FALSE(agree(outputs({1, 2, NAN}), outputs({1, 2, 3}), {Type::F32}));
}

TEST_CASE("an f64 result is held to the precision of the sums that lead to it") {
  const Graph graph = dsl::elaborate(dsl::parse({"a.fal", R"(
input x: c64[8]
input w: c128[8]
output mixed = fft(x) * w
output widened = fft(x * w))"}));
  CHECK(precisions_of(graph) == std::vector{Type::F32, Type::F64});

  const auto output = [](const double& value) {
    const std::span<const std::byte> bytes = std::as_bytes(std::span(&value, 1));
    return Outputs{{Storage::F64, {bytes.begin(), bytes.end()}}};
  };
  CHECK(agree(output(1), output(1 + 1e-7), {Type::F32}));
  CHECK_FALSE(agree(output(1), output(1 + 1e-4), {Type::F32}));
  CHECK_FALSE(agree(output(1), output(1 + 1e-12), {Type::F64}));
}

TEST_CASE_FIXTURE(Validated, "the tuner accepts other schedules of an f32 transform that ends in f64") {
  const Graph graph =
      dsl::elaborate(dsl::parse({"a.fal", "input x: c64[9, 96]\ninput w: f64[96]\noutput y = fft(x) * w"}));
  const TuneReport report = tune(graph, {.limits = device.limits(), .verify = true}, device, {0, 0, 1}).report;
  CHECK(report.tried >= 4);
  CHECK(report.rejected == 0);
}

TEST_CASE_FIXTURE(Validated, "every schedule that the tuner tries for a convolution is right") {
  const Graph graph = dsl::elaborate(dsl::parse({"a.fal", circular}), {.sizes = {{"B", 9}, {"N", 96}}});
  const TuneReport report = tune(graph, {.limits = device.limits(), .verify = true}, device, {0, 0, 1}).report;
  CHECK(report.tried >= 4);
  CHECK(report.rejected == 0);
}

TEST_CASE("the winner of a tuning is remembered and exported") {
  const TemporaryFolder folder;
  const std::string exported = folder.path + "/exported";
  const faltung_pipeline_options options{.cache = {.folder = folder.path.c_str()}};
  faltung_device* device = nullptr;
  faltung_pipeline* pipeline = nullptr;
  faltung_tune_report report{};
  REQUIRE(faltung_device_open(nullptr, &device, nullptr) == FALTUNG_OK);
  REQUIRE(faltung_pipeline_create("input x: f32[4096]\noutput y = 2 * x", &options, &pipeline, nullptr) ==
          FALTUNG_OK);
  CHECK(faltung_pipeline_tune(pipeline, device, 0, nullptr, exported.c_str(), &report, nullptr) == FALTUNG_OK);
  faltung_pipeline_free(pipeline), faltung_device_free(device);
  CHECK(report.tried > 0);
  CHECK_FALSE(std::filesystem::is_empty(folder.path + "/tuning"));

  const Floats x(4096, 3);
  Floats y(4096);
  Executable(Device(), load_program(exported)).run({{"x", x}, {"y", y}});
  CHECK(y == Floats(4096, 6));
}

}  // namespace
}  // namespace faltung
