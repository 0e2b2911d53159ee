#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "program/image.h"
#include "runtime/texels.h"
#include "tests/device/elements.h"
#include "tests/device/harness.h"

namespace faltung::verification {
namespace {

using scalar::Instruction;
using scalar::Kind;
using scalar::Op;
using Words = std::span<uint32_t>;

struct Bound {
  Words words;
  Shape shape;  ///< Of an image's array.
};

/// A register holds the bits of a float, or an integer with its sign extended.
template <class Real>
Real real_in(int64_t bits) {
  return std::bit_cast<Real>(static_cast<std::conditional_t<sizeof(Real) == 4, int32_t, int64_t>>(bits));
}
int64_t bits_of(float x) { return std::bit_cast<int32_t>(x); }
int64_t bits_of(double x) { return std::bit_cast<int64_t>(x); }

template <class Number>
int64_t converted(Number x, Kind kind) {
  if (scalar::is_float(kind))
    return kind == Kind::F32 ? bits_of(static_cast<float>(x)) : bits_of(static_cast<double>(x));
  return std::abs(static_cast<double>(x)) < 0x1p63 ? static_cast<int64_t>(x) : poison;
}

template <class Real>
int64_t on_reals(const Instruction& instruction, int64_t first, int64_t second, int64_t third) {
  const Real a = real_in<Real>(first), b = real_in<Real>(second);
  switch (instruction.op) {
    case Op::Add: return bits_of(a + b);
    case Op::Sub: return bits_of(a - b);
    case Op::Mul: return bits_of(a * b);
    case Op::Div: return bits_of(a / b);
    case Op::Fma: return bits_of(std::fma(a, b, real_in<Real>(third)));
    case Op::Neg: return bits_of(-a);
    case Op::Min: return bits_of(std::fmin(a, b));
    case Op::Max: return bits_of(std::fmax(a, b));
    case Op::Abs: return bits_of(std::abs(a));
    case Op::Floor: return bits_of(std::floor(a));
    case Op::Ceil: return bits_of(std::ceil(a));
    case Op::Round: return bits_of(std::rint(a));
    case Op::Sqrt: return bits_of(std::sqrt(a));
    case Op::Exp2: return bits_of(std::exp2(a));
    case Op::Log2: return bits_of(std::log2(a));
    case Op::IsNan: return std::isnan(a);
    case Op::Less: return a < b;
    case Op::LessEqual: return a <= b;
    case Op::Equal: return a == b;
    case Op::NotEqual: return a != b;
    case Op::Convert: return converted(a, instruction.kind);
    case Op::Bitcast:
    case Op::Low: return first;
    case Op::High: return first >> 32;
    default: throw Bug("the simulator lacks an operation on reals");
  }
}

template <class Unsigned>
int64_t on_integers(const Instruction& instruction, int64_t a, int64_t b) {
  const auto u = static_cast<Unsigned>(a), v = static_cast<Unsigned>(b);
  constexpr int shifts = 8 * sizeof(Unsigned) - 1;
  switch (instruction.op) {
    case Op::Add: return u + v;
    case Op::Sub: return u - v;
    case Op::Mul: return u * v;
    case Op::Neg: return 0 - u;
    case Op::Min: return std::min(a, b);
    case Op::Max: return std::max(a, b);
    case Op::Abs: return a < 0 ? 0 - u : u;
    case Op::UDiv: return v == 0 ? poison : u / v;
    case Op::URem: return v == 0 ? poison : u % v;
    case Op::UMin: return std::min(u, v);
    case Op::ULess: return u < v;
    case Op::And: return a & b;
    case Op::Or: return a | b;
    case Op::Xor: return a ^ b;
    case Op::Not: return instruction.kind == Kind::Bool ? a ^ 1 : ~a;
    case Op::Shl: return u << (b & shifts);
    case Op::Shr: return u >> (b & shifts);
    case Op::Sar: return a >> (b & shifts);
    case Op::Less: return a < b;
    case Op::LessEqual: return a <= b;
    case Op::Equal: return a == b;
    case Op::NotEqual: return a != b;
    case Op::Convert: return converted(a, instruction.kind);
    case Op::Bitcast: return a;
    case Op::Join: return static_cast<int64_t>(u | uint64_t{v} << 32);
    case Op::Unhalf: return bits_of(static_cast<float>(std::bit_cast<_Float16>(static_cast<uint16_t>(u))));
    default: throw Bug("the simulator lacks an operation on integers");
  }
}

/// Runs each thread alone from one barrier to the next.
class Workgroup {
 public:
  Workgroup(const scalar::Code& code, std::vector<Bound> slots, const std::vector<double>& params)
      : code_(code), slots_(std::move(slots)), params_(params), shared_(code.shared_words), threads_(code.threads) {
    size_t count = 0;
    for (const Instruction& instruction : code.instructions) {
      places_.push_back(count);
      count += instruction.op == Op::Load ? instruction.width : 1;
    }
    for (Thread& thread : threads_) {
      thread.registers.resize(count);
      for (size_t i = 0; i < places_.size(); ++i) thread.registers[places_[i]] = code.instructions[i].number;
    }
  }

  void run(std::array<int64_t, 3> group, bool backwards) {
    group_ = group;
    std::ranges::fill(shared_, poison);
    for (Thread& thread : threads_) thread.next = 0;
    while (threads_[0].next < places_.size()) {
      for (int i = 0; i < code_.threads; ++i) run_to_barrier(backwards ? code_.threads - 1 - i : i);
    }
  }

 private:
  struct Thread {
    std::vector<int64_t> registers;
    size_t next = 0;
    std::vector<size_t> loops;
    std::vector<std::pair<size_t, int64_t>> carried;  ///< What the Phis become at the End.
  };

  void run_to_barrier(int number) {
    Thread& thread = threads_[number];
    while (thread.next < places_.size()) {
      const size_t id = thread.next++;
      const Instruction& instruction = code_.instructions[id];
      if (instruction.op == Op::Barrier) return;
      if (instruction.op >= Op::Ticket && instruction.op <= Op::Await) return coordinate(thread, id, number == 0);
      if (instruction.op == Op::Exit) {
        if (operand(thread, instruction, 0) != 0) thread.next = places_.size();
      } else if (instruction.op >= Op::Loop) {
        steer(thread, id);
      } else if (is_access(instruction.op)) {
        access(thread, id);
      } else if (instruction.op != Op::Constant) {
        const int64_t value = compute(instruction, thread, number);
        thread.registers[places_[id]] = instruction.kind == Kind::I32 ? static_cast<int32_t>(value) : value;
      }
    }
  }

  int64_t operand(const Thread& thread, const Instruction& instruction, size_t i) const {
    return i < instruction.operands.size() ? thread.registers[places_[instruction.operands[i].id]] : 0;
  }

  int64_t compute(const Instruction& instruction, const Thread& thread, int number) const {
    const int64_t a = operand(thread, instruction, 0), b = operand(thread, instruction, 1),
                  c = operand(thread, instruction, 2);
    switch (instruction.op) {
      case Op::Thread: return number;
      case Op::Group: return group_[instruction.number];
      case Op::Push: {
        const PushConstant& push = code_.push_constants[instruction.number];
        return converted(params_[push.param], scalar::kind_of_parts(push.type));
      }
      case Op::Select: return a != 0 ? b : c;
      case Op::Texel: return 0;  // An access looks at its operands.
      case Op::Extract:
        if (code_.instructions[instruction.operands[0].id].op == Op::Push)
          return static_cast<uint32_t>(a >> 32 * instruction.number);
        return thread.registers[places_[instruction.operands[0].id] + instruction.number];
      default: break;
    }
    switch (code_.instructions[instruction.operands[0].id].kind) {
      case Kind::F32: return on_reals<float>(instruction, a, b, c);
      case Kind::F64: return on_reals<double>(instruction, a, b, c);
      case Kind::I64: return on_integers<uint64_t>(instruction, a, b);
      default: return on_integers<uint32_t>(instruction, a, b);
    }
  }

  void access(Thread& thread, size_t id) {
    const Instruction& instruction = code_.instructions[id];
    const bool loads = instruction.op == Op::Load;
    if (!loads && operand(thread, instruction, 0) == 0) return;
    const bool shared = instruction.number == scalar::shared_memory;
    if (!shared && code_.slots[instruction.number].image) return access_texel(thread, id);
    const Words memory = shared ? shared_ : slots_[instruction.number].words;
    const size_t first =
        static_cast<uint32_t>(operand(thread, instruction, loads ? 0 : 1)) * size_t{instruction.width};
    if (first + instruction.width > memory.size()) throw Failure(code_.name + " reaches outside its memory");
    for (size_t i = 0; i < instruction.width; ++i) {
      uint32_t& word = memory[first + i];
      const auto given = static_cast<uint32_t>(operand(thread, instruction, 2 + i));
      switch (instruction.op) {
        case Op::Load: thread.registers[places_[id] + i] = word; break;
        case Op::AtomicAnd: word &= given; break;
        case Op::AtomicOr: word |= given; break;
        case Op::AtomicMax: word = std::max(word, given); break;
        case Op::AtomicAddFloat:
          word = std::bit_cast<uint32_t>(std::bit_cast<float>(word) + std::bit_cast<float>(given));
          break;
        case Op::AtomicAddLong:
          if (first % 2 != 0 || first + 2 > memory.size()) throw Failure(code_.name + " adds to no I64");
          word += given;
          memory[first + 1] += static_cast<uint32_t>(operand(thread, instruction, 3)) + (word < given ? 1 : 0);
          break;
        default: word = given;
      }
    }
  }

  /// Workgroups run one at a time, so one that had to wait would wait for ever.
  void coordinate(Thread& thread, size_t id, bool leads) {
    const Instruction& instruction = code_.instructions[id];
    const Words memory = slots_[instruction.number].words;
    const auto index = static_cast<uint32_t>(operand(thread, instruction, 1));
    if (index >= memory.size()) throw Failure(code_.name + " reaches outside its counters");
    if (!leads) return;
    if (instruction.op == Op::Await)
      return expect(memory[index] >= operand(thread, instruction, 2), code_.name + " waits for a later workgroup");
    for (Thread& each : threads_) each.registers[places_[id]] = memory[index];
    ++memory[index];
  }

  void access_texel(Thread& thread, size_t id) {
    const Instruction& instruction = code_.instructions[id];
    const bool loads = instruction.op == Op::Load;
    const auto& [words, shape] = slots_[instruction.number];
    const ImageFormat format = *code_.slots[instruction.number].image;
    const Instruction& place = code_.instructions[instruction.operands[loads ? 0 : 1].id];
    const size_t axes = ImageExtent(shape).axes();
    if (place.operands.size() != axes) throw Failure(code_.name + " names a texel by too few or many numbers");
    int64_t number = 0;
    for (size_t axis = 0; axis < axes; ++axis) {
      const auto coordinate = static_cast<uint32_t>(operand(thread, place, axes - 1 - axis));
      if (coordinate >= shape[axis]) throw Failure(code_.name + " reaches outside its image");
      number = number * shape[axis] + coordinate;
    }
    std::byte* bytes = &std::as_writable_bytes(words)[number * bytes_of(format)];
    Texel texel = load_texel(format, bytes);
    for (size_t i = 0; i < texel.size(); ++i) {
      if (loads) thread.registers[places_[id] + i] = bits_of(texel[i]);
      if (!loads) texel[i] = real_in<float>(operand(thread, instruction, 2 + i));
    }
    if (!loads) store_texel(format, bytes, texel);
  }

  void skip_loop(Thread& thread) const {
    while (code_.instructions[thread.next].op == Op::Phi) steer(thread, thread.next++);
    for (int depth = 1; depth > 0; ++thread.next) {
      const Op op = code_.instructions[thread.next].op;
      depth += op == Op::Loop ? 1 : op == Op::End ? -1 : 0;
    }
    thread.loops.pop_back();
  }

  void steer(Thread& thread, size_t id) const {
    const Instruction& instruction = code_.instructions[id];
    if (instruction.op == Op::Loop) {
      thread.registers[places_[id]] = 0;
      thread.loops.push_back(id);
      if (!instruction.operands.empty() && operand(thread, instruction, 0) == 0) skip_loop(thread);
    } else if (instruction.op == Op::Phi) {
      const bool first_round = thread.registers[places_[thread.loops.back()]] == 0;
      if (first_round) thread.registers[places_[id]] = operand(thread, instruction, 0);
    } else if (instruction.op == Op::Next) {
      thread.carried.emplace_back(places_[instruction.operands[0].id], operand(thread, instruction, 1));
    } else {
      for (const auto& [place, value] : thread.carried) thread.registers[place] = value;
      thread.carried.clear();
      const size_t loop = thread.loops.back();
      if (++thread.registers[places_[loop]] < code_.instructions[loop].number) {
        thread.next = loop + 1;
      } else {
        thread.loops.pop_back();
      }
    }
  }

  const scalar::Code& code_;
  std::vector<Bound> slots_;
  const std::vector<double>& params_;
  std::vector<uint32_t> shared_;
  std::vector<Thread> threads_;
  std::vector<size_t> places_;  ///< Each instruction's first register.
  std::array<int64_t, 3> group_{};
};

class Simulator : public Executor {
 public:
  explicit Simulator(Lowered lowered) : program_(std::move(lowered.program)), code_(std::move(lowered.code)) {
    for (const Buffer& buffer : program_.buffers) {
      memory_.push_back(buffer.contents);
      memory_.back().resize(std::reduce(buffer.pieces.begin(), buffer.pieces.end()) / 4, poison);
    }
  }

  void write(int buffer, std::span<const std::byte> data) override {
    std::memcpy(memory_[buffer].data(), data.data(), data.size());
  }
  void read(int buffer, std::span<std::byte> data) override {
    std::memcpy(data.data(), memory_[buffer].data(), data.size());
  }

  void run(const std::vector<double>& params) override {
    if (runs_ == 0) perform(program_.setup, {});
    for (size_t i = 0; i < memory_.size(); ++i) {
      if (program_.buffers[i].role == Role::Scratch) std::ranges::fill(memory_[i], poison);
    }
    perform(program_.run, params);
    ++runs_;
  }

 private:
  void perform(const std::vector<Step>& steps, const std::vector<double>& params) {
    for (const Step& step : steps) {
      if (const auto* repeat = std::get_if<Repeat>(&step)) {
        // As a host may, it makes every pass of the count, though the later ones do nothing.
        const Count& count = repeat->count;
        for (auto n = count.param < 0 ? count.fixed : static_cast<int64_t>(params.at(count.param)); n > 0; --n)
          perform(repeat->body, params);
      } else {
        dispatch(std::get<Dispatch>(step), params);
      }
    }
  }

  void dispatch(const Dispatch& work, const std::vector<double>& params) {
    std::vector<Bound> slots;
    for (const Binding& binding : work.bindings) {
      const std::vector<int64_t>& pieces = program_.buffers[binding.buffer].pieces;
      const int64_t start = std::reduce(pieces.begin(), pieces.begin() + binding.piece);
      const auto port = std::ranges::find(program_.ports, binding.buffer, &Port::buffer);
      slots.push_back({Words(memory_[binding.buffer]).subspan(start / 4, pieces.at(binding.piece) / 4),
                       program_.buffers[binding.buffer].image ? port->shape : Shape{}});
    }
    Workgroup workgroup(code_[work.shader], std::move(slots), params);
    const int64_t x = work.groups[0], y = work.groups[1], count = x * y * work.groups[2];
    const bool backwards = runs_ % 2 == 1;
    for (int64_t i = 0; i < count; ++i) {
      const int64_t group = backwards ? count - 1 - i : i;
      workgroup.run({group % x, group / x % y, group / x / y}, backwards);
    }
  }

  Program program_;
  std::vector<scalar::Code> code_;
  std::vector<std::vector<uint32_t>> memory_;
  int64_t runs_ = 0;
};

}  // namespace

std::unique_ptr<Executor> simulator_of(Lowered lowered) { return std::make_unique<Simulator>(std::move(lowered)); }

}  // namespace faltung::verification
