#include "passes/lower/describe.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "passes/accesses.h"

namespace faltung {

using namespace kernel;

std::string name_of(const Expression& expression, const Sequence& sequence) {
  if (const auto* load = expression.as<Load>()) {
    return sequence.tensors[load->tensor].role == Role::Table ? "" : "load " + sequence.tensors[load->tensor].name;
  }
  if (const auto* map = expression.as<op::Map>()) {
    const bool plumbing =
        map->function == Function::Cast || map->function == Function::Complex || map->function == Function::Where;
    return plumbing ? "" : std::string(name_of(map->function));
  }
  if (const auto* running = expression.as<Running>()) return fmt::format("running {}", name_of(running->reduction));
  if (const auto* product = expression.as<Product>())
    return fmt::format("product in tiles of {} x {}", product->tile.extent(0), product->tile.extent(1));
  if (expression.as<Previous>()) return "carry";
  return expression.as<Sum>() ? "sum" : expression.as<op::Root>() ? "twiddle" : "";
}

std::string name_of(const kernel::Step& step, const Sequence& sequence) {
  if (const auto* store = step.as<Store>()) return "store " + sequence.tensors[store->tensor].name;
  if (const auto* reduce = step.as<Reduce>())
    return fmt::format("{} of {}", name_of(reduce->reduction), step.extent);
  if (step.as<Hold>() && step.as<Hold>()->patch) return "hold a patch";
  if (step.as<Hold>()) return fmt::format("hold {}", step.extent);
  const auto& [inverse, rows, pruning, part] = *step.as<Transform>();
  const std::string size =
      rows > 1 ? fmt::format("{} x {}", rows, step.extent / rows) : std::to_string(step.extent * pruning.parts);
  return (inverse ? "ifft " : "fft ") + size +
         (pruning.parts > 1 ? fmt::format(" in {} parts", pruning.parts) : "");
}

namespace {

/// Each operation once between one fragment and the next.
std::vector<std::string> summarize(const Kernel& kernel, const Sequence& sequence) {
  std::vector<std::string> names;
  std::vector<bool> named(kernel.expressions.size());
  ptrdiff_t since = 0;
  const auto add = [&](const std::string& name) {
    if (!name.empty() && std::find(names.begin() + since, names.end(), name) == names.end()) names.push_back(name);
  };
  for (const kernel::Step& step : kernel.steps) {
    for (const int id : kernel.reachable(step.values)) {
      if (!named[id]) add(name_of(kernel.expressions[id], sequence));
      named[id] = true;
    }
    add(name_of(step, sequence));
    if (!step.as<Store>()) since = std::ssize(names);
  }
  return names;
}

/// An array that is read several times over counts once, as it does when the caches work.
int64_t bytes_moved(const Kernel& kernel, const Sequence& sequence, double lines, bool stored) {
  std::map<int, double> elements;
  for (const Access& access : accesses_of(kernel)) {
    if ((access.store != nullptr) != stored || sequence.tensors[access.tensor].ring_elements > 0) continue;
    const bool folded = access.store == nullptr && !kernel.expressions[access.expression].operands.empty();
    double reach = 1;
    for (size_t axis = 0; axis < access.at.size(); ++axis) {
      reach *= static_cast<double>(
          std::min(access.at[axis].bounds().size(), sequence.tensors[access.tensor].shape[axis]));
    }
    elements[access.tensor] += folded ? reach : std::min(reach, lines * static_cast<double>(access.extent));
  }
  double bytes = 0;
  for (const auto& [id, count] : elements) {
    const Tensor& tensor = sequence.tensors[id];
    const int each = tensor.image ? bytes_of(*tensor.image) : bytes_of(tensor.storage);
    bytes += std::min(count, static_cast<double>(element_count(stored_shape(tensor)))) * each;
  }
  return static_cast<int64_t>(bytes);
}

}  // namespace

KernelPlan describe(const Kernel& kernel, const Sequence& sequence, const std::vector<Interval>& lines,
                    const scalar::Code& code) {
  KernelPlan plan{.name = code.name,
                  .fused = summarize(kernel, sequence),
                  .threads = code.threads,
                  .lines = kernel.schedule.lines()};
  std::ranges::copy_if(kernel.schedule.radices, std::back_inserter(plan.radices),
                       [](const auto& radices) { return !radices.empty(); });
  auto count = static_cast<double>(kernel.trips);
  for (const Interval range : lines) count *= static_cast<double>(range.size());
  plan.shared_bytes = 4 * static_cast<int64_t>(code.shared_words);
  plan.bytes_read = bytes_moved(kernel, sequence, count, false);
  plan.bytes_written = bytes_moved(kernel, sequence, count, true);
  return plan;
}

KernelPlan describe_ring(const Ring& ring, std::span<const KernelPlan> phases, const scalar::Code& code,
                         int64_t groups) {
  KernelPlan plan = phases[0];
  for (const KernelPlan& phase : phases.subspan(1)) {
    plan.fused.push_back(fmt::format("ring of {}", ring.slots));
    std::ranges::copy(phase.fused, std::back_inserter(plan.fused));
    std::ranges::copy(phase.radices, std::back_inserter(plan.radices));
    plan.bytes_read += phase.bytes_read;
    plan.bytes_written += phase.bytes_written;
  }
  plan.lines *= code.threads / plan.threads;
  plan.name = code.name;
  plan.threads = code.threads;
  plan.groups = groups;
  plan.shared_bytes = 4 * static_cast<int64_t>(code.shared_words);
  return plan;
}

}  // namespace faltung
