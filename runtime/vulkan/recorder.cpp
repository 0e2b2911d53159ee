#include <fmt/core.h>

#include <algorithm>

#include "base/stack_vector.h"
#include "program/image.h"
#include "program/names.h"
#include "runtime/device.h"
#include "runtime/executable.h"
#include "runtime/vulkan/commands.h"
#include "runtime/vulkan/resources.h"

namespace faltung {
namespace {

using backend::Place;
using backend::Range;
using vulkan::Resources;

/// The memory that the application did not supply.
struct OwnMemory {
  OwnMemory(backend::Driver& driver, const Program& program, Resources& resources) {
    for (int i = 0; i < std::ssize(program.buffers); ++i) {
      if (resources.is_bound(i)) continue;
      std::vector<Range> pieces;
      for (const int64_t bytes : program.buffers[i].pieces) {
        const std::string purpose = "'" + program.buffers[i].name + "'";
        pieces.push_back(memory.emplace_back(driver.allocate(bytes, Place::Device, purpose))->range());
      }
      resources.bind(i, std::move(pieces));
    }
  }

  std::vector<std::shared_ptr<backend::Memory>> memory;
  std::atomic<bool> setup_recorded = false;
};

/// A table travels in the commands themselves, so that it needs no memory to wait in.
void record_table(VkCommandBuffer commands, const Program& program, int buffer, const Resources& resources) {
  constexpr int64_t longest_update = 65536;
  std::span<const std::byte> contents = std::as_bytes(std::span(program.buffers[buffer].contents));
  for (int piece = 0; piece < std::ssize(program.buffers[buffer].pieces); ++piece) {
    const Range to = resources.range_of({buffer, piece});
    auto* const handle = static_cast<VkBuffer>(to.handle);
    int64_t done = 0;
    while (done < to.bytes && !contents.empty()) {
      const auto bytes = std::min<int64_t>({longest_update, to.bytes - done, std::ssize(contents)});
      vulkan::vkCmdUpdateBuffer(commands, handle, to.offset + done, bytes, contents.data());
      contents = contents.subspan(bytes);
      done += bytes;
    }
    if (done < to.bytes) vulkan::vkCmdFillBuffer(commands, handle, to.offset + done, to.bytes - done, 0);
  }
}

void read_params(const Program& program, std::span<const ParamValue> params, std::pmr::vector<double>& values) {
  for (const Parameter& param : program.params) {
    values.push_back(param.default_value);
    // Nothing here knows how large an image is.
    if (param.is_extent() && std::ranges::count(params, param.name, &ParamValue::name) == 0)
      throw Error(Fault::Usage, fmt::format("nothing gives the extent '{}'", param.name));
  }
  for (const ParamValue& param : params) {
    values[param_taking(program, param.name, param.value)] = param.value;
    if (std::ranges::count(params, param.name, &ParamValue::name) > 1)
      throw Error(Fault::Usage, fmt::format("'{}' is given twice", param.name));
  }
  require_fit(program, values);
}

void require_commands(VkCommandBuffer commands) {
  if (!commands) throw Error(Fault::Usage, "the VkCommandBuffer is null");
}

}  // namespace

struct Recorder::State {
  State(const Executable& made, std::shared_ptr<OwnMemory> own, Resources all)
      : executable(made),
        memory(std::move(own)),
        resources(std::move(all)),
        bound(*made.state().loaded, [&](const Binding& binding) { return resources.range_of(binding); }) {}

  /// It does not allocate.
  void record(VkCommandBuffer commands, const std::vector<Step>& steps, const ParamValues& params) const {
    const auto record_one = [&](const Dispatch& dispatch) {
      vulkan::record_launch(commands, bound[dispatch], push_block(*bound[dispatch].shader, params), {},
                            dispatch.groups);
    };
    unroll(steps, params, std::cref(record_one));
  }

  Executable executable;
  std::shared_ptr<OwnMemory> memory;
  Resources resources;
  BoundProgram bound;
};

Recorder::Recorder(const Executable& executable, const std::vector<Resource>& resources,
                   const std::vector<BufferRange>& scratch, const std::vector<BufferRange>& setup) {
  Resources all(executable.program(), vulkan::context_of(executable.device())->adapter().binding_alignment);
  if (executable.state().bound) throw Error(Fault::Usage, "a Recorder binds its own consts, and these are bound");
  all.bind(resources);
  if (!scratch.empty()) all.bind_all(Role::Scratch, scratch);
  if (!setup.empty()) all.bind_all(Role::Setup, setup);
  all.verify();
  auto memory = std::make_shared<OwnMemory>(driver_of(executable.device()), executable.program(), all);
  state_ = std::make_shared<State>(executable, std::move(memory), std::move(all));
}

Recorder Recorder::with(const std::vector<Resource>& changed) const {
  const Program& program = state_->executable.program();
  for (const Resource& resource : changed) {
    if (program.ports[port_named(program, resource.name)].role != Role::Const) continue;
    throw Error(Fault::Usage,
                fmt::format("'{}' is a const, which needs a setup of its own: make a new Recorder", resource.name));
  }
  Resources all = state_->resources;
  all.bind(changed);
  all.verify();
  Recorder other = *this;
  other.state_ = std::make_shared<State>(state_->executable, state_->memory, std::move(all));
  return other;
}

void Recorder::record_setup(VkCommandBuffer commands) const {
  require_commands(commands);
  const Program& program = state_->executable.program();
  vulkan::record_barrier(commands);
  for (int i = 0; i < std::ssize(program.buffers); ++i) {
    if (program.buffers[i].role == Role::Table) record_table(commands, program, i, state_->resources);
  }
  state_->record(commands, program.setup, [&](int param) { return program.params[param].default_value; });
  state_->memory->setup_recorded = true;
}

void Recorder::record(VkCommandBuffer commands, std::span<const ParamValue> params) const {
  require_commands(commands);
  if (!state_->memory->setup_recorded) throw Error(Fault::Usage, "record_setup must come before the first run");
  const Program& program = state_->executable.program();
  StackVector<double, 1024> values;
  read_params(program, params, values.items);
  const auto value_of = [&](int index) { return values.items[index]; };
  state_->record(commands, program.run, std::cref(value_of));
}

VkPhysicalDeviceFeatures features_of(const Program& program) {
  const Limits needed = needs_of(program).limits;
  VkPhysicalDeviceFeatures features{.shaderFloat64 = needed.f64, .shaderInt64 = needed.i64};
  for (const Buffer& buffer : program.buffers) {
    if (buffer.image && traits_of(*buffer.image).extended) features.shaderStorageImageExtendedFormats = VK_TRUE;
    if (buffer.image == ImageFormat::Bgra8) features.shaderStorageImageWriteWithoutFormat = VK_TRUE;
  }
  return features;
}

}  // namespace faltung
