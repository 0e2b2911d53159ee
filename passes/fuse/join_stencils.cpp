#include "passes/fuse/join_stencils.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>

#include "passes/accesses.h"
#include "passes/fuse/patches.h"
#include "passes/fuse/pointwise.h"

namespace faltung {
namespace {

using namespace kernel;

struct Tiled {
  std::vector<int> members;  ///< The kernels, from the last back.
  StencilChain chain;
  StencilTile tile;
  double gain = 0;  ///< In seconds.
};

bool changes_memory(const Kernel& kernel) {
  return std::ranges::any_of(kernel.steps, [](const kernel::Step& step) {
    return step.as<Store>() && (step.as<Store>()->overwrites || step.as<Store>()->combine);
  });
}

class Joiner {
 public:
  Joiner(Sequence& sequence, const ElementWriters& writers, const Options& options)
      : sequence_(sequence), writers_(writers), options_(options), users_(sequence.tensors.size()) {
    for (int number = 0; number < std::ssize(sequence.kernels); ++number) {
      for (const Access& access : accesses_of(sequence.kernels[number])) users_[access.tensor].insert(number);
    }
  }

  void join(std::vector<Statement>& statements) {
    for (auto last = std::ssize(statements) - 1; last >= 0; --last) {
      join(statements[last].body);
      const std::set<int> joined = join_into(statements[last].kernel, std::span(statements).first(last));
      last -= static_cast<int64_t>(
          std::erase_if(statements, [&](const Statement& statement) { return joined.contains(statement.kernel); }));
    }
  }

 private:
  /// Takes in the kernels before it, from the nearest back, as far as gains most. Returns those.
  std::set<int> join_into(int last, std::span<const Statement> before) {
    if (!writers_.contains(last) || !is_plain(last)) return {};
    std::vector<int> members{last};
    std::optional<Tiled> best;
    for (const Statement& statement : std::views::reverse(before)) {
      if (statement.kernel < 0 || changes_memory(sequence_.kernels[statement.kernel])) break;
      if (!only_feeds(statement.kernel, members) || !is_plain(statement.kernel)) continue;
      members.push_back(statement.kernel);
      std::optional<Tiled> tiled = fit_bindings(members) ? best_tiling(members) : std::nullopt;
      if (!tiled) members.pop_back();
      if (tiled && tiled->gain > (best ? best->gain : 0)) best = std::move(tiled);
    }
    if (!best) return {};
    sequence_.kernels[last] = write_chain(best->chain, best->tile);
    return {best->members.begin() + 1, best->members.end()};
  }

  /// Whether it stores only temporaries, for these kernels and no other.
  bool only_feeds(int number, const std::vector<int>& readers) const {
    const auto is_known = [&](int user) { return user == number || std::ranges::count(readers, user) > 0; };
    return writers_.contains(number) &&
           std::ranges::all_of(sequence_.kernels[number].steps, [&](const kernel::Step& step) {
             const int tensor = step.as<Store>()->tensor;
             return sequence_.tensors[tensor].role == Role::Scratch && users_[tensor].size() > 1 &&
                    std::ranges::all_of(users_[tensor], is_known);
           });
  }

  /// It has no loop and no emulated arithmetic, which are long enough as they are.
  bool is_plain(int number) const {
    const Kernel& kernel = sequence_.kernels[number];
    return !has_sums(kernel) && kernel.product_tile() == nullptr &&
           (options_.limits.f64 || std::ranges::none_of(kernel.expressions, is_double, &Expression::type));
  }

  /// Whether one dispatch can bind all that the kernels use, each in one piece.
  bool fit_bindings(const std::vector<int>& members) const {
    Kernel all;
    for (const int number : members) {
      const Kernel& kernel = sequence_.kernels[number];
      for (const Access& access : accesses_of(kernel)) {
        if (pieces_of(sequence_, access.tensor, options_).size() > 1) return false;
        if (access.store == nullptr || number == members[0]) all.expressions.push_back({Load{access.tensor}});
      }
      std::ranges::copy_if(kernel.expressions, std::back_inserter(all.expressions),
                           [](const Expression& x) { return x.as<op::Param>() != nullptr; });
    }
    all.steps.push_back({Hold{}, 1, std::vector<int>(all.expressions.size())});
    std::iota(all.steps[0].values.begin(), all.steps[0].values.end(), 0);
    return runs_once(all, sequence_, options_);
  }

  const Kernel& by_elements(int number) {
    const auto [kernel, fresh] = by_elements_.try_emplace(number);
    if (fresh) kernel->second = writers_.at(number)();
    return kernel->second;
  }

  /// Tries each axis for the rows.
  std::optional<Tiled> best_tiling(const std::vector<int>& members) {
    std::vector<const Kernel*> kernels(members.size());
    std::ranges::transform(members, kernels.begin(), [&](int number) { return &by_elements(number); });
    const Shape& shape = kernels[0]->lines;
    std::optional<Tiled> best;
    for (int axis = -1; axis < picture_axes(shape).sides[1]; ++axis) {
      if (axis >= 0 && shape[axis] == 1) continue;
      std::optional<StencilChain> chain = study_chain(kernels, axis, sequence_);
      if (!chain) continue;
      const std::optional<StencilTile> tile = best_tile(chain->problem, options_);
      if (tile && (!best || tile->seconds < best->tile.seconds)) best = {members, std::move(*chain), *tile};
    }
    if (best) best->gain = seconds_apart(best->chain.problem, options_) - best->tile.seconds;
    return best;
  }

  Sequence& sequence_;
  const ElementWriters& writers_;
  const Options& options_;
  std::vector<std::set<int>> users_;  ///< By tensor: the kernels that load or store it.
  std::map<int, Kernel> by_elements_;
};

/// Moves the kernels that the statements run to `kept`.
void renumber(std::vector<Statement>& statements, std::vector<Kernel>& kernels, std::vector<Kernel>& kept) {
  for (Statement& statement : statements) {
    renumber(statement.body, kernels, kept);
    if (statement.kernel < 0) continue;
    kept.push_back(std::move(kernels[statement.kernel]));
    statement.kernel = static_cast<int>(kept.size()) - 1;
  }
}

}  // namespace

void join_stencils(Sequence& sequence, const ElementWriters& writers, const Options& options) {
  Joiner joiner(sequence, writers, options);
  joiner.join(sequence.setup);
  joiner.join(sequence.run);
  std::vector<Kernel> kept;
  renumber(sequence.setup, sequence.kernels, kept);
  renumber(sequence.run, sequence.kernels, kept);
  sequence.kernels = std::move(kept);
}

}  // namespace faltung
