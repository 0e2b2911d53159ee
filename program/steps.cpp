#include "program/steps.h"

#include <algorithm>
#include <map>

#include "base/arithmetic.h"

namespace faltung {
namespace {

void collect(const std::vector<Step>& steps, std::vector<const Dispatch*>& found) {
  for (const Step& step : steps) {
    if (const auto* dispatch = std::get_if<Dispatch>(&step)) {
      found.push_back(dispatch);
    } else {
      collect(std::get<Repeat>(step).body, found);
    }
  }
}

/// The pieces that dispatches have used since the last barrier, and whether they wrote them.
using InFlight = std::map<std::pair<int, int>, bool>;

bool clashes(const Dispatch& dispatch, const InFlight& in_flight) {
  return std::ranges::any_of(dispatch.bindings, [&](const Binding& binding) {
    const auto used = in_flight.find({binding.buffer, binding.piece});
    return used != in_flight.end() && (used->second || binding.written);
  });
}

int64_t rounds_of(const Repeat& repeat, const ParamValues& params) {
  const Count& count = repeat.count;
  if (count.param < 0) return count.fixed;
  return ceil_div(std::max<int64_t>(static_cast<int64_t>(params(count.param)), 0), count.rounds_a_pass);
}

bool does_nothing(const Step& step, const ParamValues& params) {
  const auto* repeat = std::get_if<Repeat>(&step);
  return repeat && (rounds_of(*repeat, params) <= 0 || std::ranges::all_of(repeat->body, [&](const Step& inner) {
                      return does_nothing(inner, params);
                    }));
}

/// The round before which to look, or -1 for never.
int64_t first_look(const Repeat& repeat, const Lookout& lookout) {
  if (repeat.until < 0 || !lookout.has_stopped) return -1;
  return lookout.patience / std::ssize(dispatches_of(repeat.body)) + 1;
}

}  // namespace

std::vector<const Dispatch*> dispatches_of(const std::vector<Step>& steps) {
  std::vector<const Dispatch*> found;
  collect(steps, found);
  return found;
}

std::vector<const Dispatch*> dispatches_of(const Program& program) {
  std::vector<const Dispatch*> found;
  collect(program.setup, found);
  collect(program.run, found);
  return found;
}

std::vector<bool> barriers_in(const std::vector<Step>& steps) {
  std::vector<bool> barriers(steps.size() + 1, true);
  InFlight in_flight;
  for (size_t i = 0; i < steps.size(); ++i) {
    const auto* dispatch = std::get_if<Dispatch>(&steps[i]);
    barriers[i] = dispatch == nullptr || in_flight.empty() || clashes(*dispatch, in_flight);
    if (barriers[i]) in_flight.clear();
    if (dispatch == nullptr) continue;
    for (const Binding& binding : dispatch->bindings) in_flight[{binding.buffer, binding.piece}] |= binding.written;
  }
  return barriers;
}

void unroll(const std::vector<Step>& steps, const ParamValues& params,
            const std::function<void(const Dispatch&)>& visit, const Lookout& lookout) {
  for (const Step& step : steps) {
    if (const auto* dispatch = std::get_if<Dispatch>(&step)) {
      visit(*dispatch);
    } else if (!does_nothing(step, params)) {
      const auto& repeat = std::get<Repeat>(step);
      int64_t look = first_look(repeat, lookout);
      for (int64_t round = 0; round < rounds_of(repeat, params); ++round) {
        if (round == look && lookout.has_stopped(repeat.until)) break;
        if (round == look) look *= 2;
        unroll(repeat.body, params, visit, lookout);
      }
    }
  }
}

}  // namespace faltung
