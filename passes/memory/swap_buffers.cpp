// A round that cannot overwrite its variable in place, as a stencil cannot, writes a second array and copies that
// back. Two rounds need no copy, if the second goes the other way.
#include <map>
#include <set>

#include "passes/accesses.h"
#include "passes/cost/roofline.h"
#include "passes/memory/memory_passes.h"
#include "passes/memory/replace_kernels.h"

namespace faltung {
namespace {

using namespace kernel;

/// By tensor: how many of the statements' kernels touch it.
std::map<int, int> count_users(const Sequence& sequence, const std::vector<Statement>& statements) {
  std::map<int, int> users;
  for (const int number : kernels_in(statements)) {
    std::set<int> touched;
    for (const Access& access : accesses_of(sequence.kernels[number])) touched.insert(access.tensor);
    for (const int tensor : touched) ++users[tensor];
  }
  return users;
}

class Swapper {
 public:
  Swapper(Sequence& sequence, const Options& options)
      : sequence_(sequence), options_(options), users_(count_users(sequence, sequence.run)) {}

  std::vector<Statement> without_copies(const Statement& loop) {
    const auto is_loop = [](const Statement& statement) { return statement.kernel < 0; };
    if (loop.count.param >= 0 || loop.count.fixed < 2 || loop.until >= 0 || std::ranges::any_of(loop.body, is_loop))
      return {loop};
    std::map<int, int> swapped;
    std::vector<Statement> pair = loop.body;
    std::erase_if(pair, [&](const Statement& statement) {
      const auto ends = ends_of(sequence_.kernels[statement.kernel]);
      if (ends) swapped.insert({{ends->first, ends->second}, {ends->second, ends->first}});
      return ends.has_value();
    });
    if (swapped.empty()) return {loop};
    std::ranges::move(repeated(pair, loop, swapped), std::back_inserter(pair));
    std::vector<Statement> statements{{-1, {loop.count.fixed / 2}, std::move(pair)}};
    if (loop.count.fixed % 2 == 1) std::ranges::move(repeated(loop.body, loop, {}), std::back_inserter(statements));
    return statements;
  }

 private:
  /// The source and the target of a copy back that is worth more code, if the two could change places.
  std::optional<std::pair<int, int>> ends_of(const Kernel& kernel) const {
    if (kernel.steps.size() != 1 || kernel.expressions.size() != 1 || !kernel.expressions[0].as<Load>()) return {};
    const int from = kernel.expressions[0].as<Load>()->tensor, to = kernel.steps[0].as<Store>()->tensor;
    const Tensor &source = sequence_.tensors[from], &target = sequence_.tensors[to];
    const bool alike =
        source.next_of == to && source.layout == target.layout && pieces_of(sequence_, to, options_).size() == 1;
    const Work copy{.bytes = 2 * static_cast<double>(source.bytes())};
    if (!alike || seconds(copy, options_.machine) < 2 * seconds({}, options_.machine)) return {};
    return std::pair(from, to);
  }

  /// New kernels for the same work. They have temporaries of their own, so that those stay short-lived.
  std::vector<Statement> repeated(const std::vector<Statement>& body, const Statement& loop,
                                  std::map<int, int> names) {
    for (const auto& [id, users] : count_users(sequence_, loop.body)) {
      if (sequence_.tensors[id].role == Role::Scratch && users == users_.at(id) && !names.contains(id))
        names[id] = sequence_.add(Tensor(sequence_.tensors[id]));
    }
    std::vector<Statement> statements;
    statements.reserve(body.size());
    for (const Statement& statement : body) {
      statements.push_back(sequence_.add(on_other_tensors(
          sequence_.kernels[statement.kernel], [&](int id) { return names.contains(id) ? names.at(id) : id; })));
    }
    return statements;
  }

  Sequence& sequence_;
  const Options& options_;
  std::map<int, int> users_;
};

void swap_in(std::vector<Statement>& statements, Swapper& swapper) {
  std::vector<Statement> result;
  for (Statement& statement : statements) {
    swap_in(statement.body, swapper);
    std::ranges::move(swapper.without_copies(statement), std::back_inserter(result));
  }
  statements = std::move(result);
}

}  // namespace

void swap_buffers(Sequence& sequence, const Options& options) {
  if (options.savings.no_staging || !sequence.rings.empty()) return;
  Swapper swapper(sequence, options);
  swap_in(sequence.run, swapper);
}

}  // namespace faltung
