#include "compiler/warnings.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/words.h"
#include "passes/cost/roofline.h"
#include "passes/costs.h"
#include "passes/rewrite/phases.h"

namespace faltung {
namespace {

constexpr double most_work = 50;
constexpr int64_t most_memory = 4;

int64_t port_bytes(const Graph& graph) {
  int64_t bytes = 0;
  for (const Port& port : graph.ports) bytes += element_count(port.shape) * bytes_of(port.storage);
  return bytes;
}

std::string on_line(const Graph& graph, Span span, const std::string& text) {
  return graph.source ? fmt::format("line {}: {}", line_of(*graph.source, span), text) : text;
}

/// A reduction takes an instruction or two for each of its terms, and a transform some tens for each element.
double instructions_of(const Graph& graph, const Node& node) {
  if (!node.as<op::Reduce>() && !node.as<op::Transform>()) return 0;
  const auto* transform = node.as<op::Transform>();
  return static_cast<double>(element_count(graph[node.operands[0]].shape)) *
         (transform != nullptr ? transform_cost(node.shape[transform->axis], node.type)
                               : function_cost(Function::Mul, node.type));
}

std::optional<std::string> warn_of_work(const Graph& graph, const Machine& machine) {
  const std::vector<Phase> phases = phases_of(graph);
  std::map<int64_t, std::pair<double, Span>> by_place;
  std::pair<double, Span> most;
  for (NodeId id = 0; id < graph.size(); ++id) {
    auto& work = by_place.try_emplace(graph[id].span.begin, 0, graph[id].span).first->second;
    work.first += phases[id].setup ? 0 : instructions_of(graph, graph[id]);
    if (work.first > most.first) most = work;
  }
  const auto [instructions, span] = most;
  const double ratio = seconds({.instructions = instructions}, machine) /
                       seconds({.bytes = static_cast<double>(port_bytes(graph))}, machine);
  if (ratio < most_work) return std::nullopt;
  return on_line(
      graph, span,
      fmt::format(
          "this takes at least {:.2g} operations, some {:.0f} times as long as a copy of the inputs and outputs",
          instructions, ratio));
}

std::optional<std::string> warn_of_memory(const Graph& graph, const Plan& plan, const Machine& machine) {
  const int64_t bytes = plan.scratch_bytes + plan.setup_bytes, ports = port_bytes(graph);
  if (bytes <= std::max(most_memory * ports, machine.cache_bytes)) return std::nullopt;
  const auto own_bytes = [](const kernel::Tensor& tensor) {
    return tensor.role == Role::Scratch || tensor.role == Role::Setup ? tensor.bytes() : 0;
  };
  const kernel::Tensor& largest = *std::ranges::max_element(plan.sequence->tensors, {}, own_bytes);
  return on_line(
      graph, largest.span,
      fmt::format("this keeps {}{} in memory; temporaries take {}, {} times as much as the inputs and outputs",
                  name_of(largest.storage), to_string(largest.shape), bytes_text(bytes), bytes / ports));
}

}  // namespace

std::vector<std::string> warnings_for(const Graph& graph, const Plan& plan, const Machine& machine) {
  std::vector<std::string> warnings;
  for (const auto& warning : {warn_of_work(graph, machine), warn_of_memory(graph, plan, machine)}) {
    if (warning) warnings.push_back(*warning);
  }
  return warnings;
}

}  // namespace faltung
