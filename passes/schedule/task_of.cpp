#include "passes/schedule/task_of.h"

#include <algorithm>
#include <set>

#include "base/overloaded.h"
#include "passes/accesses.h"
#include "passes/costs.h"

namespace faltung {
namespace {

using namespace kernel;

int64_t words_of(const Expression& expression) { return std::max(element_bytes(expression.type) / 4, 1); }

/// The most words that all the fragments which are live together take.
int64_t live_words(const Kernel& kernel) {
  std::vector<size_t> last_read(kernel.steps.size());
  for (size_t i = 0; i < kernel.steps.size(); ++i) {
    for (const int id : kernel.reachable(kernel.steps[i].values)) {
      const auto* read = kernel.expressions[id].as<Read>();
      if (read != nullptr && !read->position.is_constant()) last_read[read->step] = i;
    }
  }
  int64_t most = 0;
  for (size_t now = 0; now < kernel.steps.size(); ++now) {
    int64_t words = 0;
    for (size_t i = 0; i <= now; ++i) {
      const kernel::Step& step = kernel.steps[i];
      if (last_read[i] > now && step.as<Transform>())
        words += step.extent * words_of(kernel.expressions[step.values[0]]);
    }
    most = std::max(most, words);
  }
  return most;
}

/// A fragment that is read at another position than the thread's own goes through shared memory.
void add_shuffles(Task& task, const Kernel& kernel) {
  std::map<int, std::set<Index>> reads;
  for (const Expression& expression : kernel.expressions) {
    const auto* read = expression.as<Read>();
    if (read != nullptr && !read->position.is_constant() && !kernel.steps[read->step].as<Hold>())
      reads[read->step].insert(read->position);
  }
  const auto is_own = [](const Index& at) { return at.complexity() == 1 && slope(at, position_id) == 1; };
  for (const auto& [step, positions] : reads) {
    if (std::ranges::all_of(positions, is_own)) continue;
    task.shuffles += static_cast<double>(kernel.steps[step].extent) / static_cast<double>(task.length);
    task.mirrors = task.mirrors || positions.size() > 1;
  }
}

/// What is computed once for a position serves every step.
void add_formulas(Task& task, const Kernel& kernel) {
  std::vector<bool> seen(kernel.expressions.size());
  for (const kernel::Step& step : kernel.steps) {
    const double share = static_cast<double>(step.extent) / static_cast<double>(task.length);
    double& loaded = &step == kernel.steps.data() ? task.first_words : task.operand_words;
    for (const int id : kernel.reachable(step.values)) {
      if (seen[id]) continue;
      seen[id] = true;
      const Expression& x = kernel.expressions[id];
      std::visit(
          Overloaded{[&](const op::Map& map) { task.formula += share * function_cost(map.function, x.type); },
                     [&](const op::Root&) { task.formula += share * function_cost(Function::Sin, x.type); },
                     [&](const Test&) { task.guards += share; },
                     [&](const Counter& counter) { task.gathers += share * static_cast<double>(counter.extent); },
                     [&](const Bound&) { task.gathers += share; },
                     [&](const Load&) { loaded += share * static_cast<double>(words_of(x)); }, [](const auto&) {}},
          x.operation);
    }
    if (step.as<Store>() && !step.as<Store>()->guard.empty()) task.guards += share;
    if (step.as<Transform>()) task.transforms += share;
    if (step.as<Hold>()) task.holds += step.extent;
    task.longest_step = std::max(task.longest_step, step.extent);
  }
}

}  // namespace

Task task_of(const Kernel& kernel, const Traffic& traffic) {
  const kernel::Step& longest = *longest_transform(kernel);
  Task task = with_transform({.transforms = 0, .first_words = 0, .streams = traffic.streams}, longest);
  task.near_lines = traffic.near_lines;
  task.far_lines = element_count(kernel.lines) / task.near_lines;
  task.element_words = words_of(kernel.expressions[longest.values[0]]);
  task.live_words =
      static_cast<double>(live_words(kernel) + carried_words(kernel)) / static_cast<double>(task.length);
  task.trips = kernel.trips;
  add_shuffles(task, kernel);
  add_formulas(task, kernel);
  return task;
}

Task with_transform(Task task, const kernel::Step& step) {
  const Transform& transform = *step.as<Transform>();
  task.length = step.extent;
  task.rows = transform.rows;
  task.parts = transform.pruning.parts;
  task.run = task.parts > 1 ? transform.pruning.run : 1;
  return task;
}

}  // namespace faltung
