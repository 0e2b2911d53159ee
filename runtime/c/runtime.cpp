// faltung/runtime.h
#include "runtime/c/boundary.h"

using namespace faltung;
using namespace faltung::c;

static_assert(FALTUNG_BF16 == static_cast<int>(Storage::BF16) && FALTUNG_OUTPUT == static_cast<int>(Role::Output) &&
              FALTUNG_ERROR_DEVICE == static_cast<int>(Fault::Device));

static_assert(FALTUNG_OPENCL == static_cast<int>(Backend::OpenCl));

namespace {

Device open_device(std::optional<Backend> backend, const faltung_device_options* options) {
  const faltung_device_options given = options ? *options : faltung_device_options{};
  return Device({.index = given.use_index != 0 ? std::optional(given.index) : std::nullopt,
                 .validate = given.validate != 0,
                 .cache = from_c(given.cache),
                 .backend = backend});
}

}  // namespace

faltung_status faltung_device_open(const faltung_device_options* options, faltung_device** device,
                                   faltung_error** error) {
  return make_handle(device, error, [&] { return open_device({}, options); });
}

faltung_status faltung_device_open_backend(faltung_backend backend, const faltung_device_options* options,
                                           faltung_device** device, faltung_error** error) {
  return make_handle(device, error, [&] {
    return open_device(static_cast<Backend>(checked(backend, FALTUNG_OPENCL, "faltung_backend")), options);
  });
}

faltung_backend faltung_device_backend(const faltung_device* device) {
  return device ? static_cast<faltung_backend>(device->value.backend()) : FALTUNG_VULKAN;
}

void* faltung_device_native_context(const faltung_device* device) {
  return device ? device->value.native_context() : nullptr;
}

int faltung_device_is_lost(const faltung_device* device) { return device && device->value.is_lost(); }

const char* faltung_device_name(const faltung_device* device) {
  return device ? device->value.info().name.c_str() : "";
}

faltung_limits faltung_device_limits(const faltung_device* device) {
  return device ? to_c(device->value.limits()) : faltung_limits{};
}

void faltung_device_free(faltung_device* device) { delete device; }

faltung_status faltung_array_create(const faltung_device* device, faltung_storage storage, size_t rank,
                                    const int64_t* shape, faltung_array** array, faltung_error** error) {
  return make_handle(array, error, [&] {
    return DeviceArray(required(device, "device")->value,
                       static_cast<Storage>(checked(storage, FALTUNG_BF16, "faltung_storage")),
                       integers_of(shape, rank, "shape"));
  });
}

faltung_status faltung_array_write(faltung_array* array, const void* data, size_t bytes, faltung_error** error) {
  return guarded(error, [&] {
    required(array, "array")->value.write({static_cast<const std::byte*>(required(data, "data")), bytes});
  });
}

faltung_status faltung_array_read(const faltung_array* array, void* data, size_t bytes, faltung_error** error) {
  return guarded(error, [&] {
    required(array, "array")->value.read({static_cast<std::byte*>(required(data, "data")), bytes});
  });
}

void faltung_array_free(faltung_array* array) { delete array; }

faltung_status faltung_program_load_files(size_t count, const faltung_file* files, faltung_program** program,
                                          faltung_error** error) {
  return make_handle(program, error, [&] { return load_program(list_of(files, count, "files")); });
}

faltung_status faltung_program_load(const char* folder, faltung_program** program, faltung_error** error) {
  return make_handle(program, error, [&] { return load_program(required(folder, "folder")); });
}

faltung_needs faltung_program_needs(const faltung_program* program) {
  faltung_needs result{};
  guarded(nullptr, [&] {
    const Needs needs = needs_of(required(program, "program")->value);
    result = {to_c(needs.limits), needs.storage_images, needs.scratch_bytes, needs.setup_bytes};
  });
  return result;
}

faltung_port faltung_program_port(const faltung_program* program, size_t index) {
  if (!program || index >= program->value.ports.size()) return {};
  const Port& port = program->value.ports[index];
  return {port.name.c_str(), static_cast<faltung_role>(port.role), static_cast<faltung_storage>(port.storage),
          port.shape.size(), port.shape.data()};
}

void faltung_program_free(faltung_program* program) { delete program; }

faltung_status faltung_executable_create(const faltung_device* device, const faltung_program* program,
                                         faltung_executable** executable, faltung_error** error) {
  return make_handle(executable, error, [&] {
    return Executable(required(device, "device")->value, required(program, "program")->value);
  });
}

faltung_status faltung_executable_run(const faltung_executable* executable, size_t count,
                                      const faltung_argument* arguments, faltung_error** error) {
  return guarded(error, [&] { required(executable, "executable")->value.run(arguments_of(arguments, count)); });
}

faltung_status faltung_executable_at(const faltung_executable* executable, size_t count,
                                     const faltung_argument* extents, faltung_executable** sized,
                                     faltung_error** error) {
  return make_handle(sized, error,
                     [&] { return required(executable, "executable")->value.at(arguments_of(extents, count)); });
}

faltung_status faltung_executable_launch(const faltung_executable* executable, size_t count,
                                         const faltung_view* views, const faltung_launch_options* options,
                                         faltung_error** error) {
  return guarded(error, [&] {
    required(executable, "executable")->value.launch(arguments_of(views, count), from_c(options));
  });
}

faltung_status faltung_executable_scratch_bytes(const faltung_executable* executable, int64_t* bytes,
                                                faltung_error** error) {
  return guarded(error,
                 [&] { *required(bytes, "bytes") = required(executable, "executable")->value.scratch_bytes(); });
}

faltung_status faltung_executable_bind(const faltung_executable* executable, size_t count,
                                       const faltung_view* consts, void* stream, faltung_executable** bound,
                                       faltung_error** error) {
  return make_handle(bound, error, [&] {
    return required(executable, "executable")->value.bind(arguments_of(consts, count), stream);
  });
}

void faltung_executable_free(faltung_executable* executable) { delete executable; }
