#include <nlohmann/json.hpp>

#include "faltung/device.hpp"
#include "tests/cli/tool.h"

namespace faltung::cli {
namespace {

struct Programs : Folder {
  Programs() {
    put("scale.fal",
        "input x: f32[H, W]  # The picture\n"
        "# How much brighter\n"
        "param gain = 2.0\n"
        "param lift: i32 = 0\n"
        "output y = x * gain + lift\n");
    put("pulse.fal", "input x: c64[B, N]\nconst H: c64[N]\noutput y = x |> fft |> mul(H) |> ifft\n");
    save("x.npy", array_of<float>(Storage::F32, {1, 3}, {0.125, 0.25, 1}));
  }
};

TEST_CASE_FIXTURE(Programs, "run binds files and params by name") {
  const Answer answer = run("scale.fal y=y.npy lift=-1 x=x.npy gain=8");
  CHECK(answer.err.empty());
  REQUIRE(answer.status == 0);
  const FileArray y = read_array("y.npy");
  CHECK(y.shape == Shape{1, 3});
  CHECK(values_of<float>(y) == Floats{0, 1, 7});
  CHECK(names() == std::set{"pulse.fal"s, "scale.fal"s, "x.npy"s, "y.npy"s});
}

TEST_CASE_FIXTURE(Programs, "run filters through a transform") {
  save("x.npy", array_of<int16_t>(Storage::I16, {1, 4}, {1, 2, 3, 4}));
  save("delay.npy", array_of<float>(Storage::C64, {4}, {1, 0, 0, -1, -1, 0, 0, 1}));
  CHECK(run("pulse.fal x=x.npy H=delay.npy y=y.npy --profile minimal --limit threads=64").err.empty());
  CHECK(values_of<float>(read_array("y.npy")) == Floats{4, 0, 1, 0, 2, 0, 3, 0});
}

TEST_CASE_FIXTURE(Programs, "run says when it has only software to run on") {
  const Device device;
  const std::string note =
      "faltung: note: no GPU was found, so this runs on the processor, through " + device.info().name + "\n";
  CHECK(tool("run scale.fal x=x.npy y=y.npy").err == (device.is_software() ? note : ""));
}

TEST_CASE_FIXTURE(Programs, "a picture is scaled both ways, its alpha passes through, and clipping warns") {
  save("in.png", array_of<uint8_t>(Storage::U8, {1, 3, 2}, {10, 1, 100, 2, 200, 3}));
  std::filesystem::rename("in.png", "misnamed.npy");
  CHECK(run("scale.fal x=misnamed.npy y=out.png").err ==
        "faltung: warning: out.png: clipped 1 of 3 values to the range 0 to 1\n");
  CHECK(values_of<uint8_t>(read_array("out.png")) == U8s{20, 1, 200, 2, 255, 3});
}

TEST_CASE_FIXTURE(Programs, "a picture bound to integers keeps its counts") {
  put("counts.fal", "input x: u8[H, W, 1]\noutput y: u16 = x * 100\n");
  save("in.png", array_of<uint8_t>(Storage::U8, {2, 1, 1}, {3, 250}));
  CHECK(run("counts.fal x=in.png y=out.png").err.empty());
  CHECK(values_of<uint16_t>(read_array("out.png")) == std::vector<uint16_t>{300, 25000});
}

TEST_CASE_FIXTURE(Programs, "a conversion that loses information warns") {
  save("x.npy", array_of<double>(Storage::C128, {1, 2}, {0.1, 0, 1, 1}));
  CHECK(run("scale.fal x=x.npy y=y.npy").err ==
        "faltung: warning: x.npy holds c128 but x is f32: converting drops the imaginary part of 1 value and "
        "rounds 1 value\n");
  CHECK(values_of<float>(read_array("y.npy")) == Floats{0.2F, 2});
}

TEST_CASE_FIXTURE(Programs, "tune remembers its winner for run, and exports it") {
  const Answer answer = tool("tune scale.fal x=x.npy gain=3 -o tuned --device 0");
  CHECK(answer.status == 0);
  CHECK(answer.out.find("and rejected 0 for a different result") != std::string::npos);
  CHECK(run("tuned x=x.npy y=exported.npy").status == 0);
  CHECK(run("scale.fal x=x.npy gain=3 y=y.npy").status == 0);
  CHECK(content_of("exported.npy") == content_of("y.npy"));
}

TEST_CASE_FIXTURE(Programs, "tune takes images whose texels are not the size of their arrays' elements") {
  put("gain.fal", "input x: f32[H, W, 3]\noutput y = 2 * flip(x, 1)\n");
  save("x.npy", array_of<float>(Storage::F32, {1, 2, 3}, {0, 0.5, 0, 0.5, 0, 0}));
  for (const std::string images : {"x=rgba32f --image y=rgba8", "x=sampled --image y=r11g11b10f"}) {
    CAPTURE(images);
    const Answer answer = tool("tune gain.fal x=x.npy -o tuned --device 0 --image " + images);
    REQUIRE(answer.status == 0);
    CHECK(answer.out.find("and rejected 0 for a different result") != std::string::npos);
    CHECK(run("tuned x=x.npy y=y.npy").status == 0);
    CHECK(values_of<float>(read_array("y.npy")) == Floats{1, 0, 0, 0, 1, 0});
  }
}

TEST_CASE_FIXTURE(Programs, "mistakes in the command line") {
  check_fails("", 2, "give a command: run, explain, bench, tune, export, check or devices. --help says more");
  check_fails("explian scale.fal", 2, "there is no command `explian`; did you mean `explain`?");
  check_fails("run", 2, "program is required. --help lists the options");
  check_fails("check scale.fal --fast", 2,
              "The following argument was not expected: --fast. --help lists the options");
  check_fails("run scale.fal --convolve fast", 2, "--convolve takes direct, padded or tiles, not 'fast'");
  check_fails("run scale.fal x.npy", 2, "'x.npy' is not NAME=VALUE, with no spaces around the '='");
  check_fails("run scale.fal gian=1", 2, "scale.fal has no name `gian`; did you mean `gain`?");
  check_fails("run scale.fal image=x.npy", 2, "scale.fal has no name `image`; choose x, gain, lift, y, H or W");
  check_fails("run scale.fal gain=1 gain=2", 2, "gain is given twice");
  check_fails("run scale.fal gain=0,5", 2, "gain takes a number, not '0,5'");
  check_fails("run scale.fal lift=0.5", 2, "lift takes a whole number that fits an i32, not '0.5'");
  check_fails("run scale.fal H=1e3", 2, "H takes a whole number, not '1e3'");
  check_fails("run pulse.fal x=x.npy", 2, "pulse.fal also needs H=FILE and y=FILE");
  check_fails("run scale.fal x=x.npy y=y.npy --limit threads", 2,
              "'threads' is not NAME=VALUE, with no spaces around the '='");
  check_fails(
      "run scale.fal x=x.npy y=y.npy --profile amd", 2,
      "there is no profile 'amd'; choose nvidia, rdna, intel, adreno, metal, d3d12, webgpu, minimal, cuda, hip, "
      "opencl or opengl");
  CHECK(tool("run scale.fal x=x.npy y=y.npy --device 99").status == 3);
}

TEST_CASE_FIXTURE(Programs, "mistakes in paths are found before the work, and leave earlier files whole") {
  put("y.npy", "earlier");
  put("two.fal", "input x: f32[H, W]\noutput y = x\noutput z = fft(x)\n");
  std::filesystem::create_directory("folder.npy");
  const std::set<std::string> before = names();
  check_fails("run absent.fal", 1, "cannot read absent.fal: No such file or directory");
  const std::string start = "run two.fal --device 99 y=y.npy ";
  check_fails(start + "x=absent.npy z=z.npy", 1, "cannot read absent.npy: No such file or directory");
  check_fails(start + "x=folder.npy z=z.npy", 1, "cannot read folder.npy: Is a directory");
  check_fails(start + "x=x.npy z=absent/z.npy", 1, "cannot write absent/z.npy: No such file or directory");
  check_fails(start + "x=x.npy z=folder.npy", 1, "cannot write folder.npy: it exists and is not a regular file");
  check_fails(start + "x=x.npy z=z.gif", 2,
              "cannot tell which format to write z.gif in: end its name with .npy, .png, .jpg, .tif, .exr, .wav, "
              ".flac, .txt, .csv or .tsv");
  check_fails(start + "x=x.npy z=./y.npy", 2, "y and z would both be written to ./y.npy");
  check_fails(start + "x=x.npy z=z.png", 1,
              "cannot write z.png: z is c64[1, 3], and a picture holds no complex values; take abs() or real(), or "
              "write a .npy file");
  CHECK(content_of("y.npy") == "earlier");
  CHECK(names() == before);
}

TEST_CASE_FIXTURE(Programs, "a file of the wrong shape is named beside the declaration") {
  save("colour.png", array_of<uint8_t>(Storage::U8, {1, 1, 3}, {1, 2, 3}));
  const Answer answer = tool("run scale.fal x=colour.png y=y.npy");
  CHECK(answer.status == 1);
  CHECK(answer.err ==
        "scale.fal:1:7: error: the data for `x` has shape [1, 1, 3], but it is declared as [H, W]\n"
        " 1 | input x: f32[H, W]  # The picture\n"
        "   |       ^\n"
        "note: x is colour.png, which holds u8[1, 1, 3]\n");
}

TEST_CASE_FIXTURE(Programs, "check is silent about a good program, and points into a bad one") {
  const Answer good = tool("check pulse.fal");
  CHECK(good.status == 0);
  CHECK((good.out + good.err).empty());
  put("bad.fal", "input x: f32[N]\noutput y = fft(z)\n");
  const Answer bad = tool("check bad.fal");
  CHECK(bad.status == 1);
  CHECK(bad.err.starts_with("bad.fal:2:16: error: "));
}

TEST_CASE_FIXTURE(Programs, "--help with a program lists its names") {
  CHECK(tool("run scale.fal --help").out ==
        "Usage: faltung run scale.fal x=FILE [gain=NUMBER] [lift=NUMBER] y=FILE\n"
        "\nInputs:\n  x: f32[H, W]  The picture\n"
        "\nParams:\n  gain = 2.0    How much brighter\n  lift: i32 = 0\n"
        "\nSizes:\n  H             From the data\n  W             From the data\n"
        "\nOutputs:\n  y\n"
        "\n`faltung run --help` lists the options.\n");
  const Answer general = tool("run --help");
  CHECK(general.status == 0);
  CHECK(general.out.find("--profile") != std::string::npos);
}

TEST_CASE_FIXTURE(Programs, "explain shows the plan as text and as JSON") {
  const std::string line = "explain pulse.fal B=16384 N=4096 --profile nvidia";
  const auto plan = nlohmann::json::parse(tool(line + " --json").out);
  REQUIRE(plan.at("kernels").size() == 1);
  CHECK(plan.at("kernels")[0].at("bytes_written") == 16384 * 4096 * 8);
  CHECK(plan.at("setup_kernels").is_array());
  CHECK(plan.at("scratch_bytes") == 0);
  const std::string text = tool(line).out;
  CHECK(text.starts_with("input x: c64[16384, 4096]\nconst H: c64[4096]\noutput y: c64[16384, 4096]\n"));
  CHECK(text.find("Each run: 1 kernel\n") != std::string::npos);
  CHECK(text.find("writes 512 MiB\n") != std::string::npos);
  CHECK(tool("explain scale.fal x=x.npy").out.starts_with("input x: f32[1, 3]\n"));
}

TEST_CASE_FIXTURE(Programs, "explain shows the IR after a pass") {
  const std::string line = "explain pulse.fal B=2 N=16 --profile nvidia --after ";
  const std::string first = tool(line + "elaborate").out;
  const std::string all = tool(line + "all").out;
  CHECK(first.starts_with("== after elaborate ==\n"));
  CHECK(all.starts_with(first + "== after "));
  const Answer unknown = tool(line + "lunch");
  CHECK(unknown.status == 2);
  CHECK(unknown.err.starts_with("faltung: error: there is no pass `lunch`; choose all, elaborate, "));
}

TEST_CASE_FIXTURE(Programs, "bench reports a time for the run and for each kernel") {
  const Answer answer = tool("bench pulse.fal B=4 N=64 --json --device 0");
  REQUIRE(answer.err.empty());
  const auto report = nlohmann::json::parse(answer.out);
  CHECK(report.at("device") == list_devices()[0].name);
  CHECK(report.at("median_ms") > 0);
  CHECK(report.at("compile_ms") > 0);
  REQUIRE(report.at("kernels").size() == 1);
  CHECK(report.at("kernels")[0].at("median_ms") > 0);
}

TEST_CASE("devices lists each device, and marks the default") {
  const std::vector<DeviceInfo> devices = list_devices();
  const DeviceInfo& best = best_device(devices);
  const std::string line = std::to_string(best.index) + ": " + best.name + " (the default)\n";
  CHECK(tool("devices").out.find(line) != std::string::npos);
}

}  // namespace
}  // namespace faltung::cli
