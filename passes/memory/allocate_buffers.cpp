#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/arithmetic.h"
#include "passes/accesses.h"
#include "passes/cost/roofline.h"
#include "passes/memory/memory_passes.h"

namespace faltung {
namespace {

using namespace kernel;

/// The first and the last moment at which each tensor is used. Kernels and the ends of loops are moments.
class Lifetimes {
 public:
  explicit Lifetimes(const Sequence& sequence)
      : sequence_(sequence), spans_(sequence.tensors.size(), {INT64_MAX, -1}), moments_(sequence.kernels.size()) {
    walk(sequence.setup);
    walk(sequence.run);
  }

  Interval operator[](int tensor) const { return spans_[tensor]; }
  int64_t moment(int kernel) const { return moments_[kernel]; }

  /// All the phases of a ring run at once.
  void stretch_over(const Ring& ring) {
    const Interval all{moment(ring.kernels.front()), moment(ring.kernels.back())};
    spans_[ring.counters].high = all.high;
    for (Interval& span : spans_) {
      if (span.overlaps(all)) span = {std::min(span.low, all.low), std::max(span.high, all.high)};
    }
  }

 private:
  void walk(const std::vector<Statement>& statements) {
    for (const Statement& statement : statements) {
      if (statement.kernel >= 0) {
        moments_[statement.kernel] = now_;
        for (const Access& access : accesses_of(sequence_.kernels[statement.kernel])) {
          spans_[access.tensor] = {std::min(birth_of(access.tensor), now_), now_};
        }
      } else {
        // What a loop takes over from before it must last through every round.
        const int64_t start = now_;
        walk(statement.body);
        for (Interval& span : spans_) {
          if (span.low < start && span.high >= start) span.high = now_;
        }
        if (statement.until >= 0) spans_[statement.until].high = now_;
        if (statement.until >= 0) gated_.push_back({start, now_});
      }
      ++now_;
    }
  }

  /// What a loop hands on must last through the rounds after it has stopped, which still set their gates.
  int64_t birth_of(int tensor) const {
    int64_t birth = spans_[tensor].low;
    for (const Interval loop : gated_) birth = loop.overlaps({birth, birth}) ? loop.low : birth;
    return birth;
  }

  const Sequence& sequence_;
  std::vector<Interval> spans_;
  std::vector<int64_t> moments_;
  std::vector<Interval> gated_;  ///< The loops with a gate that have ended.
  int64_t now_ = 0;
};

/// Lets a kernel write a new temporary over one that it is the last to read.
void work_in_place(Sequence& sequence, int number, const Lifetimes& lifetimes) {
  Kernel& kernel = sequence.kernels[number];
  const int64_t now = lifetimes.moment(number);
  std::vector<int> dying;
  for (const Access& access : accesses_of(kernel)) {
    const bool ends = sequence.tensors[access.tensor].role == Role::Scratch && lifetimes[access.tensor].high == now;
    // An earlier phase of a ring may still be reading any other tensor, for a later item.
    const bool is_done = sequence.ring_of(number) == nullptr || sequence.tensors[access.tensor].ring_elements > 0;
    if (access.store == nullptr && ends && is_done) dying.push_back(access.tensor);
  }
  // A loop's last round may be written out, and still stores the variables that nothing reads.
  for (const kernel::Step& step : kernel.steps) {
    if (const auto* store = step.as<Store>()) std::erase(dying, store->tensor);
  }
  for (kernel::Step& step : kernel.steps) {
    auto* store = std::get_if<Store>(&step.action);
    if (store == nullptr || store->combine) continue;
    Tensor& target = sequence.tensors[store->tensor];
    if (target.role != Role::Scratch || lifetimes[store->tensor].low != now) continue;
    const auto old = std::ranges::find_if(
        dying, [&](int tensor) { return stores_over_own_loads(kernel, sequence, tensor, store->tensor); });
    if (target.shares < 0 && old != dying.end()) {
      target.shares = *old;
      std::erase(dying, target.shares);
    }
    store->overwrites = target.shares >= 0;
  }
}

struct Arena {
  int64_t bytes;
  int64_t busy_until;
};

/// A small temporary would save little in the buffer of a large one, and their kernels could not overlap.
bool are_unlike(int64_t a, int64_t b, const Machine& machine) {
  return std::max(a, b) > 4 * std::min(a, b) && is_brief(std::min(a, b), machine);
}

/// Takes the temporaries in order of birth. Each gets the free buffer nearest to its size, which grows if it must.
void share_scratch(Sequence& sequence, const Lifetimes& lifetimes, const Options& options,
                   std::vector<Buffer>& buffers) {
  std::vector<int> owners;
  std::vector<int64_t> ends(sequence.tensors.size());
  for (int id = 0; id < std::ssize(sequence.tensors); ++id) {
    if (sequence.tensors[id].role != Role::Scratch || lifetimes[id].high < 0) continue;
    if (sequence.owner(id) == id) owners.push_back(id);
    ends[sequence.owner(id)] = std::max(ends[sequence.owner(id)], lifetimes[id].high);
  }
  std::ranges::stable_sort(owners, {}, [&](int id) { return lifetimes[id].low; });
  std::vector<Arena> arenas;
  for (const int id : owners) {
    const int64_t bytes = round_up(sequence.tensors[id].bytes(), 16);
    const auto misfit = [&](const Arena& arena) {
      return std::pair(arena.busy_until >= lifetimes[id].low || are_unlike(arena.bytes, bytes, options.machine),
                       std::abs(arena.bytes - bytes));
    };
    auto arena = std::ranges::min_element(arenas, {}, misfit);
    if (arena == arenas.end() || misfit(*arena).first) arena = arenas.insert(arenas.end(), {0, 0});
    *arena = {std::max(arena->bytes, bytes), ends[id]};
    sequence.tensors[id].buffer = static_cast<int>(std::ssize(buffers) + (arena - arenas.begin()));
  }
  for (size_t i = 0; i < arenas.size(); ++i) {
    buffers.push_back(
        {fmt::format("scratch{}", i), Role::Scratch, cut_into_pieces(arenas[i].bytes, options.limits)});
  }
}

}  // namespace

std::vector<Buffer> allocate_buffers(Sequence& sequence, const Options& options) {
  Lifetimes lifetimes(sequence);
  for (int number = 0; number < std::ssize(sequence.kernels); ++number) {
    if (runs_once(sequence.kernels[number], sequence, options)) work_in_place(sequence, number, lifetimes);
  }
  for (const Ring& ring : sequence.rings) lifetimes.stretch_over(ring);
  std::vector<Buffer> buffers;
  for (int id = 0; id < std::ssize(sequence.tensors); ++id) {
    Tensor& tensor = sequence.tensors[id];
    if (tensor.role == Role::Scratch || is_pooled(tensor, options.limits) || tensor.shares >= 0) continue;
    tensor.buffer = static_cast<int>(buffers.size());
    buffers.push_back({tensor.name, tensor.role, pieces_of(sequence, id, options), {}, tensor.image});
  }
  share_scratch(sequence, lifetimes, options, buffers);
  for (int id = 0; id < std::ssize(sequence.tensors); ++id)
    sequence.tensors[id].buffer = sequence.tensors[sequence.owner(id)].buffer;
  for (size_t port = 0; port < sequence.ports.size(); ++port)
    sequence.ports[port].buffer = sequence.tensors[port].buffer;
  return buffers;
}

}  // namespace faltung
