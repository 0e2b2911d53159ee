// From what the Builder was told to verified form: dead code, order, barriers, widths and push constants.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "faltung/limits.hpp"
#include "ir/scalar_builder.h"

namespace faltung::scalar {
namespace {

/// By instruction.
using Marks = std::vector<uint8_t>;

struct LoopRange {
  int head = 0;
  int end = 0;
};

/// Inner loops come before the loops around them.
std::vector<LoopRange> loops_of(const Code& code) {
  std::vector<LoopRange> loops;
  std::vector<int> open;
  for (int id = 0; id < std::ssize(code.instructions); ++id) {
    if (code.instructions[id].op == Op::Loop) open.push_back(id);
    if (code.instructions[id].op != Op::End) continue;
    loops.push_back({open.back(), id});
    open.pop_back();
  }
  return loops;
}

/// The last instruction that may run before some run of instruction `id`.
int last_before(int id, const std::vector<LoopRange>& loops) {
  for (const LoopRange& loop : loops) {
    if (loop.head < id && id < loop.end) id = loop.end;
  }
  return id;
}

/// What the writes to slots need. A store to shared memory is needed if a needed load may follow it.
void mark_needed(const Code& code, const std::vector<LoopRange>& loops, Marks& live) {
  Marks visited(code.instructions.size());
  int shared_read_until = -1;
  // A loop's later rounds need its earlier ones, which a backward sweep sees only the next time.
  for (bool again = true; again;) {
    again = false;
    for (int id = static_cast<int>(live.size()) - 1; id >= 0; --id) {
      if (visited[id] != 0) continue;
      const Instruction& instruction = code.instructions[id];
      const bool shared = instruction.number == shared_memory;
      if (is_write(instruction.op) && (!shared || id < shared_read_until)) live[id] = 1;
      if (instruction.op == Op::Exit) live[id] = 1;
      if (instruction.op == Op::Next) live[id] = live[instruction.operands[0].id];
      if (live[id] == 0) continue;
      visited[id] = 1;
      again = !loops.empty();
      for (const Value operand : instruction.operands) live[operand.id] = 1;
      if (instruction.op == Op::Load && shared)
        shared_read_until = std::max(shared_read_until, last_before(id, loops));
    }
  }
}

/// The live accesses that barriers order: those to shared memory, and to a slot that is both loaded and written.
Marks ordered_accesses(const Code& code, const Marks& live) {
  std::vector<bool> loaded(code.slots.size());
  std::vector<bool> written(code.slots.size());
  Marks ordered(live.size());
  for (size_t id = 0; id < live.size(); ++id) {
    const Instruction& access = code.instructions[id];
    if (live[id] == 0 || !is_access(access.op)) continue;
    ordered[id] = 1;
    if (access.number != shared_memory) (access.op == Op::Load ? loaded : written)[access.number] = true;
  }
  for (size_t id = 0; id < live.size(); ++id) {
    const int64_t slot = code.instructions[id].number;
    if (ordered[id] != 0 && slot != shared_memory && !(loaded[slot] && written[slot])) ordered[id] = 0;
  }
  return ordered;
}

/// A barrier stays if an ordered access may lie between the previous barrier and it, and another may follow it.
void keep_barriers(const Code& code, const std::vector<LoopRange>& loops, Marks& live) {
  const Marks ordered = ordered_accesses(code, live);
  const auto last = static_cast<int>(ordered.rend() - std::find(ordered.rbegin(), ordered.rend(), 1)) - 1;
  const int end = last_before(last, loops);
  bool pending = false;
  for (int id = 0; id < end; ++id) {
    const Op op = code.instructions[id].op;
    if (op == Op::Barrier) live[id] = pending ? 1 : 0;
    pending = op != Op::Barrier && (pending || ordered[id] != 0 || op == Op::Loop);
  }
}

/// A loop stays if anything in it does. Says whether that brought a predicate to life.
bool keep_loops(const Code& code, const std::vector<LoopRange>& loops, Marks& live) {
  bool revived = false;
  for (const LoopRange& loop : loops) {
    for (int id = loop.head + 1; id < loop.end; ++id) {
      if (live[id] != 0 && code.instructions[id].op != Op::Constant) live[loop.head] = 1;
    }
    live[loop.end] = live[loop.head];
    for (const Value predicate : code.instructions[loop.head].operands)
      revived = (live[loop.head] != 0 && std::exchange(live[predicate.id], 1) == 0) || revived;
  }
  return revived;
}

Marks live_instructions(const Code& code) {
  const std::vector<LoopRange> loops = loops_of(code);
  Marks live(code.instructions.size());
  do {
    mark_needed(code, loops, live);
  } while (keep_loops(code, loops, live));
  keep_barriers(code, loops, live);
  keep_loops(code, loops, live);
  return live;
}

/// A store must not overtake another thread's load of the same place, so the last barrier before a store to a slot
/// that is also loaded orders that slot too.
void order_slots(Code& code) {
  std::vector<bool> loaded(code.slots.size());
  for (const Instruction& access : code.instructions) {
    if (access.op == Op::Load && access.number != shared_memory) loaded[access.number] = true;
  }
  Instruction* barrier = nullptr;
  for (Instruction& instruction : code.instructions) {
    if (instruction.op == Op::Barrier) barrier = &instruction;
    if (barrier == nullptr || !is_write(instruction.op) || instruction.number == shared_memory) continue;
    if (loaded[instruction.number])
      barrier->number |= code.slots[instruction.number].image ? orders_images : orders_buffers;
  }
}

int& width_of(Code& code, int64_t memory) {
  return memory == shared_memory ? code.shared_width : code.slots[memory].width;
}

/// Notes how each memory is used, and gives it the least width among its accesses. Says whether any access is
/// wider.
bool describe_memories(Code& code) {
  std::vector<bool> seen(code.slots.size() + 1);  // Shared memory first.
  bool mixed = false;
  for (const Instruction& access : code.instructions) {
    if (!is_access(access.op)) continue;
    int& width = width_of(code, access.number);
    if (!seen[access.number + 1]) width = access.width;
    seen[access.number + 1] = true;
    mixed = mixed || width != access.width;
    width = std::min<int>(width, access.width);
    if (access.number == shared_memory) continue;
    Slot& slot = code.slots[access.number];
    slot.read = slot.read || access.op != Op::Store;
    slot.written = slot.written || access.op != Op::Load;
  }
  if (!seen[0]) code.shared_words = 0;
  return mixed;
}

/// Drops the unused ones. F64s go first, which aligns them with no padding.
void pack_push_constants(Code& code) {
  std::vector<bool> used(code.push_constants.size());
  for (const Instruction& instruction : code.instructions) {
    if (instruction.op == Op::Push) used[instruction.number] = true;
  }
  std::vector<PushConstant> packed;
  std::vector<int64_t> moved(used.size());
  int offset = 0;
  for (const int bytes : {8, 4}) {
    for (size_t i = 0; i < used.size(); ++i) {
      const PushConstant& push = code.push_constants[i];
      if (!used[i] || (push.type == Type::F64 ? 8 : 4) != bytes) continue;
      moved[i] = std::ssize(packed);
      packed.push_back({push.param, push.type, offset});
      offset += bytes;
    }
  }
  if (offset > push_constant_bytes) {
    throw Error(Fault::Program,
                fmt::format("the params of one kernel take {} bytes, and {} fit; pass some of them in "
                            "an input array instead",
                            offset, push_constant_bytes));
  }
  code.push_constants = std::move(packed);
  for (Instruction& instruction : code.instructions) {
    if (instruction.op == Op::Push) instruction.number = moved[instruction.number];
  }
}

/// Makes an access as several of `width` words, and returns the words that they load.
std::vector<Scalar> access_in_parts(const Visit& visit, int width) {
  Builder& builder = visit.builder;
  const Instruction& access = visit.instruction;
  const bool loads = access.op == Op::Load;
  const int parts = access.width / width;
  std::vector<Scalar> loaded;
  for (int part = 0; part < parts; ++part) {
    const Scalar whole = visit.operand(loads ? 0 : 1);
    const Value index = (parts == 1 ? whole : whole * builder.integer(parts) + builder.integer(part)).value;
    Instruction piece = access;
    piece.width = static_cast<uint8_t>(width);
    piece.operands = loads ? Operands{index} : Operands{access.operands[0], index};
    for (int i = 0; i < width && !loads; ++i) piece.operands.push_back(access.operands[2 + part * width + i]);
    const Value words = builder.copy(piece).value;
    for (int i = 0; i < width && loads; ++i) {
      loaded.push_back(builder.copy({.op = Op::Extract, .kind = Kind::I32, .number = i, .operands = {words}}));
    }
  }
  return loaded;
}

/// The same code with each access cut to its memory's width.
Code narrow_accesses(Code& code) {
  std::map<int, std::vector<Scalar>> loaded;  // By Load.
  return rewrite(code, [&](const Visit& visit) {
    const Instruction& old = code.instructions[visit.id];
    if (old.op == Op::Extract) return loaded.at(old.operands[0].id)[old.number];
    if (old.op != Op::Load && old.op != Op::Store) return visit.copy();
    loaded[visit.id] = access_in_parts(visit, width_of(code, old.number));
    return Scalar{};
  });
}

/// Moves a value to `place`, unless it comes before that.
void move_up(std::vector<Value>& order, Value value, std::vector<Value>::iterator place) {
  if (const auto old = std::find(place, order.end(), value); old != order.end()) std::rotate(place, old, old + 1);
}

}  // namespace

void Builder::keep_in_order(const Marks& live) {
  std::vector<Value> order;
  for (int id = 0; id < std::ssize(live); ++id) {
    if (live[id] != 0) order.push_back({id});
  }
  for (auto first = order.begin(), end = first; first != order.end(); first = end) {
    while (end != order.end() && facts_[end->id].rank.sequence == facts_[first->id].rank.sequence) ++end;
    std::sort(first, end, [&](Value a, Value b) { return precedes(a, b); });
  }
  for (const auto& [loop, phi] : late_phis_) {
    if (live[phi.id] == 0) continue;
    move_up(order, (*this)[phi].operands[0], std::ranges::find(order, loop));
    move_up(order, phi, std::ranges::find(order, loop) + 1);
  }
  std::vector<Instruction> kept;
  kept.reserve(order.size());
  std::vector<Value> moved(live.size());
  for (const Value value : order) {
    moved[value.id] = {static_cast<int>(kept.size())};
    for (Value& operand : kept.emplace_back((*this)[value]).operands) operand = moved[operand.id];
  }
  code_.instructions = std::move(kept);
}

Code Builder::finish() && {
  ensure(open_loops_.empty(), "a loop has no end");
  keep_in_order(live_instructions(code_));
  if (describe_memories(code_)) return narrow_accesses(code_);
  order_slots(code_);
  pack_push_constants(code_);
  return std::move(code_);
}

}  // namespace faltung::scalar
