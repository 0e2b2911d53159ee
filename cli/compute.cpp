#include "cli/compute.h"

#include <fmt/core.h>

#include "base/system.h"
#include "cli/samples.h"
#include "cli/target.h"
#include "program/extents.h"
#include "program/state.h"

namespace faltung::cli {
namespace {

/// A job whose arrays have more goes in chunks, whatever the device holds.
constexpr int64_t most_whole_bytes = int64_t{1} << 30;
/// Few programs need more device memory than so many times their arrays, and so many runs keep a device busy.
constexpr int64_t device_growth = 8, most_runs = 8;

int64_t bytes_of(const Port& port) { return element_count(port.shape) * faltung::bytes_of(port.storage); }

int64_t bytes_of(const std::vector<Port>& ports) {
  int64_t bytes = 0;
  for (const Port& port : ports) bytes += bytes_of(port);
  return bytes;
}

/// Those that have files.
std::vector<Port> without_state(const std::vector<Port>& all) {
  std::vector<Port> ports = all;
  std::erase_if(ports, [&](const Port& port) { return is_state(all, port.name); });
  return ports;
}

std::vector<Port> exported_ports(const Job& job) {
  const Program& program = job.folder->manifest().program;
  return at_extents(program, find_extents(program, job.params, job.bindings.shapes)).ports;
}

void require_exported_shapes(const Job& job, const std::vector<Port>& ports) {
  for (const Port& port : ports) {
    if (port.role == Role::Output || job.arrays.at(port.name).shape == port.shape) continue;
    throw Error(Fault::Program,
                fmt::format("{} has the shape {}, but {} was exported for {}: {}{}", job.paths.at(port.name),
                            to_string(job.arrays.at(port.name).shape), job.signature.path, port.name,
                            name_of(port.storage), to_string(port.shape)));
  }
}

/// The program with each integer output declared as what it is computed in. A device saturates in silence, so the
/// host narrows them instead, and counts.
Source with_wide_outputs(const Job& job, const Options& options) {
  Source source = *job.module->source();
  const Graph graph = elaborate(job);
  for (auto output = graph.outputs.rbegin(); output != graph.outputs.rend(); ++output) {
    const Port& port = graph.ports[output->port];
    if (is_state(graph.ports, port.name)) continue;
    const Declaration& declaration = *job.signature.find(port.name);
    if (!declaration.storage || !traits_of(port.storage).is_integer() || options.placements.contains(port.name))
      continue;
    const std::string_view narrow = name_of(port.storage);
    const Type computed = graph[output->value].type;
    if (is_real(computed) || faltung::bytes_of(storage_of(computed)) > faltung::bytes_of(port.storage))
      source.text.replace(source.text.find(narrow, declaration.span.end), narrow.size(), name_of(computed));
  }
  return source;
}

}  // namespace

std::shared_ptr<void> Budget::take(int64_t bytes) {
  bytes = std::min(bytes, all_);
  std::unique_lock lock(mutex_);
  returned_.wait(lock, [&] { return left_ >= bytes; });
  left_ -= bytes;
  return {nullptr, [this, bytes](void*) {
            const std::lock_guard giving(mutex_);
            left_ += bytes;
            returned_.notify_all();
          }};
}

Computer::Computer(const Invocation& invocation, const Console& console, Workspace shared)
    : invocation_(invocation), console_(console), shared_(std::move(shared)), host_budget_(host_share()) {}

int64_t Computer::host_share() { return system::memory_bytes() / 4; }

std::vector<Port> Computer::prepare(const Job& job) {
  const std::pair key(job.bindings.shapes, job.bindings.sizes);
  if (!ports_.contains(key))
    ports_.emplace(key, without_state(job.folder ? exported_ports(job) : elaborate(job).ports));
  const std::vector<Port>& ports = ports_.at(key);
  if (job.folder) require_exported_shapes(job, ports);
  require_fitting_formats(job, ports, invocation_);
  if (!device_) device_ = open_device(invocation_, console_);
  const Options options = options_for(invocation_, *device_);
  if (!device_budget_)
    device_budget_.emplace(device_bytes_ = std::min(options.limits.memory_bytes, device_->free_memory()));
  if (!counts_) counts_.emplace(*device_, options.limits);
  if (job.module && !pipeline_) pipeline_ = pipeline_for(with_wide_outputs(job, options), invocation_, *device_);
  if (job.folder && !executable_) {
    job.folder->require_within(options.limits);
    executable_.emplace(*device_, job.folder->program());
  }
  if (job.signature.has_state && !streamer_)
    streamer_ = pipeline_ ? Streamer(*pipeline_, *device_) : Streamer(*executable_);
  for (const Port& port : ports) {
    if (!shared_.contains(port.name)) continue;
    const DeviceArray array(*device_, port.storage, port.shape);
    array.write(shared_.at(port.name));
    resident_.emplace_back(port.name, array);
    shared_.erase(port.name);
  }
  return pipeline_ ? without_state(pipeline_->ports(pipeline_->sizes_for(job.bindings.shapes, job.bindings.sizes)))
                   : ports;
}

void Computer::run(Job& job, const std::vector<Port>& ports, Workspace& workspace, const Warn& warn,
                   Progress* progress) {
  Arguments arguments = resident_;
  for (const auto& [name, value] : job.params) arguments.emplace_back(name, value);
  for (const auto& [name, value] :
       pipeline_ ? pipeline_->sizes_for(job.bindings.shapes, job.bindings.sizes) : Sizes())
    arguments.emplace_back(name, value);
  const Arrays own = take_arrays(job);
  Outputs outputs(job, invocation_);
  const bool chunked =
      pipeline_ && !streamer_ && bytes_of(ports) > std::min({most_whole_bytes, device_bytes_, host_share()});
  const auto memory = host_budget_.take(chunked ? INT64_MAX : 2 * bytes_of(ports));
  chunked ? run_in_chunks(arguments, own, ports, outputs, progress)
          : run_whole(job, arguments, own, ports, workspace, outputs);
  require_silence(*device_);
  warn_of_inputs(job, own, warn);
  outputs.finish(warn, chunked ? progress : nullptr);
}

// That takes two more programs for each shape, which pay for many large pictures.
bool Computer::converts_on_device(const Job& job, int64_t bytes) {
  constexpr int64_t least_bytes = 4 << 20;
  constexpr int host_runs = 2;
  const std::lock_guard lock(mutex_);
  return ++runs_[job.bindings.shapes] > host_runs && bytes >= least_bytes &&
         device_growth * bytes <= device_bytes_ && invocation_.images.empty();
}

std::optional<Element> Computer::counts_of(const Job& job, const Port& port) const {
  if (job.signature.find(port.name)->storage.value_or(port.storage) != Storage::F32) return std::nullopt;
  if (port.role == Role::Output) return only_counts_for(job, invocation_, job.paths.at(port.name));
  const FileArray& array = job.arrays.at(port.name);
  return array.picture && DeviceCounts::takes(array.element) ? std::optional(array.element) : std::nullopt;
}

void Computer::run_whole(Job& job, Arguments arguments, const Arrays& own, const std::vector<Port>& ports,
                         Workspace& workspace, Outputs& outputs) {
  const bool on_device = converts_on_device(job, bytes_of(ports));
  std::vector<std::pair<Port, Element>> counted;
  for (const Port& port : ports) {
    const bool is_output = port.role == Role::Output;
    if (!is_output && !own.contains(port.name)) continue;
    const std::optional<Element> counts = on_device ? counts_of(job, port) : std::nullopt;
    const int64_t bytes = counts ? element_count(port.shape) * counts->bytes : bytes_of(port);
    SharedBytes& values = workspace[port.name];
    if (std::ssize(values) != bytes) values = SharedBytes(bytes);
    if (!is_output) (counts ? job.arrays : own).at(port.name).fetch(all_of(port.shape), values);
    if (counts) {
      counted.emplace_back(port, *counts);
      continue;
    }
    if (is_output) outputs.add(port, values);
    arguments.emplace_back(port.name, HostView{values.data(), bytes, port.storage, port.shape, is_output});
  }

  const auto memory = device_budget_->take(std::max(device_growth * bytes_of(ports), device_bytes_ / most_runs));
  std::map<std::string, std::shared_ptr<DeviceArray>> floats;
  for (const auto& [port, counts] : counted) {
    const DeviceArray& array = *(floats[port.name] = counts_->floats(port.shape));
    if (port.role != Role::Output)
      counts_->widen(job.arrays.at(port.name), workspace.at(port.name), array, *job.losses.at(port.name));
    arguments.emplace_back(port.name, array);
  }
  if (streamer_) {
    streamer_->run(arguments);
  } else {
    pipeline_ ? pipeline_->run(*device_, arguments) : executable_->run(arguments);
  }
  for (const auto& [port, counts] : counted) {
    if (port.role != Role::Output) continue;
    Losses rounding;
    counts_->narrow(*floats.at(port.name), counts, workspace.at(port.name), rounding);
    outputs.add(port, workspace.at(port.name), counts, rounding);
  }
}

void Computer::run_in_chunks(const Arguments& arguments, const Arrays& own, const std::vector<Port>& ports,
                             Outputs& outputs, Progress* progress) {
  for (const Port& port : ports) {
    if (port.role == Role::Output) outputs.add_in_pieces(port);
  }
  const auto read = [&](const ArrayPiece& piece) {
    own.at(std::string(piece.array)).fetch({piece.first, piece.shape}, piece.bytes);
  };
  const auto show = [&](int64_t done, int64_t count) {
    if (progress && done == 0) progress->restart(count, "chunks");
    if (progress) progress->show(done);
  };
  pipeline_->stream(*device_, arguments, {read, [&](const ArrayPiece& piece) { outputs.write(piece); }, show});
}

}  // namespace faltung::cli
