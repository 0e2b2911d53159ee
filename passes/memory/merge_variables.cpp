// A loop's variable that starts as a copy of another loop's, before it or around it, takes that one's memory if
// nothing reads the old value again.
#include <algorithm>

#include "passes/accesses.h"
#include "passes/memory/memory_passes.h"
#include "passes/memory/statements.h"

namespace faltung {
namespace {

using namespace kernel;

/// The merges in one list of statements.
class Merger {
 public:
  Merger(Sequence& sequence, Statements& statements, const Tensors& outside, const Options& options)
      : sequence_(sequence), statements_(statements), outside_(outside), options_(options) {}

  void run() {
    for (size_t place = 0; place < statements_.size(); ++place) {
      while (merge_one(place)) continue;
    }
    erase_idle(sequence_, statements_);
  }

 private:
  bool merge_one(size_t place) {
    for (const Copy& copy : copies_in(sequence_, statements_[place])) {
      if (copy.from != copy.to && !can_merge(place, copy)) continue;
      drop(sequence_.kernels[statements_[place].kernel], copy);
      const bool keeps_target = sequence_.tensors[copy.to].role == Role::Output;
      rename(sequence_, statements_, keeps_target ? Names{{copy.from, copy.to}} : Names{{copy.to, copy.from}});
      return true;
    }
    return false;
  }

  bool can_merge(size_t place, const Copy& copy) const {
    const Tensor &source = sequence_.tensors[copy.from], &target = sequence_.tensors[copy.to];
    const bool alike = are_interchangeable(sequence_, copy, options_) && are_congruent(source, target);
    // A scalar may be what stops a loop.
    if (!alike || target.shape.empty() || copy.overwrites || outside_.contains(copy.to)) return false;
    // Narrow elements of an output share their last word with the caller's.
    if (target.role == Role::Output && bytes_of(target.storage) < 4) return false;
    const auto reads_source = [&](const Statement& statement) { return loads(sequence_, statement, copy.from); };
    const auto changes_source = [&](const Statement& statement) { return stores(sequence_, statement, copy.from); };
    const auto fills_source = [&](const Statement& statement) { return fills(sequence_, statement, copy.from); };
    const auto changes_target = [&](const Statement& statement) { return stores(sequence_, statement, copy.to); };
    const auto later = statements_.begin() + static_cast<ptrdiff_t>(place) + 1, end = statements_.end();
    if (std::none_of(later, end, changes_target) || std::any_of(later, end, reads_source)) return false;
    const auto next = std::find_if(later, end, changes_source);
    if (!outside_.contains(copy.from)) return source.role == Role::Scratch && next == end;
    // The variable of the loop around must get its next value only once the target has its last.
    return next != end && next == std::ranges::find_if(statements_, fills_source) &&
           std::none_of(next, end, changes_target);
  }

  Sequence& sequence_;
  Statements& statements_;
  const Tensors& outside_;
  const Options& options_;
};

void merge_in(Sequence& sequence, Statements& statements, const Tensors& outside, const Options& options) {
  const auto is_loop = [](const Statement& statement) { return statement.kernel < 0; };
  if (std::ranges::none_of(statements, is_loop)) return;
  Merger(sequence, statements, outside, options).run();
  for (size_t place = 0; place < statements.size(); ++place) {
    if (is_loop(statements[place]))
      merge_in(sequence, statements[place].body, tensors_around(sequence, statements, place, outside), options);
  }
}

}  // namespace

void merge_variables(Sequence& sequence, const Options& options) { merge_in(sequence, sequence.run, {}, options); }

}  // namespace faltung
