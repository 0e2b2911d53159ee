// What is written, what is refused, and what loading makes of a damaged folder.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include <cmath>
#include <cstdlib>
#include <regex>
#include <sstream>

#include "cli/commands.h"
#include "compiler/export.h"
#include "compiler/passes.h"
#include "dsl/dsl.h"
#include "elsewhere.h"
#include "faltung/runtime.hpp"
#include "ir/scalar_builder.h"
#include "passes/lower/workarounds/workarounds.h"
#include "pipelines.h"
#include "tests/cli/folder.h"

namespace faltung::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using cli::Folder;
using scalar::Kind;
using scalar::Op;
using scalar::Scalar;

constexpr std::array<std::string_view, 9> all_targets{"spirv", "wgsl", "msl", "hlsl",  "glsl",
                                                      "cuda",  "ptx",  "hip", "opencl"};

/// A little of everything that the targets spell differently.
scalar::Code sample_code(int threads = 4, Type precision = Type::F32) {
  scalar::Builder b("sample", threads);
  const int table = b.add_slot("weights");
  const int out = b.add_slot("y");
  const Scalar always = b.boolean(true);
  const Scalar i = b.group(1) * b.integer(4) + b.thread();
  b.reserve_shared(8);
  b.store(scalar::shared_memory, always, b.thread(), b.load(table, i + b.integer(1), 2));
  b.barrier();
  const std::vector<Scalar> words = b.load(scalar::shared_memory, b.integer(3) - b.thread(), 2);
  const Scalar gain = convert(b.push(0, precision), Kind::F32);
  const auto loop = b.begin_loop(3, std::array{b.apply(Op::Bitcast, {words[0]}), b.apply(Op::Unhalf, {words[1]})});
  const Scalar next = b.exactly(Op::Fma, {loop.carried[0], gain, loop.carried[1]});
  b.end_loop(loop, std::array{b.exactly(Op::Sub, {next, like(next, 0.1)}), loop.carried[0]});
  b.atomic(Op::AtomicOr, out, b.apply(Op::Less, {i, b.push(1, Type::I32)}), i,
           b.apply(Op::Bitcast, {loop.carried[1]}));
  return std::move(b).finish();
}

/// The first two dispatches write different pieces, so no barrier lies between them.
Program sample_program(const scalar::Code& code) {
  const auto into = [](int piece) { return Dispatch{0, {1, 2, 1}, {{0, 0, false}, {1, piece, true}}}; };
  return {.ports = {{"y", Role::Output, Storage::F32, {2, 8}, 1, 0, {8, 1}}},
          .params = {{"gain", false, 0.1}, {"count", true, -2}, {"ceiling", false, INFINITY}},
          .buffers = {{"weights", Role::Table, {72}, {1, 2, 3}}, {"y", Role::Output, {32, 32}}},
          .shaders = {scalar::describe(code)},
          .run = {into(0), into(1), into(0), Repeat{{.param = 1}, {Repeat{{.fixed = 2}, {into(1)}}}}}};
}

std::vector<ExportedFile> sample(std::string_view target, const scalar::Code& code = sample_code()) {
  const Target& named = target_named(target);
  return export_files(sample_program(code), {work_around(named.quirks, code, 1)}, named);
}

void check_snapshot(const ExportedFile& file) {
  const std::string path = FALTUNG_SOURCE_DIR "/tests/export/snapshots/" + file.name;
  if (std::getenv("FALTUNG_UPDATE_SNAPSHOTS") != nullptr) put(path, file.content);
  INFO("set FALTUNG_UPDATE_SNAPSHOTS to accept the change to ", file.name);
  CHECK(file.content == content_of(path));
}

TEST_CASE("snapshots") {
  for (const std::string_view target : std::span(all_targets).subspan(1)) check_snapshot(sample(target).front());
  check_snapshot(sample("cuda").back());
}

TEST_CASE("the snapshots' kernel, whose phis exchange values, gives the same bits on each target") {
  scalar::Code code = sample_code();
  Program program = sample_program(code);
  program.ports[0].role = Role::Input;
  program.ports.push_back({"z", Role::Output, Storage::F32, {2, 8}, 1, 0, {8, 1}});
  program.buffers[0].contents = {0, 0, std::bit_cast<uint32_t>(3.0F), 0x4000};
  // From (3, 2), three rounds of (a, b) = (2 a + b - 0.1, a). Thread 3 takes what thread 0 loaded.
  const float expected = 2 * (8 - 0.1F) + 3 - 0.1F;
  const auto exporter = [&](const std::string& folder, std::string_view target) {
    write_folder(folder,
                 export_files(program, {work_around(target_named(target).quirks, code, 1)}, target_named(target)));
  };
  for (const std::string_view target : targets_to_run(runnable_targets, exporter)) {
    const Scratch scratch;
    exporter(scratch / "folder", target);
    const Arrays outputs = run_folder(scratch / "folder", {{"y", Bytes(64)}}, {{"gain", 2}, {"count", 4}});
    CHECK_MESSAGE(cli::values_of<float>(outputs.at("z"))[3] == expected, std::string(target));
    CHECK_MESSAGE(cli::values_of<float>(outputs.at("z"))[4] == 0, std::string(target));
  }
}

TEST_CASE("the barrier before a store in place orders buffers in every language") {
  scalar::Builder b("mirror", 4);
  const int x = b.add_slot("x");
  const std::vector<Scalar> mirrored = b.load(x, b.integer(3) - b.thread(), 4);
  b.barrier();
  b.store(x, b.boolean(true), b.thread(), mirrored);
  const scalar::Code code = std::move(b).finish();
  const auto text = [&](std::string_view target) { return target_named(target).print(code, {}); };
  CHECK(text("glsl").find("groupMemoryBarrier();") != std::string::npos);
  CHECK(text("hlsl").find("AllMemoryBarrierWithGroupSync();") != std::string::npos);
  CHECK(text("msl").find("mem_flags::mem_device") != std::string::npos);
  CHECK(text("opencl").find("CLK_GLOBAL_MEM_FENCE") != std::string::npos);
  CHECK(text("wgsl").find("storageBarrier();") != std::string::npos);
  CHECK(text("hlsl").find("Load4") == text("hlsl").rfind("Load4"));
}

TEST_CASE("each load in the HLSL is one load") {
  const Graph graph =
      graph_of({"input x: c64[5, 360]\ninput g: f16[5, 360]\noutput y = angle(fft(x * g * g)) + g"});
  Options options{.limits = profile_named("d3d12")};
  options.machine.quirks = target_named("hlsl").quirks;
  for (const scalar::Code& code : run_passes(graph, options).code) {
    const std::string text = target_named("hlsl").print(code, {});
    const auto is_load = [](const scalar::Instruction& i) {
      return i.op == Op::Load && i.number != scalar::shared_memory;
    };
    const std::regex load(R"(\.Load[234]?\()");
    CHECK(std::distance(std::sregex_iterator(text.begin(), text.end(), load), {}) ==
          std::ranges::count_if(code.instructions, is_load));
  }
}

TEST_CASE("a prefix starts the names of the kernels and their files") {
  const auto with = [](std::string_view prefix) {
    return export_program(graph_of({"input x: f32[4]\noutput y = -x"}), target_named("msl"),
                          {profile_named("metal")}, prefix);
  };
  const std::vector<ExportedFile> files = with("bloom_");
  CHECK(files[0].name == "bloom_kernel0.metal");
  CHECK(files[0].content.find("kernel void bloom_kernel0(") != std::string::npos);
  CHECK(parse_manifest(files.back().content, "m").shaders[0].entry == "bloom_kernel0");
  for (const char* prefix : {"../a", "2d", "a b", "_a"})
    CHECK_THROWS_WITH_AS(with(prefix), doctest::Contains("is not a letter and"), Error);
}

TEST_CASE("a program loads from files in memory, which are checked as those on disk are") {
  const std::vector<ExportedFile> files = sample("spirv");
  std::vector<faltung_file> held;
  held.reserve(files.size());
  for (const ExportedFile& file : files)
    held.push_back({file.name.c_str(), file.content.data(), file.content.size()});
  CHECK(load_program(held).buffers[0].contents.at(2) == 3);
  CHECK(4 * load_program(held).shaders[0].spirv.size() == files[0].content.size());
  CHECK_THROWS_WITH_AS(load_program(std::span(held).subspan(1)),
                       "cannot read <memory>/kernel0.spv: it is not among the files", Error);
  const std::string zeros(held[1].bytes, 0);
  held[1].data = zeros.data();
  CHECK_THROWS_WITH_AS(load_program(held),
                       doctest::Contains("table0.bin is damaged: it does not match its checksum"), Error);
  held[1].bytes = 4;
  CHECK_THROWS_WITH_AS(load_program(held), doctest::Contains("it has 4 bytes, not 72"), Error);
}

TEST_CASE("PTX asks for registers that let in the workgroups that the schedule counts on") {
  const Graph graph =
      dsl::elaborate(dsl::parse({"test.fal", "input x: c64[4096, 4096]\noutput y = ifft(fft(x) ** 2)"}));
  const auto files = export_program(graph, target_named("ptx"), {.limits = profile_named("cuda")});
  CHECK(files.front().content.find(".minnctapersm") != std::string::npos);
}

TEST_CASE("a target refuses a kernel that it cannot express") {
  CHECK_THROWS_WITH_AS(sample("msl", sample_code(4, Type::F64)), "kernel0 needs f64, which msl does not have",
                       Error);
  CHECK_THROWS_WITH_AS(sample("hlsl", sample_code(2048)), "kernel0 needs 2048 threads, and hlsl allows 1024",
                       Error);
}

TEST_CASE("a manifest comes back as it was written, whatever its line endings") {
  const std::string text = sample("msl").back().content;
  CHECK(to_json(parse_manifest(text, "m")) == text);
  std::string windows;
  for (const char c : text) windows += c == '\n' ? "\r\n" : std::string(1, c);
  CHECK(to_json(parse_manifest(windows, "m")) == text);
}

TEST_CASE("no cut and no changed byte gets past the manifest's reader") {
  const std::string text = sample("spirv").back().content;
  for (size_t i = 0; i + 1 < text.size(); i += 7) {
    CHECK_THROWS_WITH_AS(parse_manifest(text.substr(0, i), "m"),
                         "m is damaged: it is cut short; export the program again", Error);
    std::string changed = text;
    changed[i] ^= 1;
    CHECK_THROWS_AS(parse_manifest(changed, "m"), Error);
  }
  CHECK_THROWS_AS(parse_manifest(std::string(100'000, '['), "m"), Error);
  CHECK_THROWS_WITH_AS(parse_manifest("{\"name\": 1}", "m"), "m is not a manifest that Faltung wrote", Error);
}

TEST_CASE("a manifest with a good checksum must still make sense") {
  const auto check = [](void (*change)(Manifest&), const std::string& fault) {
    Manifest manifest = parse_manifest(sample("spirv").back().content, "m");
    change(manifest);
    const std::string message = "m is damaged: " + fault + "; export the program again";
    CHECK_THROWS_WITH_AS(parse_manifest(to_json(manifest), "m"), message.c_str(), Error);
  };
  check([](Manifest& m) { m.shaders[0].file.name = "../k.spv"; }, "the file '../k.spv' does not lie beside it");
  check([](Manifest& m) { m.program.buffers[1].pieces[0] = 6; }, "the buffer 'y' has a piece of 6 bytes");
  check([](Manifest& m) { m.tables[0].bytes = 76; }, "the buffer 'weights' has no file of its size");
  check([](Manifest& m) { m.program.ports[0].strides[0] = 9; }, "the array 'y' does not fit its buffer");
  check([](Manifest& m) { m.program.ports[0].shape[0] = INT64_MAX; }, "the array 'y' has an impossible shape");
  check([](Manifest& m) { m.program.ports[0].buffer = -1; }, "arrays[0].buffer is not a whole number in range");
  check([](Manifest& m) { m.program.params[0].name = "y"; }, "the name 'y' stands for two things");
  check([](Manifest& m) { m.program.shaders[0].push_constants[0].offset = 128; },
        "sample has a param at offset 128");
  check([](Manifest& m) { m.program.shaders[0].push_constants[0].param = 3; },
        "sample takes a param that the program lacks");
  check([](Manifest& m) { std::get<Dispatch>(m.program.run[0]).shader = 1; }, "a dispatch has no shader");
  check([](Manifest& m) { std::get<Dispatch>(m.program.run[0]).bindings[1].piece = 2; },
        "a dispatch of sample binds a piece that the program lacks");
  check([](Manifest& m) { m.shaders[0].slots = 3; }, "a dispatch of sample lacks a binding for each slot");
  check([](Manifest& m) { std::get<Repeat>(m.program.run[3]).count.param = 0; },
        "a loop has no i32 param to count it");
}

TEST_CASE("a folder is held to the limits of the device that loads it") {
  const Scratch scratch;
  write_folder(scratch / "f", sample("spirv", sample_code(256, Type::F64)));
  CHECK(load_program(scratch / "f").buffers[0].contents.size() == 18);
  const std::string narrow =
      scratch / "f needs threads=256, and the device allows 128; export it again with a lower --profile or --limit";
  CHECK_THROWS_WITH_AS(ExportedFolder(scratch / "f").require_within(profile_named("minimal")), narrow.c_str(),
                       Error);
  const std::string single = scratch / "f needs f64, which the device does not have";
  CHECK_THROWS_WITH_AS(ExportedFolder(scratch / "f").require_within(profile_named("metal")), single.c_str(), Error);
}

struct Tool : Folder {
  Tool() {
    put("delay.fal", "input x: f32[N]\nparam gain = 1\noutput y = roll(x, 1) * (arange(N) + 0.5) ** 2 * gain\n");
    save("x.npy", cli::array_of<float>(Storage::F32, {4}, {1, 2, 3, 4}));
  }

  /// The exit status, then all that was printed.
  static std::string tool(const std::string& line) {
    std::istringstream words(line);
    std::ostringstream said;
    const int status = cli::run_tool({std::istream_iterator<std::string>(words), {}}, {said, said});
    return fmt::format("{} {}", status, said.str());
  }

  static std::string failure(int status, std::string_view message) {
    return fmt::format("{} faltung: error: {}\n", status, message);
  }

  static std::map<std::string, std::string> files_in(const std::string& folder) {
    std::map<std::string, std::string> files;
    for (const auto& entry : fs::directory_iterator(folder))
      files[entry.path().filename()] = content_of(entry.path());
    return files;
  }

  static constexpr const char* run_line = "run out x=x.npy y=y.npy --device 0 --validate";
};

TEST_CASE_FIXTURE(Tool, "the tool runs a folder without its source") {
  REQUIRE(tool("export delay.fal x=x.npy gain=4 --target spirv -o out") ==
          "0 faltung: note: x.npy gave only its shape: the host still has to fill x\n");
  fs::remove("delay.fal");
  CHECK(tool(run_line) == "0 ");
  CHECK(cli::values_of<float>(cli::read_array("y.npy")) == std::vector<float>{4, 9, 50, 147});
  CHECK(tool(run_line + " gain=-8"s) == "0 ");
  CHECK(cli::values_of<float>(cli::read_array("y.npy")) == std::vector<float>{-8, -18, -100, -294});
  CHECK(tool("run out --help").starts_with("0 Usage: faltung run out x=FILE y=FILE [gain=NUMBER]\n"));
  CHECK(tool("run out x=x.npy") == failure(2, "out also needs y=FILE"));
  save("x.npy", cli::array_of<float>(Storage::F32, {2, 2}, {1, 2, 3, 4}));
  CHECK(tool(run_line) == failure(1, "x.npy has the shape [2, 2], but out was exported for x: f32[4]"));
}

TEST_CASE_FIXTURE(Tool, "the tool exports images, and runs them") {
  put("double.fal", "input x: f32[2, 2]\noutput y = 2 * x\n");
  save("x.npy", cli::array_of<float>(Storage::F32, {2, 2}, {-1, 0.1F, 0.4F, 0.75F}));
  REQUIRE(tool("export double.fal --image x=r32f --image y=rgba8 --target spirv -o out") == "0 ");
  CHECK(tool(run_line) == "0 ");
  CHECK(cli::values_of<float>(cli::read_array("y.npy")) == std::vector<float>{0, 0.2F, 0.8F, 1});
  CHECK(tool(run_line + " --image x=rgba8"s) ==
        failure(2, "a folder is already compiled; give --image to `faltung export`"));
  CHECK(tool("explain double.fal --profile minimal --image x=rgb8") ==
        failure(2,
                "there is no image format 'rgb8'; choose r32f, rgba8, rgba16f, rgba32f, r11g11b10f, "
                "rgb10a2, bgra8, r16f, rg16f, rg32f or sampled"));
  CHECK(tool("explain double.fal --profile minimal --image z=r32f") ==
        failure(2, "cannot place 'z': the program has no array of that name"));
}

TEST_CASE_FIXTURE(Tool, "the tool exports for extents, and runs the folder at those of its files") {
  put("steps.fal", "input x: f32[N]\noutput y = convolve(x, [1.0, 0, -1], 'valid')[::2]\n");
  CHECK(tool("export steps.fal --up-to N=400 --target spirv -o out") ==
        "0 faltung: note: the shaders serve N from 3 up\n");
  save("x.npy", cli::array_of<float>(Storage::F32, {6}, {1, 2, 4, 8, 16, 32}));
  CHECK(tool(run_line) == "0 ");
  CHECK(cli::values_of<float>(cli::read_array("y.npy")) == std::vector<float>{3, 12});
  save("x.npy", cli::array_of<float>(Storage::F32, {2}, {1, 2}));
  CHECK(tool(run_line) == failure(2, "the program serves 'N' from 3 to 400, and it is 2"));
  CHECK(tool("export steps.fal N=5 --up-to N=400 --target spirv -o out") == failure(2, "N is given twice"));

  Manifest manifest = ExportedFolder("out").manifest();
  CHECK(content_of("out/manifest.json").find("\"version\": 2") != std::string::npos);
  CHECK(to_json(manifest) == content_of("out/manifest.json"));
  manifest.program.ports[1].dimensions[0].divide = 0;
  CHECK(find_fault(manifest) == "the array 'y' cannot follow its extents");
}

TEST_CASE_FIXTURE(Tool, "the tool says what is wrong with a folder") {
  REQUIRE(tool("export delay.fal N=4 --target spirv -o out") == "0 ");
  const std::string manifest = content_of("out/manifest.json");
  std::string kernel = content_of("out/kernel0.spv");
  const auto damaged = [](const std::string& what) { return failure(1, what + "; export the program again"); };
  kernel[40] ^= 1;
  put("out/kernel0.spv", kernel);
  CHECK(tool(run_line) == damaged("out/kernel0.spv is damaged: it does not match its checksum"));
  put("out/kernel0.spv", kernel.substr(0, 20));
  CHECK(tool(run_line) ==
        damaged(fmt::format("out/kernel0.spv is damaged: it has 20 bytes, not {}", kernel.size())));
  fs::remove("out/kernel0.spv");
  CHECK(tool(run_line) == failure(1, "cannot read out/kernel0.spv: No such file or directory"));
  put("out/manifest.json", std::string(manifest).replace(manifest.find("\"version\": 1"), 12, "\"version\": 3"));
  CHECK(tool(run_line) ==
        failure(1,
                "out/manifest.json has version 3, and this Faltung reads up to 2; use a newer one, "
                "or export the program again"));
  fs::remove("out/manifest.json");
  CHECK(tool(run_line) == failure(1, "cannot read out/manifest.json: No such file or directory"));
  fs::remove_all("out");
  REQUIRE(tool("export delay.fal N=4 --target msl -o out") == "0 ");
  CHECK(tool(run_line) ==
        failure(1, "out holds msl, and Faltung itself runs only what was exported with --target spirv"));
  CHECK(!fs::exists("y.npy"));
}

TEST_CASE_FIXTURE(Tool, "an export replaces an earlier one, and nothing else") {
  REQUIRE(tool("export delay.fal N=4 --target msl -o a/out") == "0 ");
  put("a/out/kernel0.cu", "mine");
  const auto before = files_in("a/out");
  CHECK(tool("export delay.fal N=4 --target cuda -o a/out") ==
        failure(
            1,
            "cannot write a/out/kernel0.cu: a file of that name is there, and no earlier export wrote it; move it, "
            "or choose another folder"));
  CHECK(files_in("a/out") == before);
  CHECK(tool("export delay.fal N=4 --target hlsl -o a/out") == "0 ");
  CHECK(!fs::exists("a/out/kernel0.metal"));
  CHECK(content_of("a/out/kernel0.cu") == "mine");

  put("manifest.json", "{}");
  CHECK(tool("export delay.fal N=4 --target hlsl -o .")
            .starts_with("1 faltung: error: cannot write ./manifest.json"));
  CHECK(content_of("manifest.json") == "{}");
  CHECK(tool("export delay.fal N=4 --target hlsl -o x.npy") == failure(1, "cannot write x.npy: Not a directory"));
}

TEST_CASE_FIXTURE(Tool, "a refused export writes nothing") {
  put("wide.fal", "input x: f64[8]\noutput y = x * 3\n");
  for (const std::string target : {"msl", "hlsl"}) {
    const std::string said = tool("export wide.fal --profile nvidia -o out --target " + target);
    CHECK(said.starts_with("1 wide.fal:"));
    CHECK(said.ends_with("note: the device here is the target " + target + ", which has no f64\n"));
  }
  CHECK(
      tool("export wide.fal --target dxil -o out") ==
      failure(2, "there is no target 'dxil'; choose spirv, wgpu, wgsl, msl, hlsl, glsl, cuda, ptx, hip or opencl"));
  CHECK(!fs::exists("out"));
}

TEST_CASE_FIXTURE(Tool, "another process, with no driver and a decimal comma, exports the same bytes") {
  put("filter.fal",
      "input x: f32[3, 100]\nconst k: f32[100]\nparam a = 0.1\noutput y = irfft(rfft(x) * rfft(k)) * sin(a)\n");
  shell("localedef -i de_DE -f ISO-8859-1 ./de_DE");
  for (const std::string_view target : all_targets) {
    REQUIRE(tool(fmt::format("export filter.fal --target {} -o here", target)) == "0 ");
    shell(
        fmt::format("VK_DRIVER_FILES=none.json LOCPATH=. LC_ALL=de_DE '{}' export filter.fal --target {} -o there",
                    TOOL, target));
    CHECK(files_in("here") == files_in("there"));

    // The tool ignores the locale, but a program that links the library may not.
    setenv("LOCPATH", ".", 1);
    const std::locale usual = std::locale::global(std::locale("de_DE"));
    const std::string said = tool(fmt::format("export filter.fal --target {} -o there", target));
    const std::string reread = to_json(ExportedFolder("there").manifest());
    std::locale::global(usual);
    unsetenv("LOCPATH");
    CHECK(said == "0 ");
    CHECK(files_in("here") == files_in("there"));
    CHECK(reread == content_of("here/manifest.json"));
  }
}

}  // namespace
}  // namespace faltung::testing
