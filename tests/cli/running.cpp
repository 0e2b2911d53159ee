// `run` on pictures, sounds and text, and on many files.
#include "cli/conveyor.h"
#include "cli/patterns.h"
#include "cli/progress.h"
#include "tests/cli/tool.h"

namespace faltung::cli {
namespace {

namespace fs = std::filesystem;
using I16s = std::vector<int16_t>;

std::string warning(const std::string& message) { return "faltung: warning: " + message + "\n"; }
std::string error(const std::string& message) { return "faltung: error: " + message + "\n"; }

struct Media : Folder {
  Media() {
    put("twice.fal", "input x: f32[H, W]\noutput y = 2 * x\n");
    put("sum.fal", "input x: f32[H, W]\nconst k: f32[1, 1]\noutput y = x + k\n");
    put("k.txt", "0.2");
    fs::create_directory("in");
  }

  static void save_grey(const std::string& name, const U8s& row) {
    save(name, array_of(Storage::U8, {1, std::ssize(row), 1}, row));
  }

  static void save_sound(const std::string& name, int64_t channels, const I16s& samples, int rate = 8000) {
    FileArray sound = array_of(Storage::I16, {std::ssize(samples) / channels, channels}, samples);
    sound.sound = Sound{rate};
    save(name, sound);
  }

  template <class T>
  static std::vector<T> values_in(const std::string& name) {
    return values_of<T>(read_array(name));
  }
};

TEST_CASE_FIXTURE(Media, "a complex param is typed as in Python, and --vjp takes the backward pass") {
  put("parts.fal", "input x: f32[N]\nparam z = 1j\noutput y = z.real * x * x + z.imag\n");
  put("x.txt", "1 2");
  for (const auto& [typed, wanted] : std::map<std::string, std::vector<float>>{
           {"2", {2, 8}}, {"-3j", {-3, -3}}, {"(1e+1-5e-1j)", {9.5, 39.5}}, {"-1+2j", {1, -2}}}) {
    CHECK(run("parts.fal x=x.txt y=y.npy z=" + typed).err.empty());
    CHECK(values_in<float>("y.npy") == wanted);
  }
  check_fails("run parts.fal z=1+j", 2, "z takes a complex number such as 0.5-2j, not '1+j'");
  REQUIRE(tool("export parts.fal N=2 z=3 --vjp x --target spirv -o backward").status == 0);
  CHECK(run("backward x=x.txt d_y=x.txt d_x=d_x.npy").err.empty());
  CHECK(values_in<float>("d_x.npy") == std::vector<float>{6, 24});
}

TEST_CASE_FIXTURE(Media, "state goes from file to file, from a source and from a folder") {
  put("total.fal", "input x: f32[N]\nstate total: f32[N]\ntotal = total + x\noutput y = total\n");
  for (const char* name : {"in/a.txt", "in/b.txt", "in/c.txt"}) put(name, "1 2");
  REQUIRE(tool("export total.fal N=2 --target spirv -o folder").status == 0);
  for (const std::string program : {"total.fal", "folder"}) {
    CHECK(run(program + " x=in/*.txt y=out/{stem}.npy").err.empty());
    CHECK(values_in<float>("out/a.npy") == std::vector<float>{1, 2});
    CHECK(values_in<float>("out/c.npy") == std::vector<float>{3, 6});
    fs::remove_all("out");
  }
  put("in/b.txt", "1 2 3");
  CHECK(run("total.fal x=in/*.txt y=out/{stem}.npy").status != 0);
  CHECK_FALSE(fs::exists("out/c.npy"));
}

TEST_CASE_FIXTURE(Media, "a sound is scaled both ways, and its rate and depth carry over") {
  save_sound("a.wav", 2, {1, -16384, 16384, 20000, 3, 4});
  CHECK(run("twice.fal x=a.wav y=b.flac").err == warning("b.flac: clipped 1 of 6 values to the range -1 to 1"));
  CHECK(values_in<int16_t>("b.flac") == I16s{2, -32768, 32767, 32767, 6, 8});
  CHECK(read_array("b.flac").sound->rate == 8000);
  CHECK(run("twice.fal x=a.wav y=b.wav --depth 32 --rate 100").err.empty());
  CHECK(values_in<float>("b.wav")[3] == 40000.0F / 32768);
  CHECK(read_array("b.wav").sound->rate == 100);
  CHECK(run("twice.fal x=b.wav y=c.flac").err ==
        warning("c.flac: clipped 3 of 6 values to the range -1 to 1") +
            warning("c.flac: FLAC keeps 24 bits of a sample, and the input has more"));
  save_sound("k.wav", 1, {1}, 44100);
  CHECK(run("sum.fal x=a.wav k=k.wav y=b.wav").err ==
        warning("k.wav is sampled at 44100 Hz but a.wav at 8000 Hz, and neither is resampled"));
  CHECK(read_array("b.wav").sound->rate == 8000);
}

TEST_CASE_FIXTURE(Media, "a picture keeps the input's depth, and what a format loses is said") {
  save("a.png", array_of<uint16_t>(Storage::U16, {1, 2, 2}, {300, 65535, 40000, 0}));
  CHECK(run("twice.fal x=a.png y=b.tif --depth 16").err ==
        warning("b.tif: clipped 1 of 2 values to the range 0 to 1; --depth 32 writes floats"));
  CHECK(values_in<uint16_t>("b.tif") == U16s{600, 65535, 65535, 0});
  CHECK(run("twice.fal x=b.tif y=c.exr").err.empty());
  CHECK(values_in<float>("c.exr") == Floats{1200.0F / 65535, 1, 2, 0});
  CHECK(run("twice.fal x=a.png y=b.jpg").err ==
        warning("b.jpg: clipped 1 of 2 values to the range 0 to 1") +
            warning("b.jpg: JPEG keeps 8 bits of a sample, and the input has more") +
            warning("b.jpg: left out the input's alpha, because JPEG has none"));
  put("nan.txt", "nan 0.1");
  CHECK(run("twice.fal x=nan.txt y=b.png").err == warning("b.png: wrote 1 NaN as 0"));
  CHECK(run("twice.fal x=nan.txt y=b.tif").err.empty());
  CHECK(values_in<float>("b.tif")[1] == 0.2F);
}

TEST_CASE_FIXTURE(Media, "a stack of signed counts is a volume from about -1 to 1") {
  put("volume.fal", "input x: f32[D, H, W]\noutput y = x\noutput z: i32 = i32(x[:, 0]) * 16777217\n");
  save("a.tif", array_of<int16_t>(Storage::I16, {2, 1, 1, 1}, {-32768, 32767}));
  CHECK(run("volume.fal x=a.tif y=y.npy z=z.exr").err == warning("z.exr: converting i32 to f32 rounds 2 values"));
  CHECK(read_array("y.npy").shape == Shape{2, 1, 1});
  CHECK(values_in<float>("y.npy") == Floats{-32768.0F / 32767, 1});
}

TEST_CASE_FIXTURE(Media, "channels that are left out give a warning") {
  const std::string file = encoded("a.exr", array_of<float>(Storage::F32, {1, 1, 2}, {1, 2}));
  put("a.exr", patched(file, "chlist\0"s, 11, "D"));
  CHECK(run("twice.fal x=a.exr y=y.npy").err == warning("a.exr: left out the channel D"));
  CHECK(values_in<float>("y.npy") == Floats{2});
  CHECK(run("twice.fal x=a.exr y=y.exr").err.empty());
  CHECK(read_array("y.exr").omitted == "the channel D");
}

TEST_CASE_FIXTURE(Media, "a free count of channels leaves out an alpha that the program cannot take") {
  put("tint.fal", "input x: f32[H, W, C]\noutput y = x * [1, 2, 3]\n");
  save("a.png", array_of<uint8_t>(Storage::U8, {1, 1, 4}, {10, 10, 10, 7}));
  CHECK(run("tint.fal x=a.png y=b.png").err.empty());
  CHECK(values_in<uint8_t>("b.png") == U8s{10, 20, 30, 7});
}

TEST_CASE_FIXTURE(Media, "`real[..., N]` takes an array as it is, and the channels of other files first") {
  put("rows.fal", "input x: real[..., N]\noutput y = flip(x, -1)\n");
  save("a.npy", array_of<double>(Storage::F64, {1, 2, 2}, {0.1, 0.2, 0.3, 0.4}));
  CHECK(run("rows.fal x=a.npy y=b.npy").err.empty());
  CHECK(values_in<double>("b.npy") == std::vector{0.2, 0.1, 0.4, 0.3});
  save("a.png", array_of<uint8_t>(Storage::U8, {1, 2, 3}, {1, 2, 3, 4, 5, 6}));
  CHECK(run("rows.fal x=a.png y=b.png").err.empty());
  CHECK(values_in<uint8_t>("b.png") == U8s{4, 5, 6, 1, 2, 3});
  save_sound("a.wav", 2, {1, 2, 3, 4, 5, 6});
  CHECK(run("rows.fal x=a.wav y=b.wav").err.empty());
  CHECK(values_in<int16_t>("b.wav") == I16s{5, 6, 3, 4, 1, 2});
  CHECK(tool("explain rows.fal N=8 --profile minimal").out.starts_with("input x: f32[8]\n"));
}

TEST_CASE_FIXTURE(Media, "a result that its format cannot hold is refused before the work") {
  const auto refused = [](const std::string& result, const std::string& path, const std::string& reason) {
    put("p.fal", "output y = " + result + "\n");
    check_fails("run p.fal --device 99 y=" + path, 1, "cannot write " + path + ": " + reason);
  };
  refused("ones(5)", "y.wav", "no input is a sound, so give the sample rate, as in --rate 48000");
  refused("ones(5) * 1j", "y.wav",
          "y is c64[5], and a sound holds no complex values; take abs() or real(), or write a .npy file");
  refused("ones((9, 9))", "y.flac",
          "y is f32[9, 9], and a FLAC sound is [N], [C, N] or [N, C], with up to 8 channels; reshape it, or write "
          "a .npy file");
  refused("ones(5)", "y.tif", "y is f32[5], and a TIFF has two axes or more; reshape it, or write a .npy file");
  refused("ones((5, 5, 5))", "y.png",
          "y is f32[5, 5, 5], and a picture is [H, W], or [H, W, C] with 1 to 4 channels; reshape it, or write a "
          ".tif or .npy file");
  refused("ones((5, 5, 4))", "y.jpg",
          "y is f32[5, 5, 4], and JPEG has no alpha; leave the last channel out, or write a .png file");
  refused("ones((1, 70000))", "y.jpg", "y is f32[1, 70000], and a side of a JPEG picture is at most 65500");
  refused("ones((2, 2, 2))", "y.csv",
          "y is f32[2, 2, 2], and a table has two axes at most; reshape it, or write a .npy file");
  check_fails("run p.fal --depth 12", 2, "--depth takes 8, 16, 24 or 32, not 12");
  check_fails("run p.fal --rate 0", 2, "--rate takes samples a second, such as 48000, not 0");
}

TEST_CASE_FIXTURE(Media, "a run in chunks shows its progress on a terminal") {
  save("x.npy", array_of(Storage::F32, {300, 100}, Floats(30000, 0.25)));
  std::ostringstream said;
  CHECK(run_tool({"run", "twice.fal", "x=x.npy", "y=y.tif", "--device=0", "--limit=memory_bytes=100000"},
                 {said, said, true}) == 0);
  CHECK(values_in<float>("y.tif") == Floats(30000, 0.5));
  for (const char* stage : {" chunks", "[####################] 1/1 MiB of results"})
    CHECK(said.str().find(stage) != std::string::npos);
}

TEST_CASE_FIXTURE(Media, "batch: a bad file is reported in its turn, and stops no other") {
  save_grey("in/a.png", {1, 250});
  put("in/b\x1b[2J.png", "GIF89a");
  save_grey("in/c.png", {3});
  save("in/d.png", array_of<uint8_t>(Storage::U8, {1, 1, 3}, {1, 2, 3}));
  save_grey("in/{name} $(e)*.png", {5, 6});
  fs::create_directory("in/folder.png");
  const Answer answer = run("sum.fal x=in/*.png k=k.txt y=out/{stem}.png");
  CHECK(answer.status == 1);
  CHECK(answer.err == warning("out/a.png: clipped 1 of 2 values to the range 0 to 1") +
                          error("cannot read in/b [2J.png: it is a GIF; save it as PNG or TIFF") +
                          "sum.fal:1:7: error: the data for `x` has shape [1, 1, 3], but it is declared as [H, W]\n"
                          " 1 | input x: f32[H, W]\n"
                          "   |       ^\n"
                          "note: x is in/d.png, which holds u8[1, 1, 3]\n" +
                          error("2 of 5 files failed"));
  CHECK(values_in<uint8_t>("out/a.png") == U8s{52, 255});
  CHECK(values_in<uint8_t>("out/c.png") == U8s{54});
  CHECK(values_in<uint8_t>("out/{name} $(e)*.png") == U8s{56, 57});
  CHECK(std::distance(fs::directory_iterator("out"), {}) == 3);
}

TEST_CASE_FIXTURE(Media, "batch: a template names another input, and serves one file too") {
  save_grey("in/a.png", {1});
  save_grey("in/b.png", {2});
  put("a.txt", "0.2");
  CHECK(run("sum.fal x=in/?.png k={stem}.txt y={folder}-{name}").err ==
        error("cannot read b.txt: No such file or directory\nnote: this was for in/b.png") +
            error("1 of 2 files failed"));
  CHECK(values_in<uint8_t>("in-a.png") == U8s{52});
  CHECK(run("sum.fal x=in/b.png k=k.txt y={stem}{1}.png").err.empty());
  CHECK(values_in<uint8_t>("b{1}.png") == U8s{53});
}

TEST_CASE_FIXTURE(Media, "batch: files of many shapes run in any order") {
  constexpr int shapes = 10;
  for (int i = 0; i < 2 * shapes; ++i) save_grey("in/" + std::to_string(10 + i) + ".png", U8s(1 + i % shapes, i));
  const Invocation invocation{
      .command = Command::Run, .program = "twice.fal", .bindings = {"x=in/*", "y={name}"}, .device = 0};
  std::ostringstream said;
  const Console console{said, said, true};
  Job job = make_job(invocation);
  const Batch batch(job);
  Computer computer(invocation, console);
  run_batch(batch, job, computer, console);
  for (int i = 0; i < 2 * shapes; ++i)
    CHECK(values_in<uint8_t>(std::to_string(10 + i) + ".png") == U8s(1 + i % shapes, 2 * i));
  CHECK(said.str().find("\r[####################] 20/20 files") != std::string::npos);
  CHECK(said.str().ends_with(" \r"));
  CHECK(progress_line(3, 10, "files", 30) == "[######              ] 3/10 files, 1:10 left");
}

TEST_CASE_FIXTURE(Media, "batch: what is wrong for all files is said once, before the work") {
  for (const char* name : {"in/a.png", "in/a.tif", "in/a2.png"}) save_grey(name, {1});
  const std::string start = "run sum.fal --device 99 k=k.txt ";
  check_fails(start + "x=in/*.jpg y={stem}.png", 1, "no file matches in/*.jpg");
  check_fails(start + "x=in/* y=out.png", 2,
              "x is a pattern, so y needs a name for each file, as in y='out/{stem}.png'");
  check_fails(start + "x=in/* y={steam}.png", 2, "{steam}.png has {steam}; choose {stem}, {name} or {folder}");
  check_fails(start + "x=in/a.* y={stem}.png", 2, "y of in/a.png and y of in/a.tif would both be written to a.png");
  check_fails(start + "x=in/*.png y=in/{stem}2.png", 2,
              "y of in/a.png would replace the input in/a2.png; write to another folder");
  check_fails(start + "x=in/*.png y=k.txt/{stem}.png", 1, "cannot write k.txt/a.png: Not a directory");
  check_fails(start + "x={stem}.png y=y.png", 2,
              "{stem}.png takes its name from an input's file, and none is given");
  check_fails("run sum.fal x=in/* k=*.txt y={stem}.png", 2,
              "x and k are both patterns; keep one, and name the other's files with {stem}");
  check_fails("run sum.fal x=in/*.png k=absent y={stem}.png", 1, "cannot read absent: No such file or directory");
  const Answer no_device = tool(start + "x=in/*.png y={stem}.png");
  CHECK(no_device.status == 3);
  CHECK(no_device.err == tool(start + "x=in/a.png y=a.png").err);
}

TEST_CASE("a file's name cannot lead a template to another folder") {
  CHECK(fill_template("../out/{stem}.{folder}/{name}", "x/in/a.b.png") == "../out/a.b.in/a.b.png");
  CHECK_THROWS_WITH(fill_template("out/{stem}/y.png", "in/...png"),
                    "in/...png would put '..' into out/{stem}/y.png, which leads to another folder; rename it");
}

}  // namespace
}  // namespace faltung::cli
