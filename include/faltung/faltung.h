/* Faltung for C: from the text of a pipeline to its results. runtime.h states the conventions. */
#pragma once

#include "faltung/runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct faltung_pipeline faltung_pipeline;
typedef struct faltung_streamer faltung_streamer;

typedef enum faltung_image_format {
  FALTUNG_NO_IMAGE,
  FALTUNG_R32F,
  FALTUNG_RGBA8,
  FALTUNG_RGBA16F,
  FALTUNG_RGBA32F,
  FALTUNG_R11G11B10F,
  FALTUNG_RGB10A2,
  FALTUNG_BGRA8,
  FALTUNG_R16F,
  FALTUNG_RG16F,
  FALTUNG_RG32F,
  FALTUNG_SAMPLED
} faltung_image_format;

typedef struct faltung_placement {
  const char* name;
  size_t stride_count;
  const int64_t* strides;
  int64_t offset_bytes;
  size_t piece_count;
  const int64_t* pieces;
  const char* replaces;
  faltung_image_format image;
} faltung_placement;

typedef struct faltung_pipeline_options {
  const char* name;
  size_t placement_count;
  const faltung_placement* placements;
  const faltung_limits* limits;
  faltung_cache_options cache;
  const char* import_folder; /* Without it, `import` is an error. */
} faltung_pipeline_options;

typedef struct faltung_size {
  const char* name;
  int64_t value;
} faltung_size;

typedef struct faltung_tune_report {
  double default_ms;
  double tuned_ms;
  int tried;
  int rejected;
} faltung_tune_report;

FALTUNG_API const char* faltung_version(void);

FALTUNG_API faltung_status faltung_pipeline_create(const char* text, const faltung_pipeline_options* options,
                                                   faltung_pipeline** pipeline, faltung_error** error);
FALTUNG_API faltung_status faltung_pipeline_run(const faltung_pipeline* pipeline, const faltung_device* device,
                                                size_t count, const faltung_argument* arguments,
                                                faltung_error** error);
FALTUNG_API faltung_status faltung_pipeline_launch(const faltung_pipeline* pipeline, const faltung_device* device,
                                                   size_t count, const faltung_view* views,
                                                   const faltung_launch_options* options, faltung_error** error);
/* As Pipeline::prepare_for. Numbers alone can give the sizes. */
FALTUNG_API faltung_status faltung_pipeline_prepare(const faltung_pipeline* pipeline, const faltung_device* device,
                                                    size_t count, const faltung_view* views,
                                                    faltung_executable** executable, faltung_error** error);
/* The program is for Vulkan. */
FALTUNG_API faltung_status faltung_pipeline_compile(const faltung_pipeline* pipeline, size_t count,
                                                    const faltung_size* sizes, const faltung_limits* limits,
                                                    faltung_program** program, faltung_error** error);
FALTUNG_API faltung_status faltung_pipeline_export(const faltung_pipeline* pipeline, const char* folder,
                                                   const char* target, size_t count, const faltung_size* sizes,
                                                   faltung_error** error);
/* The folder and the report may be NULL. */
FALTUNG_API faltung_status faltung_pipeline_tune(const faltung_pipeline* pipeline, const faltung_device* device,
                                                 size_t count, const faltung_size* sizes, const char* folder,
                                                 faltung_tune_report* report, faltung_error** error);
/* As Pipeline::vjp, by the `wanted_count` names in `wanted`. */
FALTUNG_API faltung_status faltung_pipeline_vjp(const faltung_pipeline* pipeline, size_t wanted_count,
                                                const char* const* wanted, size_t count, const faltung_size* sizes,
                                                faltung_pipeline** backward, faltung_error** error);
FALTUNG_API void faltung_pipeline_free(faltung_pipeline* pipeline);

/* As Streamer: it keeps a program's `state` arrays from run to run. */
FALTUNG_API faltung_status faltung_streamer_create(const faltung_pipeline* pipeline, const faltung_device* device,
                                                   faltung_streamer** streamer, faltung_error** error);
FALTUNG_API faltung_status faltung_streamer_run(faltung_streamer* streamer, size_t count,
                                                const faltung_argument* arguments, faltung_error** error);
FALTUNG_API faltung_status faltung_streamer_launch(faltung_streamer* streamer, size_t count,
                                                   const faltung_view* views, const faltung_launch_options* options,
                                                   faltung_error** error);
FALTUNG_API void faltung_streamer_reset(faltung_streamer* streamer);
FALTUNG_API void faltung_streamer_free(faltung_streamer* streamer);

#ifdef __cplusplus
}
#endif
