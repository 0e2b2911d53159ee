#include "cli/dot.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "cli/json.h"
#include "cli/names.h"
#include "passes/lower/describe.h"
#include "program/names.h"

namespace faltung::cli {
namespace {

using kernel::Kernel;

/// Nodes go by number, so a program's names appear only here, where DOT's keywords mean nothing.
std::string label(std::string_view text) {
  std::string quoted = "label=\"";
  for (const char c : text) {
    if (c == '\n' || c == '"' || c == '\\') quoted += '\\';
    quoted += c == '\n' ? 'n' : c;
  }
  return quoted + '"';
}

/// The pointwise work between memory and fragments on one side, and a step on the other.
struct Formula {
  std::set<std::string> sources;  ///< Nodes.
  std::vector<std::string> operations;
};

class Drawing {
 public:
  explicit Drawing(const Plan& plan) : sequence_(*plan.sequence) {
    for (const auto* phase : {&plan.setup_kernels, &plan.kernels}) {
      for (const KernelPlan& dispatch : *phase) dispatches_[dispatch.kernel].push_back(&dispatch);
    }
  }

  std::string draw() {
    if (!sequence_.setup.empty()) draw_group("setup", sequence_.setup);
    // A standby is the last statement, and has the first set its flag.
    const int ends = sequence_.all_finite >= 0 ? 1 : 0;
    draw_statements({sequence_.run.begin() + ends, sequence_.run.end() - ends});
    std::string text =
        "digraph faltung {\n"
        "  graph [fontname=Helvetica, fontsize=11, labeljust=l, newrank=true, ranksep=0.3];\n"
        "  node [fontname=Helvetica, fontsize=11, height=0.3, shape=box, style=\"filled,rounded\", "
        "fillcolor=white];\n";
    for (const auto& [node, attributes] : outside_) text += fmt::format("  {} [{}];\n", node, attributes);
    text += clusters_;
    for (const auto& [from, to] : edges_) text += fmt::format("  {} -> {};\n", from, to);
    return text + "}\n";
  }

 private:
  void write(std::string_view line) { clusters_ += fmt::format("{:{}}{}\n", "", 2 * depth_, line); }

  void open_cluster(const std::string& title, std::string_view style) {
    write(fmt::format("subgraph cluster{} {{", cluster_count_++));
    ++depth_;
    write(fmt::format("graph [{}, {}];", label(title), style));
  }

  void close_cluster() {
    --depth_;
    write("}");
  }

  void draw_group(const std::string& title, const std::vector<kernel::Statement>& statements) {
    open_cluster(title, "style=dashed");
    draw_statements(statements);
    close_cluster();
  }

  void draw_statements(const std::vector<kernel::Statement>& statements) {
    for (const auto& [number, count, body, until] : statements) {
      if (number >= 0) {
        draw_kernel(number);
      } else if (!body.empty()) {
        draw_group("repeat " + (count.param < 0 ? std::to_string(count.fixed) : sequence_.params[count.param].name),
                   body);
      }
    }
  }

  void draw_kernel(int number) {
    const std::vector<const KernelPlan*>& dispatches = dispatches_[number];
    if (dispatches.empty()) return;
    const std::string last = dispatches.size() > 1 ? " to " + dispatches.back()->name : "";
    open_cluster(dispatches[0]->name + last, "style=filled, fillcolor=\"#e3ecf7\"");
    const Kernel& kernel = sequence_.kernels[number];
    std::map<std::string, Formula> formulas;  // By the node that takes it. An array may be stored in several steps.
    for (int index = 0; index < std::ssize(kernel.steps); ++index) {
      const kernel::Step& step = kernel.steps[index];
      const auto* store = step.as<kernel::Store>();
      const std::string node = store ? array(store->tensor) : fragment(number, index);
      if (!store) write(fmt::format("{} [{}, penwidth=2];", node, label(name_of(step, sequence_))));
      for (const int id : kernel.reachable(step.values)) note(formulas[node], number, kernel.expressions[id]);
    }
    for (const auto& [node, formula] : formulas)
      draw_formula(fmt::format("k{}_to_{}", number, node), formula, node);
    close_cluster();
    place_temporaries(kernel);
  }

  /// Each lies in the loop, or the setup, that writes it first.
  void place_temporaries(const Kernel& kernel) {
    for (const kernel::Step& step : kernel.steps) {
      const auto* store = step.as<kernel::Store>();
      if (!store || store->tensor < std::ssize(sequence_.ports)) continue;
      if (placed_.insert(store->tensor).second && depth_ > 1) write(array(store->tensor) + ";");
    }
  }

  void note(Formula& formula, int number, const kernel::Expression& expression) {
    if (const auto* load = expression.as<kernel::Load>()) {
      if (sequence_.tensors[load->tensor].role != Role::Table) formula.sources.insert(array(load->tensor));
    } else if (const auto* read = expression.as<kernel::Read>()) {
      formula.sources.insert(fragment(number, read->step));
    } else if (const auto* param = expression.as<op::Param>()) {
      const std::string node = fmt::format("p{}", param->param);
      outside_[node] = label(sequence_.params[param->param].name) + ", shape=plaintext, style=solid";
      formula.sources.insert(node);
    } else if (const std::string name = name_of(expression, sequence_); !name.empty()) {
      if (std::ranges::count(formula.operations, name) == 0) formula.operations.push_back(name);
    }
  }

  /// One that only moves values needs no node, unless nothing else would show that the kernel does so.
  void draw_formula(const std::string& node, const Formula& formula, const std::string& taker) {
    const auto is_outside = [&](const std::string& other) { return outside_.contains(other); };
    const bool copies = is_outside(taker) && std::ranges::all_of(formula.sources, is_outside);
    const bool shown = copies || !formula.operations.empty();
    for (const std::string& source : formula.sources) edges_.emplace(source, shown ? node : taker);
    if (!shown) return;
    constexpr size_t in_a_row = 4;
    std::string text;
    for (size_t i = 0; i < formula.operations.size(); ++i) {
      text += (i == 0 ? "" : i % in_a_row == 0 ? ",\n" : ", ") + formula.operations[i];
    }
    write(fmt::format("{} [{}];", node, label(text.empty() ? "copy" : text)));
    edges_.emplace(node, taker);
  }

  static std::string fragment(int number, int step) { return fmt::format("k{}_{}", number, step); }

  std::string array(int id) {
    const kernel::Tensor& tensor = sequence_.tensors[id];
    const bool port = id < std::ssize(sequence_.ports);
    const std::string title =
        port ? fmt::format("{} {}", role_name(sequence_.ports[id].role), tensor.name) : tensor.name;
    const int64_t bytes = element_count(tensor.shape) * bytes_of(tensor.storage);
    std::string node = fmt::format("a{}", id);
    outside_[node] = fmt::format("{}, style=filled, fillcolor=\"{}\"",
                                 label(fmt::format("{}\n{}{}, {}", title, name_of(tensor.storage),
                                                   to_string(tensor.shape), bytes_text(bytes))),
                                 port ? "#fbe7b2" : "#e8e8e8");
    return node;
  }

  const kernel::Sequence& sequence_;
  std::map<int, std::vector<const KernelPlan*>> dispatches_;  ///< By kernel.
  std::map<std::string, std::string> outside_;                ///< The attributes of arrays and params.
  std::set<std::pair<std::string, std::string>> edges_;
  std::set<int> placed_;
  std::string clusters_;
  int cluster_count_ = 0;
  int depth_ = 1;
};

}  // namespace

std::string to_dot(const Plan& plan) { return Drawing(plan).draw(); }

}  // namespace faltung::cli
