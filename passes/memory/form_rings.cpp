// Kernels that each work through a batch item by item need not finish the batch before the next starts. As phases
// of one dispatch, a few items apart, they pass each item on while it is in the cache, and a temporary needs room
// for only those few.
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/arithmetic.h"
#include "passes/accesses.h"
#include "passes/costs.h"
#include "passes/memory/memory_passes.h"
#include "passes/memory/replace_kernels.h"

namespace faltung {
namespace {

using namespace kernel;

/// The axes of a tensor that have more than one element, outermost first.
std::vector<int> long_axes(const Tensor& tensor) {
  std::vector<int> axes;
  for (int axis = 0; axis < std::ssize(tensor.shape); ++axis) {
    if (tensor.shape[axis] > 1) axes.push_back(axis);
  }
  return axes;
}

/// The elements from one item to the next, if the first `rank` long axes are outermost in memory and in C order.
std::optional<int64_t> item_stride(const Tensor& tensor, int rank) {
  const std::vector<int> axes = long_axes(tensor);
  if (std::ssize(tensor.layout) < rank || tensor.offset != 0) return std::nullopt;
  const auto outer = tensor.layout.end() - rank;
  for (int i = 0; i < rank; ++i) {
    const Digit& digit = outer[rank - 1 - i];
    if (digit.axis != axes[i] || digit.divisor != 1 || digit.extent != tensor.shape[axes[i]]) return std::nullopt;
  }
  return outer->stride;
}

/// How the kernels of a sequence would share one dispatch, with the first `rank` axes of their lines as the batch.
class Candidate {
 public:
  Candidate(const Sequence& sequence, std::vector<int> kernels, int rank, const Options& options)
      : sequence_(sequence), options_(options), ring_{std::move(kernels)}, rank_(rank) {}

  /// False if they cannot, or if it would keep nothing out of memory.
  bool plan() {
    if (!std::ranges::all_of(ring_.kernels, [&](int number) { return sweeps_batch(sequence_.kernels[number]); }) ||
        !fit_one_dispatch() || !keep_to_items())
      return false;
    const Shape& lines = sequence_.kernels[ring_.kernels[0]].lines;
    ring_.items = element_count(Shape(lines.begin(), lines.begin() + rank_));
    int64_t bytes = 0;
    for (const auto& [id, stride] : passed_)
      bytes = std::max(bytes, stride * bytes_of(sequence_.tensors[id].storage));
    if (bytes == 0) return false;
    // The further apart the phases are, the less a workgroup waits. The ring shares the cache with the arrays that
    // stream in and out, and gets as much of it as either. Spare slots let a new item start before an old one
    // ends.
    const int64_t cache = options_.machine.cache_bytes, phases = std::ssize(ring_.kernels);
    ring_.lag = std::max<int64_t>(cache / 3 / bytes / phases, 1);
    ring_.slots = ring_.lag * phases + 2;
    return 6 * bytes <= cache && ring_.lag * phases > 2 && ring_.items > 2 * ring_.slots &&
           ring_.items * bytes > cache && spares_enough();
  }

  /// Returns the statement that clears the counters.
  Statement apply(Sequence& sequence) {
    for (const auto& [id, stride] : passed_) {
      Tensor& tensor = sequence.tensors[id];
      tensor.batch_axes = long_axes(tensor)[rank_ - 1] + 1;
      tensor.ring_elements = ring_.slots * stride;
    }
    for (const int number : ring_.kernels) {
      Schedule& schedule = sequence.kernels[number].schedule;
      std::erase_if(schedule.grid, [&](const GridDigit& digit) { return digit.axis < rank_; });
      for (int axis = rank_ - 1; axis >= 0; --axis) schedule.grid.push_back({axis, 0});
      schedule.backwards = false;
    }
    // The first counter is by far the busiest, and has a cache line to itself.
    const int64_t count = options_.machine.cache_line_bytes / 4 + std::ssize(ring_.kernels) * ring_.items;
    ring_.counters = sequence.add(make_tensor("counters", Role::Scratch, Storage::I32, {count}));
    sequence.rings.push_back(ring_);
    Kernel clear{{count}, {{Literal{0}, {}, Type::I32}}};
    clear.steps = {{Store{ring_.counters, {clear.line(0)}, {}}, 1, {0}}};
    clear.schedule = {
        .radices = {{}}, .block = {std::min(count, options_.limits.threads)}, .order = {0}, .grid = {{0, 0}}};
    return sequence.add(std::move(clear));
  }

 private:
  /// Spare threads of a phase repeat the work of others, which is safe where a team waits at barriers.
  bool sweeps_batch(const Kernel& kernel) const {
    const bool is_scheduled = !kernel.schedule.radices.empty();
    const Shape& first = sequence_.kernels[ring_.kernels[0]].lines;
    if (longest_transform(kernel) == nullptr || (is_scheduled && kernel.schedule.team == 1) ||
        std::ssize(kernel.lines) <= rank_)
      return false;
    for (int axis = 0; axis < rank_; ++axis) {
      if (kernel.lines[axis] != first[axis] || (is_scheduled && kernel.schedule.block[axis] != 1)) return false;
    }
    return true;
  }

  bool fit_one_dispatch() const {
    const Limits& limits = options_.limits;
    int64_t bindings = 1, lines = 0, params = 0;
    for (const int number : ring_.kernels) {
      const Kernel& kernel = sequence_.kernels[number];
      std::set<int> tensors;
      for (const Access& access : accesses_of(kernel)) tensors.insert(access.tensor);
      if (std::ranges::any_of(tensors, [&](int id) { return pieces_of(sequence_, id, options_).size() > 1; }))
        return false;
      bindings += std::ssize(tensors) + table_bindings(kernel, sequence_, limits);
      lines += element_count(kernel.lines);
      params += std::ranges::count_if(kernel.expressions,
                                      [](const Expression& e) { return e.as<op::Param>() != nullptr; });
    }
    // A grid's last digit may be part empty, and so are the first and last steps of a ring.
    return bindings <= limits.max_bindings && 4 * lines <= limits.max_groups[0] &&
           8 * params <= push_constant_bytes;
  }

  /// Workgroups that wait for one another stream memory at some three quarters of its speed.
  bool spares_enough() const {
    int64_t all = 0, spared = 0;
    for (const int number : ring_.kernels) {
      std::set<int> tensors;
      for (const Access& access : accesses_of(sequence_.kernels[number])) tensors.insert(access.tensor);
      for (const int id : tensors) {
        all += sequence_.tensors[id].bytes();
        spared += passed_.contains(id) ? sequence_.tensors[id].bytes() : 0;
      }
    }
    return 3 * spared > all;
  }

  bool is_of_own_item(const Kernel& kernel, const Access& access) const {
    const std::vector<int> axes = long_axes(sequence_.tensors[access.tensor]);
    for (int i = 0; i < rank_; ++i) {
      if (i >= std::ssize(axes) || access.at[axes[i]] != kernel.line(i)) return false;
    }
    return true;
  }

  /// Whether memory that one phase writes and another touches is only ever touched for the item at hand. Notes the
  /// temporaries among it that nothing else needs. Each phase but the first must take one from the phase before.
  bool keep_to_items() {
    struct Use {
      std::set<int> phases, tensors;
      bool written = false, local = true, temporary = true;
    };
    std::map<int, Use> uses;
    for (int phase = 0; phase < std::ssize(ring_.kernels); ++phase) {
      const Kernel& kernel = sequence_.kernels[ring_.kernels[phase]];
      for (const Access& access : accesses_of(kernel)) {
        Use& use = uses[sequence_.owner(access.tensor)];
        use.phases.insert(phase);
        use.tensors.insert(access.tensor);
        use.written = use.written || access.store != nullptr;
        use.local = use.local && is_of_own_item(kernel, access);
        use.temporary = use.temporary && use.written && (access.store == nullptr || !access.store->overwrites);
      }
    }
    std::set<int> fed;
    for (const auto& [id, use] : uses) {
      if (!use.written || use.phases.size() == 1) continue;
      const Tensor& owner = sequence_.tensors[id];
      if (!use.local || !std::ranges::all_of(
                            use.tensors, [&](int other) { return are_congruent(owner, sequence_.tensors[other]); }))
        return false;
      const std::optional<int64_t> stride = item_stride(owner, rank_);
      if (!stride || !use.temporary || owner.role != Role::Scratch || is_used_elsewhere(id)) continue;
      passed_[id] = *stride;
      fed.insert(std::next(use.phases.begin()), use.phases.end());
    }
    return fed.size() + 1 == ring_.kernels.size();
  }

  bool is_used_elsewhere(int tensor) const {
    for (int number = 0; number < std::ssize(sequence_.kernels); ++number) {
      if (std::ranges::count(ring_.kernels, number) == 0 &&
          std::ranges::count(accesses_of(sequence_.kernels[number]), tensor, &Access::tensor) > 0)
        return true;
    }
    return false;
  }

  const Sequence& sequence_;
  const Options& options_;
  Ring ring_;
  int rank_;
  std::map<int, int64_t> passed_;  ///< The temporaries of the ring, with the elements from item to item.
};

/// With the smallest items that the kernels allow.
std::optional<Candidate> ring_of(const Sequence& sequence, const std::vector<int>& kernels,
                                 const Options& options) {
  for (int rank = static_cast<int>(sequence.kernels[kernels[0]].lines.size()) - 1; rank > 0; --rank) {
    if (Candidate candidate(sequence, kernels, rank, options); candidate.plan()) return candidate;
  }
  return std::nullopt;
}

/// The kernels of a loop that has stopped end at once, and would leave those of later phases waiting.
void propose_in(Sequence& sequence, std::span<const Statement> statements, const Options& options) {
  // A core runs all the phases at once, and their code must fit its cache.
  constexpr size_t most_phases = 5;
  while (!statements.empty()) {
    if (statements[0].until < 0) propose_in(sequence, statements[0].body, options);
    std::vector<int> kernels;
    for (size_t i = 0; i < std::min(statements.size(), most_phases) && statements[i].kernel >= 0; ++i)
      kernels.push_back(statements[i].kernel);
    while (kernels.size() > 1 && !ring_of(sequence, kernels, options)) kernels.pop_back();
    if (kernels.size() > 1) sequence.rings.push_back({kernels});
    statements = statements.subspan(std::max<size_t>(kernels.size(), 1));
  }
}

}  // namespace

void propose_rings(Sequence& sequence, const Options& options) {
  if (!options.machine.quirks.lacks_waiting) propose_in(sequence, sequence.run, options);
}

void form_rings(Sequence& sequence, const Options& options) {
  std::map<int, Statement> clears;  // By the first phase.
  for (const Ring& proposed : std::exchange(sequence.rings, {})) {
    if (auto ring = ring_of(sequence, proposed.kernels, options))
      clears[proposed.kernels[0]] = ring->apply(sequence);
  }
  replace_kernels(sequence, [&](const Statement& statement) {
    const auto clear = clears.find(statement.kernel);
    return clear != clears.end() ? std::vector{clear->second, statement} : std::vector{statement};
  });
}

}  // namespace faltung
