#include "compiler/explain.h"

#include <fmt/format.h>

#include "base/words.h"
#include "program/names.h"

namespace faltung {
namespace {

std::string field(std::string_view label, std::string_view value) {
  return fmt::format("    {:<10} {}\n", label, value);
}

std::string to_text(const KernelPlan& kernel) {
  std::string text = fmt::format("  {}", kernel.name);
  if (kernel.loop_depth > 0) text += fmt::format(", inside {}", counted(kernel.loop_depth, "loop"));
  text += "\n" + field("does", fmt::format("{}", fmt::join(kernel.fused, " -> ")));
  std::vector<std::string> radices;
  radices.reserve(kernel.radices.size());
  for (const std::vector<int>& stages : kernel.radices)
    radices.push_back(fmt::format("{}", fmt::join(stages, " x ")));
  if (!radices.empty()) text += field("radices", fmt::format("{}", fmt::join(radices, ", ")));
  const std::string lines = radices.empty() ? "" : " on " + counted(kernel.lines, "line");
  text += field("workgroup", fmt::format("{}{}, {} of shared memory; {}", counted(kernel.threads, "thread"), lines,
                                         bytes_text(kernel.shared_bytes), counted(kernel.groups, "group")));
  return text + field("memory", fmt::format("reads {}, writes {}", bytes_text(kernel.bytes_read),
                                            bytes_text(kernel.bytes_written)));
}

std::string to_text(std::string_view phase, const std::vector<KernelPlan>& kernels) {
  std::string text = fmt::format("{}: {}\n", phase, counted(std::ssize(kernels), "kernel"));
  for (const KernelPlan& kernel : kernels) text += to_text(kernel);
  return text + "\n";
}

}  // namespace

std::string to_text(const Compiled& compiled) {
  const Plan& plan = compiled.plan;
  const std::vector<KernelPlan> usual = plan.usual_kernels();
  std::string text;
  for (const Port& port : compiled.program.ports) {
    text +=
        fmt::format("{} {}: {}{}\n", role_name(port.role), port.name, name_of(port.storage), to_string(port.shape));
  }
  text += "\n";
  if (!plan.setup_kernels.empty()) text += to_text("Setup", plan.setup_kernels);
  text += to_text("Each run", usual);
  if (const int64_t standby = std::ssize(plan.kernels) - std::ssize(usual); standby > 0) {
    text += fmt::format("Standby: {}, which do nothing unless a convolution meets a NaN or an infinity\n\n",
                        counted(standby, "kernel"));
  }
  if (!plan.choices.empty()) text += fmt::format("Choices:\n  {}\n\n", fmt::join(plan.choices, "\n  "));
  if (!plan.tuning.empty()) text += fmt::format("Tuning: {}.\n", plan.tuning);
  text += fmt::format("Scratch: {}. Tables and results of setup: {}.\n", bytes_text(plan.scratch_bytes),
                      bytes_text(plan.setup_bytes));
  for (const std::string& warning : plan.warnings) text += fmt::format("Warning: {}.\n", warning);
  return text;
}

}  // namespace faltung
