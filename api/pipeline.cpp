#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "api/build.h"
#include "api/capacities.h"
#include "api/machine_of.h"
#include "api/memo.h"
#include "api/program_cache.h"
#include "api/split.h"
#include "api/stream.h"
#include "api/tune.h"
#include "api/tuning_store.h"
#include "api/veto.h"
#include "compiler/explain.h"
#include "compiler/export.h"
#include "compiler/save_memory.h"
#include "dsl/generic.h"
#include "dsl/vjp.h"
#include "ir/machines.h"
#include "program/needs.h"
#include "program/steps.h"
#include "runtime/executable.h"

namespace faltung {
namespace {

constexpr size_t remembered_shapes = 64;

using Shapes = std::map<std::string, Shape>;

/// What to compile for.
struct Request {
  Device device;
  Sizes sizes;
  std::map<std::string, Placement> views;  ///< The strides and offsets of the caller's memory.
  Patience patience = Patience::Some;
  Sizes capacity;  ///< With extents, if the program for these is to serve the sizes.

  void place(Options& options) const {
    for (const auto& [name, view] : views) {
      options.placements[name].strides = view.strides;
      options.placements[name].offset_bytes = view.offset_bytes;
    }
  }
  bool operator==(const Request&) const = default;
};

/// What that gave.
struct Prepared {
  int64_t memory_bytes = 0;
  int64_t planned_for = 0;               ///< The memory that was free.
  std::optional<Executable> executable;  ///< Nothing if the memory is more than the device has.
};

/// The code of a ring has its batch count, and it is much quicker than kernels for a capacity would be.
bool has_ring(const Prepared& prepared) {
  const auto is_ring = [](const Shader& shader) { return shader.name.starts_with(ring_prefix); };
  return prepared.executable && std::ranges::any_of(prepared.executable->program().shaders, is_ring);
}

dsl::Module checked_module(Source source, const Imports& imports) {
  dsl::Module module = dsl::parse(std::move(source), imports);
  dsl::check(module);
  return module;
}

/// Throws a usage Error for limits under which nothing could be planned.
Limits workable(Limits limits) {
  lower_limit(limits, "shared_bytes", limits.shared_bytes);
  lower_limit(limits, "threads", limits.threads);
  lower_limit(limits, "max_binding_bytes", limits.max_binding_bytes);
  lower_limit(limits, "max_bindings", limits.max_bindings);
  lower_limit(limits, "memory_bytes", limits.memory_bytes);
  Limits grid = limits;
  lower_limit(grid, "max_groups", std::ranges::min(limits.max_groups));
  return limits;
}

int64_t whole_number(const Argument& size) {
  const double* number = std::get_if<double>(&size.value);
  if (number && std::abs(*number) <= 0x1p53 && *number == std::trunc(*number)) return static_cast<int64_t>(*number);
  throw Error(Fault::Usage, fmt::format("'{}' is a size, which takes a whole number", size.name));
}

/// A flat array has a shape if its declaration has one axis.
std::optional<Shape> shape_of(const Argument& argument, const Declaration& declaration) {
  if (const auto* array = std::get_if<DeviceArray>(&argument.value)) return array->shape();
  if (const auto* borrowed = std::get_if<DeviceView>(&argument.value)) return borrowed->shape;
  const auto* view = std::get_if<HostView>(&argument.value);
  if (!view) return std::nullopt;
  if (view->shape || declaration.dimensions.size() != (declaration.any_rank() ? 2 : 1)) return view->shape;
  return Shape{view->bytes / bytes_of(view->storage)};
}

std::optional<Storage> storage_of(const Argument& argument) {
  if (const auto* array = std::get_if<DeviceArray>(&argument.value)) return array->storage();
  if (const auto* borrowed = std::get_if<DeviceView>(&argument.value)) return borrowed->storage;
  const auto* view = std::get_if<HostView>(&argument.value);
  return view ? std::optional(view->storage) : std::nullopt;
}

/// The arguments of a run, with what they say of sizes set apart.
struct Sorted {
  Sorted(const dsl::Module& module, const Arguments& arguments) {
    for (const Argument& argument : arguments) {
      if (module.is_size(argument.name)) {
        if (!sizes.emplace(argument.name, whole_number(argument)).second)
          throw Error(Fault::Usage, fmt::format("'{}' is given twice", argument.name));
        continue;
      }
      rest.push_back(argument);
      const Declaration* declaration = module.find(argument.name);
      if (!declaration) throw Error(Fault::Usage, fmt::format("the program has no name '{}'", argument.name));
      if (declaration->kind != Declaration::Kind::Input && declaration->kind != Declaration::Kind::Const) continue;
      if (std::optional<Shape> shape = shape_of(argument, *declaration)) shapes[argument.name] = std::move(*shape);
      if (const auto storage = storage_of(argument); storage && declaration->any_storage)
        storages[argument.name] = *storage;
    }
  }

  Sizes sizes;
  Shapes shapes;
  std::map<std::string, Storage> storages;
  Arguments rest;
};

Request request_for(const Pipeline& pipeline, const Device& device, const Sorted& sorted) {
  Request request{device, pipeline.sizes_for(sorted.shapes, sorted.sizes, sorted.storages)};
  for (const Argument& argument : sorted.rest) {
    const auto* view = std::get_if<DeviceView>(&argument.value);
    const Placement placement = view ? placement_of(*view, device.backend()) : Placement();
    if (placement != Placement() || (view && pipeline.options().placements.contains(argument.name)))
      request.views[argument.name] = placement;
  }
  return request;
}

/// Of the arrays that are on the device already.
int64_t resident_bytes(const Arguments& arguments) {
  int64_t bytes = 0;
  for (const Argument& argument : arguments) {
    if (const auto* array = std::get_if<DeviceArray>(&argument.value)) bytes += array->bytes();
    if (const auto* view = std::get_if<DeviceView>(&argument.value))
      bytes += element_count(view->shape) * bytes_of(view->storage);
  }
  return bytes;
}

}  // namespace

struct Pipeline::State {
  State(std::string text, PipelineOptions given)
      : options(std::move(given)),
        module(checked_module({options.name, std::move(text)}, options.imports)),
        cache(options.cache),
        tunings(options.cache) {}

  Limits within(const Limits& limits) const {
    Limits both = workable(options.limits ? intersect(limits, *options.limits) : limits);
    both.backend = limits.backend;
    return both;
  }

  /// For a run that includes `resident` bytes of arrays that are on the device.
  int64_t available(const Device& device, int64_t resident) const {
    return std::min(within(device.limits()).memory_bytes, device.free_memory() + resident);
  }

  Options options_for(const Limits& limits) const {
    return {.limits = limits,
            .placements = options.placements,
            .convolve = options.convolve,
            .primes = options.primes,
            .verify = options.verify};
  }

  Options options_for(const Device& device) const {
    Options result = options_for(within(device.limits()));
    result.machine = machine_of(device);
    return result;
  }

  /// The ports and params alone.
  std::shared_ptr<const Program> interface_for(const Sizes& sizes) {
    return interfaces.get(sizes, [&] {
      Graph graph = dsl::elaborate(module, {.sizes = sizes});
      return std::make_shared<const Program>(Program{std::move(graph.ports), std::move(graph.params)});
    });
  }

  /// The compiler is not told of `memory_bytes`, so that a program too large for it can still be measured.
  /// `compiler` becomes the options that the program was compiled with.
  Program compile_to_fit(const Request& request, Options& compiler, const Findings& tuned,
                         int64_t memory_bytes) const {
    const auto compile = [&](const Options& tried) {
      return compile_through(cache, module, request.sizes, tried, tuned);
    };
    Program program = compile(compiler);
    const std::optional<Options> lean = save_memory(program, compiler, memory_bytes, request.patience, compile);
    if (!lean) return program;
    compiler = *lean;
    return compile(compiler);
  }

  Executable load(const Request& request, Program program, const Options& compiler, const Findings& tuned,
                  int64_t memory_bytes) const {
    Executable first(request.device, std::move(program));
    const std::vector<Allotment> allotments = allotments_of(first);
    if (allotments.empty()) return first;
    std::optional<Retry> second;  // It keeps the driver's kernels alive.
    std::optional<Program> other =
        verdict_through(cache, module, request.sizes, compiler, tuned, std::as_bytes(std::span(allotments)), [&] {
          const Graph graph = dsl::elaborate(module, {.sizes = request.sizes});
          const auto compile = [&](const Findings& findings) { return compile_tuned(graph, compiler, findings); };
          second = veto(first, compile(tuned).plan, compiler, tuned, compile);
          return second ? std::optional(second->compiled.program) : std::nullopt;
        });
    if (!other || bytes_needed(*other) > memory_bytes) return first;
    other->check_params = first.program().check_params;
    return {request.device, std::move(*other)};
  }

  /// The request with a capacity, if its sizes are best served by one. A run that might be short of memory is not.
  Request rounded(Request request, int64_t resident) {
    constexpr int64_t memory_to_spare = 16;
    if (!request.views.empty() || prepared.find(request)) return request;
    request.capacity = roundings.get(request, [&] {
      const std::optional<Sizes> capacity = capacities.round_up(module, request.sizes);
      if (!capacity || std::ranges::any_of(prepared.values(), has_ring)) return Sizes();
      const int64_t room = available(request.device, resident) / memory_to_spare;
      const bool fits = port_bytes(*interface_for(request.sizes)) <= room &&
                        bytes_at_capacity({request.device, *capacity}, resident) / 4 <= room;
      return fits ? *capacity : Sizes();
    });
    return request;
  }

  /// The most there is, if the limits or the placements allow no such program.
  int64_t bytes_at_capacity(const Request& request, int64_t resident) {
    return capacity_bytes.get(request, [&]() -> int64_t {
      try {
        return prepare(request, resident).memory_bytes;
      } catch (const Error&) {
        return INT64_MAX;
      }
    });
  }

  Prepared prepare_from_capacity(const Request& request, int64_t resident) {
    Prepared result = prepare({request.device, request.capacity, {}, request.patience}, resident);
    if (!result.executable) return result;
    Arguments extents;
    for (const auto& [name, value] : request.sizes) extents.emplace_back(name, value);
    result.executable = result.executable->at(extents);
    result.memory_bytes = bytes_needed(result.executable->program());
    return result;
  }

  /// With no `fresh` tuning, takes the one that is stored.
  Prepared prepare(const Request& request, int64_t resident, const std::optional<Findings>& fresh = {}) {
    return prepared.get(request, [&] {
      if (!request.capacity.empty()) return prepare_from_capacity(request, resident);
      const Device& device = request.device;
      Options compiler = options_for(device);
      const int64_t most = std::exchange(compiler.limits.memory_bytes, INT64_MAX);
      const Findings tuned = fresh ? *fresh : tunings.find({module, request.sizes, compiler, device.info()});
      request.place(compiler);
      const int64_t free = available(device, resident);
      Program program = compile_to_fit(request, compiler, tuned, free);
      Prepared result{bytes_needed(program), free};
      if (result.memory_bytes > most) return result;
      result.executable = load(request, std::move(program), compiler, tuned, free);
      result.memory_bytes = bytes_needed(result.executable->program());
      return result;
    });
  }

  /// A much slower plan is the last resort, after streaming.
  Prepared prepare_any(Request request, int64_t resident) {
    Prepared quick = prepare(request, resident);
    if (quick.executable && (quick.memory_bytes <= quick.planned_for || keeps_memory(*quick.executable) ||
                             quick.memory_bytes <= available(request.device, resident)))
      return quick;
    request.patience = Patience::Unlimited;
    const Prepared slow = prepare(request, resident);
    return slow.memory_bytes <= slow.planned_for ? slow : quick;
  }

  Executable executable_for(const Request& request, int64_t resident) {
    const Prepared result = prepare_any(request, resident);
    if (result.executable) return *result.executable;
    throw Error(Fault::Device, fmt::format("the program needs {} bytes of device memory, and the limit is {}",
                                           result.memory_bytes, within(request.device.limits()).memory_bytes));
  }

  Stream stream_for(const Pipeline& pipeline, const Request& request, int64_t resident) {
    const auto memory_for = [this, &request, resident](const Sizes& tried) {
      return prepare(tried == request.sizes ? request : Request{request.device, tried}, resident).memory_bytes;
    };
    return {pipeline,
            module,
            request.device,
            interface_for(request.sizes),
            available(request.device, resident),
            memory_for,
            [this, &request, resident] { return prepare_any(request, resident).memory_bytes; }};
  }

  /// Streams the run if the memory that is free calls for that and the program allows it.
  bool run_streamed(const Pipeline& pipeline, const Request& request, const Arguments& arguments) {
    const Device& device = request.device;
    const std::optional<Prepared> known = prepared.find(request);
    if (known && known->executable && keeps_memory(*known->executable)) return false;
    const int64_t resident = resident_bytes(arguments), free = available(device, resident);
    if (known && free < std::min(known->memory_bytes, known->planned_for)) prepared.forget(request);
    if (!stream_for(pipeline, request, resident).is_needed(request.sizes)) return false;
    make_room(device, nullptr);
    return stream_for(pipeline, request, resident).run(request.sizes, arguments);
  }

  /// Shapes that ran lately keep their memory, up to an eighth of the device's.
  void make_room(const Device& device, const Executable* running) const {
    int64_t room = within(device.limits()).memory_bytes / 8;
    for (const Prepared& other : prepared.values()) {
      if (!other.executable || other.executable->device() != device) continue;
      room -= other.memory_bytes;
      const bool runs = running && &other.executable->state() == &running->state();
      if (!runs && (room < 0 || !running)) other.executable->release_memory();
    }
  }

  const PipelineOptions options;
  const dsl::Module module;
  const DiskCache cache;
  const TuningStore tunings;
  Memo<std::pair<Shapes, Sizes>, Sizes> resolved{remembered_shapes};
  Memo<Sizes, std::shared_ptr<const Program>> interfaces{remembered_shapes};
  Memo<Request, Prepared> prepared{remembered_shapes};
  Capacities capacities;
  Memo<Request, Sizes> roundings{remembered_shapes};
  Memo<Request, int64_t> capacity_bytes{remembered_shapes};
};

std::string_view version() { return build_version; }

Pipeline::Pipeline(std::string text, PipelineOptions options)
    : state_(std::make_shared<State>(std::move(text), std::move(options))) {}

Pipeline Pipeline::vjp(const std::vector<std::string>& wanted, const Sizes& sizes) const {
  PipelineOptions backward = options();
  backward.name += " (backward)";
  std::erase_if(backward.placements, [&](const auto& placed) {
    const Declaration* array = state_->module.find(placed.first);
    return array && array->kind == Declaration::Kind::Output;
  });
  backward.imports = [files = imported()](const std::string& path) {
    return files.contains(path) ? std::optional(files.at(path)) : std::nullopt;
  };
  return Pipeline(dsl::vjp_text(state_->module, wanted, sizes), std::move(backward));
}

const Source& Pipeline::source() const { return *state_->module.source(); }
std::map<std::string, std::string> Pipeline::imported() const { return state_->module.imported(); }
const PipelineOptions& Pipeline::options() const { return state_->options; }
const std::vector<Declaration>& Pipeline::declarations() const { return state_->module.declarations(); }
const std::vector<std::string>& Pipeline::free_sizes() const { return state_->module.free_sizes(); }

Sizes Pipeline::sizes_for(const Shapes& shapes, const Sizes& given,
                          const std::map<std::string, Storage>& storages) const {
  const dsl::Module& module = state_->module;
  Sizes sizes = given;
  for (const auto& [name, storage] : storages) {
    const Declaration* array = module.find(name);
    if (!array) throw Error(Fault::Usage, fmt::format("the program has no name '{}'", name));
    dsl::note_storage(module, *array, storage, sizes);
  }
  return state_->resolved.get({shapes, sizes}, [&] {
    Sizes all = dsl::resolve_sizes(module, {.sizes = sizes, .shapes = shapes});
    std::erase_if(all, [&](const auto& size) { return module.find(size.first) && !given.contains(size.first); });
    return all;
  });
}

std::vector<Port> Pipeline::ports(const Sizes& sizes) const { return state_->interface_for(sizes)->ports; }
std::vector<Parameter> Pipeline::params(const Sizes& sizes) const { return state_->interface_for(sizes)->params; }

Program Pipeline::compile(const Sizes& sizes, const Limits& limits) const {
  return compile_through(state_->cache, state_->module, sizes, state_->options_for(state_->within(limits)));
}

Executable Pipeline::prepare(const Device& device, const Sizes& sizes) const {
  return state_->executable_for({device, sizes}, 0);
}

Executable Pipeline::prepare_for(const Device& device, const Arguments& arguments) const {
  const int64_t resident = resident_bytes(arguments);
  return state_->executable_for(state_->rounded(request_for(*this, device, {state_->module, arguments}), resident),
                                resident);
}

std::string Pipeline::explain(const Device& device, const Arguments& arguments) const {
  const Request request = request_for(*this, device, {state_->module, arguments});
  Options compiler = state_->options_for(device);
  compiler.limits.memory_bytes = INT64_MAX;
  const Findings tuned = state_->tunings.find({state_->module, request.sizes, compiler, device.info()});
  request.place(compiler);
  return to_text(compile_tuned(dsl::elaborate(state_->module, {.sizes = request.sizes}), compiler, tuned));
}

void Pipeline::run(const Device& device, const Arguments& arguments) const {
  refuse_views(arguments);
  const Sorted sorted(state_->module, arguments);
  const Request request =
      state_->rounded({device, sizes_for(sorted.shapes, sorted.sizes, sorted.storages)}, resident_bytes(arguments));
  if (state_->run_streamed(*this, request, sorted.rest)) return;
  const Executable executable = state_->executable_for(request, resident_bytes(arguments));
  state_->make_room(device, &executable);
  executable.run(sorted.rest);
}

void Pipeline::stream(const Device& device, const Arguments& arguments, const Transfers& transfers) const {
  refuse_views(arguments);
  const Sorted sorted(state_->module, arguments);
  const Request request{device, sizes_for(sorted.shapes, sorted.sizes, sorted.storages)};
  state_->make_room(device, nullptr);
  if (!state_->stream_for(*this, request, resident_bytes(arguments)).run(request.sizes, sorted.rest, transfers))
    run(device, arguments);
}

void Pipeline::launch(const Device& device, const Arguments& arguments, const LaunchOptions& launch) const {
  prepare_for(device, arguments).launch(Sorted(state_->module, arguments).rest, launch);
}

void Pipeline::export_folder(const std::string& folder, std::string_view target, const Sizes& sizes,
                             std::string_view prefix) const {
  const Target& chosen = target_named(target);
  const Limits limits = state_->options.limits.value_or(profile_named(chosen.profile));
  Options options = state_->options_for(workable(limits));
  options.limits.backend = Backend::Vulkan;
  options.machine = machine_for_profile(profile_with(limits).value_or(chosen.profile));
  write_folder(folder, export_program(dsl::elaborate(state_->module, {.sizes = sizes}), chosen, options, prefix));
}

TuneReport Pipeline::tune(const Device& device, const Sizes& sizes, const std::string& folder,
                          const std::map<std::string, double>& params) const {
  Graph graph = dsl::elaborate(state_->module, {.sizes = sizes});
  for (const auto& [name, value] : params) {
    const auto param = std::ranges::find(graph.params, name, &Parameter::name);
    if (param == graph.params.end()) throw Error(Fault::Usage, fmt::format("the program has no param '{}'", name));
    param->default_value = value;
  }
  Options options = state_->options_for(device);
  state_->make_room(device, nullptr);
  Tuned tuned = faltung::tune(graph, options, device);
  state_->prepared.forget({device, sizes});
  state_->prepare({device, sizes}, 0, tuned.findings);
  tuned.report.file =
      state_->tunings.store({state_->module, sizes, options, device.info()}, tuned.findings).value_or("");
  options.tuning = tuned.tuning;
  if (!folder.empty()) write_folder(folder, export_program(graph, target_named("spirv"), options));
  return tuned.report;
}

Split Pipeline::split(const Sizes& sizes, std::string_view array, int axis) const {
  return find_split(state_->module, sizes, array, axis);
}

Stretch Pipeline::chunk(const Sizes& sizes, const Split& split, Stretch wanted) const {
  return Cutter(state_->module, sizes, split).chunk_for(wanted, false).parts[0];
}

JoinedChunk Pipeline::joined_chunk(const Sizes& sizes, const Split& split, Stretch wanted) const {
  return Cutter(state_->module, sizes, split).chunk_for(wanted, true);
}

}  // namespace faltung
