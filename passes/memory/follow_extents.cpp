// Goes backwards from the outputs' shapes in use: what is needed of the stores bounds a kernel's lines, and those
// bound what is needed of its loads. Each bound is a simple formula of the extents, which may be too high.
#include <algorithm>
#include <ranges>
#include <utility>

#include "passes/accesses.h"
#include "passes/fuse/port_tensor.h"
#include "passes/memory/memory_passes.h"
#include "passes/reach.h"
#include "program/extents.h"

namespace faltung {
namespace {

using namespace kernel;

/// A longer formula would cost each thread more than it saves.
constexpr int64_t most_complex_bound = 24;

Index index_of(const Dimension& dimension, const std::vector<Parameter>& params) {
  if (!dimension.varies()) return dimension.plus;
  const Parameter& param = params[dimension.param];
  const Index extent =
      Index::variable(extent_id(dimension.param), {param.least, static_cast<int64_t>(param.default_value)});
  return (extent + dimension.add) / dimension.divide * dimension.times + dimension.plus;
}

void place_in_use(Sequence& sequence, int number, const Options& options) {
  const Port& port = sequence.ports[number];
  Tensor& tensor = sequence.tensors[number];
  const int owner = sequence.owner(number);
  demand_of_port(port.dimensions == sequence.ports[owner].dimensions, port.name,
                 "its shape follows the extents otherwise than that of the input that it replaces");
  if (port.dimensions.empty()) return;
  demand_of_port(port.strides == dense_strides(port.shape) && port.offset_bytes == 0, port.name,
                 "an array that follows an extent has no strides or offset");
  demand_of_port(!tensor.image || port.shape.size() < 3 || !port.dimensions.back().varies(), port.name,
                 "the channels of an image cannot follow an extent");
  demand_of_port(pieces_of(sequence, owner, options).size() == 1, port.name,
                 "an array that follows an extent must fit one binding; raise max_binding_bytes, or take a smaller "
                 "capacity");
  for (const Dimension& dimension : port.dimensions) tensor.in_use.push_back(index_of(dimension, sequence.params));
}

/// Upper bounds of a variable, given that index <= last.
void add_bounds(const Index& index, const Index& last, int id, const Reaches& known, Indices& bounds) {
  for (const Index::Term& term : index.terms()) {
    const Index part = Index::sum({term}, 0);
    if (term.factor < 0 || !part.depends_on(id)) continue;
    const Index most = (last - reach_of(index - part, known).low) / term.factor;
    const int64_t divisor = term.atom->number;
    if (term.atom->kind == AtomKind::Variable) bounds.push_back(most);
    if (term.atom->kind == AtomKind::Quotient)
      add_bounds(term.atom->left, most * divisor + (divisor - 1), id, known, bounds);
  }
}

/// The lowest, with the extents halfway.
Index tightest(const Indices& bounds) {
  return std::ranges::min(bounds, {}, [](const Index& bound) {
    return std::pair(bound.bounds().low + bound.bounds().high, bound.complexity());
  });
}

class Needs {
 public:
  explicit Needs(Sequence& sequence) : sequence_(sequence) {
    for (int id = 0; id < std::ssize(sequence.tensors); ++id) {
      const Tensor& tensor = sequence.tensors[id];
      if (tensor.role != Role::Output && element_count(tensor.shape) > 1) continue;
      Indices last = tensor.in_use.empty() ? Indices(tensor.shape.begin(), tensor.shape.end()) : tensor.in_use;
      for (Index& index : last) index = index - 1;
      need(id, last);
    }
  }

  /// A loop may need more with every round, and then it needs all.
  void find() {
    const std::vector<int> kernels = kernels_in(sequence_.run);
    for (int sweep = 0; std::exchange(changed_, false); ++sweep) {
      widening_ = sweep > 1;
      for (const int number : std::views::reverse(kernels)) visit(sequence_.kernels[number]);
    }
    for (const auto& [id, bounds] : bounds_) {
      if (sequence_.tensors[id].role != Role::Setup) sequence_.tensors[id].last_needed = last_of(id);
    }
  }

 private:
  Indices last_of(int tensor) const {
    Indices last;
    for (const Indices& bounds : bounds_.at(tensor)) {
      last.push_back(bounds[0]);
      for (const Index& bound : bounds) last.back() = max(last.back(), bound);
    }
    return last;
  }

  void need(int tensor, const Indices& last) {
    const Shape& shape = sequence_.tensors[tensor].shape;
    const auto [entry, fresh] = bounds_.try_emplace(tensor, shape.size());
    changed_ = changed_ || fresh;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      Indices& bounds = entry->second[axis];
      const Index all = shape[axis] - 1;
      const auto covers = [&](const Index& old) { return old == all || (last[axis] - old).bounds().high <= 0; };
      if (std::ranges::any_of(bounds, covers)) continue;
      changed_ = true;
      std::erase_if(bounds, [&](const Index& old) { return (old - last[axis]).bounds().high <= 0; });
      bounds.push_back(last[axis]);
      int64_t complexity = 0;
      for (const Index& bound : bounds) complexity += bound.complexity();
      if (widening_ || complexity > most_complex_bound || (all - last[axis]).bounds().high <= 0) bounds = {all};
    }
  }

  /// The lines that store anything that is needed.
  Reaches lines_for(const Kernel& kernel, const Store& store) const {
    const Reaches known = reaches_under(store.guard);
    const Indices last = last_of(store.tensor);
    Reaches lines;
    for (int axis = 0; axis < std::ssize(kernel.lines); ++axis) {
      Indices bounds{kernel.lines[axis] - 1};
      for (size_t k = 0; k < last.size(); ++k) add_bounds(store.at[k], last[k], line_id(axis), known, bounds);
      lines[line_id(axis)] = {0, tightest(bounds)};
    }
    return lines;
  }

  /// A load that goes straight into a `store` may keep near it, whatever the lines are.
  void need_loads(const Kernel& kernel, const kernel::Step& step, const Reaches& lines, const Store* store) {
    const Indices stored = store != nullptr ? last_of(store->tensor) : Indices();
    for (const int id : kernel.reachable(step.values)) {
      const auto* load = kernel.expressions[id].as<Load>();
      if (load == nullptr || sequence_.tensors[load->tensor].role == Role::Table) continue;
      Indices last;
      for (const Index& index : load->at) {
        Indices bounds{index.bounds().high, reach_of(index, lines).high};
        for (size_t k = 0; k < stored.size(); ++k)
          bounds.push_back(stored[k] + (index - store->at[k]).bounds().high);
        last.push_back(tightest(bounds));
      }
      need(load->tensor, last);
    }
  }

  void visit(const Kernel& kernel) {
    std::vector<Reaches> visited;
    for (const kernel::Step& step : kernel.steps) {
      const auto* store = step.as<Store>();
      if (store == nullptr || !bounds_.contains(store->tensor)) continue;
      const Reaches lines = lines_for(kernel, *store);
      need_loads(kernel, step, lines, kernel.trips == 1 ? store : nullptr);
      if (std::ranges::count(visited, lines) > 0) continue;
      visited.push_back(lines);
      for (const kernel::Step& other : kernel.steps) {
        if (!other.as<Store>()) need_loads(kernel, other, lines, nullptr);
      }
    }
  }

  Sequence& sequence_;
  std::map<int, std::vector<Indices>> bounds_;  ///< By tensor and axis. The greatest of them holds.
  bool changed_ = false;
  bool widening_ = false;
};

}  // namespace

void follow_extents(Sequence& sequence, const Options& options) {
  if (!has_extents(sequence.params)) return;
  for (int port = 0; port < std::ssize(sequence.ports); ++port) place_in_use(sequence, port, options);
  for (const int number : kernels_in(sequence.setup)) {
    for (const Access& access : accesses_of(sequence.kernels[number]))
      ensure(sequence.tensors[access.tensor].in_use.empty(), "setup uses an array that follows an extent");
  }
  Needs(sequence).find();
}

}  // namespace faltung
