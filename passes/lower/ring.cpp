// A workgroup takes a ticket when it starts, and that says what it does. The tickets go in steps, and step s has
// the workgroups of each phase k for item s - k lag. One waits until the phase before has ended for its item, or,
// in the first phase, until the item that last had its slot has left the ring.
//
// Those have all taken earlier tickets, so they have started, and the earliest that has not ended waits for nobody.
// No order in which a device starts workgroups can therefore deadlock.
#include "passes/lower/ring.h"

#include <algorithm>
#include <map>

#include "base/arithmetic.h"

namespace faltung {
namespace {

using scalar::Instruction;
using scalar::Op;
using scalar::Scalar;

/// A workgroup of the ring does `side_by_side` of a phase's own, and `count` of them do an item.
struct Sharing {
  int64_t own = 0;  ///< The phase's own workgroups for an item.
  int64_t side_by_side = 0;
  int64_t count = 0;
  int64_t shared_words = 0;  ///< For each of its own.
};

class Joiner {
 public:
  Joiner(const kernel::Ring& ring, const std::vector<LoweredPhase>& phases, const kernel::Tensor& counters,
         const Options& options)
      : ring_(ring),
        phases_(phases),
        options_(options),
        threads_(threads_for(phases, options)),
        builder_(phases[0].kernel.code.name, threads_),
        counters_(slot_for({counters.buffer, 0, true}, {.name = counters.name})),
        first_counter_(counters.shape[0] - std::ssize(phases) * ring.items) {
    for (const LoweredPhase& phase : phases) sharings_.push_back(sharing_of(phase));
  }

  LoweredPhase run() && {
    int64_t per_step = 0;
    for (const Sharing& sharing : sharings_) per_step += sharing.count;
    const Scalar ticket = builder_.ticket(counters_, number(0));
    const Scalar step = quotient(ticket, per_step);
    Scalar place = remainder(ticket, per_step);
    for (int64_t k = 0; k < std::ssize(phases_); ++k) {
      add_phase(k, step - number(k * ring_.lag), place);
      place = place - number(sharings_[k].count);
    }
    scalar::Code code = std::move(builder_).finish();
    // What any phase writes, none may load as if it could not change.
    for (size_t i = 0; i < bindings_.size(); ++i) {
      const auto writes = [&](const Binding& other) {
        return other.buffer == bindings_[i].buffer && other.written;
      };
      code.slots[i].written = bindings_[i].written = std::ranges::any_of(bindings_, writes);
    }
    code.shared_words = std::max(code.shared_words, 1);  // For the ticket.
    code.resident_groups = resident_groups(code.shared_words);
    return {{std::move(code), std::move(bindings_)},
            per_step * (ring_.items + (std::ssize(phases_) - 1) * ring_.lag)};
  }

 private:
  static int threads_for(const std::vector<LoweredPhase>& phases, const Options& options) {
    int64_t threads = 1;
    for (const LoweredPhase& phase : phases) threads = std::max<int64_t>(threads, phase.kernel.code.threads);
    return static_cast<int>(std::min(round_up(threads, options.machine.lanes), options.limits.threads));
  }

  Sharing sharing_of(const LoweredPhase& phase) const {
    const scalar::Code& code = phase.kernel.code;
    const int64_t own = phase.groups / ring_.items, words = round_up(code.shared_words, 4);
    const int64_t room = options_.limits.shared_bytes / 4 / std::max<int64_t>(words, 1);
    const int64_t side_by_side = std::max<int64_t>(std::min<int64_t>({threads_ / code.threads, own, room}), 1);
    return {own, side_by_side, ceil_div(own, side_by_side), side_by_side > 1 ? words : code.shared_words};
  }

  /// As many as leave each thread the registers that the most demanding phase was scheduled for.
  int resident_groups(int64_t shared_words) const {
    int64_t groups = options_.limits.shared_bytes / 4 / std::max<int64_t>(shared_words, 1);
    for (const LoweredPhase& phase : phases_) {
      const scalar::Code& code = phase.kernel.code;
      groups = std::min(groups, code.resident_groups * round_up(code.threads, options_.machine.lanes) / threads_);
    }
    return static_cast<int>(std::max<int64_t>(groups, 1));
  }

  Scalar number(int64_t value) { return builder_.integer(value); }
  Scalar quotient(Scalar a, int64_t b) { return builder_.apply(Op::UDiv, {a, number(b)}); }
  Scalar remainder(Scalar a, int64_t b) { return builder_.apply(Op::URem, {a, number(b)}); }
  Scalar is_below(Scalar a, int64_t b) { return builder_.apply(Op::ULess, {a, number(b)}); }
  Scalar at_most(Scalar a, int64_t b) { return builder_.apply(Op::UMin, {a, number(b)}); }
  Scalar counter(int64_t phase, Scalar item) { return item + number(first_counter_ + phase * ring_.items); }

  /// Phases may see one buffer in different widths.
  int slot_for(const Binding& binding, const scalar::Slot& slot) {
    const auto [entry, fresh] = slots_.try_emplace({binding.buffer, binding.piece, slot.width});
    if (fresh) {
      entry->second = builder_.add_slot(slot.name);
      bindings_.push_back(binding);
    }
    bindings_[entry->second].written = bindings_[entry->second].written || binding.written;
    return entry->second;
  }

  void await_turn(int64_t k, Scalar item) {
    if (k > 0) return builder_.await(counters_, counter(k - 1, item), number(sharings_[k - 1].count));
    const Scalar is_new = is_below(item, ring_.slots);
    const Scalar earlier = select(is_new, item, item - number(ring_.slots));
    builder_.await(counters_, counter(std::ssize(phases_) - 1, earlier),
                   select(is_new, number(0), number(sharings_.back().count)));
  }

  /// The first phase waits only for room to store in, so its loads can be under way by then.
  static size_t instructions_before_waiting(int64_t k, const scalar::Code& code) {
    const auto must_wait = [&](const Instruction& x) {
      const bool is_load = x.op == Op::Load && x.number != scalar::shared_memory;
      return k > 0 || x.op == Op::Loop || x.op == Op::Barrier || (is_access(x.op) && !is_load);
    };
    return std::ranges::find_if(code.instructions, must_wait) - code.instructions.begin();
  }

  void add_phase(int64_t k, Scalar item, Scalar place) {
    const Sharing& sharing = sharings_[k];
    const Scalar exists = is_below(item, ring_.items);
    const scalar::Builder::Loop branch = builder_.begin_loop(1, {}, exists & is_below(place, sharing.count));
    // Spare threads repeat the work of the last, and spare workgroups of the phase that of the item's last.
    const int64_t threads = phases_[k].kernel.code.threads, busy = sharing.side_by_side * threads;
    const Scalar thread = busy < threads_ ? at_most(builder_.thread(), busy - 1) : builder_.thread();
    const Scalar side = sharing.side_by_side > 1 ? quotient(thread, threads) : number(0);
    const Scalar group = at_most(place * number(sharing.side_by_side) + side, sharing.own - 1);
    builder_.reserve_shared(static_cast<int>(sharing.side_by_side * sharing.shared_words));
    copy(k, item, sharing.side_by_side > 1 ? remainder(thread, threads) : thread,
         item * number(sharing.own) + group,
         side * number(sharing.shared_words / phases_[k].kernel.code.shared_width));
    builder_.signal(counters_, counter(k, item));
    builder_.end_loop(branch, {});
  }

  /// The phase's shared memory starts at `room`.
  void copy(int64_t k, Scalar item, Scalar thread, Scalar group, Scalar room) {
    const LoweredKernel& phase = phases_[k].kernel;
    const size_t early = instructions_before_waiting(k, phase.code);
    std::vector<Scalar> moved;
    for (Instruction instruction : phase.code.instructions) {
      if (moved.size() == early) await_turn(k, item);
      for (scalar::Value& operand : instruction.operands) operand = moved[operand.id].value;
      builder_.sequence_point();
      if (is_access(instruction.op) && instruction.number == scalar::shared_memory) {
        scalar::Value& index = instruction.operands[instruction.op == Op::Load ? 0 : 1];
        index = (Scalar{&builder_, index} + room).value;
      } else if (is_access(instruction.op)) {
        instruction.number = slot_for(phase.bindings[instruction.number], phase.code.slots[instruction.number]);
      }
      moved.push_back(instruction.op == Op::Thread                             ? thread
                      : instruction.op == Op::Group && instruction.number == 0 ? group
                      : instruction.op == Op::Push
                          ? pushed(instruction, phase.code.push_constants[instruction.number])
                          : builder_.copy(instruction));
    }
  }

  Scalar pushed(Instruction instruction, const PushConstant& push) {
    instruction.number = builder_[builder_.push(push.param, push.type).value].number;
    return builder_.copy(instruction);
  }

  const kernel::Ring& ring_;
  const std::vector<LoweredPhase>& phases_;
  const Options& options_;
  int threads_;
  scalar::Builder builder_;
  std::vector<Binding> bindings_;
  std::map<std::tuple<int, int, int>, int> slots_;
  int counters_;
  int64_t first_counter_;
  std::vector<Sharing> sharings_;
};

}  // namespace

LoweredPhase join_phases(const kernel::Ring& ring, const std::vector<LoweredPhase>& phases,
                         const kernel::Tensor& counters, const Options& options) {
  return Joiner(ring, phases, counters, options).run();
}

}  // namespace faltung
