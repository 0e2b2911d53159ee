/* Runs compiled programs, from C. This header and vulkan.h need only the runtime library.
 *
 * Each handle stands for the C++ class of its name, whose header states the contract. A function that can fail
 * returns a status. If it fails it sets its result to NULL and, unless `error` is NULL, sets `*error` to something
 * that the caller frees. Handles may be freed in any order, and freeing NULL does nothing. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "faltung/file.h"
#include "faltung/visibility.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum faltung_status {
  FALTUNG_OK = 0,
  FALTUNG_ERROR_PROGRAM = 1, /* A fault in the program or its data. */
  FALTUNG_ERROR_USAGE = 2,
  FALTUNG_ERROR_DEVICE = 3, /* There is none, or it is too small, out of memory or lost. */
  FALTUNG_ERROR_HOST_MEMORY = 4,
  FALTUNG_ERROR_INTERNAL = 5
} faltung_status;

typedef enum faltung_storage {
  FALTUNG_BOOL,
  FALTUNG_U8,
  FALTUNG_U16,
  FALTUNG_I16,
  FALTUNG_I32,
  FALTUNG_F16,
  FALTUNG_F32,
  FALTUNG_F64,
  FALTUNG_C64,
  FALTUNG_C128,
  FALTUNG_I64,
  FALTUNG_I8,
  FALTUNG_BF16
} faltung_storage;

typedef enum faltung_role { FALTUNG_INPUT, FALTUNG_CONST, FALTUNG_OUTPUT } faltung_role;

typedef enum faltung_backend { FALTUNG_VULKAN, FALTUNG_CUDA, FALTUNG_OPENCL } faltung_backend;

typedef struct faltung_error faltung_error;
typedef struct faltung_device faltung_device;
typedef struct faltung_array faltung_array;
typedef struct faltung_program faltung_program;
typedef struct faltung_executable faltung_executable;

/* Lives as long as the error. */
FALTUNG_API const char* faltung_error_message(const faltung_error* error);
FALTUNG_API void faltung_error_free(faltung_error* error);

/* In all options, zero is the default, and so is a NULL pointer to them. */
typedef struct faltung_cache_options {
  int disabled;
  const char* folder;
  int64_t max_bytes;
} faltung_cache_options;

typedef struct faltung_device_options {
  int use_index; /* Or else the best device is taken. */
  int index;
  int validate;
  faltung_cache_options cache;
} faltung_device_options;

typedef struct faltung_limits {
  int64_t shared_bytes;
  int64_t threads;
  int64_t max_groups[3];
  int64_t max_binding_bytes;
  int64_t max_bindings;
  int64_t memory_bytes;
  int64_t subgroup;
  int f64;
  int i64;
} faltung_limits;

FALTUNG_API faltung_status faltung_device_open(const faltung_device_options* options, faltung_device** device,
                                               faltung_error** error);
/* The index then counts that back end's devices: on CUDA it is the ordinal. */
FALTUNG_API faltung_status faltung_device_open_backend(faltung_backend backend,
                                                       const faltung_device_options* options,
                                                       faltung_device** device, faltung_error** error);
FALTUNG_API faltung_backend faltung_device_backend(const faltung_device* device);
FALTUNG_API void* faltung_device_native_context(const faltung_device* device);
FALTUNG_API int faltung_device_is_lost(const faltung_device* device);
/* Lives as long as the device. */
FALTUNG_API const char* faltung_device_name(const faltung_device* device);
FALTUNG_API faltung_limits faltung_device_limits(const faltung_device* device);
FALTUNG_API void faltung_device_free(faltung_device* device);

FALTUNG_API faltung_status faltung_array_create(const faltung_device* device, faltung_storage storage, size_t rank,
                                                const int64_t* shape, faltung_array** array, faltung_error** error);
FALTUNG_API faltung_status faltung_array_write(faltung_array* array, const void* data, size_t bytes,
                                               faltung_error** error);
FALTUNG_API faltung_status faltung_array_read(const faltung_array* array, void* data, size_t bytes,
                                              faltung_error** error);
FALTUNG_API void faltung_array_free(faltung_array* array);

/* Its pointers live as long as the program. */
typedef struct faltung_port {
  const char* name;
  faltung_role role;
  faltung_storage storage;
  size_t rank;
  const int64_t* shape;
} faltung_port;

typedef struct faltung_needs {
  faltung_limits limits;
  int storage_images;
  int64_t scratch_bytes;
  int64_t setup_bytes;
} faltung_needs;

FALTUNG_API faltung_status faltung_program_load_files(size_t count, const faltung_file* files,
                                                      faltung_program** program, faltung_error** error);
FALTUNG_API faltung_status faltung_program_load(const char* folder, faltung_program** program,
                                                faltung_error** error);
FALTUNG_API faltung_needs faltung_program_needs(const faltung_program* program);
/* The name is NULL for an index past the last port. */
FALTUNG_API faltung_port faltung_program_port(const faltung_program* program, size_t index);
FALTUNG_API void faltung_program_free(faltung_program* program);

/* A host array if it has `data`, a device array if it has `array`, and otherwise the number. */
typedef struct faltung_argument {
  const char* name;
  const void* data; /* An output's is written. */
  size_t bytes;
  faltung_storage storage;
  size_t rank;
  const int64_t* shape; /* NULL for a flat array. */
  const faltung_array* array;
  double number;
} faltung_argument;

FALTUNG_API faltung_status faltung_executable_create(const faltung_device* device, const faltung_program* program,
                                                     faltung_executable** executable, faltung_error** error);
FALTUNG_API faltung_status faltung_executable_run(const faltung_executable* executable, size_t count,
                                                  const faltung_argument* arguments, faltung_error** error);
FALTUNG_API faltung_status faltung_executable_at(const faltung_executable* executable, size_t count,
                                                 const faltung_argument* extents, faltung_executable** sized,
                                                 faltung_error** error);

/* The caller's memory on a CUDA or OpenCL device if it has `data`, and otherwise the number. */
typedef struct faltung_view {
  const char* name;
  void* data;
  faltung_storage storage;
  size_t rank;
  const int64_t* shape;
  const int64_t* strides; /* In elements. NULL for C order with no gaps. */
  double number;
} faltung_view;

typedef struct faltung_launch_options {
  void* stream;
  void* scratch;
  int64_t scratch_bytes;
} faltung_launch_options;

FALTUNG_API faltung_status faltung_executable_launch(const faltung_executable* executable, size_t count,
                                                     const faltung_view* views,
                                                     const faltung_launch_options* options, faltung_error** error);
FALTUNG_API faltung_status faltung_executable_scratch_bytes(const faltung_executable* executable, int64_t* bytes,
                                                            faltung_error** error);
FALTUNG_API faltung_status faltung_executable_bind(const faltung_executable* executable, size_t count,
                                                   const faltung_view* consts, void* stream,
                                                   faltung_executable** bound, faltung_error** error);
FALTUNG_API void faltung_executable_free(faltung_executable* executable);

#ifdef __cplusplus
}
#endif
