// Integers are unsigned, so that they wrap. An operation that reads a sign casts its operands.
#include "targets/c.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/arithmetic.h"
#include "targets/addresses.h"
#include "targets/branches.h"
#include "targets/names.h"
#include "targets/text_block.h"

namespace faltung {
namespace {

using scalar::Instruction;
using scalar::Kind;
using scalar::Op;
using scalar::Value;

template <class... Arguments>
std::string filled(std::string_view format, const Arguments&... arguments) {
  return fmt::format(fmt::runtime(format), arguments...);
}

std::string_view c_type(Kind kind) {
  switch (kind) {
    case Kind::Bool: return "bool";
    case Kind::I32: return "u32";
    case Kind::I64: return "u64";
    case Kind::F32: return "float";
    case Kind::F64: return "double";
    default: throw Bug("a kind has no type in C");
  }
}

std::string words_type(int width) { return width == 1 ? "u32" : fmt::format("uint{}", width); }

/// In these formats {f} ends the name of a function, and {s} casts the first operand's kind to its signed type.
std::string_view on_floats(Op op) {
  switch (op) {
    case Op::Add: return "{a} + {b}";
    case Op::Sub: return "{a} - {b}";
    case Op::Mul: return "{a} * {b}";
    case Op::Div: return "{a} / {b}";
    case Op::Neg: return "-{a}";
    case Op::Min: return "fmin{f}({a}, {b})";
    case Op::Max: return "fmax{f}({a}, {b})";
    case Op::Abs: return "fabs{f}({a})";
    case Op::Fma: return "fma{f}({a}, {b}, {c})";
    case Op::Floor: return "floor{f}({a})";
    case Op::Ceil: return "ceil{f}({a})";
    case Op::Round: return "rint{f}({a})";
    case Op::Sqrt: return "sqrt{f}({a})";
    case Op::Exp2: return "exp2{f}({a})";
    case Op::Log2: return "log2{f}({a})";
    case Op::IsNan: return "isnan({a})";
    case Op::Less: return "{a} < {b}";
    case Op::LessEqual: return "{a} <= {b}";
    case Op::Equal: return "{a} == {b}";
    case Op::NotEqual: return "{a} != {b}";
    default: throw Bug("an operation on floats has no form in C");
  }
}

std::string_view on_integers(Op op) {
  switch (op) {
    case Op::Add: return "{a} + {b}";
    case Op::Sub: return "{a} - {b}";
    case Op::Mul: return "{a} * {b}";
    case Op::Neg: return "0 - {a}";
    case Op::Min: return "{s}{a} < {s}{b} ? {a} : {b}";
    case Op::Max: return "{s}{a} < {s}{b} ? {b} : {a}";
    case Op::Abs: return "{s}{a} < 0 ? 0 - {a} : {a}";
    case Op::UDiv: return "{a} / {b}";
    case Op::URem: return "{a} % {b}";
    case Op::UMin: return "{a} < {b} ? {a} : {b}";
    case Op::ULess: return "{a} < {b}";
    case Op::And: return "{a} & {b}";
    case Op::Or: return "{a} | {b}";
    case Op::Xor: return "{a} ^ {b}";
    case Op::Not: return "~{a}";
    case Op::Shl: return "{a} << {b}";
    case Op::Shr: return "{a} >> {b}";
    case Op::Sar: return "{s}{a} >> {b}";
    case Op::Less: return "{s}{a} < {s}{b}";
    case Op::LessEqual: return "{s}{a} <= {s}{b}";
    case Op::Equal: return "{a} == {b}";
    case Op::NotEqual: return "{a} != {b}";
    case Op::Unhalf: return "unhalf({a})";
    default: throw Bug("an operation on integers has no form in C");
  }
}

std::string_view on_bools(Op op) {
  switch (op) {
    case Op::And: return "{a} && {b}";
    case Op::Or: return "{a} || {b}";
    case Op::Xor: return "{a} != {b}";
    case Op::Not: return "!{a}";
    case Op::Select: return "{a} ? {b} : {c}";
    default: throw Bug("an operation on Bools has no form in C");
  }
}

std::string_view signed_cast(Kind kind) { return kind == Kind::I32 ? "(i32)" : kind == Kind::I64 ? "(i64)" : ""; }

class Printer {
 public:
  Printer(const scalar::Code& code, std::span<const Parameter> params, const Dialect& dialect)
      : code_(code), params_(params), dialect_(dialect), needed_(needed_with_split_indices(code)) {}

  std::string print() {
    if (code_.shared_words > 0) {
      body_.line(filled(dialect_.shared, words_type(code_.shared_width),
                        ceil_div(code_.shared_words, code_.shared_width)));
    }
    for (const Branch& branch : form_branches(code_)) {
      const bool predicated = branch.predicate != Value{};
      if (predicated) body_.open(fmt::format("if ({})", text(branch.predicate)));
      for (const Value value : branch.instructions) statement(value);
      if (predicated) body_.close();
    }
    return fmt::format("{}\n{}(\n    {}) {{\n{}}}\n", preamble(),
                       filled(dialect_.kernel, code_.name, code_.threads), fmt::join(arguments(), ",\n    "),
                       body_.text());
  }

 private:
  const Instruction& at(Value value) const { return code_.instructions[value.id]; }

  std::string preamble() const {
    std::string text(dialect_.header);
    if (std::ranges::count(code_.instructions, Kind::F64, &Instruction::kind) > 0) text += dialect_.f64_header;
    text += fmt::format("typedef int i32;\ntypedef unsigned u32;\ntypedef {0} i64;\ntypedef unsigned {0} u64;\n",
                        dialect_.long_type);
    for (const auto& [head, body] : helpers_)
      text += fmt::format("\n{} {} {{\n{}}}\n", dialect_.function, head, body);
    return text;
  }

  std::string slot_name(size_t slot) const { return identifier(code_.slots[slot].name, "slot", slot); }
  std::string param_name(size_t push) const { return push_name(code_.push_constants[push], params_, push); }

  std::vector<std::string> arguments() const {
    std::vector<std::string> list;
    for (size_t i = 0; i < code_.slots.size(); ++i) {
      const scalar::Slot& slot = code_.slots[i];
      const std::string type = (slot.written ? "" : "const ") + words_type(slot.width);
      list.push_back(slot.image ? image_argument(i) : filled(dialect_.slot, type, slot_name(i)));
    }
    for (size_t i = 0; i < code_.push_constants.size(); ++i) {
      const Kind kind = pushed_kind(code_, i);
      list.push_back(
          fmt::format("{} {}", kind == Kind::Words ? words_type(2) : std::string(c_type(kind)), param_name(i)));
    }
    return list;
  }

  std::string image_argument(size_t number) const {
    const scalar::Slot& slot = code_.slots[number];
    const auto refusal = [&](std::string_view reason) {
      return Error(Fault::Program, fmt::format("'{}' cannot be an image: {}", slot.name, reason));
    };
    if (dialect_.image.empty())
      throw refusal("the surfaces of CUDA and HIP convert no formats; copy the image to a buffer, and bind that");
    if (slot.image == ImageFormat::R11g11b10f || slot.image == ImageFormat::Rgb10a2)
      throw refusal(fmt::format("OpenCL 1.2 has no {}", name_of(*slot.image)));
    if (slot.read && slot.written)
      throw refusal("in OpenCL 1.2 no kernel may both read and write one; give the output an image of its own");
    return filled(dialect_.image, slot.read ? "read" : "write", slot.layered ? "array_" : "", slot_name(number));
  }

  bool in_image(const Instruction& access) const {
    return access.number != scalar::shared_memory && code_.slots[access.number].image;
  }

  std::string loaded(const Instruction& load) const {
    return in_image(load) ? filled(dialect_.load_texel, slot_name(load.number), text(load.operands[0]))
                          : element(load);
  }

  std::string element(const Instruction& access) const {
    const auto [base, offset] = split_index(code_, access);
    if (access.number == scalar::shared_memory)
      return offset == 0 ? fmt::format("tile[{}]", text(base))
                         : fmt::format("tile[(i32){} + {}]", text(base), offset);
    const std::string memory = slot_name(access.number);
    if (offset == 0) return fmt::format("{}[(i32){}]", memory, text(base));
    return fmt::format("{}[(i64)(i32){} {} {}]", memory, text(base), offset < 0 ? '-' : '+', std::abs(offset));
  }

  std::string literal(const Instruction& constant) const {
    const auto bits = static_cast<uint64_t>(constant.number);
    if (constant.kind == Kind::Bool) return bits != 0 ? "true" : "false";
    if (constant.kind == Kind::I32) return fmt::format("{}u", static_cast<uint32_t>(bits));
    if (constant.kind == Kind::I64) return fmt::format("{}{}", bits, dialect_.long_suffix);
    const double value = value_of(constant);
    const bool single = constant.kind == Kind::F32;
    if (!std::isfinite(value)) {
      return single ? fmt::format("{}({:#x}u)", dialect_.as_float, static_cast<uint32_t>(bits))
                    : fmt::format("{}((i64){:#x}{})", dialect_.as_double, bits, dialect_.long_suffix);
    }
    std::string digits = single ? fmt::format("{}", static_cast<float>(value)) : fmt::format("{}", value);
    if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
    if (single) digits += 'f';
    return std::signbit(value) ? "(" + digits + ")" : digits;
  }

  /// A value as an operand. Those that are written out here get no variable.
  std::string text(Value value) const {
    const Instruction& instruction = at(value);
    if (instruction.op == Op::Constant) return literal(instruction);
    if (instruction.op == Op::Push) return param_name(instruction.number);
    if (instruction.op == Op::Texel) {
      const scalar::Operands& place = instruction.operands;
      const std::string plane = fmt::format("(i32){}, (i32){}", text(place[0]), text(place[1]));
      if (place.size() == 2) return filled(dialect_.vector, "int2", plane);
      return filled(dialect_.vector, "int4", fmt::format("{}, (i32){}, 0", plane, text(place[2])));
    }
    if (instruction.op != Op::Extract) return fmt::format("v{}", value.id);
    const Value words = instruction.operands[0];
    return at(words).width == 1 ? text(words) : fmt::format("{}.{}", text(words), "xyzw"[instruction.number]);
  }

  /// An exact Fma needs no helper: no compiler takes a call of fma apart, or fuses more into it.
  std::string exactly(const Instruction& instruction) {
    const std::string_view type = c_type(instruction.kind);
    const char sign = instruction.op == Op::Add ? '+' : instruction.op == Op::Sub ? '-' : '*';
    const std::string name = fmt::format("exact_{}_{}", name_of(instruction.op), name_of(instruction.kind));
    helpers_[fmt::format("{0} {1}({0} a, {0} b)", type, name)] =
        filled(dialect_.exact, sign, name_of(instruction.op), type.front());
    return fmt::format("{}({}, {})", name, text(instruction.operands[0]), text(instruction.operands[1]));
  }

  std::string expression(const Instruction& instruction) {
    const Op op = instruction.op;
    if (op == Op::Thread) return std::string(dialect_.thread);
    if (op == Op::Group) return filled(dialect_.group, "xyz"[instruction.number], instruction.number);
    if (instruction.exact && (op == Op::Add || op == Op::Sub || op == Op::Mul)) return exactly(instruction);
    if (op == Op::Unhalf) helpers_["float unhalf(u32 bits)"] = dialect_.unhalf;

    std::array<std::string, 3> operands;
    for (size_t i = 0; i < instruction.operands.size(); ++i) operands.at(i) = text(instruction.operands[i]);
    const auto& [a, b, c] = operands;
    const Kind from = at(instruction.operands[0]).kind;
    const Kind to = instruction.kind;
    switch (op) {
      case Op::Convert: return fmt::format("({}){}{}", c_type(to), signed_cast(is_integer(from) ? from : to), a);
      case Op::Bitcast: return fmt::format("{}({})", to == Kind::F32 ? dialect_.as_float : dialect_.as_word, a);
      case Op::Join: return fmt::format("{}((i64)((u64){} << 32 | {}))", dialect_.as_double, b, a);
      case Op::Low: return fmt::format("(u32){}({})", dialect_.as_long, a);
      case Op::High: return fmt::format("(u32)({}({}) >> 32)", dialect_.as_long, a);
      default: break;
    }
    return filled(from == Kind::Bool ? on_bools(op)
                  : is_float(from)   ? on_floats(op)
                                     : on_integers(op),
                  fmt::arg("a", a), fmt::arg("b", b), fmt::arg("c", c), fmt::arg("s", signed_cast(from)),
                  fmt::arg("f", from == Kind::F32 ? dialect_.float_suffix : ""));
  }

  void statement(Value value) {
    const Instruction& instruction = at(value);
    if (!needed_[value.id]) return;
    switch (instruction.op) {
      case Op::Constant:
      case Op::Push:
      case Op::Texel:
      case Op::Extract: return;
      case Op::Load: return define(words_type(instruction.width), value, loaded(instruction));
      case Op::Store:
      case Op::AtomicAnd:
      case Op::AtomicMax:
      case Op::AtomicAddFloat:
      case Op::AtomicAddLong:
      case Op::AtomicOr: return write(instruction);
      case Op::Barrier: return body_.line(instruction.number == 0 ? dialect_.barrier : dialect_.slot_barrier);
      case Op::Exit: return body_.line(fmt::format("if ({}) return;", text(instruction.operands[0])));
      case Op::Loop: return begin_loop(value);
      case Op::Phi: return;
      case Op::Next:
        nexts_.push_back(value);
        return define(c_type(at(instruction.operands[0]).kind), value, text(instruction.operands[1]));
      case Op::End: return end_loop();
      default: return define(c_type(instruction.kind), value, expression(instruction));
    }
  }

  void write(const Instruction& access) {
    std::vector<std::string> words;
    for (size_t i = 2; i < access.operands.size(); ++i) words.push_back(text(access.operands[i]));
    ensure(access.op != Op::AtomicAddFloat, "only PTX adds floats atomically");
    if (access.op == Op::AtomicAddLong) {
      // The low word carries if what it held is more than there is room for.
      return body_.line(fmt::format("{0}(&{1} + 1, {3} + (u32)({0}(&{1}, {2}) > ~(u32){2}));", dialect_.atomic_add,
                                    element(access), words[0], words[1]));
    }
    if (access.op != Op::Store) {
      const std::string_view atomic = access.op == Op::AtomicAnd  ? dialect_.atomic_and
                                      : access.op == Op::AtomicOr ? dialect_.atomic_or
                                                                  : dialect_.atomic_max;
      return body_.line(fmt::format("{}(&{}, {});", atomic, element(access), words[0]));
    }
    const std::string list = fmt::format("{}", fmt::join(words, ", "));
    const std::string value = access.width == 1 ? list : filled(dialect_.vector, words_type(access.width), list);
    body_.line(in_image(access)
                   ? filled(dialect_.store_texel, slot_name(access.number), text(access.operands[1]), value)
                   : fmt::format("{} = {};", element(access), value));
  }

  void begin_loop(Value loop) {
    for (Value phi{loop.id + 1}; at(phi).op == Op::Phi; ++phi.id) {
      body_.line(fmt::format("{} {} = {};", c_type(at(phi).kind), text(phi), text(at(phi).operands[0])));
    }
    body_.line("#pragma unroll 1");
    const std::string wanted = at(loop).operands.empty() ? "" : text(at(loop).operands[0]) + " && ";
    body_.open(fmt::format("for (u32 {0} = 0; {1}{0} < {2}u; ++{0})", text(loop), wanted, at(loop).number));
  }

  /// Each Next has a variable of its own, because one phi may take the old value of another.
  void end_loop() {
    for (const Value next : nexts_) body_.line(fmt::format("{} = {};", text(at(next).operands[0]), text(next)));
    nexts_.clear();
    body_.close();
  }

  void define(std::string_view type, Value value, std::string_view expression) {
    body_.line(fmt::format("const {} {} = {};", type, text(value), expression));
  }

  const scalar::Code& code_;
  std::span<const Parameter> params_;
  const Dialect& dialect_;
  std::vector<bool> needed_;                    ///< By value.
  std::map<std::string, std::string> helpers_;  ///< Bodies by their heads.
  std::vector<Value> nexts_;
  TextBlock body_;
};

}  // namespace

std::string print_c(const scalar::Code& code, std::span<const Parameter> params, const Dialect& dialect) {
  return Printer(code, params, dialect).print();
}

}  // namespace faltung
