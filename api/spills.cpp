#include "api/spills.h"

#include <algorithm>
#include <numeric>

#include "compiler/save_memory.h"
#include "passes/schedule/alternatives.h"
#include "passes/schedule/pins.h"
#include "runtime/executable.h"

namespace faltung {
namespace {

/// By dispatch of a run.
std::vector<int64_t> spills_of(const Executable& executable) {
  const LoadedProgram& loaded = *executable.state().loaded;
  std::vector<int64_t> spills;
  for (const Dispatch* dispatch : dispatches_of(loaded.program.run))
    spills.push_back(loaded.kernels[dispatch->shader]->statistics.local_bytes.value_or(0));
  return spills;
}

int64_t total(const std::vector<int64_t>& spills) {
  return std::accumulate(spills.begin(), spills.end(), int64_t{0});
}

/// Adds a lighter schedule for each kernel that spills, unless it was tuned. Returns whether it added any.
bool lighten(Findings& findings, const Plan& plan, const std::vector<int64_t>& spills, const Options& options) {
  const size_t known = findings.kernels.size();
  for (size_t i = 0; i < spills.size(); ++i) {
    const kernel::Kernel& kernel = plan.sequence->kernels[plan.kernels.at(i).kernel];
    const std::optional<Pins> pins = spills[i] > options.machine.harmless_spill_bytes && kernel.place >= 0
                                         ? lighter(kernel, options)
                                         : std::nullopt;
    if (pins)
      findings.kernels.insert({signature_of(kernel, *plan.sequence), {{element_count(kernel.lines), *pins}}});
  }
  return findings.kernels.size() > known;
}

}  // namespace

Executable veto_spills(const Executable& executable, const Options& options, Findings findings,
                       int64_t memory_bytes, const std::function<Plan()>& plan_of,
                       const std::function<Program(const Findings&)>& compile) {
  const std::vector<int64_t> spills = spills_of(executable);
  const bool harmless =
      std::ranges::all_of(spills, [&](int64_t bytes) { return bytes <= options.machine.harmless_spill_bytes; });
  if (harmless || findings.by_outline || !lighten(findings, plan_of(), spills, options)) return executable;
  Program program = compile(findings);
  if (bytes_needed(program) > memory_bytes) return executable;
  const Executable retry(executable.device(), std::move(program));
  return total(spills_of(retry)) < total(spills) ? retry : executable;
}

}  // namespace faltung
