// Times the best few plans of each convolution, and then the best few schedules of each kernel. Whole runs are
// timed, because a kernel's schedule decides the layout of the temporaries that its neighbours use.
#include "api/tune.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/agreement.h"
#include "api/measure.h"
#include "base/parallel.h"
#include "passes/schedule/schedule.h"

namespace faltung {
namespace {

/// A smaller gain is noise.
constexpr double least_gain = 0.01;
constexpr size_t schedules_of_a_kernel = 16;

struct Candidate {
  Tuning tuning;
  Compiled compiled;
  std::optional<Executable> executable;  ///< Nothing if the schedule could not be compiled.
};

bool same_code(const Program& a, const Program& b) {
  return std::ranges::equal(a.shaders, b.shaders, [](const Shader& x, const Shader& y) {
    return x.spirv == y.spirv && x.text == y.text;
  });
}

/// The places of the kernels that a stored tuning cannot tell apart. They are tuned as one.
std::vector<std::vector<int>> alike_kernels(const kernel::Sequence& sequence) {
  std::map<std::pair<std::string, int64_t>, size_t> known;
  std::vector<std::vector<int>> all;
  for (const kernel::Kernel* kernel : tunable_kernels(sequence)) {
    const auto [entry, fresh] =
        known.try_emplace({signature_of(*kernel, sequence), element_count(kernel->lines)}, all.size());
    if (fresh) all.emplace_back();
    all[entry->second].push_back(kernel->place);
  }
  return all;
}

std::string to_string(const Tuning& tuning) {
  std::string text;
  for (const auto& [place, sizes] : tuning.convolutions) {
    text += fmt::format("convolution {}: {}{}\n", place, sizes.empty() ? "a direct sum" : "transforms of ",
                        fmt::join(sizes, " x "));
  }
  for (const auto& [place, x] : tuning.kernels) {
    text += fmt::format("kernel {}: team {}, lines {}, {} abreast, neighbours {}", place, x.team, x.lines,
                        x.abreast, x.neighbours);
    if (!x.radices.empty()) {
      text += fmt::format(", radices {}, {} shared bytes {} wide, preload {}", fmt::join(x.radices, "x"),
                          x.shared_bytes, x.shared_width, preload_names.at(static_cast<size_t>(x.preload)));
    }
    text += "\n";
  }
  return text;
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
        runner_(*default_.executable),
        expected_(run_on_random_data(runner_)) {}

  Tuned run() && {
    for (int place = 0; place < std::ssize(default_.compiled.plan.convolutions); ++place)
      try_all(rivals_for(place));
    const Plan unpinned = best_.compiled.plan;
    alike_ = alike_kernels(*unpinned.sequence);
    for (const std::vector<int>& places : alike_) try_all(schedules_for(places));
    pin_whole_schedules();
    report_.default_ms = runner_.time(timing_).median_ms;
    report_.tuned_ms = best_.tuning.is_default() ? report_.default_ms : runner_of(best_).time(timing_).median_ms;
    if (report_.tuned_ms >= report_.default_ms) {
      report_.tuned_ms = report_.default_ms;
      return {{}, findings_of({}, default_.compiled.plan), report_};
    }
    report_.winners = to_string(best_.tuning);
    return {best_.tuning, findings_of(best_.tuning, unpinned), report_};
  }

 private:
  /// So that the result does not depend on what a later cost model would make of the other parts.
  void pin_whole_schedules() {
    Tuning whole = best_.tuning;
    const std::vector<const kernel::Kernel*> kernels = tunable_kernels(*best_.compiled.plan.sequence);
    for (const std::vector<int>& places : alike_) {
      if (!whole.kernels.contains(places[0])) continue;
      for (const int place : places) whole.kernels[place] = whole_schedule(*kernels[places[0]]);
    }
    Candidate candidate = build(whole);
    Runner runner = runner_of(candidate);
    if (same_code(candidate.compiled.program, best_.compiled.program) || agrees(runner))
      best_ = std::move(candidate);
  }

  bool agrees(Runner& runner) const { return agree(run_on_random_data(runner), expected_, precisions_of(graph_)); }

  Candidate build(const Tuning& tuning) const {
    Options options = options_;
    options.tuning = tuning;
    Compiled compiled = compile(graph_, options);
    Executable executable(device_, compiled.program);
    return {tuning, std::move(compiled), std::move(executable)};
  }

  /// The kernels that a candidate shares with the best so far are not compiled again by the driver.
  std::vector<Candidate> build_all(const std::vector<Tuning>& tunings) const {
    std::vector<Candidate> candidates(tunings.size());
    parallel_for(std::ssize(candidates), [&](int64_t i) {
      try {
        candidates[i] = build(tunings[i]);
      } catch (const Error&) {
        return;  // It is past a limit of the device.
      }
    });
    std::erase_if(candidates, [&](const Candidate& candidate) {
      return !candidate.executable || same_code(candidate.compiled.program, best_.compiled.program);
    });
    return candidates;
  }

  std::vector<Candidate> rivals_for(int place) {
    std::vector<Tuning> tunings;
    for (const Shape& sizes : best_.compiled.plan.convolutions.at(place).rivals)
      tunings.emplace_back(best_.tuning).convolutions[place] = sizes;
    std::vector<Candidate> candidates = build_all(tunings);
    std::erase_if(candidates, [&](const Candidate& candidate) { return !fits(candidate); });
    return candidates;
  }

  /// Another plan may need more memory than the default lends it.
  bool fits(const Candidate& candidate) try {
    runner_of(candidate);
    return true;
  } catch (const Error&) {
    return false;
  }

  std::vector<Candidate> schedules_for(const std::vector<int>& places) const {
    const kernel::Sequence& sequence = *best_.compiled.plan.sequence;
    const kernel::Kernel& kernel = *tunable_kernels(sequence).at(places[0]);
    std::vector<Tuning> tunings;
    for (const Pins& pins : alternatives(kernel, sequence, options_, schedules_of_a_kernel)) {
      tunings.push_back(best_.tuning);
      for (const int place : places) tunings.back().kernels[place] = pins;
    }
    std::vector<Candidate> candidates = build_all(tunings);
    std::erase_if(candidates, [&](const Candidate& x) {
      return outlines_of(*x.compiled.plan.sequence) != outlines_of(sequence);
    });
    return candidates;
  }

  Runner runner_of(const Candidate& candidate) { return Runner(*candidate.executable, &runner_); }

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
      if (!agrees(runner)) {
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
  std::vector<std::vector<int>> alike_;
  TuneReport report_;
};

}  // namespace

Tuned tune(const Graph& graph, const Options& options, const Device& device, const TimingOptions& timing) {
  return Tuner(graph, options, device, timing).run();
}

}  // namespace faltung
