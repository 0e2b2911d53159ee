// faltung explain
#include <fmt/format.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/dot.h"
#include "cli/job.h"
#include "cli/json.h"
#include "cli/names.h"
#include "cli/target.h"

namespace faltung::cli {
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

std::string to_text(const Compiled& compiled) {
  const Plan& plan = compiled.plan;
  std::string text;
  for (const Port& port : compiled.program.ports) {
    text +=
        fmt::format("{} {}: {}{}\n", role_name(port.role), port.name, name_of(port.storage), to_string(port.shape));
  }
  text += "\n";
  if (!plan.setup_kernels.empty()) text += to_text("Setup", plan.setup_kernels);
  text += to_text("Each run", plan.kernels);
  if (!plan.choices.empty()) text += fmt::format("Choices:\n  {}\n\n", fmt::join(plan.choices, "\n  "));
  return text + fmt::format("Scratch: {}. Tables and results of setup: {}.\n", bytes_text(plan.scratch_bytes),
                            bytes_text(plan.setup_bytes));
}

/// Prints as it goes, so that what came before a failing pass is there to see.
void show_ir(Graph graph, Options options, const std::string& wanted, const Console& console) {
  std::vector<std::string> passes{"all"};
  options.observe = [&](std::string_view pass, const std::string& ir) {
    if (std::ranges::count(passes, pass) == 0) passes.emplace_back(pass);
    if (wanted == "all" || wanted == pass) console.out << "== after " << pass << " ==\n" << ir << '\n';
  };
  compile(std::move(graph), options);
  if (std::ranges::count(passes, wanted) > 0) return;
  throw Error(Fault::Usage, fmt::format("there is no pass `{}`; choose {}", wanted, listing(passes, "or")));
}

}  // namespace

void explain(const Invocation& invocation, const Console& console) {
  Job job = make_job(invocation);
  read_inputs(job);
  Graph graph = elaborate(job);
  const Options options = options_for(invocation);
  if (invocation.after) return show_ir(std::move(graph), options, *invocation.after, console);
  const Compiled compiled = compile(std::move(graph), options);
  console.out << (invocation.dot ? to_dot(compiled.plan) : invocation.json ? to_json(compiled) : to_text(compiled));
}

}  // namespace faltung::cli
