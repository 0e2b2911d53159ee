// A round that cannot overwrite its variable in place, as a stencil cannot, writes a second array and copies that
// back. Two rounds need no copy, if the second goes the other way. Nor does an odd one, if the variable can start
// in the second array.
#include <algorithm>

#include "base/arithmetic.h"
#include "passes/accesses.h"
#include "passes/fuse/copy_kernel.h"
#include "passes/fuse/expressions.h"
#include "passes/memory/memory_passes.h"
#include "passes/memory/statements.h"
#include "passes/schedule/schedule.h"

namespace faltung {
namespace {

using namespace kernel;

void append(Statements& statements, const Statements& more) {
  statements.insert(statements.end(), more.begin(), more.end());
}

/// A loop's body without its copies back.
struct Round {
  Statements statements;
  Names homes;  ///< Where it leaves each variable.
};

class Swapper {
 public:
  Swapper(Sequence& sequence, const Options& options) : sequence_(sequence), options_(options) {
    for (const int number : kernels_in(sequence.run)) {
      for (const Copy& copy : copies_in(sequence, {number})) {
        if (sequence.tensors[copy.from].next_of == copy.to && are_interchangeable(sequence, copy, options))
          copies_back_.insert(number);
      }
    }
  }

  void visit(Statements& statements, const Tensors& outside) {
    if (copies_back_.empty()) return;
    Statements result;
    for (size_t place = 0; place < statements.size(); ++place) {
      Statement& statement = statements[place];
      const Tensors shared =
          statement.kernel < 0 ? tensors_around(sequence_, statements, place, outside) : Tensors();
      visit(statement.body, shared);
      for (const Statement& next :
           is_worth_pairing(statement) ? in_pairs(statement, shared) : Statements{statement}) {
        // If the variable's life begins among these statements, it may as well begin in the other array.
        if (const std::optional<Copy> copy = copy_back(next); copy && !outside.contains(copy->to)) {
          rename(sequence_, result, {{copy->from, copy->to}, {copy->to, copy->from}});
        } else {
          result.push_back(next);
        }
      }
    }
    statements = std::move(result);
  }

 private:
  std::optional<Copy> copy_back(const Statement& statement) const {
    if (!copies_back_.contains(statement.kernel)) return std::nullopt;
    return copies_in(sequence_, statement)[0];
  }

  bool is_worth_pairing(const Statement& loop) const {
    // A gate takes a binding of each kernel, and a launch in each round.
    const bool gains_gate = loop.count.param >= 0 && loop.until < 0;
    const auto is_wasteful = [&](const Statement& statement) {
      const std::optional<Copy> copy = copy_back(statement);
      if (!copy) return false;
      return gains_gate ? is_costly(sequence_, *copy, options_.machine)
                        : !sequence_.tensors[copy->to].shape.empty();
    };
    const auto has_room = [&](int number) { return runs_once(sequence_.kernels[number], sequence_, options_, 1); };
    return loop.count != Count{} && std::ranges::any_of(loop.body, is_wasteful) && can_repeat(sequence_, loop) &&
           (!gains_gate || std::ranges::all_of(kernels_in(loop.body), has_room));
  }

  Round without_copies(const Statements& body) {
    Round round;
    Names places;
    const auto place_of = [&](int tensor) -> int& { return places.try_emplace(tensor, tensor).first->second; };
    for (const Statement& statement : body) {
      if (const std::optional<Copy> copy = copy_back(statement)) {
        std::swap(place_of(copy->from), place_of(copy->to));
        round.homes[copy->to] = places[copy->to];
      } else {
        round.statements.push_back(statement);
        rename(sequence_, std::span(round.statements).last(1), places);
      }
    }
    return round;
  }

  Statements in_pairs(const Statement& loop, Tensors shared) {
    const Round round = without_copies(loop.body);
    for (const auto& [variable, home] : round.homes) shared.insert(home);
    if (loop.count.param >= 0 || loop.until >= 0) return in_counted_pairs(loop, round, std::move(shared));
    const int64_t pairs = loop.count.fixed / 2;
    Statements statements;
    if (pairs > 0) statements.push_back({-1, {pairs}, there_and_back(round, shared)});
    if (loop.count.fixed % 2 == 1) {
      append(statements, pairs > 0 ? repeated(sequence_, round.statements, shared) : round.statements);
      append(statements, bring_home(round));
    }
    return statements;
  }

  /// Only the run shows how many rounds there are. So the kernel that sets the gate of each also counts them, and
  /// the variables are copied back once, if their number was odd.
  Statements in_counted_pairs(const Statement& loop, Round round, Tensors shared) {
    const int done = add_word("rounds"), even = add_word("rounds_even");
    const int gate = loop.until < 0 ? add_word("rounds_gate") : loop.until;
    shared.insert({done, gate});
    if (loop.until < 0) round.statements.insert(round.statements.begin(), add(clear(gate)));
    count_rounds(sequence_.kernels[round.statements[0].kernel], done, loop.count);
    const Count passes = loop.count.param < 0 ? Count{ceil_div(loop.count.fixed, 2)}
                                              : Count{.param = loop.count.param, .rounds_a_pass = 2};
    Statements last{add(test_parity(done, even))};
    append(last, bring_home(round));
    return {add(clear(done)), {-1, passes, there_and_back(round, shared), gate}, {-1, {1}, last, even}};
  }

  Statements there_and_back(const Round& round, const Tensors& shared) {
    Names swapped = round.homes;
    for (const auto& [variable, home] : round.homes) swapped[home] = variable;
    Statements pair = round.statements;
    append(pair, repeated(sequence_, round.statements, shared, swapped));
    return pair;
  }

  Statements bring_home(const Round& round) {
    Statements copies;
    for (const auto& [variable, home] : round.homes) {
      copies.push_back(add(copy_kernel(sequence_, home, variable)));
      copies_back_.insert(copies.back().kernel);
    }
    return copies;
  }

  int add_word(const std::string& name) {
    return sequence_.add(make_tensor(name, Role::Scratch, Storage::I32, {}));
  }

  Statement add(Kernel kernel) {
    kernel.schedule = choose_schedule(kernel, sequence_, options_);
    return sequence_.add(std::move(kernel));
  }

  Kernel clear(int word) const {
    Kernel kernel = copy_kernel(sequence_, word, word);
    kernel.expressions[0].operation = Literal{0};
    return kernel;
  }

  Kernel test_parity(int done, int even) const {
    Kernel kernel = copy_kernel(sequence_, done, even);
    Expressions make(kernel);
    const int odd = make.map(Function::Mod, {0, make.literal(2, Type::I32)}, Type::I32);
    kernel.steps[0].values = {make.map(Function::Sub, {make.literal(1, Type::I32), odd}, Type::I32)};
    return kernel;
  }

  /// Has the kernel that sets a gate also close it when the count is reached, and add 1 to `done` if it is open.
  void count_rounds(Kernel& kernel, int done, const Count& count) const {
    Expressions make(kernel);
    const int one = make.literal(1, Type::I32), so_far = make.add(Load{done, {}}, {}, Type::I32);
    const int most = count.param < 0 ? make.literal(static_cast<double>(count.fixed), Type::I32)
                                     : make.add(op::Param{count.param}, {}, Type::I32);
    const int has_more = make.map(Function::Less, {so_far, most}, Type::Bool);
    const int closed = make.map(Function::Where, {has_more, kernel.steps[0].values[0], one}, Type::I32);
    kernel.steps[0].values = {closed};
    kernel::Step counting = copy_kernel(sequence_, done, done).steps[0];
    std::get<Store>(counting.action).overwrites = true;
    counting.values = {
        make.map(Function::Add, {so_far, make.map(Function::Sub, {one, closed}, Type::I32)}, Type::I32)};
    kernel.steps.push_back(std::move(counting));
    kernel.schedule.radices.resize(kernel.steps.size());
  }

  Sequence& sequence_;
  const Options& options_;
  std::set<int> copies_back_;  ///< Kernels. Nothing reads the source of one afterwards.
};

}  // namespace

void swap_buffers(Sequence& sequence, const Options& options) {
  if (!options.savings.no_staging) Swapper(sequence, options).visit(sequence.run, {});
}

}  // namespace faltung
