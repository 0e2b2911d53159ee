// faltung export
#include "compiler/export.h"

#include <fmt/core.h>

#include "base/drafts.h"
#include "cli/commands.h"
#include "cli/job.h"
#include "cli/target.h"

namespace faltung::cli {
namespace {

namespace fs = std::filesystem;

std::string for_make(const fs::path& path) {
  std::string text;
  for (const char c : fs::absolute(path).lexically_normal().generic_string())
    text.append(c == ' ' || c == '#' ? "\\" : c == '$' ? "$" : "").push_back(c);
  return text;
}

void write_depfile(const Invocation& invocation, const dsl::Module& module) {
  const fs::path program = invocation.program;
  std::string rule = for_make(fs::path(invocation.folder) / manifest_name) + ": " + for_make(program);
  for (const auto& [path, text] : module.imported()) rule += " " + for_make(program.parent_path() / path);
  Drafts drafts;
  drafts.write(invocation.depfile, {rule, "\n"});
  drafts.commit();
}

}  // namespace

void export_folder(const Invocation& invocation, const Console& console) {
  const Target& target = target_named(invocation.target);
  Job job = make_job(invocation);
  read_inputs(job);
  Graph graph = elaborate_with_params(job);
  Invocation planned = invocation;
  if (!planned.profile && !planned.device) planned.profile = target.profile;
  write_folder(invocation.folder, export_program(graph, target, options_for(planned), invocation.prefix));
  if (!invocation.depfile.empty()) write_depfile(invocation, *job.module);
  for (const Parameter& param : graph.params) {
    if (param.least > 1) console.note(fmt::format("the shaders serve {} from {} up", param.name, param.least));
  }
  for (const auto& [name, array] : job.arrays) {
    console.note(fmt::format("{} gave only its shape: the host still has to fill {}", job.paths.at(name), name));
  }
}

}  // namespace faltung::cli
