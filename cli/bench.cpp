// faltung bench
#include <fmt/core.h>

#include "api/veto.h"
#include "base/stopwatch.h"
#include "cli/commands.h"
#include "cli/job.h"
#include "cli/json.h"
#include "cli/target.h"

namespace faltung::cli {
namespace {

void upload(Job& job, Runner& runner, const Console& console) {
  for (const auto& [name, value] : job.params) runner.set(name, value);
  const Arrays arrays = take_arrays(job);
  for (const auto& [name, array] : arrays) runner.write(name, array.values());
  warn_of_inputs(job, arrays, [&](const std::string& warning) { console.warn(warning); });
}

void randomise_unbound_inputs(const Job& job, Runner& runner) {
  uint64_t seed = 0;
  for (const Port& port : runner.program().ports) {
    if (port.role == Role::Output || job.arrays.contains(port.name)) continue;
    const Element element = element_of(port.storage);
    const double bound = element.is_floating() || port.storage == Storage::Bool ? 1 : 255;
    Bytes data(element_count(port.shape) * element.bytes);
    fill_random(data, port.storage, ++seed, element.is_floating() ? -bound : 0, bound);
    runner.write(port.name, data);
  }
}

TimingOptions timing_for(const Invocation& invocation) {
  const double warm_up_ms = invocation.warm_up_ms.value_or(TimingOptions().warm_up_ms);
  const bool sane = warm_up_ms >= 0 && warm_up_ms <= 60'000;
  if (!sane) throw Error(Fault::Usage, "--warm-up takes 0 to 60000");
  return {.warm_up_ms = warm_up_ms};
}

BenchReport time_program(Job& job, const Invocation& invocation, const Device& device, const Console& console) {
  const Stopwatch compiling;
  const Graph graph = elaborate(job);
  const Options options = options_for(invocation, device);
  const Findings findings = findings_for(job, options, device);
  Compiled compiled = compile_tuned(graph, options, findings);
  if (!compiled.plan.tuning.empty())
    console.note(fmt::format("this {}; FALTUNG_CACHE=off times the default", compiled.plan.tuning));
  BenchReport report{.device = device.info().name, .compile_ms = compiling.elapsed_ms()};
  const Stopwatch driver;
  Executable executable(device, compiled.program);
  const auto compile = [&](const Findings& others) { return compile_tuned(graph, options, others); };
  if (auto retry = veto(executable, compiled.plan, options, findings, compile))
    std::tie(compiled, executable) = std::tie(retry->compiled, retry->executable);
  report.driver_ms = driver.elapsed_ms();

  Runner runner(executable);
  upload(job, runner, console);
  randomise_unbound_inputs(job, runner);
  report.timing = runner.time(timing_for(invocation));
  report.kernels = time_kernels(runner, compiled.plan, {.warm_up_ms = 0});
  return report;
}

std::string to_text(const BenchReport& report) {
  return fmt::format(
      "{:.4f} ms a run (batches from {:.4f} to {:.4f}) on {}\n"
      "Compiled in {:.1f} ms, and {:.1f} ms in the driver. A copy moves {:.1f} GB/s.\n\n{}",
      report.timing.median_ms, report.timing.min_ms, report.timing.max_ms, report.device, report.compile_ms,
      report.driver_ms, report.copy_bandwidth, to_string(report.kernels, report.copy_bandwidth, ""));
}

}  // namespace

void bench(const Invocation& invocation, const Console& console) {
  constexpr int64_t beyond_any_cache = int64_t{512} << 20;
  Job job = make_job(invocation);
  read_inputs(job);
  const Device device = open_device(invocation, console);
  BenchReport report = time_program(job, invocation, device, console);
  report.copy_bandwidth = copy_bandwidth(device, device.is_software() ? beyond_any_cache / 32 : beyond_any_cache,
                                         timing_for(invocation));
  require_silence(device);
  console.out << (invocation.json ? to_json(report) : to_text(report));
}

}  // namespace faltung::cli
