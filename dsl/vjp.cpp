#include "dsl/vjp.h"

#include <fmt/format.h>

#include <algorithm>

#include "dsl/syntax.h"
#include "ir/host_map.h"

namespace faltung::dsl {
namespace {

/// Stands for a size that is not given, since only ranks and types are taken from the graph.
constexpr int64_t some_size = 64;

/// These come first, where no function of the program's hides a built-in one.
constexpr std::string_view prelude =
    "def vjp__dot(a, b) = sum(real(conj(a) * b))\n"
    "def vjp__grad(loss, x) = grad(loss, x)\n";

std::string without_outputs(const syntax::Program& program) {
  constexpr std::string_view keyword = "output";
  std::string code = program.code;
  for (const syntax::Statement& statement : program.statements) {
    if (statement.kind != syntax::Statement::Kind::Output) continue;
    const Span name = statement.name.span;
    code.replace(code.rfind(keyword, name.begin - 1), keyword.size(), keyword.size(), ' ');
    const size_t type = code.find('=', name.end) - name.end;
    code.replace(name.end, type, type, ' ');
  }
  return code;
}

bool has_gradient(const Port& port) { return !is_whole(type_of(port.storage)); }

std::string seed_of(const Port& output) {
  std::vector<std::string> extents;
  for (size_t axis = 0; axis < output.shape.size(); ++axis)
    extents.push_back(fmt::format("{}.shape[{}]", output.name, axis));
  return fmt::format("input d_{}: {}[{}]\n", output.name, name_of(type_of(output.storage)),
                     fmt::join(extents, ", "));
}

/// What follows the name of the gradient by `name`.
std::string type_of_gradient(const Graph& graph, const std::string& name) {
  const auto port = std::ranges::find(graph.ports, name, &Port::name);
  if (port != graph.ports.end() && port->role != Role::Output && has_gradient(*port))
    return fmt::format(": {}", name_of(type_of(port->storage)));
  const auto param = std::ranges::find(graph.params, name, &Parameter::name);
  if (param != graph.params.end() && !param->integer && name.find('.') == std::string::npos) return "";
  if (std::ranges::count(graph.params, name + ".real", &Parameter::name) > 0) return "";
  throw Error(Fault::Usage,
              fmt::format("`{}` is not a real or complex input, const or param of {}", name, graph.source->name));
}

}  // namespace

std::string vjp_text(const Module& module, std::vector<std::string> wanted, std::map<std::string, int64_t> sizes) {
  if (std::ranges::any_of(module.program().statements, &syntax::Statement::is_state)) {
    throw Error(Fault::Usage, fmt::format("{} has a `state`, so it has no backward pass; make that an input and an "
                                          "output",
                                          module.source()->name));
  }
  for (const std::string& name : module.free_sizes()) sizes.try_emplace(name, some_size);
  const Graph graph = elaborate(module, {.sizes = std::move(sizes)});
  std::string text = std::string(prelude) + without_outputs(module.program()) + "\n";
  std::vector<std::string> terms;
  const bool all = wanted.empty();
  for (const Port& port : graph.ports) {
    if (!has_gradient(port)) continue;
    if (port.role == Role::Output) {
      text += seed_of(port);
      terms.push_back(fmt::format("vjp__dot(d_{0}, {0})", port.name));
    } else if (all) {
      wanted.push_back(port.name);
    }
  }
  if (terms.empty() || wanted.empty()) {
    throw Error(Fault::Usage, fmt::format("{} has no real or complex {}, so it has no gradient", graph.source->name,
                                          terms.empty() ? "output" : "input or const"));
  }
  text += fmt::format("vjp__loss = {}\n", fmt::join(terms, " + "));
  for (const std::string& name : wanted)
    text += fmt::format("output d_{0}{1} = vjp__grad(vjp__loss, {0})\n", name, type_of_gradient(graph, name));
  return text;
}

}  // namespace faltung::dsl
