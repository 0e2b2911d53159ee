// The caller's own memory, strides, stream and scratch.
#include "faltung/faltung.h"
#include "runtime/c/boundary.h"
#include "runtime/library.h"
#include "tests/backends/caller.h"

namespace faltung {
namespace {

struct Circular : Caller {
  Pipeline pipeline{circular};
  Floats x = noise(48, 1), k = noise(16, 2), expected = circular_reference(x, k);
  DeviceArray in = upload(x, {3, 16}), filter = upload(k, {16}), out{device, Storage::F32, {3, 16}};
  Arguments views{{"x", in.view()}, {"k", filter.view()}, {"y", out.view()}};
};

TEST_CASE_FIXTURE(Circular, "launches follow each other on the stream, and see a const change") {
  const DeviceArray twice(device, Storage::F32, {3, 16});
  pipeline.launch(device, views, {stream});
  pipeline.launch(device, {{"x", out.view()}, {"k", filter.view()}, {"y", twice.view()}, {"gain", 0.25}}, {stream});
  CHECK(close(download(twice), circular_reference(expected, k, 0.25)));

  filter.write(std::as_bytes(std::span<const float>(k = noise(16, 3))));
  pipeline.launch(device, views, {stream});
  CHECK(close(download(out), circular_reference(x, k)));
}

TEST_CASE_FIXTURE(Caller, "a streamer launches one block after another") {
  const DeviceArray x = upload({1, 2}, {2}), y(device, Storage::F32, {2});
  Streamer blocks(Pipeline("input x: f32[N]\nstate sums: f32[N]\nsums = sums + x\noutput y = sums"), device);
  for (int i = 0; i < 3; ++i) blocks.launch({{"x", x.view()}, {"y", y.view()}}, {stream});
  CHECK(download(y) == Floats{3, 6});
}

TEST_CASE_FIXTURE(Caller, "the rounds after a loop has stopped are not all launched") {
  const DeviceArray x = upload({1, 2}, {2}), y(device, Storage::F32, {2});
  const Pipeline doubling(
      "input x: f32[N]\nparam most: i32 = 2_000_000_000\nu = x\n"
      "repeat most {\nu = 2 * u\nuntil u[0] > 5\n}\noutput y = u");
  doubling.launch(device, {{"x", x.view()}, {"y", y.view()}}, {stream});
  CHECK(download(y) == Floats{8, 16});
  Floats on_host(2);
  doubling.run(device, {{"x", Floats{3, 1}}, {"y", on_host}});
  CHECK(on_host == Floats{6, 2});
}

TEST_CASE_FIXTURE(Circular, "a run sees what a launch wrote to its const") {
  Floats y(48);
  const DeviceArray other = upload(noise(16, 5), {16});
  pipeline.run(device, {{"x", x, {3, 16}}, {"k", filter}, {"y", y}});
  Pipeline("input a: f32[N]\noutput b = a")
      .launch(device, {{"a", other.view()}, {"b", std::get<DeviceView>(views[1].value)}}, {stream});
  download(filter);
  pipeline.run(device, {{"x", x, {3, 16}}, {"k", filter}, {"y", y}});
  CHECK(close(y, circular_reference(x, noise(16, 5))));
}

TEST_CASE_FIXTURE(Circular, "a launch by position takes the caller's scratch") {
  const Executable executable = pipeline.prepare_for(device, views);
  REQUIRE(executable.scratch_bytes() > 0);  // For the filter's spectrum.
  const DeviceArray scratch(device, Storage::U8, {executable.scratch_bytes()});
  const std::array arrays{in.view().data, filter.view().data, out.view().data};
  const std::array params{2.0};
  executable.launch(arrays, params, {stream, scratch.view().data, scratch.bytes()});
  CHECK(close(download(out), circular_reference(x, k, 2)));
  CHECK(failure_of(Fault::Usage, [&] {
          executable.launch(arrays, {}, {stream, scratch.view().data, 4});
        }).starts_with("the scratch has 4 bytes, and needs "));
  CHECK(failure_of(Fault::Usage, [&] {
          executable.launch(arrays, {}, {stream, arrays[0], scratch.bytes()});
        }) == "the array given for 'x' overlaps the scratch");
}

TEST_CASE_FIXTURE(Caller, "views may be transposed, expanded or pitched, and the bytes between are left alone") {
  const DeviceArray a = upload({1, 2, 3, 4, 5, 6}, {6}), b = upload({10, 20, 30}, {3}),
                    y = upload(Floats(8, -1), {8});
  Pipeline("input a: f32[R, C]\ninput b: f32[R, C]\noutput y = a + b")
      .launch(device,
              {{"a", DeviceView{a.view().data, Storage::F32, {2, 3}, {1, 2}}},
               {"b", DeviceView{b.view().data, Storage::F32, {2, 3}, {0, 1}}},
               {"y", DeviceView{y.view().data, Storage::F32, {2, 3}, {4, 1}}}},
              {stream});
  CHECK(download(y) == Floats{11, 23, 35, -1, 12, 24, 36, -1});
}

TEST_CASE_FIXTURE(Circular, "views may run backwards, bound or not") {
  const auto backwards = [](const DeviceArray& array, std::vector<int64_t> strides) {
    DeviceView view{array.view().data, Storage::F32, array.shape(), std::move(strides)};
    if (has_cuda()) view.data = static_cast<float*>(view.data) + element_count(view.shape) - 1;
    return view;
  };
  const Arguments all{{"x", in.view()}, {"k", backwards(filter, {-1})}, {"y", backwards(out, {-16, -1})}};
  std::ranges::reverse(k);
  std::ranges::reverse(expected = circular_reference(x, k));
  pipeline.launch(device, all, {stream});
  CHECK(close(download(out), expected));
  out.write(std::as_bytes(std::span(x)));
  pipeline.prepare_for(device, all).bind({all[1]}, stream).launch({all[0], all[2]}, {stream});
  CHECK(close(download(out), expected));
}

TEST_CASE_FIXTURE(Caller, "arrays in several pieces lie behind one pointer") {
  Limits limits = device.limits();
  limits.max_binding_bytes = 4096;
  Floats a = noise(3000, 1);
  const DeviceArray in = upload(a, {3000}), out(device, Storage::F32, {3000});
  Pipeline("input a: f32[N]\noutput b = flip(a)", {.limits = limits})
      .launch(device, {{"a", in.view()}, {"b", out.view()}}, {stream});
  std::ranges::reverse(a);
  CHECK(download(out) == a);
}

TEST_CASE_FIXTURE(Circular, "bound consts are a copy, for launches and runs alike") {
  const Executable plain = pipeline.prepare_for(device, views);
  for (const Argument& given : {Argument("k", k), Argument("k", filter), Argument("k", filter.view())}) {
    filter.write(std::as_bytes(std::span(k)));
    const Executable bound = plain.bind({given}, stream);
    filter.write(std::as_bytes(std::span<const float>(Floats(16))));
    out.write(std::as_bytes(std::span(x)));
    CHECK(bound.scratch_bytes() < plain.scratch_bytes());
    bound.launch({views[0], views[2]}, {stream});
    CHECK(close(download(out), expected));
    Floats y(48);
    bound.run({{"x", x}, {"y", y}});
    CHECK(close(y, expected));
    CHECK(failure_of(Fault::Usage, [&] { bound.launch(views, {stream}); }) == "'k' is already bound");
  }
  CHECK(failure_of(Fault::Usage, [&] { plain.bind(views, stream); }) == "'x' is no const");
  CHECK(failure_of(Fault::Usage, [&] { plain.bind({}, stream); }) == "no array is given for 'k'");
}

TEST_CASE_FIXTURE(Circular, "a launch works in place only where that was declared") {
  const Arguments same{views[0], views[1], {"y", in.view()}};
  CHECK(failure_of(Fault::Usage, [&] {
          pipeline.launch(device, same, {stream});
        }).starts_with("the output 'y' shares its memory with 'x'"));
  const Pipeline in_place(circular, {.placements = {{"y", {.replaces = "x"}}}});
  CHECK(failure_of(Fault::Usage, [&] { in_place.launch(device, views, {stream}); }) ==
        "the array given for 'y' must lie where 'x' does, which it replaces");
  in_place.launch(device, same, {stream});
  CHECK(close(download(in), expected));
}

TEST_CASE_FIXTURE(Circular, "what a launch cannot take is refused") {
  const Executable executable = pipeline.prepare_for(device, views);
  const auto with_x = [&](const Argument& given) {
    return failure_of(Fault::Usage, [&] { executable.launch({given, views[1], views[2]}, {stream}); });
  };
  CHECK(with_x({"x", DeviceView{in.view().data, Storage::F32, {3, 16}, {1, 3}}}) ==
        "the array given for 'x' has the strides [1, 3], and the program was compiled for [16, 1]");
  CHECK(with_x({"x", x}).starts_with("the array given for 'x' is no DeviceView"));
  CHECK(with_x({"x", DeviceView{nullptr, Storage::F32, {3, 16}}}) == "the array given for 'x' is null");
  CHECK(failure_of(Fault::Usage, [&] { pipeline.run(device, views); }) ==
        "'x' is given a DeviceView, which only a launch takes");
  CHECK(failure_of(Fault::Usage, [&] {
          pipeline.launch(Device({.backend = Backend::Vulkan}), views);
        }).ends_with("on Vulkan, use a Recorder"));
}

TEST_CASE_FIXTURE(Circular, "C launches on its own memory") {
  faltung_device* c_device = nullptr;
  faltung_pipeline* c_pipeline = nullptr;
  faltung_executable *plain = nullptr, *bound = nullptr;
  const faltung_backend backend = has_cuda() ? FALTUNG_CUDA : FALTUNG_OPENCL;
  REQUIRE(faltung_device_open_backend(backend, nullptr, &c_device, nullptr) == FALTUNG_OK);
  CHECK(faltung_device_backend(c_device) == backend);
  CHECK(faltung_device_is_lost(c_device) == 0);
  CHECK((faltung_device_native_context(c_device) == device.native_context()) == has_cuda());
  faltung_device_free(c_device);

  const faltung_device shared{device};  // Each OpenCL device has a context of its own.
  const std::array<int64_t, 2> shape{3, 16}, strides{16, 1};
  const std::array<faltung_view, 4> all{{{"k", filter.view().data, FALTUNG_F32, 1, &shape[1]},
                                         {"x", in.view().data, FALTUNG_F32, 2, shape.data(), strides.data()},
                                         {"y", out.view().data, FALTUNG_F32, 2, shape.data()},
                                         {.name = "gain", .number = 3}}};
  const faltung_launch_options options{stream};
  REQUIRE(faltung_pipeline_create(circular, nullptr, &c_pipeline, nullptr) == FALTUNG_OK);
  CHECK(faltung_pipeline_launch(c_pipeline, &shared, 3, all.data(), &options, nullptr) == FALTUNG_OK);
  CHECK(close(download(out), expected));
  REQUIRE(faltung_pipeline_prepare(c_pipeline, &shared, 3, all.data(), &plain, nullptr) == FALTUNG_OK);
  REQUIRE(faltung_executable_bind(plain, 1, all.data(), stream, &bound, nullptr) == FALTUNG_OK);
  int64_t scratch = -1;
  CHECK(faltung_executable_scratch_bytes(plain, &scratch, nullptr) == FALTUNG_OK);
  CHECK(scratch > 0);
  CHECK(faltung_executable_launch(bound, 3, &all[1], &options, nullptr) == FALTUNG_OK);
  CHECK(close(download(out), circular_reference(x, k, 3)));
  CHECK(faltung_executable_launch(plain, 3, &all[1], &options, nullptr) == FALTUNG_ERROR_USAGE);
  faltung_executable_free(bound);
  faltung_executable_free(plain);
  faltung_pipeline_free(c_pipeline);
}

TEST_CASE_FIXTURE(Caller, "CUDA: a view may start at any element" * doctest::skip(!has_cuda())) {
  const Pipeline pipeline("input a: f32[N]\noutput b = 2 * a");
  const Floats a = noise(40, 1);
  for (int offset = 0; offset < 4; ++offset) {
    const DeviceArray in = upload(a, {40}), out(device, Storage::F32, {40});
    const auto from = [](const DeviceArray& array, int start) {
      return DeviceView{static_cast<float*>(array.view().data) + start, Storage::F32, {32}};
    };
    pipeline.launch(device, {{"a", from(in, offset)}, {"b", from(out, 3 - offset)}}, {stream});
    Floats expected(40);
    for (int i = 0; i < 32; ++i) expected[i + 3 - offset] = 2 * a[i + offset];
    CHECK(download(out) == expected);
  }
}

TEST_CASE_FIXTURE(Circular, "CUDA: host memory and exhausted memory are errors that leave the device usable" *
                                doctest::skip(!has_cuda())) {
  CHECK(
      failure_of(Fault::Usage, [&] {
        pipeline.launch(device, {{"x", DeviceView{x.data(), Storage::F32, {3, 16}}}, views[1], views[2]}, {stream});
      }) == "the array given for 'x' is not in this device's memory");
  CHECK(failure_of(Fault::Device, [&] {
          DeviceArray(device, Storage::U8, {device.limits().memory_bytes});
        }).starts_with("the device ran out of memory while allocating"));
  pipeline.launch(device, views, {stream});
  CHECK(close(download(out), expected));
}

/// What `record` puts on a CUDA stream, as a graph.
class CapturedGraph {
 public:
  CapturedGraph(void* stream, const std::function<void()>& record) {
    int (*begin)(Handle, int mode) = nullptr;
    int (*end)(Handle, Handle*) = nullptr;
    int (*instantiate)(Handle*, Handle, uint64_t flags) = nullptr;
    int (*destroy_graph)(Handle) = nullptr;
    library_.find(begin, "cuStreamBeginCapture_v2");
    library_.find(end, "cuStreamEndCapture");
    library_.find(instantiate, "cuGraphInstantiateWithFlags");
    library_.find(destroy_graph, "cuGraphDestroy");
    library_.find(replay_, "cuGraphLaunch");
    library_.find(destroy_, "cuGraphExecDestroy");

    Handle graph = nullptr;
    REQUIRE(begin(stream, 0) == 0);
    record();
    REQUIRE(end(stream, &graph) == 0);
    REQUIRE(instantiate(&instance_, graph, 0) == 0);
    destroy_graph(graph);
  }
  ~CapturedGraph() { destroy_(instance_); }

  void replay(void* stream) const { REQUIRE(replay_(instance_, stream) == 0); }

 private:
  using Handle = cuda::Handle;

  Library library_{{"libcuda.so.1"}, "no CUDA"};
  int (*replay_)(Handle, Handle) = nullptr;
  int (*destroy_)(Handle) = nullptr;
  Handle instance_ = nullptr;
};

TEST_CASE_FIXTURE(Circular, "CUDA: a graph captures even a first launch, and outlives the pipeline" *
                                doctest::skip(!has_cuda())) {
  const CapturedGraph graph(stream, [&] { pipeline.launch(device, views, {stream}); });
  pipeline = Pipeline(circular);
  CHECK(download(out) == Floats(48));
  for (const int seed : {3, 4}) {
    filter.write(std::as_bytes(std::span<const float>(k = noise(16, seed))));
    graph.replay(stream);
    CHECK(close(download(out), circular_reference(x, k)));
  }
}

TEST_CASE_FIXTURE(Caller,
                  "CUDA: rings run side by side on two streams, and in a graph" * doctest::skip(!has_cuda())) {
  const Pipeline pipeline("input x: f32[B, N, N]\nparam gain = 1\noutput y = irfft2(rfft2(x) * gain, (N, N))");
  const Shape shape{256, 256, 256};
  Floats x(element_count(shape));
  for (size_t i = 0; i < x.size(); ++i) x[i] = static_cast<float>(i % 251) / 251;
  const DeviceArray first = upload(x, shape), second = upload(x, shape), between(device, Storage::F32, shape),
                    other(device, Storage::F32, shape);
  const auto there_and_back = [&](const DeviceArray& array, const DeviceArray& spare, double gain, void* on) {
    pipeline.launch(device, {{"x", array.view()}, {"y", spare.view()}, {"gain", gain}}, {on});
    pipeline.launch(device, {{"x", spare.view()}, {"y", array.view()}, {"gain", 1 / gain}}, {on});
  };
  CHECK(pipeline.prepare_for(device, {{"x", first.view()}, {"y", between.view()}}).scratch_bytes() < first.bytes());

  void* beside = nullptr;
  cuda::check(cuda::cuStreamCreate(&beside, cuda::stream_non_blocking), "testing");
  const CapturedGraph graph(stream, [&] { there_and_back(first, between, 2, stream); });
  for (int round = 0; round < 4; ++round) {
    graph.replay(stream);
    there_and_back(second, other, -8, beside);
  }
  REQUIRE(cuda::cuStreamSynchronize(beside) == 0);
  cuda::cuStreamDestroy_v2(beside);
  CHECK(close(download(first), x));
  CHECK(close(download(second), x));
}

}  // namespace
}  // namespace faltung
