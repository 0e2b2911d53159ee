#include "cli/engine.h"

#include <fmt/core.h>

#include "api/program_cache.h"
#include "api/tuning_store.h"
#include "cli/target.h"

namespace faltung::cli {
namespace {

void require_exported_shapes(const Job& job, const std::vector<Port>& ports) {
  for (const Port& port : ports) {
    if (port.role == Role::Output || job.arrays.at(port.name).shape == port.shape) continue;
    throw Error(Fault::Program,
                fmt::format("{} has the shape {}, but {} was exported for {}: {}{}", job.paths.at(port.name),
                            to_string(job.arrays.at(port.name).shape), job.signature.path, port.name,
                            name_of(port.storage), to_string(port.shape)));
  }
}

}  // namespace

const Device& Engine::device() {
  if (!device_) device_ = open_device(invocation_, console_);
  return *device_;
}

// Faults in the data are found before the device is opened.
Program Engine::program_for(const Job& job) {
  if (job.folder) {
    Program program = job.folder->program();
    require_exported_shapes(job, program.ports);
    require_fitting_formats(job, program.ports, invocation_);
    job.folder->require_within(options_for(invocation_, device().limits()).limits);
    return program;
  }
  require_fitting_formats(job, elaborate(job).ports, invocation_);
  const Sizes sizes = dsl::resolve_sizes(*job.module, job.bindings);
  const Options options = options_for(invocation_, device().limits());
  return compile_through(DiskCache(CacheOptions()), *job.module, sizes, options,
                         TuningStore(CacheOptions()).find({*job.module, sizes, options, device().info()}));
}

void Engine::prepare(const Job& job) {
  const Shapes& shapes = job.bindings.shapes;
  if (knows(shapes)) require_fitting_formats(job, built_.at(shapes).program.ports, invocation_);
  if (runner_ && runner_shapes_ == shapes) return;
  const Program program = knows(shapes) ? built_.at(shapes).program : program_for(job);
  runner_.reset();
  Buffers buffers(device(), program);  // First, so that a lack of memory shows before the driver spends seconds.
  if (!knows(shapes)) {
    built_.emplace(shapes, Built{program, Pipelines(device(), program)});
    ++builds_;
  }
  Runner runner(device(), program, built_.at(shapes).pipelines, std::move(buffers));
  for (const auto& [name, value] : job.params) runner.set(name, value);
  for (const auto& [name, bytes] : shared_) runner.write(name, bytes);
  runner_ = std::move(runner);
  runner_shapes_ = shapes;
}

Results Engine::run(std::map<std::string, Bytes> own) {
  for (const auto& [name, bytes] : own) runner_->write(name, bytes);
  own.clear();  // To make room for the results.
  runner_->run();
  require_silence(device());
  Results results;
  for (const Port& port : runner_->program().ports) {
    if (port.role != Role::Output) continue;
    FileArray& result = results[port.name];
    result = {element_of(port.storage), port.shape, Bytes(element_count(port.shape) * bytes_of(port.storage))};
    runner_->read(port.name, result.bytes);
  }
  return results;
}

}  // namespace faltung::cli
