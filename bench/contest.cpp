#include "bench/contest.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/agreement.h"
#include "api/machine_of.h"
#include "api/tune.h"
#include "api/veto.h"
#include "base/parallel.h"
#include "base/stopwatch.h"
#include "bench/peers/peer.h"

namespace faltung::bench {
namespace {

/// A peer need only be right, not as accurate as Faltung: some take their twiddles from the device's sine.
constexpr double peer_allowance = 50;
/// Between two whole results. One wrong value in a hundred million shows.
constexpr double agreement_allowance = 5;

void attempt(std::string& failure, const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& exception) {
    failure = exception.what();
  }
}

void require_within(double error, double tolerance, std::string_view other) {
  if (error <= tolerance) return;
  throw Error(Fault::Program,
              fmt::format("wrong: it differs from {} by {:.1e}, and {:.0e} is allowed", other, error, tolerance));
}

class Contest {
 public:
  Contest(const Entry& entry, const Device& device, const Settings& settings)
      : entry_(entry), device_(device), settings_(settings), workload_(entry.row.recipe(entry.ports)) {
    for (const Port& port : entry.ports) {
      if (port.role != Role::Output) continue;
      const Reference& reference = workload_.references.at(port.name);
      outputs_.push_back({port, Samples(reference, element_count(port.shape)), reference.tolerance});
    }
  }

  /// cuFFT goes first, so that its result is there to hold the others' against.
  void run(RowResult& result) {
    if (settings_.cufft && workload_.problem) {
      attempt(result.cufft.failure, [&] { cufft_result_ = run_peer(plan_cufft, best_for_cufft(), result.cufft); });
      attempt(result.cufftdx.failure, [&] { run_peer(plan_cufftdx, *workload_.problem, result.cufftdx); });
    }
    if (entry_.failure.empty()) attempt(result.faltung.failure, [&] { run_faltung(result); });
    if (settings_.vkfft && workload_.problem) {
      const auto plan = [&](const Problem& problem) { return plan_vkfft(device_, problem); };
      attempt(result.vkfft.failure, [&] { run_peer(plan, *workload_.problem, result.vkfft); });
    }
  }

 private:
  struct Expected {
    Port port;
    Samples samples;
    double tolerance;
  };

  void check(const Data& values, const Expected& expected, double allowance, Outcome& outcome) const {
    const double error = expected.samples.error_of(values);
    outcome.error = std::max(error, outcome.error.value_or(0));
    require_within(error, expected.tolerance * allowance, "the host's samples");
    if (!cufft_result_) return;
    require_within(difference(values, *cufft_result_),
                   expected.tolerance * std::max(allowance, agreement_allowance), "cuFFT's result");
  }

  Problem best_for_cufft() const {
    Problem best = *workload_.problem;
    if (workload_.other_sizes.empty()) return best;
    const Data unchecked(outputs_[0].port);
    const auto ms_of = [&](const Problem& problem) {
      const std::unique_ptr<Peer> peer = plan_cufft(problem);
      peer->solve(unchecked);
      return measure([&](int runs) { return peer->time(runs); }, {.warm_up_ms = 30, .batches = 3}).min_ms;
    };
    double least = ms_of(best);
    for (const Extents& size : workload_.other_sizes) {
      Problem other = *workload_.problem;
      other.convolution->size = size;
      if (const double ms = ms_of(other); ms < least) std::tie(least, best) = std::pair(ms, other);
    }
    return best;
  }

  template <class Planner>
  std::optional<Data> run_peer(const Planner& plan, const Problem& problem, Outcome& outcome) const {
    Data values(outputs_[0].port);
    const Stopwatch stopwatch;
    const std::unique_ptr<Peer> peer = plan(problem);
    if (!peer) return std::nullopt;
    peer->solve(values);
    const double cold_ms = stopwatch.elapsed_ms();
    if (workload_.arrange) values = workload_.arrange(values);
    if (const auto& convolution = workload_.problem->convolution; convolution && convolution->clip) {
      for (float& value : std::span(values.as<float>(), values.count())) {
        value = std::clamp(value, -*convolution->clip, *convolution->clip);
      }
    }
    check(values, outputs_[0], peer_allowance, outcome);
    if (settings_.cold) outcome.cold_ms = cold_ms;
    outcome.ms = measure([&](int runs) { return peer->time(runs); }, settings_.timing).median_ms;
    return values;
  }

  void run_faltung(RowResult& result) const {
    const Program& program = entry_.compiled.program;
    const Stopwatch stopwatch;
    Runner runner(device_, program);  // It shares the kernels of the entry, if that has any.
    for (const auto& [name, data] : workload_.arguments) runner.write(name, data.bytes());
    runner.run();  // The run that is checked is not a first one, as those that are timed are not.
    std::optional<double> cold_ms;
    if (settings_.cold) {
      for (const Expected& output : outputs_) runner.read(output.port.name, Data(output.port).bytes());
      cold_ms = entry_.compiled.compile_ms + stopwatch.elapsed_ms();
    }
    Buffers& buffers = runner.buffers();
    for (const Expected& output : outputs_) buffers.fill(runner.port(output.port.name).buffer, nan_word);
    buffers.fill_scratch(nan_word);
    runner.run();
    for (const Expected& output : outputs_) {
      const Data values(output.port);
      runner.read(output.port.name, values.bytes());
      check(values, output, 1, result.faltung);
    }
    result.faltung.cold_ms = cold_ms;
    result.faltung.ms = runner.time(settings_.timing).median_ms;
    if (settings_.kernels)
      result.kernels = time_kernels(runner, entry_.compiled.plan, {.warm_up_ms = 0, .batches = 3});
  }

  const Entry& entry_;
  const Device& device_;
  const Settings& settings_;
  Workload workload_;
  std::vector<Expected> outputs_;
  std::optional<Data> cufft_result_;
};

Graph graph_of(const Row& row) { return dsl::elaborate(dsl::parse(source_of(row)), {.sizes = row.sizes}); }

void compile_entry(Entry& entry, const Options& options) {
  const Stopwatch stopwatch;
  const Graph graph = graph_of(entry.row);
  entry.ports = graph.ports;
  entry.compiled = compile(graph, options);
  entry.compiled.compile_ms = stopwatch.elapsed_ms();
}

/// As a Pipeline would.
void load_entry(Entry& entry, const Device& device, const Options& options) {
  entry.executable.emplace(device, entry.compiled.program);
  const auto compile = [&](const Findings& findings) {
    return compile_tuned(graph_of(entry.row), options, findings);
  };
  if (auto retry = veto(*entry.executable, entry.compiled.plan, options, {}, compile)) {
    retry->compiled.compile_ms = entry.compiled.compile_ms;
    std::tie(entry.compiled, entry.executable) = std::tie(retry->compiled, retry->executable);
  }
}

/// Nothing if the default stays.
std::optional<Executable> winner_of(RowResult& result, const Device& device, const TimingOptions& timing) {
  const Graph graph = graph_of(result.row);
  Options options{.limits = device.limits(), .machine = machine_of(device)};
  const Tuned tuned = tune(graph, options, device, timing);
  result.tuning = tuned.report;
  result.tuned_schedules = tuned.report.winners;
  if (tuned.tuning.is_default()) return std::nullopt;
  options.tuning = tuned.tuning;
  return Executable(device, compile(graph, options).program);
}

/// The tuner took its figures while other rows moved their data, which can add a third to a time.
void time_alone(const Program& untuned, const Executable& winner, const Device& device, const TimingOptions& timing,
                TuneReport& report) {
  Runner first(device, untuned);
  run_on_random_data(first);
  Runner second(winner, &first);
  report.default_ms = first.time(timing).median_ms;
  report.tuned_ms = second.time(timing).median_ms;
}

}  // namespace

std::vector<Entry> compile_rows(const std::vector<Row>& rows, const Device& device, const Settings& settings) {
  Options options{.limits = device.limits(), .machine = machine_of(device)};
  if (settings.shared_bytes) lower_limit(options.limits, "shared_bytes", *settings.shared_bytes);
  std::vector<Entry> entries(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    entries[i].row = rows[i];
    attempt(entries[i].failure, [&] { compile_entry(entries[i], options); });
  }
  if (settings.cold) return entries;
  parallel_for(std::ssize(rows), [&](int64_t i) {
    Entry& entry = entries[i];
    if (entry.failure.empty()) attempt(entry.failure, [&] { load_entry(entry, device, options); });
  });
  return entries;
}

RowResult run_row(const Entry& entry, const Device& device, const Settings& settings) {
  RowResult result{.row = entry.row,
                   .faltung = {.failure = entry.failure},
                   .compile_ms = entry.compiled.compile_ms,
                   .kernel_count = std::ssize(entry.compiled.plan.usual_kernels())};
  for (const Port& port : entry.ports) {
    if (port.role != Role::Const) result.bytes += element_count(port.shape) * bytes_of(port.storage);
  }
  if (!entry.ports.empty()) attempt(result.faltung.failure, [&] { Contest(entry, device, settings).run(result); });
  return result;
}

void tune_rows(std::span<const Entry> entries, std::span<RowResult> results, const Device& device,
               const TimingOptions& timing) {
  constexpr int64_t bytes_for_a_row = int64_t{8} << 30;
  const auto threads = std::clamp<int64_t>(device.limits().memory_bytes / bytes_for_a_row, 1, 8);
  std::vector<std::optional<Executable>> winners(results.size());
  const auto tune_row = [&](int64_t i) {
    RowResult& result = results[i];
    if (result.faltung.ms) attempt(result.faltung.failure, [&] { winners[i] = winner_of(result, device, timing); });
  };
  parallel_for(std::ssize(results), tune_row, static_cast<int>(threads));
  for (size_t i = 0; i < results.size(); ++i) {
    if (!winners[i]) continue;
    attempt(results[i].faltung.failure,
            [&] { time_alone(entries[i].compiled.program, *winners[i], device, timing, *results[i].tuning); });
  }
}

}  // namespace faltung::bench
