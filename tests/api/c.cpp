// The C interface.
#include <utility>

#include "faltung/faltung.h"
#include "tests/api/support.h"

namespace faltung {
namespace {

struct C {
  C() {
    REQUIRE(faltung_device_open(nullptr, &device, &error) == FALTUNG_OK);
    REQUIRE(faltung_pipeline_create(circular, nullptr, &pipeline, &error) == FALTUNG_OK);
  }
  ~C() { faltung_device_free(device), faltung_pipeline_free(pipeline); }

  std::string take_message() {
    std::string message = faltung_error_message(error);
    faltung_error_free(std::exchange(error, nullptr));
    return message;
  }

  faltung_device* device = nullptr;
  faltung_pipeline* pipeline = nullptr;
  faltung_error* error = nullptr;
};

TEST_CASE_FIXTURE(C, "a streamer keeps a state until it is reset") {
  faltung_pipeline* summing = nullptr;
  faltung_streamer* streamer = nullptr;
  REQUIRE(faltung_pipeline_create("input x: f32[N]\nstate sums: f32[N]\nsums = sums + x\noutput y = sums", nullptr,
                                  &summing, &error) == FALTUNG_OK);
  REQUIRE(faltung_streamer_create(summing, device, &streamer, &error) == FALTUNG_OK);
  faltung_pipeline_free(summing);
  const Floats x{1, 2};
  Floats y(2);
  const std::array<faltung_argument, 2> arguments{
      {{"x", x.data(), 8, FALTUNG_F32}, {"y", y.data(), 8, FALTUNG_F32}}};
  for (int i = 0; i < 2; ++i) CHECK(faltung_streamer_run(streamer, 2, arguments.data(), &error) == FALTUNG_OK);
  CHECK(faltung_streamer_run(streamer, 1, arguments.data(), nullptr) != FALTUNG_OK);
  CHECK(faltung_streamer_run(streamer, 2, arguments.data(), &error) == FALTUNG_OK);
  CHECK(y == Floats{3, 6});
  faltung_streamer_reset(streamer);
  CHECK(faltung_streamer_run(streamer, 2, arguments.data(), &error) == FALTUNG_OK);
  CHECK(y == x);
  faltung_streamer_free(streamer);
}

TEST_CASE_FIXTURE(C, "C gets a backward pass, and sets a complex param by its parts") {
  faltung_pipeline *forward = nullptr, *backward = nullptr;
  REQUIRE(faltung_pipeline_create("input x: f32[N]\nparam z = 1j\noutput y = imag(z) * x * x", nullptr, &forward,
                                  &error) == FALTUNG_OK);
  const char* wanted = "x";
  REQUIRE(faltung_pipeline_vjp(forward, 1, &wanted, 0, nullptr, &backward, &error) == FALTUNG_OK);
  const Floats x{1, 2}, seed{1, -1};
  Floats slope(2);
  std::array<faltung_argument, 4> arguments{{{"x", x.data(), 8, FALTUNG_F32},
                                             {"d_y", seed.data(), 8, FALTUNG_F32},
                                             {"d_x", slope.data(), 8, FALTUNG_F32},
                                             {.name = "z.imag", .number = 3}}};
  CHECK(faltung_pipeline_run(backward, device, 4, arguments.data(), &error) == FALTUNG_OK);
  CHECK(slope == Floats{6, -12});
  arguments[3].name = "z";
  CHECK(faltung_pipeline_run(backward, device, 4, arguments.data(), nullptr) != FALTUNG_OK);
  faltung_pipeline_free(forward);
  faltung_pipeline_free(backward);
}

TEST_CASE_FIXTURE(C, "C runs pipelines and exported folders on host and device arrays") {
  const Floats x = noise(48, 1), k = noise(16, 2);
  Floats y(48);
  const std::array<int64_t, 2> shape{3, 16};
  faltung_array* array = nullptr;
  REQUIRE(faltung_array_create(device, FALTUNG_F32, 2, shape.data(), &array, &error) == FALTUNG_OK);
  std::array<faltung_argument, 4> arguments{{{"x", x.data(), 192, FALTUNG_F32, 2, shape.data()},
                                             {"k", k.data(), 64, FALTUNG_F32},
                                             {.name = "y", .array = array},
                                             {.name = "gain", .number = 2}}};
  CHECK(faltung_pipeline_run(pipeline, device, 4, arguments.data(), &error) == FALTUNG_OK);
  CHECK(faltung_array_read(array, y.data(), 192, &error) == FALTUNG_OK);
  CHECK(close(y, circular_reference(x, k, 2)));

  const TemporaryFolder folder;
  const std::array<faltung_size, 2> sizes{{{"B", 3}, {"N", 16}}};
  faltung_program* program = nullptr;
  faltung_executable* executable = nullptr;
  REQUIRE(faltung_pipeline_export(pipeline, folder.path.c_str(), "spirv", 2, sizes.data(), &error) == FALTUNG_OK);
  REQUIRE(faltung_program_load(folder.path.c_str(), &program, &error) == FALTUNG_OK);
  REQUIRE(faltung_executable_create(device, program, &executable, &error) == FALTUNG_OK);
  CHECK(faltung_array_write(array, x.data(), 192, &error) == FALTUNG_OK);
  arguments[0] = {.name = "x", .array = array};
  arguments[2] = {"y", y.data(), 192, FALTUNG_F32};
  CHECK(faltung_executable_run(executable, 3, arguments.data(), &error) == FALTUNG_OK);
  CHECK(close(y, circular_reference(x, k)));
  faltung_executable_free(executable), faltung_program_free(program), faltung_array_free(array);
}

TEST_CASE_FIXTURE(C, "C gets a status and a message for every failure") {
  const faltung_pipeline_options options{.name = "a.fal"};
  faltung_pipeline* other = pipeline;
  CHECK(faltung_pipeline_create("output y = z", &options, &other, &error) == FALTUNG_ERROR_PROGRAM);
  CHECK(other == nullptr);
  CHECK(take_message().starts_with("a.fal:1:12: error: "));
  CHECK(faltung_pipeline_create(nullptr, nullptr, &other, &error) == FALTUNG_ERROR_USAGE);
  CHECK(take_message() == "text is NULL");
  CHECK(faltung_pipeline_create(circular, nullptr, nullptr, nullptr) == FALTUNG_ERROR_USAGE);
  CHECK(faltung_pipeline_run(pipeline, device, 2, nullptr, &error) == FALTUNG_ERROR_USAGE);
  CHECK(take_message() == "arguments is NULL");

  faltung_array* array = nullptr;
  CHECK(faltung_array_create(device, static_cast<faltung_storage>(15), 0, nullptr, &array, &error) ==
        FALTUNG_ERROR_USAGE);
  CHECK(take_message() == "15 is no faltung_storage");
  const faltung_device_options absent{.use_index = 1, .index = 99};
  faltung_device* none = nullptr;
  CHECK(faltung_device_open(&absent, &none, &error) == FALTUNG_ERROR_DEVICE);
  CHECK(take_message().starts_with("there is no device 99"));
}

}  // namespace
}  // namespace faltung
