// A kernel that touches too many pieces is dispatched in slices of its lines, and again for each few pieces that it
// stores to. That leaves the case where even a small slice loads from too many, as a column of a split image does.
#include <algorithm>
#include <span>

#include "base/arithmetic.h"
#include "passes/memory/footprint.h"
#include "passes/memory/memory_passes.h"
#include "passes/memory/replace_kernels.h"

namespace faltung {
namespace {

using namespace kernel;
using Loads = std::vector<Access>;

int64_t longest_extent(const Loads& loads) { return std::ranges::max(loads, {}, &Access::extent).extent; }

/// A tensor that could be staged.
struct Candidate {
  int64_t pieces;  ///< That the smallest slice of lines loads from.
  Type type;
  Loads loads;
};

struct Staging {
  std::map<Type, Loads> loads;
  int64_t bindings;  ///< That the kernel would then need.
};

/// Stages the first of the candidates, as many as it takes or as help.
Staging stage_in_order(std::span<const Candidate> candidates, int64_t unstaged, const Limits& limits) {
  Staging best{{}, unstaged};
  std::map<Type, Loads> staged;
  for (const Candidate& candidate : candidates) {
    if (best.bindings <= limits.max_bindings) break;
    std::ranges::copy(candidate.loads, std::back_inserter(staged[candidate.type]));
    int64_t bindings = unstaged -= candidate.pieces;
    for (const auto& [type, loads] : staged) {
      const int64_t bytes = std::ssize(loads) * longest_extent(loads) * bytes_of(storage_of(type));
      bindings += ceil_div(bytes, piece_bytes(limits)) + 1;
    }
    if (bindings < best.bindings) best = {staged, bindings};
  }
  return best;
}

/// The loads to stage, by type. The widest tensors come first, but a line that reads all of one gains nothing by
/// staging it, and joining the narrow ones may still make room.
std::map<Type, Loads> choose_loads(const Kernel& kernel, const Sequence& sequence, const Options& options) {
  Loads all = accesses_of(kernel);
  std::erase_if(all, [&](const Access& access) {
    return access.store != nullptr || is_pooled(sequence.tensors[access.tensor], options.limits);
  });
  std::map<int, Loads> by_tensor;
  for (const Access& load : all) by_tensor[load.tensor].push_back(load);
  const Shape slice = smallest_slice(kernel, all, sequence, options);
  int64_t unstaged = table_bindings(kernel, sequence, options.limits) + 1;  // With one for a store.
  std::vector<Candidate> candidates;
  for (const auto& [tensor, loads] : by_tensor) {
    const int64_t pieces = pieces_per_slice(kernel, slice, loads, sequence, options);
    unstaged += pieces;
    if (kernel.trips == 1 && std::ranges::none_of(loads, depends_on_data))
      candidates.push_back({pieces, type_of(sequence.tensors[tensor].storage), loads});
  }
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::pieces);
  for (size_t skipped = 0; skipped < candidates.size(); ++skipped) {
    const Staging staging = stage_in_order(std::span(candidates).subspan(skipped), unstaged, options.limits);
    if (staging.bindings <= options.limits.max_bindings) return staging.loads;
  }
  return stage_in_order(candidates, unstaged, options.limits).loads;
}

/// Replaces the loads by loads from one new tensor, in which each line's values lie together. Returns a kernel to
/// write each, whose threads need one piece apiece.
std::vector<Kernel> stage(Sequence& sequence, int number, Type type, const Loads& loads) {
  Kernel& kernel = sequence.kernels[number];
  Shape shape = kernel.lines;
  shape.insert(shape.end(), {std::ssize(loads), longest_extent(loads)});
  const int staged = sequence.add(
      make_tensor(sequence.tensors[loads[0].tensor].name + "_lines", Role::Scratch, storage_of(type), shape));

  std::vector<Kernel> writers;
  for (int i = 0; i < std::ssize(loads); ++i) {
    const bool moves =
        std::ranges::any_of(loads[i].at, [](const Index& index) { return index.depends_on(position_id); });
    const int64_t extent = moves ? loads[i].extent : 1;
    Kernel& writer = writers.emplace_back(Kernel{kernel.lines});
    writer.lines.push_back(extent);
    Indices at;
    for (int axis = 0; axis < std::ssize(kernel.lines); ++axis) at.push_back(kernel.line(axis));
    at.insert(at.end(), {i, position(extent)});
    kernel.expressions[loads[i].expression].operation = Load{staged, at};
    at.back() = writer.line(static_cast<int>(kernel.lines.size()));
    Indices from;
    for (const Index& index : loads[i].at) from.push_back(index.substitute(position_id, at.back()));
    writer.expressions = {{Load{loads[i].tensor, from}, {}, type}};
    writer.steps = {{Store{staged, at, {}}, 1, {0}}};
  }
  return writers;
}

}  // namespace

void stage_wide_loads(Sequence& sequence, const Options& options) {
  replace_kernels(sequence, [&](const Statement& reader) {
    std::vector<Statement> statements;
    if (!runs_once(sequence.kernels[reader.kernel], sequence, options)) {
      for (const auto& [type, loads] : choose_loads(sequence.kernels[reader.kernel], sequence, options)) {
        for (Kernel& writer : stage(sequence, reader.kernel, type, loads))
          statements.push_back(sequence.add(std::move(writer)));
      }
    }
    statements.push_back(reader);
    return statements;
  });
}

}  // namespace faltung
