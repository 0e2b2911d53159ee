#include "cli/target.h"

#include <fmt/format.h>

#include <filesystem>

#include "api/machine_of.h"
#include "api/tuning_store.h"
#include "ir/machines.h"
#include "program/image.h"

namespace faltung::cli {
namespace {

Limits lowered(Limits limits, const Invocation& invocation) {
  for (const std::string& word : invocation.limits) {
    const auto [name, value] = split_binding(word);
    lower_limit(limits, name, parse_integer(name, value));
  }
  return limits;
}

std::map<std::string, Placement> images_of(const Invocation& invocation) {
  std::map<std::string, Placement> placements;
  for (const std::string& word : invocation.images) {
    const auto [name, format] = split_binding(word);
    placements[name].image = image_format_named(format);
    if (placements[name].image) continue;
    throw Error(Fault::Usage,
                fmt::format("there is no image format '{}'; choose {}", format, image_format_names()));
  }
  return placements;
}

Options options_within(const Limits& limits, const Invocation& invocation) {
  return {.limits = lowered(limits, invocation),
          .placements = images_of(invocation),
          .convolve = invocation.convolve,
          .primes = invocation.primes,
          .verify = invocation.validate};
}

}  // namespace

Options options_for(const Invocation& invocation, const Device& device) {
  const Limits& limits = device.limits();
  Options options = options_within(
      invocation.profile ? intersect(profile_named(*invocation.profile), limits) : limits, invocation);
  options.machine = machine_of(device);
  return options;
}

Options options_for(const Invocation& invocation) {
  Options options = options_within(profile_named(invocation.profile.value()), invocation);
  options.machine = machine_for_profile(*invocation.profile);
  return options;
}

Device open_device(const Invocation& invocation, const Console& console) {
  options_within(invocation.profile ? profile_named(*invocation.profile) : Limits{}, invocation);
  std::error_code no_folder;
  const bool needs_vulkan =
      !invocation.images.empty() || std::filesystem::is_directory(invocation.program, no_folder);
  Device device({.index = invocation.device,
                 .validate = invocation.validate,
                 .backend = needs_vulkan && !invocation.backend ? Backend::Vulkan : invocation.backend});
  if (device.is_software() && !invocation.device) {
    console.note(fmt::format("no GPU was found, so this runs on the processor, through {}", device.info().name));
  }
  return device;
}

Pipeline pipeline_for(const Source& source, const Invocation& invocation, const Device& device) {
  const Options options = options_for(invocation, device);
  return Pipeline(source.text, {.name = source.name,
                                .placements = options.placements,
                                .convolve = options.convolve,
                                .primes = options.primes,
                                .limits = options.limits,
                                .verify = options.verify,
                                .imports = imports_from(std::filesystem::path(source.name).parent_path())});
}

Findings findings_for(const Job& job, const Options& options, const Device& device) {
  const Sizes sizes = dsl::resolve_sizes(*job.module, job.bindings);
  return TuningStore(CacheOptions()).find({*job.module, sizes, options, device.info()});
}

void require_silence(const Device& device) {
  const std::vector<std::string> messages = device.take_validation_messages();
  if (messages.empty()) return;
  throw Error(Fault::Device, fmt::format("the validation layers object:\n{}", fmt::join(messages, "\n")));
}

}  // namespace faltung::cli
