// The rules of scalar code.
#include <fmt/format.h>

#include <algorithm>

#include "faltung/limits.hpp"
#include "ir/scalar.h"

namespace faltung::scalar {
namespace {

constexpr bool is_number(Kind kind) { return is_integer(kind) || is_float(kind); }
constexpr bool is_bits(Kind kind) { return is_integer(kind) || kind == Kind::Bool; }
constexpr bool is_value(Kind kind) { return is_number(kind) || kind == Kind::Bool; }
constexpr Kind when(bool fits, Kind kind) { return fits ? kind : Kind::Void; }

Kind unary_kind(Op op, Kind a, Kind target) {
  switch (op) {
    case Op::Neg:
    case Op::Abs: return when(is_number(a), a);
    case Op::Floor:
    case Op::Ceil:
    case Op::Round:
    case Op::Wrap:
    case Op::Sqrt: return when(is_float(a), a);
    case Op::IsNan: return when(is_float(a), Kind::Bool);
    case Op::Exp2:
    case Op::Log2: return when(a == Kind::F32, a);
    case Op::Not: return when(is_bits(a), a);
    case Op::Convert: return when(is_number(a) && is_number(target) && a != target, target);
    case Op::Bitcast: return a == Kind::I32 ? Kind::F32 : when(a == Kind::F32, Kind::I32);
    case Op::Low:
    case Op::High: return when(a == Kind::F64, Kind::I32);
    case Op::Unhalf: return when(a == Kind::I32, Kind::F32);
    default: return Kind::Void;
  }
}

Kind binary_kind(Op op, Kind a, Kind b) {
  if (op == Op::Shl || op == Op::Shr || op == Op::Sar) return when(is_integer(a) && b == Kind::I32, a);
  if (a != b) return Kind::Void;
  switch (op) {
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Min:
    case Op::Max: return when(is_number(a), a);
    case Op::Div: return when(is_float(a), a);
    case Op::UDiv:
    case Op::URem:
    case Op::UMin: return when(is_integer(a), a);
    case Op::ULess: return when(is_integer(a), Kind::Bool);
    case Op::And:
    case Op::Or:
    case Op::Xor: return when(is_bits(a), a);
    case Op::Less:
    case Op::LessEqual:
    case Op::Equal:
    case Op::NotEqual: return when(is_number(a), Kind::Bool);
    case Op::Join: return when(a == Kind::I32, Kind::F64);
    case Op::Texel: return when(a == Kind::I32, Kind::Texel);
    default: return Kind::Void;
  }
}

Kind ternary_kind(Op op, Kind a, Kind b, Kind c) {
  if (op == Op::Texel) return when(a == Kind::I32 && a == b && a == c, Kind::Texel);
  if (op == Op::Fma) return when(is_float(a) && a == b && a == c, a);
  return when(op == Op::Select && a == Kind::Bool && is_value(b) && b == c, b);
}

class Verifier {
 public:
  explicit Verifier(const Code& code)
      : code_(code), expired_(code.instructions.size()), by_thread_(code.instructions.size()) {}

  void verify() {
    ensure(code_.threads >= 1, "a kernel has no threads");
    verify_push_constants();
    for (const Instruction& instruction : code_.instructions) {
      verify_operands(instruction);
      verify(instruction);
      by_thread_[id_] = instruction.op == Op::Thread || instruction.op == Op::Load || instruction.op == Op::Phi ||
                        std::ranges::any_of(instruction.operands, [&](Value x) { return by_thread_[x.id]; });
      ++id_;
    }
    ensure(loops_.empty(), "a loop has no end");
  }

 private:
  struct OpenLoop {
    int id = 0;
    std::vector<int> awaiting_next;
  };

  void require(bool rule, std::string_view otherwise) const {
    if (rule) return;
    throw Bug(fmt::format("in kernel {}, instruction {} ({}) {}", code_.name, id_,
                          name_of(code_.instructions[id_].op), otherwise));
  }

  void verify_push_constants() const {
    int end = 0;
    for (const PushConstant& push : code_.push_constants) {
      const int bytes = push.type == Type::F64 ? 8 : 4;
      ensure(push.offset >= end && push.offset % bytes == 0, "push constants overlap or are misaligned");
      end = push.offset + bytes;
    }
    ensure(end <= push_constant_bytes, "push constants take too much room");
  }

  void verify_operands(const Instruction& instruction) const {
    for (const Value operand : instruction.operands) {
      require(operand.id >= 0 && operand.id < id_, "uses a value that does not precede it");
      require(!expired_[operand.id], "uses a value of a loop that has ended");
    }
  }

  void require_signature(const Instruction& instruction, Kind result, const std::vector<Kind>& operands) const {
    const auto kind_of = [&](Value value) { return code_.instructions[value.id].kind; };
    require(std::ranges::equal(instruction.operands, operands, {}, kind_of), "has the wrong operands");
    require(instruction.kind == result, "has the wrong kind");
  }

  void verify(const Instruction& instruction) {
    const Op op = instruction.op;
    const bool after_next = id_ > 0 && code_.instructions[id_ - 1].op == Op::Next;
    require(!after_next || op == Op::Next || op == Op::End, "follows a next");
    require(!instruction.exact || is_float(instruction.kind), "is exact but no float");
    if (op <= Op::Push) return verify_leaf(instruction);
    if (op >= Op::Loop) return verify_loop_part(instruction);
    if (is_access(op)) return verify_access(instruction);
    if (op == Op::Barrier) {
      const auto runs = [&](const OpenLoop& loop) { return !by_thread_[loop.id]; };
      require(std::ranges::all_of(loops_, runs), "is in a loop that some threads may skip");
      return require_signature(instruction, Kind::Void, {});
    }
    if (op == Op::Exit) return require_signature(instruction, Kind::Void, {Kind::Bool});
    if (op == Op::Extract) {
      require_signature(instruction, Kind::I32, {Kind::Words});
      const int width = code_.instructions[instruction.operands[0].id].width;
      return require(instruction.number >= 0 && instruction.number < width, "takes a word that was not loaded");
    }
    const Kind kind = result_kind(code_, instruction);
    require(kind != Kind::Void, "has the wrong operands");
    require(kind == instruction.kind, "has the wrong kind");
  }

  void verify_leaf(const Instruction& instruction) const {
    const int64_t number = instruction.number;
    Kind kind = Kind::I32;
    if (instruction.op == Op::Constant) {
      require(is_value(instruction.kind), "has the wrong kind");
      kind = instruction.kind;
    } else if (instruction.op == Op::Group) {
      require(number >= 0 && number < 3, "names no axis");
    } else if (instruction.op == Op::Push) {
      require(number >= 0 && number < std::ssize(code_.push_constants), "names no push constant");
      kind = pushed_kind(code_, number);
    }
    require_signature(instruction, kind, {});
  }

  void verify_access(const Instruction& instruction) const {
    const Op op = instruction.op;
    const int width = instruction.width;
    require(width == 1 || (op <= Op::Store && (width == 2 || width == 4)), "has an impossible width");
    require(instruction.number >= shared_memory && instruction.number < std::ssize(code_.slots), "names no slot");
    const bool image = instruction.number != shared_memory && code_.slots[instruction.number].image;
    require(!image || width == 4, "moves a part of a texel");
    const Kind index = image ? Kind::Texel : Kind::I32;
    if (op == Op::Load) {
      require_signature(instruction, Kind::Words, {index});
    } else {
      const int words = op == Op::AtomicAddLong ? 2 : op == Op::Ticket || op == Op::Signal ? 0 : width;
      std::vector<Kind> operands(2 + words, Kind::I32);
      operands[0] = Kind::Bool;
      operands[1] = index;
      require_signature(instruction, op == Op::Ticket ? Kind::I32 : Kind::Void, operands);
    }
    if (instruction.number == shared_memory) {
      require(op <= Op::Store, "is an atomic in shared memory");
      require(code_.shared_words >= width, "uses shared memory that is not reserved");
      return require(width == code_.shared_width, "differs in width from its memory");
    }
    const Slot& slot = code_.slots[instruction.number];
    require(width == slot.width, "differs in width from its memory");
    require(op == Op::Store || slot.read, "reads a slot that is not marked as read");
    require(op == Op::Load || slot.written, "writes a slot that is not marked as written");
  }

  void verify_loop_part(const Instruction& instruction) {
    if (instruction.op == Op::Loop) {
      require_signature(instruction, Kind::I32, std::vector(instruction.operands.empty() ? 0 : 1, Kind::Bool));
      require(instruction.number >= 1 && instruction.number <= INT32_MAX, "has an impossible count");
      loops_.push_back({id_, {}});
      return;
    }
    require(!loops_.empty(), "is outside any loop");
    OpenLoop& loop = loops_.back();
    if (instruction.op == Op::Phi) {
      require(is_value(instruction.kind), "has the wrong kind");
      require_signature(instruction, instruction.kind, {instruction.kind});
      require(id_ == loop.id + 1 + std::ssize(loop.awaiting_next), "is not at the head of its loop");
      require(instruction.operands[0].id < loop.id, "starts from a value of its own loop");
      loop.awaiting_next.push_back(id_);
    } else if (instruction.op == Op::Next) {
      require(std::erase(loop.awaiting_next, instruction.operands[0].id) == 1, "names no phi that awaits one");
      const Kind kind = code_.instructions[instruction.operands[0].id].kind;
      require_signature(instruction, Kind::Void, {kind, kind});
    } else {
      require_signature(instruction, Kind::Void, {});
      require(loop.awaiting_next.empty(), "leaves a phi without a next");
      expire(loop.id);
      loops_.pop_back();
    }
  }

  void expire(int loop) {
    expired_[loop] = true;
    int id = loop + 1;
    while (code_.instructions[id].op == Op::Phi) ++id;
    for (; id < id_; ++id) expired_[id] = code_.instructions[id].op != Op::Constant;
  }

  const Code& code_;
  std::vector<bool> expired_;
  std::vector<bool> by_thread_;  ///< It may differ among the threads of a workgroup.
  std::vector<OpenLoop> loops_;
  int id_ = 0;
};

}  // namespace

Kind result_kind(const Code& code, const Instruction& instruction) {
  const auto kind = [&](size_t i) { return code.instructions[instruction.operands[i].id].kind; };
  switch (instruction.operands.size()) {
    case 1: return unary_kind(instruction.op, kind(0), instruction.kind);
    case 2: return binary_kind(instruction.op, kind(0), kind(1));
    case 3: return ternary_kind(instruction.op, kind(0), kind(1), kind(2));
    default: return Kind::Void;
  }
}

void verify(const Code& code) { Verifier(code).verify(); }

}  // namespace faltung::scalar
