#include "runtime/executable.h"

#include <algorithm>

#include "program/extents.h"
#include "runtime/library.h"

namespace faltung {
namespace {

Runner take_runner(Executable::State& state) {
  const std::scoped_lock lock(state.mutex);
  if (state.idle.empty()) return {state.loaded, state.bound.get()};
  Runner runner = std::move(state.idle.back());
  state.idle.pop_back();
  return runner;
}

const Launcher& launcher_of(Executable::State& state) {
  refuse_fork();
  const std::scoped_lock lock(state.mutex);
  if (!state.launcher) state.launcher = std::make_shared<Launcher>(state.loaded, state.bound);
  return *state.launcher;
}

Call call_of(const Executable& executable, const Arguments& arguments) {
  return match_arguments(executable.program(), executable.device(), arguments,
                         executable.state().bound ? Taken::AllButConsts : Taken::All);
}

Executable sized_for(const Executable& executable, std::span<const double> extents) {
  Executable result(executable.device(), at_extents(executable.program(), extents));
  result.state().bound = executable.state().bound;
  return result;
}

/// Runs at the same extents share their memory and their setup.
Executable kept_for(const Executable& executable, std::span<const double> extents) {
  Executable::State& state = executable.state();
  const std::scoped_lock lock(state.mutex);
  if (!state.sized || !std::ranges::equal(state.extents, extents)) {
    state.sized = sized_for(executable, extents);
    state.extents.assign(extents.begin(), extents.end());
  }
  return *state.sized;
}

bool names_extent(const Program& program, const Argument& argument) {
  const auto param = std::ranges::find(program.params, argument.name, &Parameter::name);
  return param != program.params.end() && param->is_extent() && std::holds_alternative<double>(argument.value);
}

std::vector<double> extents_in(const Program& program, const Arguments& arguments) {
  std::map<std::string, double> given;
  std::map<std::string, Shape> shapes;
  for (const auto& [name, value] : arguments) {
    if (const auto* number = std::get_if<double>(&value)) given[name] = *number;
    if (const auto* array = std::get_if<DeviceArray>(&value)) shapes[name] = array->shape();
    if (const auto* view = std::get_if<DeviceView>(&value)) shapes[name] = view->shape;
    if (const auto* view = std::get_if<HostView>(&value))
      shapes[name] = view->shape.value_or(Shape{view->bytes / bytes_of(view->storage)});
  }
  return find_extents(program, given, shapes);
}

Arguments without_extents(const Program& program, Arguments arguments) {
  std::erase_if(arguments, [&](const Argument& argument) { return names_extent(program, argument); });
  return arguments;
}

}  // namespace

Executable::Executable(const Device& device, Program program) : state_(std::make_shared<State>()) {
  state_->loaded = std::make_shared<LoadedProgram>(device, std::move(program));
}

const Device& Executable::device() const { return state_->loaded->device; }
const Program& Executable::program() const { return state_->loaded->program; }

Executable Executable::at(const Arguments& extents) const {
  return has_extents(program().params) ? sized_for(*this, extents_in(program(), extents)) : *this;
}

void Executable::run(const Arguments& arguments) const {
  refuse_fork();
  if (has_extents(program().params))
    return kept_for(*this, extents_in(program(), arguments)).run(without_extents(program(), arguments));
  refuse_views(arguments);
  const Call call = call_of(*this, arguments);
  Runner runner = take_runner(*state_);
  runner.run(call);
  const std::scoped_lock lock(state_->mutex);
  state_->idle.push_back(std::move(runner));
}

void Executable::launch(const Arguments& arguments, const LaunchOptions& options) const {
  if (has_extents(program().params))
    return kept_for(*this, extents_in(program(), arguments)).launch(without_extents(program(), arguments), options);
  const Call call = call_of(*this, arguments);
  launch(pointers_of(*state_->loaded, call, options.stream), call.params, options);
}

void Executable::launch(std::span<void* const> arrays, std::span<const double> params,
                        const LaunchOptions& options) const {
  const size_t extents = count_extents(program().params);
  if (extents == 0) return launcher_of(*state_).launch(arrays, params, options);
  if (params.size() != program().params.size())
    throw Error(Fault::Usage, "a program with extents needs the values of all its params");
  kept_for(*this, params.last(extents)).launch(arrays, params.first(params.size() - extents), options);
}

int64_t Executable::scratch_bytes() const { return launcher_of(*state_).scratch_bytes(); }

Executable Executable::bind(const Arguments& consts, void* stream) const {
  const Call call = match_arguments(program(), device(), consts, Taken::Consts);
  auto runner = std::make_shared<Runner>(state_->loaded, nullptr);
  runner->buffers().allocate(lasts);
  for (int port = 0; port < std::ssize(program().ports); ++port) {
    if (const DeviceView* view = call.borrowed(port)) {
      copy_view(*state_->loaded, port, *view, runner->buffers(), stream);
    } else if (call.arrays[port]) {
      runner->upload(call, port);
    }
  }
  runner->set_up_lasting();
  Executable result = *this;
  result.state_ = std::make_shared<State>();
  result.state_->loaded = state_->loaded;
  result.state_->bound = std::move(runner);
  return result;
}

void Executable::release_memory() const {
  const std::scoped_lock lock(state_->mutex);
  state_->idle.clear();
  if (state_->sized) state_->sized->release_memory();
}

bool keeps_memory(const Executable& executable) {
  const std::scoped_lock lock(executable.state().mutex);
  return !executable.state().idle.empty();
}

}  // namespace faltung
