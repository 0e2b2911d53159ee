// The third IR: straight-line SSA with counted loops and predicated stores. This is all that a target sees.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/types.h"
#include "faltung/program.hpp"

namespace faltung::scalar {

/// Integers have no sign of their own: an operation says how it reads them. They wrap on overflow.
/// Words is the result of a Load or a Push, used only by Extract. A Texel is a place in an image.
enum class Kind : uint8_t { Void, Bool, I32, I64, F32, F64, Words, Texel };

constexpr bool is_float(Kind kind) { return kind == Kind::F32 || kind == Kind::F64; }
constexpr bool is_integer(Kind kind) { return kind == Kind::I32 || kind == Kind::I64; }

/// The kind of a type's parts.
constexpr Kind kind_of_parts(Type type) {
  switch (type) {
    case Type::Bool: return Kind::Bool;
    case Type::I32: return Kind::I32;
    case Type::I64: return Kind::I64;
    default: return is_double(type) ? Kind::F64 : Kind::F32;
  }
}

// clang-format off
enum class Op : uint8_t {
  Constant,  // `number` holds its bits, an I32's sign-extended. It belongs to no loop, wherever it stands.
  Thread,    // The thread's index in its workgroup.
  Group,     // The workgroup's index along axis `number`.
  Push,      // Code::push_constants[number]. Code that has no F64 reads one as two Words.

  Add, Sub, Mul, Neg, Min, Max, Abs,  // Signed integers or floats. What Min and Max make of a NaN is unspecified.
  Div,                                // Floats.
  Fma,                                // a * b + c, fused where the device does that.
  Floor, Ceil, Round, Sqrt, IsNan,    // Round is to the nearest even.
  Exp2, Log2,                         // F32, at the device's accuracy.
  Wrap,                               // An angle over `widest_angle` less whole turns. No target takes it.
  UDiv, URem, UMin, ULess,            // Unsigned.
  And, Or, Xor, Not,                  // Bools or integers.
  Shl, Shr, Sar,                      // By an I32 less than the width.
  Less, LessEqual, Equal, NotEqual,   // Signed integers or floats. Only NotEqual holds for a NaN.
  Select,                             // (condition, a, b)
  Convert,                            // Between signed integers and floats. To an integer: toward zero, if in range.
  Bitcast,                            // Between I32 and F32.
  Join, Low, High,                    // An F64 from its I32 words (low, high), and back.
  Unhalf,                             // The F32 equal to the half-precision number in the low bits of an I32.
  Texel,                              // (column, row), or in a layered image (column, row, layer). All I32.

  // Memory is an array of 32-bit words: the slot `number`, or the workgroup's shared memory. An access moves `width`
  // words (1, 2 or 4), and its I32 index counts units of that many. In a slot that is an image the index is a
  // Texel, and the four words are the bits of its channels as F32s, which the device converts to and from its format.
  Load,       // (index), always in range.
  Extract,    // (words): word `number`, as an I32.
  Store,      // (predicate, index, words...)
  AtomicAnd,  // (predicate, index, word)
  AtomicOr,   // (predicate, index, word)
  AtomicMax,  // (predicate, index, word), unsigned.
  AtomicAddFloat,  // (predicate, index, word), as F32s. Only PTX takes it.
  AtomicAddLong,   // (predicate, index, low, high), to the I64 that starts at an even index. Its two words may
                   // change one after the other.
  // Workgroups wait for one another by these three, which only PTX takes. Like a Barrier, each is for all the threads
  // of a workgroup, which give it the same operands. Its predicate is true.
  Ticket,     // (predicate, index): adds 1 to the word, and gives the I32 that it held. It uses shared memory, so an
              // Await comes between it and any other use of that.
  Signal,     // (predicate, index): adds 1 to the word, once the workgroup's accesses are done.
  Await,      // (predicate, index, count): waits until the word has reached the count. Later accesses come after
              // those that were signalled.
  Barrier,    // Waits for the workgroup, and orders its shared memory, and the slots that `number` names.
  Exit,       // (predicate): ends the thread. The predicate is the same for all the threads of a dispatch.

  // A loop is: Loop, its Phis, the body, a Next for each Phi, End. It runs at least once, unless it has a
  // predicate that is false. Its Phis then keep their first values. If it holds a barrier, the predicate is the
  // same for all the threads of a workgroup.
  Loop,  // () or (predicate). Counts from 0 to `number` - 1.
  Phi,   // (first value). After the loop it holds its last Next. No other value of the loop is used after it.
  Next,  // (phi, value)
  End,
};
// clang-format on

/// The bits of a Barrier's `number`.
constexpr int64_t orders_buffers = 1;
constexpr int64_t orders_images = 2;

/// Wrap leaves an angle alone up to this magnitude, or if it is not finite. Others come out between -pi and pi.
constexpr double widest_angle(Kind kind) { return kind == Kind::F32 ? 1e4 : 1e9; }

/// Whether an operation's value depends on nothing but its operands and its thread.
constexpr bool is_pure(Op op) { return op < Op::Load || op == Op::Extract; }
constexpr bool is_write(Op op) { return op >= Op::Store && op < Op::Barrier; }
constexpr bool is_access(Op op) { return op == Op::Load || is_write(op); }

/// An instruction's place in Code::instructions.
struct Value {
  int id = -1;
  auto operator<=>(const Value&) const = default;
};

/// A vector that never allocates, with room for the widest Store.
class Operands {
 public:
  Operands() = default;
  Operands(std::initializer_list<Value> values) {
    for (const Value value : values) push_back(value);
  }

  void push_back(Value value) {
    ensure(size_ < values_.size(), "an instruction has too many operands");
    values_[size_++] = value;
  }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Value& operator[](size_t i) { return values_[i]; }
  const Value& operator[](size_t i) const { return values_[i]; }
  Value* begin() { return values_.data(); }
  Value* end() { return values_.data() + size_; }
  const Value* begin() const { return values_.data(); }
  const Value* end() const { return values_.data() + size_; }
  bool operator==(const Operands&) const = default;

 private:
  std::array<Value, 6> values_;
  uint8_t size_ = 0;
};

constexpr int shared_memory = -1;

struct Instruction {
  Op op = Op::Constant;
  Kind kind = Kind::Void;
  uint8_t width = 0;
  bool exact = false;  ///< The driver must neither fuse nor reorder this arithmetic.
  int64_t number = 0;
  Operands operands;

  bool operator==(const Instruction&) const = default;
};

/// All accesses to one memory have one width, because not every target can view a buffer in two ways.
struct Slot {
  std::string name;
  int width = 1;
  bool read = false;  ///< By a Load or an atomic.
  bool written = false;
  std::optional<ImageFormat> image;
  bool streams = false;  ///< A hint: the cache may drop its words first.
  bool layered = false;  ///< Of an image: it is an array of 2-D ones.
};

/// One kernel.
struct Code {
  std::string name;
  int threads = 1;
  int shared_words = 0;
  int shared_width = 1;
  int resident_groups = 1;  ///< The workgroups that the schedule expects a core to hold, if they share memory.
  std::vector<Slot> slots;
  std::vector<PushConstant> push_constants;
  std::vector<Instruction> instructions;
};

/// The value of a Constant: Bools and integers exactly up to 2^53.
inline double value_of(const Instruction& constant) {
  if (constant.kind == Kind::F32) return std::bit_cast<float>(static_cast<uint32_t>(constant.number));
  if (constant.kind == Kind::F64) return std::bit_cast<double>(constant.number);
  return static_cast<double>(constant.number);
}

/// The kind that an operation from Add to Texel gives for its operands in `code`, or Void if it does not take
/// them.
Kind result_kind(const Code& code, const Instruction& instruction);

/// The kind that a kernel declares a push constant with.
Kind pushed_kind(const Code& code, size_t number);

/// All of a Shader but its SPIR-V.
Shader describe(const Code& code);

std::string_view name_of(Kind kind);
std::string_view name_of(Op op);
/// One instruction a line, with constants written where they are used.
std::string to_string(const Code& code);
/// Throws a Bug if an instruction breaks a rule stated above.
void verify(const Code& code);

}  // namespace faltung::scalar
