// Programs with extents through the public interface, and the capacities that a Pipeline takes unasked.
#include <algorithm>

#include "api/capacities.h"
#include "examples/embed/application.h"
#include "faltung/vulkan.hpp"
#include "tests/api/support.h"

namespace faltung {
namespace {

constexpr const char* filter = R"(
input x: f32[..., N]
const k: f32[K]
param gain = 1.0
output y = gain * convolve(x, k)
)";

Floats filtered(const Floats& x, const Floats& k, size_t rows = 1, float gain = 1) {
  const size_t n = x.size() / rows, full = n + k.size() - 1;
  Floats y(rows * full);
  for (size_t i = 0; i < x.size(); ++i) {
    for (size_t j = 0; j < k.size(); ++j) y[i / n * full + i % n + j] += gain * x[i] * k[j];
  }
  return y;
}

const Sizes up_to_2000{{"N", 2000}, {"N.least", 1}, {"K", 60}};

TEST_CASE_FIXTURE(Validated,
                  "extents: an exported folder runs at the lengths of its arrays, on one set of pipelines") {
  const TemporaryFolder folder;
  Pipeline(filter).export_folder(folder.path, "spirv", up_to_2000);
  const Floats k = noise(60, 1);
  const Executable executable = Executable(device, load_program(folder.path)).bind({{"k", k}});
  const int pipelines = driver().pipelines;
  for (const int64_t n : {2000, 1, 777, 777}) {
    const Floats x = noise(n, 2);
    Floats y(n + 59);
    executable.run({{"x", x}, {"y", y}, {"gain", 2}});
    CHECK(close(y, filtered(x, k, 1, 2)));
  }
  CHECK(driver().pipelines == pipelines);

  CHECK(executable.at({{"N", 10}}).program().ports.back().shape == Shape{69});
  Floats x(2001), y(2060);
  CHECK(failure_of(Fault::Usage, [&] {
          executable.run({{"x", x}, {"y", y}});
        }) == "the program serves 'N' from 1 to 2000, and it is 2001");
  CHECK(failure_of(Fault::Program, [&] {
          executable.run({{"x", x}, {"y", y}, {"N", 5}});
        }).starts_with("'x' is f32[5]"));
  CHECK(failure_of(Fault::Usage, [&] { executable.at({}); }) == "nothing gives the extent 'N'");
}

TEST_CASE_FIXTURE(Validated, "extents: images, and arrays that are on the device or replaced") {
  const char* text = "input x: f32[H, W, 2]\noutput y = x + flip(x, 0)";
  for (const Placement& in : {Placement{}, Placement{.image = ImageFormat::Rgba32f}}) {
    const Pipeline pipeline(text, {.placements = {{"x", in}, {"y", {.replaces = "x"}}}});
    const Executable executable = pipeline.prepare(device, {{"H", 40}, {"H.least", 1}, {"W", 70}, {"W.least", 1}});
    const Floats x = noise(3 * 5 * 2, 1);
    Floats y(x.size()), right(x.size());
    for (size_t i = 0; i < x.size(); ++i) right[i] = x[i] + x[(2 - i / 10) * 10 + i % 10];
    const DeviceArray array(device, Storage::F32, {3, 5, 2});
    array.write(std::as_bytes(std::span(x)));
    executable.run({{"x", array}, {"y", array}});
    array.read(std::as_writable_bytes(std::span(y)));
    CHECK(close(y, right));
  }
}

TEST_CASE("extents: an array that follows them is dense, in one binding, and has fixed channels as an image") {
  const auto refusal = [](const Placement& placement) {
    const Pipeline pipeline("input x: f32[2, 2, C]\noutput y = 2 * x", {.placements = {{"x", placement}}});
    return failure_of(Fault::Usage, [&] {
      pipeline.compile({{"C", 4}, {"C.least", 1}}, profile_named("minimal"));
    });
  };
  CHECK(refusal({.offset_bytes = 4}) ==
        "cannot place 'x': an array that follows an extent has no strides or offset");
  CHECK(
      refusal({.pieces = {32, 32}}).starts_with("cannot place 'x': an array that follows an extent must fit one"));
  CHECK(refusal({.image = ImageFormat::Rgba32f}) ==
        "cannot place 'x': the channels of an image cannot follow an extent");
}

TEST_CASE("extents: a Recorder takes them with its params") {
  Application application;
  application.open_device({});
  {
    const Device device = adopt_device({application.physical, application.device, {}, application.queue_family});
    const auto all = [](const Application::Buffer& x) { return BufferRange{x.handle, 0, x.bytes.size()}; };
    const auto in = application.make_buffer(4 * 2000), taps = application.make_buffer(4 * 60),
               out = application.make_buffer(4 * 2059);
    const Floats x = noise(300, 1), k = noise(60, 2);
    std::ranges::fill(in.as<float>(), NAN);
    std::ranges::fill(out.as<float>(), 7);
    std::ranges::copy(x, in.as<float>().begin());
    std::ranges::copy(k, taps.as<float>().begin());
    const Recorder recorder(Pipeline(filter).prepare(device, up_to_2000),
                            {{"x", all(in)}, {"k", all(taps)}, {"y", all(out)}});
    application.run([&](VkCommandBuffer commands) {
      recorder.record_setup(commands);
      CHECK(failure_of(Fault::Usage, [&] { recorder.record(commands); }) == "nothing gives the extent 'N'");
      recorder.record(commands, {{"N", 300}});
    });
    CHECK(close(out.as<float>().first(359), filtered(x, k)));
    CHECK(std::ranges::count(out.as<float>(), 7) == 1700);
  }
  for (const std::string& complaint : application.complaints) FAIL_CHECK(complaint);
}

/// The runs, among these shapes, for which the driver compiled anything.
int count_compiles(const Device& device, const std::vector<Shape>& shapes) {
  const Pipeline pipeline(filter);
  const Floats k = noise(7, 1);
  int compiles = 0;
  for (const Shape& shape : shapes) {
    const int pipelines = driver().pipelines;
    const Floats x = noise(element_count(shape), 2), right = filtered(x, k, shape[0]);
    Floats y(right.size());
    pipeline.run(device, {{"x", x, shape}, {"k", k}, {"y", y}});
    CHECK(close(y, right));
    compiles += driver().pipelines > pipelines ? 1 : 0;
  }
  return compiles;
}

TEST_CASE_FIXTURE(Validated, "extents: many lengths or batch counts compile a few times") {
  std::vector<Shape> clips, batches;
  for (int64_t i = 0; i < 70; ++i) clips.push_back({2, 300 + i * 37 % 700});
  for (int64_t i = 0; i < 20; ++i) batches.push_back({33 + i, 50});
  CHECK(count_compiles(device, clips) == 4);
  CHECK(count_compiles(device, batches) <= 3);
}

TEST_CASE("extents: the levels of a pyramid each get their own plan") {
  const dsl::Module module = dsl::parse(Source{"a.fal", "input x: f32[N]\noutput y = convolve(x, ones(99))"});
  Capacities capacities;
  for (const int64_t length : {5000, 2500, 1250, 625}) CHECK(!capacities.round_up(module, {{"N", length}}));
  CHECK(capacities.round_up(module, {{"N", 2400}}) == dsl::Sizes{{"N", 4096}, {"N.least", 2049}});
}

TEST_CASE_FIXTURE(Validated,
                  "extents: a length that no capacity serves is compiled as it is, and its batch is not") {
  const Pipeline pipeline(circular);
  for (const auto& [batch, n, compiles] :
       {std::tuple{9, 12, true}, {10, 10, true}, {11, 18, true}, {12, 18, false}}) {
    const int pipelines = driver().pipelines;
    const Floats x = noise(int64_t{batch} * n, 1), k = noise(n, 2);
    Floats y(x.size());
    pipeline.run(device, {{"x", x, {batch, n}}, {"k", k}, {"y", y}});
    CHECK(close(y, circular_reference(x, k)));
    CHECK((driver().pipelines > pipelines) == compiles);
  }
}

}  // namespace
}  // namespace faltung
