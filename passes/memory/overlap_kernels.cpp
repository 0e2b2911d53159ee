// Two dispatches with no barrier between them take hardly longer than one, if either has little to do.
#include <algorithm>
#include <map>

#include "passes/accesses.h"
#include "passes/cost/roofline.h"
#include "passes/memory/memory_passes.h"

namespace faltung {
namespace {

using namespace kernel;

/// Numbers the stretches between barriers, and puts each statement in the first that it may be in.
class Levels {
 public:
  Levels(const Sequence& sequence, const Machine& machine, bool is_standby)
      : sequence_(sequence), machine_(machine), is_standby_(is_standby) {}

  int place(const Statement& statement) {
    if (statement.kernel < 0) {
      floor_ = ++last_ + 1;
      return last_;
    }
    const std::vector<Access> accesses = accesses_of(sequence_.kernels[statement.kernel]);
    // The order of the others suits the cache.
    const bool stays = !is_standby_ && !is_brief(bytes_of(accesses), machine_);
    int level = stays ? std::max(floor_, after_staying_) : floor_;
    for (const Access& access : accesses)
      level = std::max(level, (access.store != nullptr ? after_use_ : after_store_)[buffer_of(access)]);
    for (const Access& access : accesses) {
      int& used = after_use_[buffer_of(access)];
      used = std::max(used, level + 1);
      if (access.store != nullptr) after_store_[buffer_of(access)] = level + 1;
    }
    if (stays) after_staying_ = level + 1;
    last_ = std::max(last_, level);
    return level;
  }

 private:
  int buffer_of(const Access& access) const { return sequence_.tensors[access.tensor].buffer; }
  int64_t bytes_of(const std::vector<Access>& accesses) const {
    int64_t most = 0;
    for (const Access& access : accesses) most = std::max(most, sequence_.tensors[access.tensor].bytes());
    return most;
  }

  const Sequence& sequence_;
  const Machine& machine_;
  bool is_standby_;
  std::map<int, int> after_use_, after_store_;  ///< By buffer.
  int floor_ = 0, after_staying_ = 0, last_ = 0;
};

void overlap(std::vector<Statement>& statements, const Sequence& sequence, const Machine& machine,
             bool is_standby) {
  Levels levels(sequence, machine, is_standby);
  std::multimap<int, Statement> ordered;
  for (Statement& statement : statements) {
    // The other gates change within their loops, and kernels test them without a Load.
    const bool holds_standby = statement.until >= 0 && statement.until == sequence.all_finite;
    if (statement.until < 0 || holds_standby)
      overlap(statement.body, sequence, machine, is_standby || holds_standby);
    const int level = levels.place(statement);
    ordered.emplace(level, std::move(statement));
  }
  std::ranges::transform(ordered, statements.begin(), [](auto& entry) { return std::move(entry.second); });
}

}  // namespace

void overlap_kernels(Sequence& sequence, const Options& options) {
  // Elsewhere a queue runs its kernels one by one.
  if (options.machine.backend == Backend::Vulkan && sequence.rings.empty())
    overlap(sequence.run, sequence, options.machine, false);
}

}  // namespace faltung
