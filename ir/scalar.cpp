#include "ir/scalar.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/arithmetic.h"

namespace faltung::scalar {
namespace {

class Printer {
 public:
  explicit Printer(const Code& code) : code_(code) {}

  std::string print() && {
    print_header();
    for (const Instruction& instruction : code_.instructions) print(instruction);
    return std::move(text_);
  }

 private:
  void print_header() {
    text_ = fmt::format("kernel {}: {} threads\n", code_.name, code_.threads);
    if (code_.shared_words > 0) {
      text_ += fmt::format("shared: {} words, width {}\n", code_.shared_words, code_.shared_width);
    }
    for (size_t i = 0; i < code_.slots.size(); ++i) {
      const Slot& slot = code_.slots[i];
      const std::string form = slot.image ? std::string(name_of(*slot.image)) : fmt::format("width {}", slot.width);
      text_ += fmt::format("slot {} {}: {}{}{}\n", i, slot.name, form, slot.read ? ", read" : "",
                           slot.written ? ", written" : "");
    }
    for (size_t i = 0; i < code_.push_constants.size(); ++i) {
      const PushConstant& push = code_.push_constants[i];
      text_ += fmt::format("push {}: param {} at byte {}\n", i, push.param, push.offset);
    }
  }

  void print(const Instruction& instruction) {
    if (instruction.op == Op::Constant) {
      names_.push_back(literal(instruction));
      return;
    }
    if (instruction.op == Op::End) --depth_;
    text_.append(2 * depth_, ' ');
    names_.push_back(instruction.kind == Kind::Void ? "" : fmt::format("%{}", named_++));
    if (instruction.kind != Kind::Void) text_ += fmt::format("{}: {} = ", names_.back(), name_of(instruction.kind));
    text_ += fmt::format("{}{}{}", instruction.exact ? "exact " : "", name_of(instruction.op), detail(instruction));
    for (size_t i = 0; i < instruction.operands.size(); ++i) {
      text_ += fmt::format("{}{}", i == 0 ? " " : ", ", names_.at(instruction.operands[i].id));
    }
    text_ += '\n';
    if (instruction.op == Op::Loop) ++depth_;
  }

  static std::string literal(const Instruction& constant) {
    switch (constant.kind) {
      case Kind::Bool: return constant.number != 0 ? "true" : "false";
      case Kind::F32: return fmt::format("{}", static_cast<float>(value_of(constant)));
      case Kind::F64: return fmt::format("{}", value_of(constant));
      default: return fmt::format("{}", constant.number);
    }
  }

  std::string detail(const Instruction& instruction) const {
    const Op op = instruction.op;
    if (is_access(op)) {
      const bool shared = instruction.number == shared_memory;
      return fmt::format("[{}]", shared ? "shared" : code_.slots.at(instruction.number).name);
    }
    if (op == Op::Barrier) {
      return fmt::format("{}{}", (instruction.number & orders_buffers) != 0 ? " buffers" : "",
                         (instruction.number & orders_images) != 0 ? " images" : "");
    }
    const bool numbered = op == Op::Group || op == Op::Push || op == Op::Extract || op == Op::Loop;
    return numbered ? fmt::format("[{}]", instruction.number) : "";
  }

  const Code& code_;
  std::vector<std::string> names_;
  std::string text_;
  int named_ = 0;
  size_t depth_ = 1;
};

}  // namespace

std::string_view name_of(Kind kind) {
  static constexpr std::array names{"void", "bool", "i32", "i64", "f32", "f64", "words", "texel"};
  return names.at(static_cast<size_t>(kind));
}

std::string_view name_of(Op op) {
  // clang-format off
  static constexpr std::array names{
      "constant", "thread", "group", "push",
      "add", "sub", "mul", "neg", "min", "max", "abs", "div", "fma",
      "floor", "ceil", "round", "sqrt", "is_nan", "exp2", "log2", "wrap",
      "udiv", "urem", "umin", "uless", "and", "or", "xor", "not", "shl", "shr", "sar",
      "less", "less_equal", "equal", "not_equal", "select", "convert", "bitcast", "join", "low", "high", "unhalf",
      "texel", "load", "extract", "store", "atomic_and", "atomic_or", "atomic_max", "atomic_add_float",
      "atomic_add_long", "ticket", "signal", "await", "barrier", "exit",
      "loop", "phi", "next", "end"};
  // clang-format on
  static_assert(names.size() == static_cast<size_t>(Op::End) + 1);
  return names.at(static_cast<size_t>(op));
}

Kind pushed_kind(const Code& code, size_t number) {
  const auto as_words = [](const Instruction& x) { return x.op == Op::Push && x.kind == Kind::Words; };
  const Kind kind = kind_of_parts(code.push_constants[number].type);
  return kind == Kind::F64 && std::ranges::any_of(code.instructions, as_words) ? Kind::Words : kind;
}

Shader describe(const Code& code) {
  const auto uses = [&](Kind kind) { return std::ranges::count(code.instructions, kind, &Instruction::kind) > 0; };
  return {.name = code.name,
          .push_constants = code.push_constants,
          .threads = code.threads,
          .shared_bytes = static_cast<int>(4 * round_up(code.shared_words, code.shared_width)),
          .f64 = uses(Kind::F64),
          .i64 = uses(Kind::I64)};
}

std::string to_string(const Code& code) { return Printer(code).print(); }

}  // namespace faltung::scalar
