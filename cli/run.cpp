// faltung run
#include <fmt/core.h>

#include <algorithm>
#include <list>

#include "cli/commands.h"
#include "cli/files/disk.h"
#include "cli/files/format.h"
#include "cli/files/picture.h"
#include "cli/job.h"
#include "cli/names.h"
#include "cli/target.h"

namespace faltung::cli {
namespace {

void require_paths(const Job& job) {
  std::vector<std::string> missing;
  for (const Declaration& declaration : job.signature.declarations) {
    const bool is_array = is_argument(declaration) || declaration.kind == Declaration::Kind::Output;
    if (is_array && !job.paths.contains(declaration.name)) missing.push_back(declaration.name + "=FILE");
  }
  if (missing.empty()) return;
  throw Error(Fault::Usage, fmt::format("{} also needs {}", job.signature.path, listing(missing, "and")));
}

void require_writable_outputs(const Job& job) {
  std::map<std::filesystem::path, std::string> owners;
  for (const Declaration& output : job.signature.declarations) {
    if (output.kind != Declaration::Kind::Output) continue;
    const std::string& path = job.paths.at(output.name);
    format_for(path);
    const auto [owner, is_first] = owners.emplace(OutputFile(path).target(), output.name);
    if (!is_first)
      throw Error(Fault::Usage,
                  fmt::format("{} and {} would both be written to {}", owner->second, output.name, path));
  }
}

void require_fitting_formats(const Job& job, const std::vector<Port>& ports) {
  for (const Port& port : ports) {
    const std::string& path = job.paths.at(port.name);
    if (port.role != Role::Output || !format_for(path).pictures) continue;
    if (const std::optional<std::string> reason = why_no_picture(port.storage, port.shape)) {
      throw cannot_write(path, fmt::format("{} is {}{}, and {}", port.name, name_of(port.storage),
                                           to_string(port.shape), *reason));
    }
  }
}

bool has_deep_picture(const Job& job) {
  return std::ranges::any_of(job.arrays, [&](const auto& named) {
    const std::optional<Picture>& picture = named.second.picture;
    return picture && picture->white > UINT8_MAX &&
           job.signature.find(named.first)->kind == Declaration::Kind::Input;
  });
}

FileArray picture_for(const Job& job, const FileArray& result, const std::string& path, const Console& console) {
  Losses losses;
  FileArray picture = to_picture(result, has_deep_picture(job), losses);
  if (losses.clipped > 0) {
    console.warn(fmt::format("{}: clipped {} of {} to the range 0 to {}", path, losses.clipped,
                             counted(element_count(result.shape), "value"),
                             result.element.is_floating() ? 1 : picture.picture->white));
  }
  if (losses.nans > 0) console.warn(fmt::format("{}: wrote {} as 0", path, counted(losses.nans, "NaN")));
  if (job.alpha) attach_alpha(picture, *job.alpha);
  return picture;
}

/// No file gets its name until all are written.
void write_outputs(const Job& job, const Runner& runner, const Console& console) {
  std::list<OutputFile> files;
  for (const Port& port : runner.program().ports) {
    if (port.role != Role::Output) continue;
    const std::string& path = job.paths.at(port.name);
    const Format& format = format_for(path);
    FileArray result{element_of(port.storage), port.shape,
                     Bytes(element_count(port.shape) * bytes_of(port.storage))};
    runner.read(port.name, result.bytes);
    if (format.pictures) result = picture_for(job, result, path, console);
    OutputFile& file = files.emplace_back(path);
    try {
      format.encode(result, [&](std::span<const std::byte> bytes) { file.write(bytes); });
    } catch (const Refusal& refusal) {
      throw cannot_write(path, refusal.what());
    }
    file.close();
  }
  for (OutputFile& file : files) file.commit();
}

void execute(Job& job, const Program& program, const Device& device, const Console& console) {
  Runner runner(device, program);
  upload(job, runner, console);
  runner.run();
  require_silence(device);
  write_outputs(job, runner, console);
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

void run_folder(Job& job, const Invocation& invocation, const Console& console) {
  if (invocation.convolve != ConvolveMethod::Cheapest || invocation.primes != PrimeMethod::Cheapest) {
    throw Error(Fault::Usage, "a folder is already compiled; give --convolve and --primes to `faltung export`");
  }
  if (!invocation.images.empty())
    throw Error(Fault::Usage, "a folder is already compiled; give --image to `faltung export`");
  const Program program = job.folder->program();
  require_exported_shapes(job, program.ports);
  require_fitting_formats(job, program.ports);
  const Device device = open_device(invocation, console);
  job.folder->require_within(options_for(invocation, device.limits()).limits);
  execute(job, program, device, console);
}

}  // namespace

void run(const Invocation& invocation, const Console& console) {
  Job job = make_job(invocation);
  if (job.folder) job.folder->require_spirv();
  require_paths(job);
  require_writable_outputs(job);
  read_inputs(job);
  if (job.folder) return run_folder(job, invocation, console);
  Graph graph = elaborate(job);
  require_fitting_formats(job, graph.ports);

  const Device device = open_device(invocation, console);
  execute(job, compile(std::move(graph), options_for(invocation, device.limits())).program, device, console);
}

}  // namespace faltung::cli
