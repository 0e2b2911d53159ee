#include "runtime/loaded_program.h"

#include <fmt/core.h>

#include <cstring>

#include "base/error.h"
#include "base/parallel.h"
#include "faltung/interrupt.hpp"
#include "program/needs.h"
#include "runtime/device.h"
#include "runtime/library.h"

namespace faltung {
namespace {

template <class T>
void put(backend::PushBlock& block, int offset, T value) {
  ensure(offset >= 0 && offset + sizeof value <= block.size(), "a param lies outside the push constants");
  std::memcpy(&block[offset], &value, sizeof value);
}

backend::SlotKind kind_of(const Buffer& buffer) {
  if (!buffer.image) return backend::SlotKind::Buffer;
  return buffer.image == ImageFormat::Sampled ? backend::SlotKind::SampledImage : backend::SlotKind::StorageImage;
}

void add_waits(const std::vector<Step>& steps, std::vector<bool>& waits) {
  const std::vector<bool> barriers = barriers_in(steps);
  for (size_t i = 0; i < steps.size(); ++i) {
    if (const auto* repeat = std::get_if<Repeat>(&steps[i])) {
      add_waits(repeat->body, waits);
    } else {
      waits.push_back(barriers[i]);
    }
  }
}

}  // namespace

LoadedProgram::LoadedProgram(Device owner, Program compiled)
    : device(std::move(owner)),
      program(std::move(compiled)),
      dispatches(dispatches_of(program)),
      kernels(program.shaders.size()) {
  refuse_fork();
  if (program.backend != device.backend() && !dispatches.empty()) {
    throw Error(Fault::Usage, fmt::format("the program was compiled for the back end {}, and the device's is {}",
                                          name_of(program.backend), name_of(device.backend())));
  }
  require_within(program, device.limits(), "the program");
  add_waits(program.setup, waits);
  add_waits(program.run, waits);
  std::vector<std::optional<backend::SlotKinds>> slots(program.shaders.size());
  for (const Dispatch* dispatch : dispatches) {
    places.emplace(dispatch, places.size());
    backend::SlotKinds kinds;
    for (const Binding& binding : dispatch->bindings) kinds.push_back(kind_of(program.buffers.at(binding.buffer)));
    ensure(slots.at(dispatch->shader).value_or(kinds) == kinds, "dispatches of one shader differ in their slots");
    slots[dispatch->shader] = kinds;
  }
  parallel_for(std::ssize(kernels), [&](int64_t i) {
    InterruptCheck::poll();
    if (slots[i]) kernels[i] = device.state().kernels.find_or_load(program.shaders[i], *slots[i]);
  });
}

BoundProgram::BoundProgram(const LoadedProgram& loaded, const RangeOf& range_of) : loaded_(&loaded) {
  launches_.reserve(loaded.dispatches.size());
  for (const Dispatch* dispatch : loaded.dispatches) {
    launches_.push_back({&loaded.program.shaders[dispatch->shader], loaded.kernels[dispatch->shader].get(),
                         dispatch->groups, loaded.waits[launches_.size()]});
    launches_.back().slots.reserve(dispatch->bindings.size());
    for (const Binding& binding : dispatch->bindings) launches_.back().slots.push_back(range_of(binding));
  }
  bindings_ = driver_of(loaded.device).bind(launches_);
}

backend::PushBlock push_block(const Shader& shader, const ParamValues& params) {
  backend::PushBlock block{};
  for (const PushConstant& constant : shader.push_constants) {
    const double value = constant.param < 0 ? constant.size : params(constant.param);
    switch (constant.type) {
      case Type::F32: put(block, constant.offset, static_cast<float>(value)); break;
      case Type::F64: put(block, constant.offset, value); break;
      case Type::I32: put(block, constant.offset, static_cast<int32_t>(value)); break;
      default: throw Bug("a push constant is not an f32, f64 or i32");
    }
  }
  return block;
}

}  // namespace faltung
