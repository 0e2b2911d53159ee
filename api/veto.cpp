#include "api/veto.h"

#include "passes/schedule/schedule.h"
#include "runtime/executable.h"

namespace faltung {
namespace {

/// With each kernel of a run that has a dispatch to itself.
void for_each_kernel(const Executable& executable, const Plan& plan, const auto& visit) {
  const std::vector<Allotment> allotments = allotments_of(executable);
  for (size_t i = 0; i < allotments.size(); ++i) {
    const int number = plan.kernels.at(i).kernel;
    const kernel::Kernel& kernel = plan.sequence->kernels[number];
    if (kernel.place >= 0 && plan.sequence->ring_of(number) == nullptr) visit(kernel, allotments[i]);
  }
}

double seconds_of(const Executable& executable, const Plan& plan, const Options& options) {
  double total = 0;
  for_each_kernel(executable, plan, [&](const kernel::Kernel& kernel, Allotment allotment) {
    total += seconds_with(allotment, kernel, *plan.sequence, options);
  });
  return total;
}

}  // namespace

std::vector<Allotment> allotments_of(const Executable& executable) {
  const LoadedProgram& loaded = *executable.state().loaded;
  std::vector<Allotment> allotments;
  for (const Dispatch* dispatch : dispatches_of(loaded.program.run)) {
    const KernelStatistics& statistics = loaded.kernels[dispatch->shader]->statistics;
    if (!statistics.registers && !statistics.local_bytes) return {};
    allotments.push_back({statistics.registers.value_or(0), statistics.local_bytes.value_or(0)});
  }
  return allotments;
}

std::optional<Retry> veto(const Executable& executable, const Plan& plan, const Options& options, Findings findings,
                          const std::function<Compiled(const Findings&)>& compile) {
  if (findings.by_outline) return std::nullopt;
  const size_t known = findings.kernels.size();
  for_each_kernel(executable, plan, [&](const kernel::Kernel& kernel, Allotment allotment) {
    if (const std::optional<Pins> pins = second_choice(allotment, kernel, *plan.sequence, options))
      findings.kernels.insert({signature_of(kernel, *plan.sequence), {{element_count(kernel.lines), *pins}}});
  });
  if (findings.kernels.size() == known) return std::nullopt;
  Compiled second = compile(findings);
  const Executable retry(executable.device(), second.program);
  if (seconds_of(retry, second.plan, options) >= seconds_of(executable, plan, options)) return std::nullopt;
  return Retry{std::move(second), retry};
}

}  // namespace faltung
