// A standby is planned as a sequence of its own, so that it changes nothing about the usual kernels, and then joins
// them, so that the two share scratch and setup.
#include <algorithm>
#include <map>

#include "passes/accesses.h"
#include "passes/fuse/copy_kernel.h"
#include "passes/memory/memory_passes.h"
#include "passes/memory/replace_kernels.h"

namespace faltung {
namespace {

using namespace kernel;

/// The sequence's tensor for each of the standby's.
using Twins = std::map<int, int>;

/// Finds out whether a standby's setup is that of the sequence, kernel for kernel.
class SetupMatch {
 public:
  SetupMatch(const Sequence& sequence, const Sequence& standby, const Options& options)
      : sequence_(sequence), standby_(standby), options_(options) {}

  std::optional<Twins> find() {
    const auto same = [&](const Statement& usual, const Statement& other) {
      return usual.kernel >= 0 && other.kernel >= 0 &&
             match(sequence_.kernels[usual.kernel], standby_.kernels[other.kernel]);
    };
    return std::ranges::equal(sequence_.setup, standby_.setup, same) ? std::optional(twins_) : std::nullopt;
  }

 private:
  bool match(const Kernel& usual, const Kernel& other) {
    const auto pair_up = [&](const Access& a, const Access& b) {
      return twins_.try_emplace(b.tensor, a.tensor).first->second == a.tensor && can_stand_for(a.tensor, b.tensor);
    };
    if (!std::ranges::equal(accesses_of(usual), accesses_of(other), pair_up)) return false;
    const Kernel moved = on_other_tensors(other, [&](int id) { return twins_.contains(id) ? twins_.at(id) : id; });
    return std::tie(usual.lines, usual.trips, usual.expressions, usual.steps) ==
           std::tie(moved.lines, moved.trips, moved.expressions, moved.steps);
  }

  /// Another layout does no harm, unless it changes the pieces that a line touches.
  bool can_stand_for(int usual, int other) const {
    const Tensor &a = sequence_.tensors[usual], &b = standby_.tensors[other];
    if (std::min(usual, other) < std::ssize(sequence_.ports)) return usual == other;
    if (a.role != b.role || a.storage != b.storage || a.shape != b.shape) return false;
    if (a.role == Role::Table) return a.layout == b.layout && op::Table{a.values} == op::Table{b.values};
    return a.layout == b.layout || pieces_of(sequence_, usual, options_).size() == 1;
  }

  const Sequence &sequence_, &standby_;
  const Options& options_;
  Twins twins_;
};

/// A caller who passes the consts each time would otherwise pay for this setup each time.
void set_up_on_demand(Sequence& standby) {
  standby.run.insert(standby.run.begin() + 1, standby.setup.begin(), standby.setup.end());
  for (Tensor& tensor : standby.tensors) {
    if (tensor.role == Role::Setup) tensor.role = Role::Scratch;
  }
}

std::vector<Statement> move_over(std::vector<Statement> statements, const Sequence& standby, const Twins& twins,
                                 Sequence& sequence) {
  for (Statement& statement : statements) {
    if (statement.kernel >= 0) {
      statement =
          sequence.add(on_other_tensors(standby.kernels[statement.kernel], [&](int id) { return twins.at(id); }));
    } else {
      statement.until = statement.until < 0 ? -1 : twins.at(statement.until);
      statement.body = move_over(std::move(statement.body), standby, twins, sequence);
    }
  }
  return statements;
}

}  // namespace

void make_standby(Sequence& sequence) {
  sequence.all_finite = sequence.add(make_tensor("all_finite", Role::Scratch, Storage::I32, {}));
  Kernel reset = copy_kernel(sequence, sequence.all_finite, sequence.all_finite);
  reset.expressions[0].operation = Literal{1};
  sequence.run.insert(sequence.run.begin(), sequence.add(std::move(reset)));
}

void append_standby(Sequence& sequence, Sequence standby, const Options& options) {
  const std::optional<Twins> shared = SetupMatch(sequence, standby, options).find();
  if (!shared) set_up_on_demand(standby);
  Twins twins = shared.value_or(Twins());
  for (int id = 0; id < std::ssize(standby.tensors); ++id) {
    if (id < std::ssize(standby.ports)) twins[id] = id;
    if (twins.contains(id)) continue;
    Tensor tensor = standby.tensors[id];
    ensure(tensor.shares < 0, "a standby's tensor lies in another's memory");
    tensor.name = "standby_" + tensor.name;
    tensor.next_of = -1;
    twins[id] = sequence.add(std::move(tensor));
  }
  const std::vector<Statement> run = move_over(standby.run, standby, twins, sequence);
  sequence.all_finite = twins.at(standby.all_finite);
  sequence.run.insert(sequence.run.begin(), run[0]);
  sequence.run.push_back({-1, {1}, {run.begin() + 1, run.end()}, sequence.all_finite});
}

}  // namespace faltung
