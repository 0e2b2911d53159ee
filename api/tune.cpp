// A descent, one knob of one kernel at a time. Whole runs are timed, because a kernel's schedule decides the layout
// of the temporaries that its neighbours use.
#include "api/tune.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/agreement.h"
#include "api/measure.h"
#include "passes/kernel/alternatives.h"
#include "runtime/parallel.h"

namespace faltung {
namespace {

/// A smaller gain is noise.
constexpr double least_gain = 0.01;

struct Candidate {
  Tuning tuning;
  Compiled compiled;
  std::optional<Pipelines> pipelines;  ///< Nothing if the schedule could not be compiled.
};

bool same_code(const Program& a, const Program& b) {
  return std::ranges::equal(a.shaders, b.shaders, {}, &Shader::spirv, &Shader::spirv);
}

class Tuner {
 public:
  Tuner(const Graph& graph, const Options& options, const Device& device, const TimingOptions& timing)
      : graph_(graph),
        options_(options),
        device_(device),
        timing_(timing),
        trial_{.warm_up_ms = timing.warm_up_ms / 50, .batch_ms = timing.batch_ms / 4, .batches = 5},
        default_(build({})),
        best_(default_),
        runner_(device, default_.compiled.program, *default_.pipelines, Buffers(device, default_.compiled.program)),
        expected_(run_on_random_data(runner_)) {}

  Tuned run() && {
    const std::vector<std::string> outlines = outlines_of(default_.compiled.plan);
    for (int place = 0; place < std::ssize(outlines); ++place) {
      for (const Knob knob : all_knobs) try_all(candidates_for(place, knob, outlines));
    }
    report_.default_ms = runner_.time(timing_).median_ms;
    report_.tuned_ms = best_.tuning.kernels.empty() ? report_.default_ms : runner_of(best_).time(timing_).median_ms;
    if (report_.tuned_ms < report_.default_ms) return {best_.tuning, outlines, report_};
    report_.tuned_ms = report_.default_ms;
    return {{}, outlines, report_};
  }

 private:
  Candidate build(const Tuning& tuning) const {
    Options options = options_;
    options.tuning = tuning;
    Compiled compiled = compile(graph_, options);
    Pipelines pipelines(device_, compiled.program, 1);
    return {tuning, std::move(compiled), std::move(pipelines)};
  }

  /// The kernels that a candidate shares with the best so far are not compiled again by the driver.
  std::vector<Candidate> candidates_for(int place, Knob knob, const std::vector<std::string>& outlines) const {
    const auto current = best_.tuning.kernels.find(place);
    const std::vector<Preference> preferences =
        alternatives(*tunable_kernels(*best_.compiled.plan.pipeline).at(place),
                     current == best_.tuning.kernels.end() ? Preference() : current->second, knob, options_.limits);
    std::vector<Candidate> candidates(preferences.size());
    parallel_for(std::ssize(candidates), [&](int64_t i) {
      Tuning tuning = best_.tuning;
      tuning.kernels[place] = preferences[i];
      try {
        candidates[i] = build(tuning);
      } catch (const Error&) {
        return;  // It is past a limit of the device.
      }
    });
    std::erase_if(candidates, [&](const Candidate& candidate) {
      return !candidate.pipelines || same_code(candidate.compiled.program, best_.compiled.program) ||
             outlines_of(candidate.compiled.plan) != outlines;
    });
    return candidates;
  }

  Runner runner_of(const Candidate& candidate) {
    const Program& program = candidate.compiled.program;
    return {device_, program, *candidate.pipelines, Buffers(device_, program, &runner_.buffers())};
  }

  /// The device has been idle while the driver compiled, so it is warmed up again, and the best timed again.
  void try_all(const std::vector<Candidate>& candidates) {
    if (candidates.empty()) return;
    TimingOptions warming = trial_;
    warming.warm_up_ms = timing_.warm_up_ms / 2;
    double best_ms = runner_of(best_).time(warming).median_ms;
    std::vector<std::pair<double, const Candidate*>> times;
    times.reserve(candidates.size());
    for (const Candidate& candidate : candidates)
      times.emplace_back(runner_of(candidate).time(trial_).median_ms, &candidate);
    best_ms = std::min(best_ms, runner_of(best_).time(trial_).median_ms);

    report_.tried += static_cast<int>(times.size());
    std::ranges::sort(times);
    for (const auto& [ms, candidate] : times) {
      const bool wins = ms < best_ms * (1 - least_gain);
      if (!wins && !options_.verify) continue;
      Runner runner = runner_of(*candidate);
      if (!agree(run_on_random_data(runner), expected_)) {
        ++report_.rejected;
      } else if (wins) {
        best_ms = ms;
        best_ = *candidate;
      }
    }
  }

  const Graph& graph_;
  const Options& options_;
  const Device& device_;
  TimingOptions timing_;
  TimingOptions trial_;
  Candidate default_;
  Candidate best_;
  Runner runner_;  ///< Of the default. It lends its memory to all the others.
  Outputs expected_;
  TuneReport report_;
};

}  // namespace

Tuned tune(const Graph& graph, const Options& options, const Device& device, const TimingOptions& timing) {
  return Tuner(graph, options, device, timing).run();
}

std::string to_string(const Tuning& tuning) {
  std::string text;
  for (const auto& [place, preference] : tuning.kernels) {
    std::vector<std::string> parts;
    const auto add = [&](std::string_view name, int64_t value) {
      if (value > 0) parts.push_back(fmt::format("{} {}", name, value));
    };
    add("team", preference.team);
    if (!preference.radices.empty()) parts.push_back(fmt::format("radices {}", fmt::join(preference.radices, "x")));
    add("lines", preference.lines);
    add("shared bytes", preference.shared_bytes);
    add("shared width", preference.shared_width);
    if (preference.preload != Preload::Unset)
      parts.push_back(fmt::format("preload {}", preload_names.at(static_cast<size_t>(preference.preload))));
    add("neighbours", preference.neighbours);
    text += fmt::format("kernel {}: {}\n", place, fmt::join(parts, ", "));
  }
  return text;
}

std::vector<std::string> outlines_of(const Plan& plan) {
  std::vector<std::string> outlines;
  for (const kernel::Kernel* kernel : tunable_kernels(*plan.pipeline)) outlines.push_back(outline_of(*kernel));
  return outlines;
}

}  // namespace faltung
