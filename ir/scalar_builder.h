// Builds scalar code, folding constants and reusing equal instructions as it goes.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "ir/scalar.h"

namespace faltung::scalar {

class Builder;
struct Visit;

/// A value that knows its builder, so that formulas read as formulas.
struct Scalar {
  Builder* builder = nullptr;
  Value value;

  Kind kind() const;
  /// The value of a constant: Bools and integers exactly up to 2^53.
  std::optional<double> constant() const;
  bool is(double number) const { return constant() == number; }
  bool operator==(const Scalar&) const = default;
};

/// Folding never hides a NaN: x + 0 and x * 1 become x, but x * 0 and x - x become 0 only where x is known to be
/// finite. Negations move outwards and cancel, so that -a * b and a * -b share one product. Only the folds of a
/// constant 0 may change the sign of a zero. Integer sums keep their constant outermost, so that addresses share a
/// base.
///
/// C++ may evaluate the two products of `a * b + c * d` in either order. So that the code does not depend on that,
/// it keeps the order of the calls only across sequence points. Between two of them it is in breadth-first order.
class Builder {
 public:
  Builder(std::string name, int threads);

  /// What is made from here on comes after all that was made before. Accesses, barriers and loops do this too. Put
  /// one between pieces of work that should not interleave, and never in one of several arguments of a call.
  void sequence_point() { ++sequence_; }
  /// In the finished code.
  bool precedes(Value a, Value b) const { return facts_[a.id].rank < facts_[b.id].rank; }

  Scalar constant(Kind kind, double value);
  Scalar integer(int64_t value, Kind kind = Kind::I32);
  Scalar boolean(bool value);
  Scalar thread();
  Scalar group(int axis);
  Scalar push(int param, Type type);
  /// `place` is outermost first: the row and the column, after the layer if there is one.
  Scalar texel(std::span<const Scalar> place);

  /// An operation from Add to Unhalf. `kind` is needed for Convert alone.
  Scalar apply(Op op, std::initializer_list<Scalar> operands, Kind kind = Kind::Void);
  /// The same for float arithmetic whose roundings matter.
  Scalar exactly(Op op, std::initializer_list<Scalar> operands);
  /// Notes that a float is never infinite or NaN, and returns it.
  Scalar finite(Scalar x);
  bool is_finite(Scalar x) const { return facts_[x.value.id].finite; }

  int add_slot(std::string name, std::optional<ImageFormat> image = {}, bool layered = false);
  /// Equal loads from a slot are one load, until a store to that slot. Loads from shared memory are never merged.
  std::vector<Scalar> load(int memory, Scalar index, int width);
  void store(int memory, Scalar predicate, Scalar index, std::span<const Scalar> words);
  void atomic(Op op, int slot, Scalar predicate, Scalar index, Scalar word);
  void add_long(int slot, Scalar predicate, Scalar index, Scalar low, Scalar high);
  Scalar ticket(int slot, Scalar index);
  void signal(int slot, Scalar index);
  void await(int slot, Scalar index, Scalar count);
  void barrier();
  void exit(Scalar predicate);
  void reserve_shared(int words);

  struct Loop {
    Scalar counter;
    std::vector<Scalar> carried;  ///< After end_loop, the final values.
  };
  Loop begin_loop(int64_t count, std::span<const Scalar> first, std::optional<Scalar> predicate = {});
  /// Has the innermost loop, which is `loop`, carry one more value, which starts as a constant.
  Scalar carry(Loop& loop, Scalar first);
  void end_loop(const Loop& loop, std::span<const Scalar> next);

  /// Any instruction, just as it is.
  Scalar copy(const Instruction& instruction);

  const Instruction& operator[](Value value) const { return code_.instructions[value.id]; }

  /// Drops what no store needs, and narrows each memory's accesses to the least width among them.
  /// Slots keep their numbers, used or not. Params that overflow the push constants are an Error.
  Code finish() &&;

 private:
  friend Code rewrite(const Code& code, const std::function<Scalar(const Visit&)>& rule);

  struct Rank {
    uint32_t sequence = 0;
    uint32_t depth = 0;  ///< Of its operands within that sequence.
    Op op = Op::Constant;
    int64_t number = 0;
    uint64_t fingerprint = 0;  ///< Of all that it is made from.
    auto operator<=>(const Rank&) const = default;
  };

  struct Facts {
    Rank rank;
    uint32_t hash = 0;
    bool finite = false;
    bool expired = false;  ///< Its loop has ended.
  };

  Scalar operate(Op op, std::initializer_list<Scalar> operands, Kind kind, bool exact);
  Value use(Scalar x) const;
  void check_access(int memory, size_t width) const;
  void close_loop();
  void write(const Instruction& instruction);
  Scalar append(const Instruction& instruction);
  /// Returns an equal instruction that stands at `earliest` or later, or else appends this one.
  Scalar intern(const Instruction& instruction, int earliest = 0);
  void grow_table();
  bool follows_finite(const Instruction& instruction) const;
  Rank rank_of(const Instruction& instruction);
  /// Leaves the live instructions, in the order of their ranks.
  void keep_in_order(const std::vector<uint8_t>& live);

  Code code_;
  std::vector<Facts> facts_;  ///< By value.
  std::vector<int> table_;    ///< Interned values by hash, with linear probing. -1 is empty.
  size_t interned_ = 0;
  std::vector<int> last_write_;  ///< By slot.
  std::vector<int> open_loops_;
  std::vector<std::pair<Value, Value>> late_phis_;  ///< Each after its Loop.
  uint32_t sequence_ = 0;
};

/// An instruction of the code that `rewrite` is going through.
struct Visit {
  Builder& builder;
  int id;
  Instruction instruction;        ///< Its operands are the builder's.
  std::span<const Scalar> moved;  ///< What stands for each earlier instruction.

  Scalar operand(size_t i) const { return {&builder, instruction.operands[i]}; }
  Scalar copy() const { return builder.copy(instruction); }
};

/// Builds finished code again in the same order, with what `rule` gives in place of each instruction.
Code rewrite(const Code& code, const std::function<Scalar(const Visit&)>& rule);

inline Kind Scalar::kind() const { return (*builder)[value].kind; }

inline std::optional<double> Scalar::constant() const {
  const Instruction& instruction = (*builder)[value];
  return instruction.op == Op::Constant ? std::optional(value_of(instruction)) : std::nullopt;
}

Scalar operator+(Scalar a, Scalar b);
Scalar operator-(Scalar a, Scalar b);
Scalar operator*(Scalar a, Scalar b);
Scalar operator/(Scalar a, Scalar b);
Scalar operator-(Scalar a);
Scalar operator&(Scalar a, Scalar b);
Scalar operator|(Scalar a, Scalar b);
Scalar operator!(Scalar a);
Scalar fma(Scalar a, Scalar b, Scalar c);
Scalar select(Scalar condition, Scalar a, Scalar b);
/// A Bool counts as 0 or 1.
Scalar convert(Scalar x, Kind kind);
/// A constant of x's kind.
Scalar like(Scalar x, double value);

}  // namespace faltung::scalar
