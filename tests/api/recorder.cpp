// An application's own device, buffers and command buffers, from C++ and from C.
#include <algorithm>

#include "examples/embed/application.h"
#include "faltung/faltung.h"
#include "faltung/vulkan.h"
#include "faltung/vulkan.hpp"
#include "tests/api/support.h"

namespace faltung {
namespace {

/// The change of axis puts a temporary between two kernels.
constexpr const char* two_kernels = R"(
input x: f32[16, 16]
const k: f32[16]
param gain = 1.0
output y = gain * real(ifft(fft(ifft(fft(x) * fft(k)), axis=0), axis=0))
)";

struct Embedded {
  Embedded() { application.open_device({}); }
  ~Embedded() {
    for (const std::string& complaint : application.complaints) FAIL_CHECK(complaint);
  }

  VulkanDevice handles() const { return {application.physical, application.device, {}, application.queue_family}; }

  Executable prepared(const char* text = two_kernels, PipelineOptions options = {}) const {
    return Pipeline(text, std::move(options)).prepare(adopt_device(handles()), {});
  }

  Application::Buffer holding(const Floats& values) {
    const Application::Buffer buffer = application.make_buffer(4 * values.size());
    std::ranges::copy(values, buffer.as<float>().begin());
    return buffer;
  }

  static BufferRange all(const Application::Buffer& buffer) { return {buffer.handle, 0, buffer.bytes.size()}; }

  Application application;
  Floats x = noise(256, 1), k = noise(16, 2);
};

TEST_CASE_FIXTURE(Embedded,
                  "one command buffer holds many runs, and recording allocates, submits and awaits nothing") {
  const Executable executable = prepared();
  const Needs needs = needs_of(executable.program());
  REQUIRE(needs.scratch_bytes > 0);
  const auto scratch = holding(Floats(needs.scratch_bytes / 4, NAN));
  const auto in = holding(x), filter = holding(k), middle = holding(Floats(256)), out = holding(Floats(256));
  const Recorder first(executable, {{"x", all(in)}, {"k", all(filter)}, {"y", all(middle)}}, {all(scratch)});
  const Recorder second = first.with({{"x", all(middle)}, {"y", all(out)}});
  application.run([&](VkCommandBuffer commands) {
    const int64_t calls = driver().calls + heap_allocations();
    first.record_setup(commands);
    first.record(commands, {{"gain", 0.25}});
    second.record(commands);
    CHECK(driver().calls + heap_allocations() == calls);
  });
  CHECK(close(middle.as<float>(), circular_reference(x, k, 0.25)));
  CHECK(close(out.as<float>(), circular_reference(circular_reference(x, k, 0.25), k)));
  CHECK_FALSE(std::isnan(scratch.as<float>()[0]));

  std::ranges::copy(k = noise(16, 7), filter.as<float>().begin());
  application.run([&](VkCommandBuffer commands) { second.record_setup(commands), first.record(commands); });
  CHECK(close(middle.as<float>(), circular_reference(x, k)));
}

TEST_CASE_FIXTURE(Embedded, "given scratch and setup memory, a Recorder allocates none") {
  const Executable executable = prepared();
  const Needs needs = needs_of(executable.program());
  const auto scratch = holding(Floats(needs.scratch_bytes / 4)),
             setup = holding(Floats(needs.setup_bytes / 4, NAN));
  const auto in = holding(x), filter = holding(k), out = holding(Floats(256));
  const std::vector<Resource> resources{{"x", all(in)}, {"k", all(filter)}, {"y", all(out)}};
  const int64_t allocations = driver().allocations;
  const Recorder recorder(executable, resources, {all(scratch)}, {all(setup)});
  CHECK(driver().allocations == allocations);
  application.run([&](VkCommandBuffer commands) { recorder.record_setup(commands), recorder.record(commands); });
  CHECK(close(out.as<float>(), circular_reference(x, k)));
  CHECK_FALSE(std::isnan(setup.as<float>()[0]));
  CHECK(failure_of(Fault::Usage, [&] {
          Recorder(executable, resources, {}, {all(filter)});
        }).starts_with("cannot bind 'setup': the ranges do not hold it"));
  CHECK(failure_of(Fault::Usage, [&] {
          Recorder(executable, resources, {all(scratch)}, {all(scratch)});
        }).find("it overlaps") != std::string::npos);
}

TEST_CASE_FIXTURE(Embedded, "a new buffer may have the handle of an old one") {
  const auto filter = holding(k), out = holding(Floats(256));
  auto in = holding(x);
  Recorder recorder(prepared(), {{"x", all(in)}, {"k", all(filter)}, {"y", all(out)}});
  application.run([&](VkCommandBuffer commands) { recorder.record_setup(commands); });
  for (int seed = 0; seed < 4; ++seed) {
    application.destroy(in);
    in = holding(noise(256, seed));
    recorder = recorder.with({{"x", all(in)}});
    application.run([&](VkCommandBuffer commands) { recorder.record(commands); });
    CHECK(close(out.as<float>(), circular_reference(noise(256, seed), k)));
  }
}

TEST_CASE_FIXTURE(Embedded, "arrays may lie side by side in one buffer, or in place") {
  const char* text = "input x: f32[5]\noutput y = 2 * flip(x)";
  const auto buffer = holding({1, 2, 3, 4, 5, 0, 0, 0, 0, 0, 9});
  const Recorder beside(prepared(text, {.placements = {{"y", {.offset_bytes = 20}}}}),
                        {{"x", all(buffer)}, {"y", all(buffer)}});
  const Recorder in_place(prepared(text, {.placements = {{"y", {.replaces = "x"}}}}), {{"x", all(buffer)}});
  application.run([&](VkCommandBuffer commands) {
    for (const Recorder& recorder : {beside, in_place}) recorder.record_setup(commands), recorder.record(commands);
  });
  CHECK(close(buffer.as<float>(), Floats{10, 8, 6, 4, 2, 10, 8, 6, 4, 2, 9}));
}

TEST_CASE_FIXTURE(Embedded, "what would corrupt memory or read garbage is refused") {
  const Executable executable = prepared();
  const auto in = holding(x), filter = holding(k), out = holding(Floats(300));
  const auto message = [&](const std::vector<Resource>& last, const std::vector<BufferRange>& scratch = {}) {
    std::vector<Resource> resources{{"x", all(in)}, {"k", all(filter)}};
    resources.insert(resources.end(), last.begin(), last.end());
    return failure_of(Fault::Usage, [&] { Recorder(executable, resources, scratch); });
  };
  CHECK(message({}) == "no resource is given for 'y'");
  CHECK(message({{"y", all(filter)}}) == "cannot bind 'y': it needs 1024 bytes, and its range has 64");
  CHECK(message({{"y", BufferRange{}}}) == "cannot bind 'y': its VkBuffer is null");
  CHECK(message({{"y", BufferRange{out.handle, 0, VK_WHOLE_SIZE}}}) ==
        "cannot bind 'y': give its size in bytes, not VK_WHOLE_SIZE");
  CHECK(message({{"y", BufferRange{out.handle, 2, 1024}}})
            .ends_with("not at 2; an array's placement may have any offset"));
  CHECK(message({{"y", all(in)}}) ==
        "cannot bind 'y': it overlaps 'x', and one of them is written; to work in place, "
        "compile with a placement that replaces the input");
  CHECK(message({{"y", all(out)}}, {all(filter)}) ==
        "cannot bind 'scratch': the ranges do not hold it; one of " +
            std::to_string(needs_of(executable.program()).scratch_bytes) + " bytes would");

  const Recorder recorder(executable, {{"x", all(in)}, {"k", all(filter)}, {"y", all(out)}});
  CHECK(failure_of(Fault::Usage, [&] {
          recorder.with({{"k", all(filter)}});
        }) == "'k' is a const, which needs a setup of its own: make a new Recorder");
  application.run([&](VkCommandBuffer commands) {
    CHECK(failure_of(Fault::Usage, [&] { recorder.record(commands); }) ==
          "record_setup must come before the first run");
    recorder.record_setup(commands);
    CHECK(failure_of(Fault::Usage, [&] {
            recorder.record(commands, {{"g", 1}});
          }) == "the program has no param 'g'");
  });
}

TEST_CASE_FIXTURE(Embedded,
                  "an adopted device keeps a NaN without float controls" * doctest::test_suite("drivers")) {
  VulkanDevice with_queue = handles();
  with_queue.queue = application.queue;
  const Floats values{NAN, 2};
  Floats y(2);
  Pipeline("input x: f32[2]\noutput y = x * (x > 0)").run(adopt_device(with_queue), {{"x", values}, {"y", y}});
  CHECK((std::isnan(y[0]) && y[1] == 2));
}

TEST_CASE_FIXTURE(Embedded, "an adopted device has only the features and the queue that it was given") {
  const Pipeline wide("input x: f64[4]\noutput y = 2 * x");
  const Program program = wide.compile({}, profile_named("minimal"));
  CHECK(features_of(program).shaderFloat64);
  CHECK(failure_of(Fault::Device, [&] { Executable(adopt_device(handles()), program); }) ==
        "the program needs f64, which the device does not have");

  Floats y(256);
  const Arguments arguments{{"x", x}, {"k", k}, {"y", y}};
  CHECK(failure_of(Fault::Usage, [&] { prepared().run(arguments); }) ==
        "the device was adopted without a queue, so Faltung can only record for it");
  VulkanDevice with_queue = handles();
  with_queue.queue = application.queue;
  Pipeline(two_kernels).run(adopt_device(with_queue), arguments);
  CHECK(close(y, circular_reference(x, k)));
}

TEST_CASE_FIXTURE(Embedded, "C records as C++ does") {
  const auto in = holding(x), filter = holding(k), out = holding(Floats(256));
  const std::array<faltung_buffer_range, 3> ranges{
      {{in.handle, 0, 1024}, {filter.handle, 0, 64}, {out.handle, 0, 1024}}};
  const std::array<faltung_resource, 3> resources{
      {{"x", 1, &ranges[0]}, {"k", 1, &ranges[1]}, {"y", 1, &ranges[2]}}};
  const faltung_vulkan_device vulkan{application.physical, application.device, {}, application.queue_family};
  faltung_limits limits;
  faltung_pipeline* pipeline = nullptr;
  faltung_program* program = nullptr;
  faltung_device* device = nullptr;
  faltung_executable* executable = nullptr;
  faltung_recorder *first = nullptr, *second = nullptr;
  REQUIRE(faltung_limits_of(application.physical, &limits, nullptr) == FALTUNG_OK);
  REQUIRE(faltung_pipeline_create(two_kernels, nullptr, &pipeline, nullptr) == FALTUNG_OK);
  REQUIRE(faltung_pipeline_compile(pipeline, 0, nullptr, &limits, &program, nullptr) == FALTUNG_OK);
  CHECK(faltung_program_needs(program).scratch_bytes > 0);
  CHECK(faltung_program_port(program, 2).role == FALTUNG_OUTPUT);
  CHECK(faltung_program_port(program, 3).name == nullptr);
  REQUIRE(faltung_device_adopt(&vulkan, nullptr, &device, nullptr) == FALTUNG_OK);
  REQUIRE(faltung_executable_create(device, program, &executable, nullptr) == FALTUNG_OK);
  REQUIRE(faltung_recorder_create(executable, 3, resources.data(), 0, nullptr, &first, nullptr) == FALTUNG_OK);
  REQUIRE(faltung_recorder_with(first, 1, resources.data(), &second, nullptr) == FALTUNG_OK);
  faltung_device_free(device), faltung_pipeline_free(pipeline), faltung_program_free(program);
  faltung_executable_free(executable), faltung_recorder_free(first);

  application.run([&](VkCommandBuffer commands) {
    const faltung_param gain{"gain", 3};
    CHECK(faltung_recorder_record_setup(second, commands, nullptr) == FALTUNG_OK);
    CHECK(faltung_recorder_record(second, commands, 1, &gain, nullptr) == FALTUNG_OK);
  });
  faltung_recorder_free(second);
  CHECK(close(out.as<float>(), circular_reference(x, k, 3)));
}

}  // namespace
}  // namespace faltung
