// faltung/faltung.h
#include "api/build.h"
#include "faltung/faltung.h"
#include "faltung/faltung.hpp"
#include "runtime/c/boundary.h"

using namespace faltung;
using namespace faltung::c;

struct faltung_pipeline {
  Pipeline value;
};

struct faltung_streamer {
  Streamer value;
};

namespace {

template <class Value>
void add_once(std::map<std::string, Value>& all, const std::string& name, Value value) {
  if (!all.emplace(name, std::move(value)).second) throw Error(Fault::Usage, "'" + name + "' is given twice");
}

Placement placement_of(const faltung_placement& given) {
  Placement placement{.strides = integers_of(given.strides, given.stride_count, "a placement's strides"),
                      .offset_bytes = given.offset_bytes,
                      .pieces = integers_of(given.pieces, given.piece_count, "a placement's pieces"),
                      .replaces = given.replaces ? given.replaces : ""};
  if (const int image = checked(given.image, FALTUNG_SAMPLED, "faltung_image_format"); image != FALTUNG_NO_IMAGE)
    placement.image = static_cast<ImageFormat>(image - FALTUNG_R32F);
  return placement;
}

PipelineOptions options_of(const faltung_pipeline_options& given) {
  PipelineOptions options{.cache = from_c(given.cache)};
  if (given.name) options.name = given.name;
  if (given.import_folder) options.imports = imports_from(given.import_folder);
  if (given.limits) options.limits = from_c(*given.limits);
  for (const faltung_placement& placement : list_of(given.placements, given.placement_count, "placements"))
    add_once(options.placements, required(placement.name, "a placement's name"), placement_of(placement));
  return options;
}

Sizes sizes_of(const faltung_size* sizes, size_t count) {
  Sizes all;
  for (const faltung_size& size : list_of(sizes, count, "sizes"))
    add_once(all, required(size.name, "a size's name"), size.value);
  return all;
}

}  // namespace

const char* faltung_version() { return build_version; }

faltung_status faltung_pipeline_create(const char* text, const faltung_pipeline_options* options,
                                       faltung_pipeline** pipeline, faltung_error** error) {
  return make_handle(pipeline, error, [&] {
    return Pipeline(required(text, "text"), options ? options_of(*options) : PipelineOptions());
  });
}

faltung_status faltung_pipeline_run(const faltung_pipeline* pipeline, const faltung_device* device, size_t count,
                                    const faltung_argument* arguments, faltung_error** error) {
  return guarded(error, [&] {
    required(pipeline, "pipeline")->value.run(required(device, "device")->value, arguments_of(arguments, count));
  });
}

faltung_status faltung_pipeline_launch(const faltung_pipeline* pipeline, const faltung_device* device, size_t count,
                                       const faltung_view* views, const faltung_launch_options* options,
                                       faltung_error** error) {
  return guarded(error, [&] {
    required(pipeline, "pipeline")
        ->value.launch(required(device, "device")->value, arguments_of(views, count), from_c(options));
  });
}

faltung_status faltung_pipeline_prepare(const faltung_pipeline* pipeline, const faltung_device* device,
                                        size_t count, const faltung_view* views, faltung_executable** executable,
                                        faltung_error** error) {
  return make_handle(executable, error, [&] {
    return required(pipeline, "pipeline")
        ->value.prepare_for(required(device, "device")->value, arguments_of(views, count));
  });
}

faltung_status faltung_pipeline_compile(const faltung_pipeline* pipeline, size_t count, const faltung_size* sizes,
                                        const faltung_limits* limits, faltung_program** program,
                                        faltung_error** error) {
  return make_handle(program, error, [&] {
    return required(pipeline, "pipeline")
        ->value.compile(sizes_of(sizes, count), from_c(*required(limits, "limits")));
  });
}

faltung_status faltung_pipeline_export(const faltung_pipeline* pipeline, const char* folder, const char* target,
                                       size_t count, const faltung_size* sizes, faltung_error** error) {
  return guarded(error, [&] {
    required(pipeline, "pipeline")
        ->value.export_folder(required(folder, "folder"), required(target, "target"), sizes_of(sizes, count));
  });
}

faltung_status faltung_pipeline_tune(const faltung_pipeline* pipeline, const faltung_device* device, size_t count,
                                     const faltung_size* sizes, const char* folder, faltung_tune_report* report,
                                     faltung_error** error) {
  return guarded(error, [&] {
    const TuneReport found =
        required(pipeline, "pipeline")
            ->value.tune(required(device, "device")->value, sizes_of(sizes, count), folder ? folder : "");
    if (report) *report = {found.default_ms, found.tuned_ms, found.tried, found.rejected};
  });
}

faltung_status faltung_pipeline_vjp(const faltung_pipeline* pipeline, size_t wanted_count,
                                    const char* const* wanted, size_t count, const faltung_size* sizes,
                                    faltung_pipeline** backward, faltung_error** error) {
  return make_handle(backward, error, [&] {
    std::vector<std::string> names;
    for (const char* name : list_of(wanted, wanted_count, "wanted"))
      names.emplace_back(required(name, "a wanted name"));
    return required(pipeline, "pipeline")->value.vjp(names, sizes_of(sizes, count));
  });
}

void faltung_pipeline_free(faltung_pipeline* pipeline) { delete pipeline; }

faltung_status faltung_streamer_create(const faltung_pipeline* pipeline, const faltung_device* device,
                                       faltung_streamer** streamer, faltung_error** error) {
  return make_handle(streamer, error, [&] {
    return Streamer(required(pipeline, "pipeline")->value, required(device, "device")->value);
  });
}

faltung_status faltung_streamer_run(faltung_streamer* streamer, size_t count, const faltung_argument* arguments,
                                    faltung_error** error) {
  return guarded(error, [&] { required(streamer, "streamer")->value.run(arguments_of(arguments, count)); });
}

faltung_status faltung_streamer_launch(faltung_streamer* streamer, size_t count, const faltung_view* views,
                                       const faltung_launch_options* options, faltung_error** error) {
  return guarded(
      error, [&] { required(streamer, "streamer")->value.launch(arguments_of(views, count), from_c(options)); });
}

void faltung_streamer_reset(faltung_streamer* streamer) {
  if (streamer) streamer->value.reset();
}

void faltung_streamer_free(faltung_streamer* streamer) { delete streamer; }
