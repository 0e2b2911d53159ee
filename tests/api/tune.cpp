// Tuning, and the files that remember it.
#include <fstream>
#include <set>

#include "api/agreement.h"
#include "api/tuning_store.h"
#include "faltung/faltung.h"
#include "tests/api/support.h"

namespace faltung {
namespace {

constexpr const char* transform = "input x: c64[B, 128]\noutput y = fft(x)";

struct Tunings : TemporaryFolder {
  const dsl::Module module = dsl::parse({"a.fal", transform});
  const Sizes sizes{{"B", 4}};
  const Graph graph = dsl::elaborate(module, {.sizes = sizes});
  const Options options{.limits = profile_named("minimal")};
  const DeviceInfo card{.name = "A card"};
  const TuningKey key{module, sizes, options, card};
  const TuningStore store{{.folder = path}};
  const Tuned tuned{{{{0, {.radices = {2, 8, 8}, .team = 16}}}}, {"[4] fft 128, store 128"}};
};

TEST_CASE_FIXTURE(Tunings, "a stored tuning is taken only for its own key and its own kernels") {
  CHECK_FALSE(store.find(key));
  store.store(key, tuned);
  CHECK(compile_tuned(graph, options, store.find(key)).plan.kernels.at(0).radices.at(0) == std::vector{2, 8, 8});
  CHECK_FALSE(store.find({module, {{"B", 5}}, options, card}));
  CHECK_FALSE(store.find({module, sizes, options, {.name = "Another card"}}));

  Tuned stale = tuned;
  stale.outlines[0] = "[4] fft 64, store 128";
  CHECK(compile_tuned(graph, options, stale).program.shaders[0].spirv ==
        compile(graph, options).program.shaders[0].spirv);
}

TEST_CASE_FIXTURE(Tunings, "a tuning of format 1 opens, and a damaged one is ignored") {
  std::filesystem::copy(FALTUNG_SOURCE_DIR "/tests/api/tuning-v1", path + "/tuning");
  const std::optional<Tuned> found = store.find(key);
  REQUIRE(found);
  CHECK(to_string(found->tuning) == "kernel 0: team 16, radices 2x8x8\n");
  CHECK(found->tuning.vintage == Vintage::Second);

  const std::filesystem::path file = std::filesystem::directory_iterator(path + "/tuning")->path();
  std::string text;
  std::getline(std::ifstream(file), text, '\0');
  std::ofstream(file) << text.replace(text.find("\"team\": 16"), 10, "\"team\": 96");
  CHECK_FALSE(store.find(key));
  std::ofstream(file) << text.substr(0, 100);
  CHECK_FALSE(store.find(key));
}

TEST_CASE_FIXTURE(Tunings, "a tuning of a kernel for each axis keeps those kernels") {
  const Graph planes = dsl::elaborate(dsl::parse({"a.fal", "input x: c64[4, 16, 32]\noutput y = fft2(x)"}));
  REQUIRE(compile(planes, options).plan.kernels.size() == 1);
  store.store(key,
              {{{{1, {.radices = {2, 8}, .team = 2}}}}, {"[4, 16] fft 32, store 32", "[4, 32] fft 16, store 16"}});
  const Plan plan = compile_tuned(planes, options, store.find(key)).plan;
  REQUIRE(plan.kernels.size() == 2);
  CHECK(plan.kernels[1].radices.at(0) == std::vector{2, 8});
}

void check_tuning_holds(const Graph& program, const std::vector<std::string>& outlines) {
  const Tuned stored{{{{0, {.team = 32, .lines = 3}}}}, outlines};
  const Plan plan = compile_tuned(program, {.limits = profile_named("nvidia")}, stored).plan;
  CHECK(outlines_of(plan) == outlines);
  CHECK(plan.kernels.at(0).threads == 96);
}

TEST_CASE_FIXTURE(Tunings, "a tuning of the second vintage keeps its kernels") {
  const std::map<std::string, std::vector<std::string>> released{
      {"input x: f32[4, 8, 256]\nconst k: f32[8, 256]\noutput y = irfft(rfft(x, 512) * rfft(k, 512))[..., :256]",
       {"[4, 8] fft 256, fft 256, store 256, store 256"}},
      {"input x: f32[64, 50000]\nconst h: f32[33]\noutput y = convolve(x, h, \"same\")",
       {"[64, 224] fft 128, fft 128, store 128, store 128"}},
      {"input x: c64[16, 512, 512]\nconst H: c64[512, 512]\noutput y = ifft2(fft2(x) * H)",
       {"[16, 512] fft 512, store 512", "[16, 512] fft 512, fft 512, store 512", "[16, 512] fft 512, store 512"}},
      {"input a: f32[128, 1025]\ninput b: f32[1025, 512]\noutput y = einsum(\"ik,kj->ij\", a, b)",
       {"[128, 512] reduce 1025, store 1"}}};
  const Options nvidia{.limits = profile_named("nvidia")};
  for (const auto& [text, outlines] : released) {
    const Graph program = dsl::elaborate(dsl::parse({"a.fal", text}));
    REQUIRE(outlines_of(compile(program, nvidia).plan) != outlines);
    check_tuning_holds(program, outlines);
  }
}

TEST_CASE_FIXTURE(Tunings, "a tuning of the second vintage holds where the default has the same kernels") {
  const char* text = "input x: f32[64, 50000]\nconst h: f32[129]\noutput y = convolve(x, h, \"same\")";
  check_tuning_holds(dsl::elaborate(dsl::parse({"a.fal", text})),
                     {"[64, 131] fft 256, fft 256, store 256, store 256"});
}

/// The plan under an earlier tuning, whose kernels the default no longer has.
Plan check_kernels_kept(const std::string& text, const Tuned& tuned) {
  const Graph program = dsl::elaborate(dsl::parse({"a.fal", text}));
  const Options nvidia{.limits = profile_named("nvidia")};
  REQUIRE(outlines_of(compile(program, nvidia).plan) != tuned.outlines);
  Plan plan = compile_tuned(program, nvidia, tuned).plan;
  CHECK(outlines_of(plan) == tuned.outlines);
  return plan;
}

/// The same for a tuning that has been through the store.
Plan check_stored_kernels_kept(const Tunings& tunings, const std::string& text, const Tuned& tuned) {
  tunings.store.store(tunings.key, tuned);
  const Tuned found = tunings.store.find(tunings.key).value_or(Tuned{});
  REQUIRE(found.outlines == tuned.outlines);
  return check_kernels_kept(text, found);
}

TEST_CASE_FIXTURE(Tunings, "a tuning of the third vintage keeps its kernels") {
  const std::map<std::string, std::vector<std::string>> released{
      {"input x: f32[219, 219]\nconst h: f32[45, 45]\noutput y = convolve(x, h, \"same\")",
       {"[3] fft 16384 in 128 rows, fft 16384 in 128 rows, store 16384, store 16384"}},
      {"input x: f32[4096, 64, 64]\ninput d: f32[4096, 1, 1]\n"
       "output y = irfft2(rfft2(x) * sin(d * (fftfreq(64)[:, None] ** 2 + rfftfreq(64) ** 2)))",
       {"[2162688] store 4", "[4096] fft 2048 in 64 rows, fft 2048 in 32 rows, store 2048, store 2048"}}};
  const Tuning tuning{.kernels = {{0, {.team = 256}}}, .vintage = Vintage::Third};
  for (const auto& [text, outlines] : released) check_kernels_kept(text, {tuning, outlines});
}

TEST_CASE_FIXTURE(Tunings, "a tuning of the fourth vintage keeps its kernels") {
  const char* text = "input x: f32[440, 715]\nconst h: f32[31, 31]\noutput y = convolve(x, h, \"same\")";
  const std::vector<std::string> outlines{
      "[13, 22] fft 2048 in 64 rows, fft 2048 in 32 rows, store 2048, store 2048"};
  check_kernels_kept(text, {{.kernels = {{0, {.team = 256}}}, .vintage = Vintage::Fourth}, outlines});
}

TEST_CASE_FIXTURE(Tunings, "a tuning of the fifth vintage keeps the team that it left to the model") {
  const char* text = "input x: c64[3423, 4900]\nconst H: c64[4900]\noutput y = ifft(fft(x) * H)";
  const Graph program = dsl::elaborate(dsl::parse({"a.fal", text}));
  const Options nvidia{.limits = profile_named("nvidia")};
  REQUIRE(compile(program, nvidia).plan.kernels.at(0).threads != 350);
  store.store(key, {{.kernels = {{0, {.shared_bytes = 24576}}}, .vintage = Vintage::Fifth},
                    {"[3423] fft 4900, fft 4900, store 4900"}});
  const KernelPlan kernel = compile_tuned(program, nvidia, store.find(key)).plan.kernels.at(0);
  CHECK(kernel.threads == 350);
  CHECK(kernel.shared_bytes == 21776);
}

TEST_CASE_FIXTURE(Tunings, "a tuning of the sixth vintage keeps the workgroups that it left to the model") {
  const std::array<std::tuple<const char*, const char*, int>, 2> cases{
      {{"input x: c64[5991, 5600]\nconst H: c64[5600]\noutput y = ifft(fft(x) * H)",
        "[5991] fft 5600, fft 5600, store 5600", 280},
       {"input x: c64[2048, 512]\noutput y = fft(x)", "[2048] fft 512, store 512", 128}}};
  const Options nvidia{.limits = profile_named("nvidia")};
  for (const auto& [text, outline, threads] : cases) {
    const Graph program = dsl::elaborate(dsl::parse({"a.fal", text}));
    REQUIRE(compile(program, nvidia).plan.kernels.at(0).threads != threads);
    store.store(key, {{.kernels = {{0, {.preload = Preload::Nothing}}}, .vintage = Vintage::Sixth}, {outline}});
    CHECK(compile_tuned(program, nvidia, store.find(key)).plan.kernels.at(0).threads == threads);
  }
}

TEST_CASE_FIXTURE(Tunings, "a tuning of the seventh vintage keeps its kernels") {
  const std::array<std::pair<const char*, const char*>, 4> cases{
      {{"input x: f32[101, 1001]\noutput y = 2 * x", "[25276] store 4"},
       {"input x: f32[512, 256]\noutput y = transpose(x)", "[32, 128] store 32"},
       {"input x: u8[1027, 1025]\noutput y: u8 = transpose(x)", "[263169] store 4"},
       {"input x: f32[4096, 4096]\noutput y = sum(x, 0)", "[4096] reduce 4096, store 1"}}};
  const Tuning tuning{.kernels = {{0, {.lines = 4}}}, .vintage = Vintage::Seventh};
  for (const auto& [text, outline] : cases)
    CHECK(check_stored_kernels_kept(*this, text, {tuning, {outline}}).kernels.at(0).lines == 4);
}

TEST_CASE_FIXTURE(Tunings, "a tuning of the seventh vintage keeps its long transforms and products") {
  const std::vector<std::pair<const char*, std::vector<std::string>>> released{
      {"input x: f32[512, 65536]\noutput y = rfft(x)",
       {"[512, 256] fft 128, store 128", "[512, 128] fft 256, store 256", "[128, 16385] store 8"}},
      {"input x: f32[4096, 1024]\noutput y = rfft(x, axis=0)", {"[1024] fft 2048, store 2048, store 2048"}},
      {"input a: f32[128, 2000]\ninput b: f32[2000, 128]\noutput y = einsum(\"ik,kj->ij\", a, b)",
       {"[128, 128] reduce 2000, store 1"}}};
  const Tuning tuning{.kernels = {{0, {.lines = 4}}}, .vintage = Vintage::Seventh};
  for (const auto& [text, outlines] : released) check_kernels_kept(text, {tuning, outlines});
}

TEST_CASE_FIXTURE(Tunings, "a tuning of the eighth vintage keeps its kernels") {
  const std::vector<std::pair<const char*, std::vector<std::string>>> released{
      {"input x: f32[512, 65536]\noutput y = rfft(x)",
       {"[512, 256] fft 128, store 128", "[512, 128] fft 256, store 256", "[8388864] store 2"}},
      {"input x: f32[512, 1024]\noutput y = dct(x)", {"[512] fft 512, store 1024"}},
      {"input x: c64[800, 20000]\noutput y = fft(x)",
       {"[800, 160] fft 125, store 125", "[800, 125] fft 160, store 160"}},
      {"input x: c64[16384]\noutput y = fft(x)", {"[] fft 16384, store 16384"}},
      {"input x: c64[10000, 61]\noutput y = fft(x)", {"[10000] fft 61, store 61"}},
      {"input x: c64[32, 32, 17]\noutput y = irfftn(x)",
       {"[32, 17] fft 32, store 32", "[32, 17] fft 32, store 32", "[32, 32] fft 16, store 16, store 16"}}};
  const Tuning tuning{.kernels = {{0, {.preload = Preload::Nothing}}}, .vintage = Vintage::Eighth};
  for (const auto& [text, outlines] : released) check_stored_kernels_kept(*this, text, {tuning, outlines});
}

TEST_CASE_FIXTURE(Tunings, "a tuning of the ninth vintage keeps its kernels") {
  const std::vector<std::pair<const char*, std::vector<std::string>>> released{
      {"input u: c64[128, 128, 65]\noutput y = rfftn(irfftn(u) ** 2)",
       {"[128, 65] fft 128, store 128", "[128, 65] fft 128, store 128", "[128, 128] fft 64, store 64",
        "[256] fft 4096 in 64 rows, store 4160", "[64, 65] fft 256 in 128 rows, store 256"}},
      {"input u: c64[100, 64, 33]\noutput y = irfft2(u)", {"[100] fft 2048 in 32 rows, store 2048, store 2048"}},
      {"input x: c64[10000, 31]\noutput y = fft(x)", {"[10000] fft 31, store 31"}}};
  const Tuning tuning{.kernels = {{0, {.preload = Preload::Nothing}}}, .vintage = Vintage::Ninth};
  for (const auto& [text, outlines] : released) check_stored_kernels_kept(*this, text, {tuning, outlines});

  const Graph columns =
      dsl::elaborate(dsl::parse({"a.fal", "input x: c64[2560, 4096]\noutput y = fft(x, axis=0)"}));
  const Options nvidia{.limits = profile_named("nvidia")};
  REQUIRE(compile(columns, nvidia).plan.kernels.at(0).threads != 640);
  store.store(key, {tuning, {"[4096] fft 2560, store 2560"}});
  CHECK(compile_tuned(columns, nvidia, store.find(key)).plan.kernels.at(0).threads == 640);
}

TEST_CASE_FIXTURE(Tunings, "a tuning of the tenth vintage keeps its kernels") {
  const Tuning tuning{.kernels = {{0, {.preload = Preload::Nothing}}}, .vintage = Vintage::Tenth};
  check_stored_kernels_kept(*this, "input x: c64[512, 32768]\noutput y = fft(x)",
                            {tuning, {"[512, 256] fft 128, store 128", "[512, 128] fft 256, store 256"}});
  check_stored_kernels_kept(*this, "input x: c64[512, 18225]\noutput y = fft(x)",
                            {tuning, {"[512, 135] fft 135, store 135", "[512, 135] fft 135, store 135"}});
}

TEST_CASE_FIXTURE(Tunings, "a tuning of the eleventh vintage keeps its kernels") {
  const Tuning tuning{.kernels = {{0, {.preload = Preload::Nothing}}}, .vintage = Vintage::Eleventh};
  const std::string filter = "\noutput y = ifft(abs2(fft(x)))";
  check_stored_kernels_kept(*this, "input x: c64[512, 32768]" + filter,
                            {tuning,
                             {"[512, 256] fft 128, store 128", "[512, 128] fft 256, fft 256, store 256",
                              "[512, 256] fft 128, store 128"}});
  check_stored_kernels_kept(*this, "input x: c64[512, 20020]" + filter,
                            {tuning, {"[512] fft 20020, fft 20020, store 20020"}});
}

TEST_CASE_FIXTURE(Tunings, "a tuning of the twelfth vintage keeps its kernels and their teams") {
  const Tuning tuning{.kernels = {{0, {.preload = Preload::Nothing}}}, .vintage = Vintage::Twelfth};
  check_stored_kernels_kept(*this, "input x: c64[512, 26880]\noutput y = ifft(abs2(fft(x)))",
                            {tuning,
                             {"[512, 168] fft 160, store 160", "[512, 160] fft 168, fft 168, store 168",
                              "[512, 168] fft 160, store 160"}});
  const Graph rows = dsl::elaborate(dsl::parse({"a.fal", "input x: c128[512, 3780]\noutput y = fft(x)"}));
  const Options nvidia{.limits = profile_named("nvidia")};
  store.store(key, {tuning, {"[512] fft 3780, store 3780"}});
  CHECK(compile_tuned(rows, nvidia, store.find(key).value_or(Tuned{})).plan.kernels.at(0).threads == 756);
  CHECK(compile(rows, nvidia).plan.kernels.at(0).threads < 756);
}

TEST_CASE_FIXTURE(Tunings, "a tuning of the thirteenth vintage keeps its cosine transforms and their teams") {
  const Tuning tuning{.kernels = {{0, {.preload = Preload::Nothing}}}, .vintage = Vintage::Thirteenth};
  const Plan plan = check_stored_kernels_kept(*this, "input x: f32[2048, 16384]\noutput y = idct(x)",
                                              {tuning, {"[2048] fft 8192, store 16384"}});
  CHECK(plan.kernels.at(0).threads == 256);
  check_stored_kernels_kept(*this, "input x: f32[512, 1000]\noutput y = dct(x, 4)",
                            {tuning, {"[512] fft 500, store 1000"}});
}

TEST_CASE_FIXTURE(Tunings, "stored radices that would not prune a line give way") {
  const Graph program = dsl::elaborate(dsl::parse({"a.fal", "input x: c64[512, 32768]\noutput y = fft(x)"}));
  const Options nvidia{.limits = profile_named("nvidia")};
  const auto taken = [&](const std::vector<int>& radices) {
    const Tuned stored{{{{0, {.radices = radices}}}}, {"[512, 2] fft 16384 in runs of 16, store 16384"}};
    return compile_tuned(program, nvidia, stored).plan.kernels.at(0).radices.at(0);
  };
  CHECK(taken({16, 4, 16, 16}) == std::vector{16, 4, 16, 16});
  CHECK(taken({32, 32, 16}).at(0) == 16);
}

TEST_CASE_FIXTURE(Tunings, "the vintage tells apart kernels of one outline") {
  const char* text = "input x: f32[8, 128]\nconst k: f32[128]\noutput y = irfft(rfft(x, 256) * rfft(k, 256))";
  const Graph program = dsl::elaborate(dsl::parse({"a.fal", text}));
  const auto code = [](const Compiled& compiled) { return compiled.program.shaders.back().spirv; };
  std::set<std::vector<uint32_t>> codes;
  for (const Vintage vintage : {Vintage::Second, Vintage::Third}) {
    const Tuning tuning{.kernels = {{0, {.team = 16}}}, .vintage = vintage};
    store.store(key, {tuning, {"[8] fft 128, fft 128, store 128, store 128"}});
    const auto taken = code(compile_tuned(program, options, store.find(key)));
    CHECK(taken == code(compile(program, {.limits = options.limits, .tuning = tuning})));
    codes.insert(taken);
  }
  CHECK(codes.size() == 2);
}

TEST_CASE_FIXTURE(Tunings, "a preload is remembered") {
  store.store(key, {{{{0, {.preload = Preload::Operands}}}}, tuned.outlines});
  const std::optional<Tuned> found = store.find(key);
  REQUIRE(found);
  CHECK(to_string(found->tuning) == "kernel 0: preload operands\n");
}

TEST_CASE_FIXTURE(Tunings, "a tuning of a matrix product holds for another shape of its threads' blocks") {
  const char* text = "input a: f32[32, 40]\ninput b: f32[40, 1001]\noutput y = einsum(\"ik,kj->ij\", a, b)";
  store.store(key, {{{{0, {.lines = 64}}}}, {"[4, 251] store 32"}});
  CHECK(compile_tuned(dsl::elaborate(dsl::parse({"a.fal", text})), options, store.find(key))
            .plan.kernels.at(0)
            .threads == 64);
}

TEST_CASE_FIXTURE(Tunings, "a stored number of lines gives way to the limit on threads") {
  const Graph many = dsl::elaborate(module, {.sizes = {{"B", 4096}}});
  const Tuned wide{{{{0, {.lines = 4096}}}}, {"[4096] fft 128, store 128"}};
  CHECK(compile_tuned(many, options, wide).plan.kernels.at(0).threads == options.limits.threads);
}

TEST_CASE_FIXTURE(Tunings, "a stored team gives way to the limit on threads") {
  const Tuned wide{{{{0, {.team = 4096}}}}, tuned.outlines};
  CHECK(compile_tuned(graph, options, wide).plan.kernels.at(0).threads == options.limits.threads);

  const Graph pointwise = dsl::elaborate(dsl::parse({"a.fal", "input x: f32[65536]\noutput y = 2 * x"}));
  const Tuned misplaced{{{{0, {.team = 32}}}}, outlines_of(compile(pointwise, options).plan)};
  CHECK(compile_tuned(pointwise, options, misplaced).plan.kernels.at(0).threads == options.limits.threads);
}

TEST_CASE_FIXTURE(Tunings, "stored radices get a team that suits them") {
  const Graph filter = dsl::elaborate(dsl::parse({"a.fal", circular}), {.sizes = {{"B", 4096}, {"N", 1024}}});
  const Options nvidia{.limits = profile_named("nvidia")};
  const Tuned stored{{{{0, {.radices = {16, 32}}}}}, outlines_of(compile(filter, nvidia).plan)};
  const KernelPlan kernel = compile_tuned(filter, nvidia, stored).plan.kernels.at(0);
  CHECK(kernel.radices.at(0) == std::vector{16, 32});
  CHECK(kernel.threads / kernel.lines == 16);
}

TEST_CASE_FIXTURE(Tunings, "a pipeline takes the tuning that another stored") {
  const Device device;
  const Options own{.limits = device.limits()};
  store.store({module, sizes, own, device.info()}, tuned);
  CHECK(Pipeline(transform, {.cache = {.folder = path}}).prepare(device, sizes).program().shaders[0].spirv ==
        compile(graph, {.limits = device.limits(), .tuning = tuned.tuning}).program.shaders[0].spirv);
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
