// A variable that starts as a copy of an array needs none, if the first round reads the array itself. That round is
// written out before the loop.
#include <algorithm>

#include "passes/accesses.h"
#include "passes/memory/memory_passes.h"
#include "passes/memory/statements.h"

namespace faltung {
namespace {

using namespace kernel;

class Peeler {
 public:
  Peeler(Sequence& sequence, const Options& options) : sequence_(sequence), options_(options) {}

  void visit(Statements& statements, const Tensors& outside) {
    for (size_t place = 0; place < statements.size(); ++place) {
      if (statements[place].kernel < 0)
        visit(statements[place].body, tensors_around(sequence_, statements, place, outside));
      for (const Copy& copy : copies_in(sequence_, statements[place])) {
        if (!starts_variable(copy) || stores(sequence_, statements[place], copy.from) ||
            !can_read_source(std::span(statements).subspan(place + 1), copy))
          continue;
        read_source(statements, place + 1, copy, outside);
        drop(sequence_.kernels[statements[place].kernel], copy);
      }
    }
    erase_idle(sequence_, statements);
  }

 private:
  bool starts_variable(const Copy& copy) const {
    const Tensor &source = sequence_.tensors[copy.from], &target = sequence_.tensors[copy.to];
    return !copy.overwrites && source.next_of != copy.to && source.layout == target.layout &&
           are_interchangeable(sequence_, copy, options_) && is_costly(sequence_, copy, options_.machine);
  }

  /// Whether a kernel is sure to give the target a whole new value, while the source still has the old one.
  bool can_read_source(std::span<const Statement> statements, const Copy& copy) const {
    for (const Statement& statement : statements) {
      if (stores(sequence_, statement, copy.from)) return false;
      if (!stores(sequence_, statement, copy.to)) continue;
      if (statement.kernel < 0)
        return statement.count.fixed > 0 && can_repeat(sequence_, statement) &&
               can_read_source(statement.body, copy);
      const auto more = std::ssize(pieces_of(sequence_, copy.from, options_));
      return fills(sequence_, statement, copy.to) &&
             (!loads(sequence_, statement, copy.to) ||
              runs_once(sequence_.kernels[statement.kernel], sequence_, options_, more));
    }
    return false;
  }

  void read_source(Statements& statements, size_t place, const Copy& copy, const Tensors& outside) {
    for (;; ++place) {
      while (statements[place].kernel < 0 && stores(sequence_, statements[place], copy.to))
        peel(statements, place, outside);
      for (const int number : kernels_in({statements[place]})) {
        for (Expression& expression : sequence_.kernels[number].expressions) {
          auto* load = std::get_if<Load>(&expression.operation);
          if (load != nullptr && load->tensor == copy.to) load->tensor = copy.from;
        }
      }
      if (stores(sequence_, statements[place], copy.to)) return;
    }
  }

  void peel(Statements& statements, size_t place, const Tensors& outside) {
    const auto loop = statements.begin() + static_cast<ptrdiff_t>(place);
    // The first round needs no gate.
    Statements round(loop->body.begin() + (loop->until < 0 ? 0 : 1), loop->body.end());
    if (--loop->count.fixed > 0) {
      round = repeated(sequence_, std::move(round), tensors_around(sequence_, statements, place, outside));
      round.push_back(std::move(*loop));
    }
    statements.insert(statements.erase(loop), round.begin(), round.end());
  }

  Sequence& sequence_;
  const Options& options_;
};

}  // namespace

void peel_loops(Sequence& sequence, const Options& options) { Peeler(sequence, options).visit(sequence.run, {}); }

}  // namespace faltung
