#include <fmt/core.h>

#include <utility>

#include "faltung/faltung.hpp"
#include "program/state.h"

namespace faltung {

struct Streamer::State {
  struct Arrays {
    std::string name;
    DeviceArray now, next;
  };

  Device device;
  std::function<Executable(const Arguments&)> prepare;
  std::function<void(const Arguments&)> run;
  std::function<void(const Arguments&, const LaunchOptions&)> launch;
  std::optional<std::vector<Arrays>> states;  ///< From the first run on.

  std::vector<Arrays> zeros_for(const Arguments& arguments) const {
    const Executable executable = prepare(arguments);
    const std::vector<Port>& ports = executable.program().ports;
    std::vector<Arrays> zeros;
    for (const Port& port : ports) {
      if (port.role != Role::Input || !is_state(ports, port.name)) continue;
      zeros.push_back({port.name, {device, port.storage, port.shape}, {device, port.storage, port.shape}});
    }
    return zeros;
  }

  /// Has `perform` do one block, with each state's arrays as `passed` gives them.
  void advance(const Arguments& arguments, const auto& passed, const auto& perform) {
    std::vector<Arrays> turned = states ? *states : zeros_for(arguments);
    Arguments all = arguments;
    for (auto& [name, now, next] : turned) {
      if (std::ranges::count(arguments, name, &Argument::name) > 0)
        throw Error(Fault::Usage, fmt::format("'{}' is a state, which the stream keeps", name));
      all.emplace_back(name, passed(now));
      all.emplace_back(next_state(name), passed(next));
      std::swap(now, next);
    }
    perform(all);
    states = std::move(turned);
  }
};

Streamer::Streamer(const Pipeline& pipeline, const Device& device)
    : state_(std::make_shared<State>(
          State{device, [=](const Arguments& arguments) { return pipeline.prepare_for(device, arguments); },
                [=](const Arguments& arguments) { pipeline.run(device, arguments); },
                [=](const Arguments& arguments, const LaunchOptions& options) {
                  pipeline.launch(device, arguments, options);
                }})) {}

Streamer::Streamer(const Executable& executable)
    : state_(std::make_shared<State>(State{executable.device(), [=](const Arguments&) { return executable; },
                                           [=](const Arguments& arguments) { executable.run(arguments); },
                                           [=](const Arguments& arguments, const LaunchOptions& options) {
                                             executable.launch(arguments, options);
                                           }})) {}

void Streamer::run(const Arguments& arguments) { state_->advance(arguments, std::identity(), state_->run); }

void Streamer::launch(const Arguments& arguments, const LaunchOptions& options) {
  state_->advance(arguments, std::mem_fn(&DeviceArray::view),
                  [&](const Arguments& all) { state_->launch(all, options); });
}

void Streamer::reset() { state_->states.reset(); }

}  // namespace faltung
