// Runs on host and device arrays.
#include <thread>

#include "tests/api/support.h"

namespace faltung {
namespace {

DeviceArray uploaded(const Device& device, const Floats& values, Shape shape) {
  DeviceArray array(device, Storage::F32, std::move(shape));
  array.write(std::as_bytes(std::span(values)));
  return array;
}

Floats downloaded(const DeviceArray& array) {
  Floats values(element_count(array.shape()));
  array.read(std::as_writable_bytes(std::span(values)));
  return values;
}

struct Circular : Validated {
  Pipeline pipeline{circular};
  Floats x = noise(48, 1), k = noise(16, 2), y = Floats(48);
};

TEST_CASE_FIXTURE(Circular, "sizes come from the arrays, and a param returns to its default") {
  pipeline.run(device, {{"x", x, {3, 16}}, {"k", k}, {"y", y}, {"gain", 0.5}});
  CHECK(close(y, circular_reference(x, k, 0.5)));
  k = noise(16, 3);
  const int calls = driver().pipelines + driver().allocations + driver().dispatch_sets;
  pipeline.run(device, {{"x", x}, {"B", 3}, {"k", k}, {"y", y}});
  CHECK(close(y, circular_reference(x, k)));
  CHECK(driver().pipelines + driver().allocations + driver().dispatch_sets == calls);
}

TEST_CASE_FIXTURE(Circular, "a pipeline describes itself without a device") {
  CHECK(pipeline.free_sizes() == std::vector<std::string>{"B", "N"});
  const Sizes sizes = pipeline.sizes_for({{"x", {3, 16}}});
  CHECK(sizes == Sizes{{"B", 3}, {"N", 16}});
  CHECK(pipeline.ports(sizes).back().shape == Shape{3, 16});
  CHECK(pipeline.declarations()[2].default_value == "1.0");
  CHECK(failure_of(Fault::Usage, [&] {
          pipeline.compile(sizes, {});
        }).starts_with("the limit shared_bytes must be at least"));
}

TEST_CASE_FIXTURE(Circular, "arguments that do not fit are refused, and the output is left alone") {
  const auto message = [&](Fault fault, const Arguments& last) {
    Arguments arguments{{"x", x, {3, 16}}, {"k", k}};
    arguments.insert(arguments.end(), last.begin(), last.end());
    return failure_of(fault, [&] { pipeline.run(device, arguments); });
  };
  std::vector<double> doubles(48);
  Floats short_of_one(47);
  CHECK(message(Fault::Usage, {}) == "no array is given for 'y'");
  CHECK(message(Fault::Usage, {{"y", y}, {"y", y}}) == "'y' is given twice");
  CHECK(message(Fault::Usage, {{"y", y}, {"gian", 1}}) == "the program has no name 'gian'");
  CHECK(message(Fault::Usage, {{"y", 1}}) == "'y' takes an array, not a number");
  CHECK(message(Fault::Usage, {{"y", y}, {"gain", k}}) == "'gain' takes a number, not an array");
  CHECK(message(Fault::Usage, {{"y", y}, {"B", 2.5}}) == "'B' is a size, which takes a whole number");
  CHECK(message(Fault::Usage, {{"y", std::span<const float>(y)}}) ==
        "'y' is an output, and the array given for it is read-only");
  CHECK(message(Fault::Program, {{"y", doubles}}) == "'y' is f32[3, 16], and the array given for it is f64");
  CHECK(message(Fault::Program, {{"y", y, {16, 3}}}) ==
        "'y' is f32[3, 16], and the array given for it is f32[16, 3]");
  CHECK(message(Fault::Program, {{"y", short_of_one}}) ==
        "'y' is f32[3, 16], and the array given for it is 188 bytes long, not 192");
  CHECK(message(Fault::Usage, {{"y", DeviceArray(Device(), Storage::F32, {3, 16})}}) ==
        "the array given for 'y' is on another Device");
  CHECK(y == Floats(48));
}

TEST_CASE_FIXTURE(Circular, "device arrays stay on the device, and setup follows their changes") {
  const DeviceArray in = uploaded(device, x, {3, 16}), filter = uploaded(device, k, {16});
  const DeviceArray middle(device, Storage::F32, {3, 16}), out(device, Storage::F32, {3, 16});
  pipeline.run(device, {{"x", in}, {"k", filter}, {"y", middle}});
  pipeline.run(device, {{"x", middle}, {"k", filter}, {"y", out}, {"gain", 0.25}});
  CHECK(close(downloaded(out), circular_reference(circular_reference(x, k), k, 0.25)));

  const int calls = driver().calls;
  pipeline.run(device, {{"x", middle}, {"k", filter}, {"y", out}});
  CHECK(driver().calls == calls + 2);  // One submission and one wait.

  SUBCASE("by a write") { filter.write(std::as_bytes(std::span<const float>(k = noise(16, 5)))); }
  SUBCASE("by another pipeline") {
    Pipeline("input a: f32[N]\noutput b = a").run(device, {{"a", k = noise(16, 6)}, {"b", filter}});
  }
  pipeline.run(device, {{"x", in}, {"k", filter}, {"y", out}});
  CHECK(close(downloaded(out), circular_reference(x, k)));
}

TEST_CASE_FIXTURE(Circular, "a new device array is not taken for the one that it follows") {
  for (int seed = 0; seed < 4; ++seed) {
    pipeline.run(device, {{"x", x, {3, 16}}, {"k", uploaded(device, noise(16, seed), {16})}, {"y", y}});
    CHECK(close(y, circular_reference(x, noise(16, seed))));
  }
}

TEST_CASE_FIXTURE(Circular, "an output takes its input's place only where that was declared") {
  const DeviceArray array = uploaded(device, x, {3, 16}), other(device, Storage::F32, {3, 16});
  CHECK(failure_of(Fault::Usage,
                   [&] {
                     pipeline.run(device, {{"x", array}, {"k", k}, {"y", array}});
                   }) ==
        "the output 'y' shares its memory with 'x'; to work in place, compile it with a placement that replaces "
        "that input");

  const Pipeline in_place(circular, {.placements = {{"y", {.replaces = "x"}}}});
  in_place.run(device, {{"x", array}, {"k", k}, {"y", other}});
  CHECK(downloaded(array) == x);
  CHECK(close(downloaded(other), circular_reference(x, k)));
  in_place.run(device, {{"x", array}, {"k", k}, {"y", array}});
  CHECK(downloaded(array) == downloaded(other));
}

TEST_CASE_FIXTURE(Validated, "device arrays meet programs with pitches and small buffers") {
  Limits limits = device.limits();
  limits.max_binding_bytes = 4096;
  const Pipeline twice("input a: f32[R, C]\noutput b = 2 * a",
                       {.placements = {{"a", {.strides = {520, 1}, .offset_bytes = 12}}}, .limits = limits});
  Floats a = noise(1500, 1);
  const DeviceArray b(device, Storage::F32, {3, 500});
  twice.run(device, {{"a", uploaded(device, a, {3, 500})}, {"b", b}});
  for (float& value : a) value *= 2;
  CHECK(downloaded(b) == a);
}

TEST_CASE_FIXTURE(Validated, "an impossible device array is refused") {
  CHECK(failure_of(Fault::Usage, [&] {
          DeviceArray(device, Storage::U8, {3, 0});
        }) == "an array cannot have the shape [3, 0]");
  CHECK(failure_of(Fault::Device, [&] {
          DeviceArray(device, Storage::C128, {INT64_MAX, 4});
        }).starts_with("c128[9223372036854775807, 4] does not fit"));
}

TEST_CASE_FIXTURE(Circular, "an exported folder runs as the pipeline does") {
  const TemporaryFolder folder;
  pipeline.export_folder(folder.path, "spirv", {{"B", 3}, {"N", 16}});
  Executable(device, load_program(folder.path)).run({{"x", x}, {"k", k}, {"y", y}});
  CHECK(close(y, circular_reference(x, k)));
}

TEST_CASE("an export takes a higher profile from the options") {
  const auto threads = [](const std::optional<Limits>& limits) {
    const TemporaryFolder folder;
    Pipeline("input x: c64[64, 8192]\noutput y = fft(x)", {.limits = limits})
        .export_folder(folder.path, "spirv", {});
    return needs_of(load_program(folder.path)).limits.threads;
  };
  CHECK(threads({}) <= 128);
  CHECK(threads(profile_named("nvidia")) > 128);
}

TEST_CASE_FIXTURE(Circular, "a folder that the first release exported still runs") {
  Executable(device, load_program(FALTUNG_SOURCE_DIR "/tests/api/folder-v1"))
      .run({{"x", x}, {"k", k}, {"y", y}, {"gain", 2}});
  CHECK(close(y, circular_reference(x, k, 2)));
}

TEST_CASE("an error tells which text is at fault") {
  const std::string text = "input x: f32[4]\noutput y = x + ghost";
  try {
    const Pipeline pipeline(text);
    FAIL("no failure");
  } catch (const Error& error) {
    REQUIRE(error.span());
    CHECK(text.substr(error.span()->begin, error.span()->end - error.span()->begin) == "ghost");
  }
}

TEST_CASE_FIXTURE(Validated, "a run takes host arrays for storage images") {
  const Placement image{.image = ImageFormat::R32f};
  Floats y(4);
  Pipeline("input x: f32[2, 2]\noutput y = x + 1", {.placements = {{"x", image}, {"y", image}}})
      .run(device, {{"x", Floats{1, 2, 3, 4}}, {"y", y}});
  CHECK(y == Floats{2, 3, 4, 5});
}

TEST_CASE("an interrupt ends a run of hours, streamed or not, and the next run works") {
  const Device device;
  Limits limits = device.limits();
  SUBCASE("whole") {}
  SUBCASE("streamed") { limits.memory_bytes = 1 << 14; }
  const Pipeline spin(
      "input x: f32[B, N]\nparam n: i32 = 1\na = x\nrepeat n { a = roll(a, 1, 1) + 1 }\noutput y = a",
      {.limits = limits});
  const Floats x(4096);
  Floats y(4096);
  const auto run = [&](int rounds) { spin.run(device, {{"x", x, {64, 64}}, {"y", y}, {"n", rounds}}); };
  run(1);
  {
    const InterruptCheck check([] { throw std::out_of_range("stop"); });
    CHECK_THROWS_AS(run(INT32_MAX), std::out_of_range);
  }
  run(3);
  CHECK(y == Floats(4096, 3));
}

TEST_CASE_FIXTURE(Validated, "a run with no room for a spectrum, and no axis to stream along, takes a direct sum") {
  const Floats x(40000, 1), k(1001, 1);
  Floats y(x.size());
  Limits limits = device.limits();
  limits.memory_bytes = 4 * std::ssize(x) + 4 * std::ssize(k) + 4 * std::ssize(y) + 256;
  const Pipeline blur("input x: f32[N]\nconst k: f32[K]\noutput y = convolve(x, k, \"same\") * flip(x)",
                      {.limits = limits});
  blur.run(device, {{"x", x}, {"k", k}, {"y", y}});
  CHECK(y[0] == 501);
  CHECK(y[20000] == 1001);
}

TEST_CASE_FIXTURE(Validated, "a new loop count reuses the pipelines") {
  const Pipeline doubling(
      "input x: f32[8]\nsize n = 2\na = x\nrepeat n { a = 2 * roll(a, 8) + flip(a) * 0 }\noutput y = a");
  const Floats x(8, 1);
  Floats y(8);
  doubling.run(device, {{"x", x}, {"y", y}, {"n", 10}});
  const int created = driver().pipelines;
  doubling.run(device, {{"x", x}, {"y", y}, {"n", 12}});
  CHECK(y == Floats(8, 4096));
  CHECK(driver().pipelines == created);
}

TEST_CASE("threads: many compile and run at once") {
  const TemporaryFolder folder;
  const Device device({.cache = {.folder = folder.path}});
  const Pipeline shared(circular, {.cache = {.folder = folder.path}});
  const Floats k = noise(16, 2);
  const DeviceArray filter = uploaded(device, k, {16});
  std::atomic<int> right = 0;
  const auto work = [&](int thread) {
    const Pipeline own(circular, {.cache = {.folder = folder.path}});
    for (int round = 0; round < 10; ++round) {
      const int rows = 2 + (thread + round) % 2;
      const Floats x = noise(rows * 16, thread + round);
      Floats y(x.size());
      (round % 5 == 4 ? own : shared)
          .run(device, {{"x", x, {rows, 16}}, {"k", filter}, {"y", y}, {"gain", thread}});
      right += close(y, circular_reference(x, k, thread)) ? 1 : 0;
    }
  };
  std::vector<std::jthread> threads(6);
  for (int i = 0; i < 6; ++i) threads[i] = std::jthread(work, i);
  threads.clear();
  CHECK(right == 60);
}

}  // namespace
}  // namespace faltung
