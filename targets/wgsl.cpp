// Integers are unsigned, so that they wrap. An operation that reads a sign casts its operands.
#include "targets/wgsl.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/arithmetic.h"
#include "program/image.h"
#include "targets/branches.h"
#include "targets/names.h"
#include "targets/text_block.h"

namespace faltung {
namespace {

using scalar::Instruction;
using scalar::Kind;
using scalar::Op;
using scalar::Value;

std::string_view on_floats(Op op) {
  switch (op) {
    case Op::Add: return "{0} + {1}";
    case Op::Sub: return "{0} - {1}";
    case Op::Mul: return "{0} * {1}";
    case Op::Div: return "{0} / {1}";
    case Op::Neg: return "-{0}";
    case Op::Min: return "min({0}, {1})";
    case Op::Max: return "max({0}, {1})";
    case Op::Abs: return "abs({0})";
    case Op::Fma: return "fma({0}, {1}, {2})";
    case Op::Floor: return "floor({0})";
    case Op::Ceil: return "ceil({0})";
    case Op::Round: return "round({0})";
    case Op::Sqrt: return "sqrt({0})";
    case Op::Exp2: return "exp2({0})";
    case Op::Log2: return "log2({0})";
    case Op::Less: return "{0} < {1}";
    case Op::LessEqual: return "{0} <= {1}";
    case Op::Equal: return "{0} == {1}";
    case Op::NotEqual: return "!({0} == {1})";  // Compilers make != false for a NaN.
    case Op::Convert: return "bitcast<u32>(i32({0}))";
    case Op::Bitcast: return "bitcast<u32>({0})";
    default: throw Bug("an operation on floats has no form in WGSL");
  }
}

std::string_view on_integers(Op op) {
  switch (op) {
    case Op::Add: return "{0} + {1}";
    case Op::Sub: return "{0} - {1}";
    case Op::Mul: return "{0} * {1}";
    case Op::Neg: return "0u - {0}";
    case Op::Min: return "u32(min(i32({0}), i32({1})))";
    case Op::Max: return "u32(max(i32({0}), i32({1})))";
    case Op::Abs: return "u32(abs(i32({0})))";
    case Op::UDiv: return "{0} / {1}";
    case Op::URem: return "{0} % {1}";
    case Op::UMin: return "min({0}, {1})";
    case Op::ULess: return "{0} < {1}";
    case Op::And: return "{0} & {1}";
    case Op::Or: return "{0} | {1}";
    case Op::Xor: return "{0} ^ {1}";
    case Op::Not: return "~{0}";
    case Op::Shl: return "{0} << {1}";
    case Op::Shr: return "{0} >> {1}";
    case Op::Sar: return "u32(i32({0}) >> {1})";
    case Op::Less: return "i32({0}) < i32({1})";
    case Op::LessEqual: return "i32({0}) <= i32({1})";
    case Op::Equal: return "{0} == {1}";
    case Op::NotEqual: return "{0} != {1}";
    case Op::Convert: return "f32(i32({0}))";
    case Op::Bitcast: return "bitcast<f32>({0})";
    case Op::Unhalf: return "unpack2x16float({0}).x";
    default: throw Bug("an operation on integers has no form in WGSL");
  }
}

std::string_view on_bools(Op op) {
  switch (op) {
    case Op::And: return "{0} & {1}";
    case Op::Or: return "{0} | {1}";
    case Op::Xor: return "{0} != {1}";
    case Op::Not: return "!{0}";
    case Op::Select: return "select({2}, {1}, {0})";
    default: throw Bug("an operation on Bools has no form in WGSL");
  }
}

std::string words_type(int width) { return width == 1 ? "u32" : fmt::format("vec{}u", width); }

std::string texture_type(const scalar::Slot& slot) {
  const std::string_view shape = slot.layered ? "2d_array" : "2d";
  if (slot.image == ImageFormat::Sampled) return fmt::format("texture_{}<f32>", shape);
  const std::string_view access = !slot.written ? "read" : slot.read ? "read_write" : "write";
  return fmt::format("texture_storage_{}<{}, {}>", shape, traits_of(*slot.image).webgpu_name, access);
}

/// WGSL evaluates what it can as it compiles, and refuses a result that overflows, is not finite, divides by zero
/// or lies outside an array, even in a branch that is never taken. It does not look into a function.
constexpr std::string_view late_function = "fn late(word: u32) -> u32 { return word; }\n\n";

class Printer {
 public:
  Printer(const scalar::Code& code, std::span<const Parameter> params)
      : code_(code), params_(params), atomic_(code.slots.size()) {
    for (const Instruction& instruction : code.instructions) {
      ensure(instruction.kind != Kind::I64 && instruction.kind != Kind::F64, "WGSL has no 64-bit values");
      if (is_write(instruction.op) && instruction.op != Op::Store) atomic_.at(instruction.number) = true;
    }
  }

  std::string print() {
    mention_idle_bindings();
    for (const Branch& branch : form_branches(code_)) {
      const bool predicated = branch.predicate != Value{};
      if (predicated) body_.open("if " + text(branch.predicate));
      for (const Value value : branch.instructions) statement(value);
      if (predicated) body_.close();
    }
    return fmt::format(
        "{}{}\n{}@compute @workgroup_size({})\n"
        "fn main(@builtin(local_invocation_id) thread: vec3u, @builtin(workgroup_id) group: vec3u) {{\n{}}}\n",
        params_block(), memories(), calls_late_ ? late_function : "", code_.threads, body_.text());
  }

 private:
  const Instruction& at(Value value) const { return code_.instructions[value.id]; }
  std::string slot_name(size_t slot) const { return identifier(code_.slots[slot].name, "slot", slot); }
  std::string param_name(size_t push) const { return push_name(code_.push_constants[push], params_, push); }

  /// An automatic layout leaves out what the entry point never names.
  void mention_idle_bindings() {
    for (size_t i = 0; i < code_.slots.size(); ++i) {
      const scalar::Slot& slot = code_.slots[i];
      if (!slot.read && !slot.written) body_.line(fmt::format("_ = {}{};", slot.image ? "" : "&", slot_name(i)));
    }
    if (!code_.push_constants.empty()) body_.line("_ = &params;");
  }

  std::string params_block() const {
    if (code_.push_constants.empty()) return "";
    std::vector<size_t> order(code_.push_constants.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](size_t i) { return code_.push_constants[i].offset; });
    std::string members;
    int end = 0;
    for (const size_t i : order) {
      const Kind kind = pushed_kind(code_, i);
      for (; end < code_.push_constants[i].offset; end += 4) members += fmt::format("  gap{}: u32,\n", end);
      members += fmt::format("  {}: {},\n", param_name(i),
                             kind == Kind::F32 ? "f32" : words_type(kind == Kind::Words ? 2 : 1));
      end += kind == Kind::Words ? 8 : 4;
    }
    return fmt::format("struct Params {{\n{}}}\n\n@group(0) @binding({}) var<uniform> params: Params;\n", members,
                       wgsl_params_binding);
  }

  int64_t shared_units() const { return ceil_div(code_.shared_words, code_.shared_width); }

  std::string memories() const {
    std::string list;
    for (size_t i = 0; i < code_.slots.size(); ++i) {
      const scalar::Slot& slot = code_.slots[i];
      list += fmt::format("@group(0) @binding({}) ", i);
      list += slot.image ? fmt::format("var {}: {};\n", slot_name(i), texture_type(slot))
                         : fmt::format("var<storage, {}> {}: array<{}>;\n", slot.written ? "read_write" : "read",
                                       slot_name(i), atomic_[i] ? "atomic<u32>" : words_type(slot.width));
    }
    if (code_.shared_words == 0) return list;
    return list +
           fmt::format("var<workgroup> tile: array<{}, {}>;\n", words_type(code_.shared_width), shared_units());
  }

  /// A constant that the compiler does not take for one.
  std::string late(const Instruction& constant) {
    calls_late_ = true;
    const std::string word = fmt::format("late({:#x}u)", static_cast<uint32_t>(constant.number));
    if (constant.kind == Kind::Bool) return "bool(" + word + ")";
    return constant.kind == Kind::F32 ? "bitcast<f32>(" + word + ")" : word;
  }

  /// A decimal fraction that no f32 equals may be rounded either way, so those are in hexadecimal.
  std::string literal(const Instruction& constant) {
    if (constant.kind == Kind::Bool) return constant.number != 0 ? "true" : "false";
    if (constant.kind == Kind::I32) return fmt::format("{}u", static_cast<uint32_t>(constant.number));
    const double value = value_of(constant), size = std::abs(value);
    if (constant.number != 0 && !std::isnormal(static_cast<float>(value))) return late(constant);
    const bool brief = size < 0x1p24 && std::trunc(size * 256) == size * 256;
    const auto bits = static_cast<uint32_t>(constant.number);
    // fmt's own hexadecimal floats follow the locale.
    const std::string digits =
        brief ? fmt::format("{}f", size) : fmt::format("0x1.{:06x}p{}f", (bits << 9U) >> 8U, std::ilogb(value));
    return value < 0 ? "(-" + digits + ")" : digits;
  }

  /// A value as an operand. Those that are written out here get no name.
  std::string text(Value value) {
    const Instruction& instruction = at(value);
    if (instruction.op == Op::Constant) return literal(instruction);
    if (instruction.op == Op::Texel) {
      const scalar::Operands& place = instruction.operands;
      return fmt::format("vec2u({}, {}){}", text(place[0]), text(place[1]),
                         place.size() > 2 ? ", " + text(place[2]) : "");
    }
    if (instruction.op != Op::Extract) return fmt::format("v{}", value.id);
    const Value words = instruction.operands[0];
    return at(words).width == 1 ? text(words) : fmt::format("{}.{}", text(words), "xyzw"[instruction.number]);
  }

  std::string expression(const Instruction& instruction) {
    const Op op = instruction.op;
    if (op == Op::Thread) return "thread.x";
    if (op == Op::Group) return fmt::format("group.{}", "xyz"[instruction.number]);
    if (op == Op::Push) return "params." + param_name(instruction.number);
    if (op == Op::Load) return loaded(instruction);

    const auto is_constant = [&](Value operand) { return at(operand).op == Op::Constant; };
    const bool folds = std::ranges::all_of(instruction.operands, is_constant);
    std::array<std::string, 3> operands;
    for (size_t i = 0; i < instruction.operands.size(); ++i) {
      const Value operand = instruction.operands[i];
      const bool divides_by_zero =
          i == 1 && (op == Op::UDiv || op == Op::URem) && is_constant(operand) && at(operand).number == 0;
      operands.at(i) = folds || divides_by_zero ? late(at(operand)) : text(operand);
    }
    const Kind from = at(instruction.operands[0]).kind;
    const std::string_view form = from == Kind::Bool ? on_bools(op)
                                  : is_float(from)   ? on_floats(op)
                                                     : on_integers(op);
    return fmt::format(fmt::runtime(form), operands[0], operands[1], operands[2]);
  }

  const scalar::Slot* image_of(const Instruction& access) const {
    const bool image = access.number != scalar::shared_memory && code_.slots[access.number].image;
    return image ? &code_.slots[access.number] : nullptr;
  }

  bool is_atomic(const Instruction& access) const {
    return access.number != scalar::shared_memory && atomic_[access.number];
  }

  std::string element(const Instruction& access, Value index) {
    if (access.number != scalar::shared_memory) return fmt::format("{}[{}]", slot_name(access.number), text(index));
    const bool outside = at(index).op == Op::Constant && static_cast<uint32_t>(at(index).number) >= shared_units();
    return fmt::format("tile[{}]", outside ? late(at(index)) : text(index));
  }

  std::string loaded(const Instruction& load) {
    if (const scalar::Slot* slot = image_of(load)) {
      return fmt::format("bitcast<vec4u>(textureLoad({}, {}{}))", slot_name(load.number), text(load.operands[0]),
                         slot->image == ImageFormat::Sampled ? ", 0" : "");
    }
    const std::string place = element(load, load.operands[0]);
    return is_atomic(load) ? "atomicLoad(&" + place + ")" : place;
  }

  void write(const Instruction& access) {
    const Value index = access.operands[1];
    std::vector<std::string> words;
    for (size_t i = 2; i < access.operands.size(); ++i) words.push_back(text(access.operands[i]));
    if (image_of(access) != nullptr) {
      for (size_t i = 0; i < words.size(); ++i) {
        if (at(access.operands[2 + i]).op == Op::Constant) words[i] = late(at(access.operands[2 + i]));
      }
      return body_.line(fmt::format("textureStore({}, {}, bitcast<vec4f>(vec4u({})));", slot_name(access.number),
                                    text(index), fmt::join(words, ", ")));
    }
    const std::string place = element(access, index);
    if (!is_atomic(access)) {
      if (access.width == 1) return body_.line(fmt::format("{} = {};", place, words[0]));
      return body_.line(fmt::format("{} = {}({});", place, words_type(access.width), fmt::join(words, ", ")));
    }
    ensure(access.op != Op::AtomicAddFloat, "only PTX adds floats atomically");
    if (access.op == Op::AtomicAddLong) {
      // The low word carries if what it held is more than there is room for.
      return body_.line(fmt::format("atomicAdd(&{0}[{1} | 1u], {4} + u32(atomicAdd(&{2}, {3}) > ~{3}));",
                                    slot_name(access.number), text(index), place, words[0], words[1]));
    }
    const std::string_view name = access.op == Op::Store       ? "Store"
                                  : access.op == Op::AtomicAnd ? "And"
                                  : access.op == Op::AtomicOr  ? "Or"
                                                               : "Max";
    body_.line(fmt::format("atomic{}(&{}, {});", name, place, words[0]));
  }

  void barrier(int64_t slots) {
    if ((slots & scalar::orders_buffers) != 0) body_.line("storageBarrier();");
    if ((slots & scalar::orders_images) != 0) body_.line("textureBarrier();");
    body_.line("workgroupBarrier();");
  }

  void statement(Value value) {
    const Instruction& instruction = at(value);
    if (is_write(instruction.op)) return write(instruction);
    switch (instruction.op) {
      case Op::Constant:
      case Op::Texel:
      case Op::Extract:
      case Op::Phi: return;
      case Op::Barrier: return barrier(instruction.number);
      // A barrier may follow, since a load from a slot that is only read counts as the same in every thread.
      case Op::Exit: return body_.line(fmt::format("if {} {{ return; }}", text(instruction.operands[0])));
      case Op::Loop: return begin_loop(value);
      case Op::Next: nexts_.push_back(value); return define(value, text(instruction.operands[1]));
      case Op::End: return end_loop();
      default: return define(value, expression(instruction));
    }
  }

  void begin_loop(Value loop) {
    for (Value phi{loop.id + 1}; at(phi).op == Op::Phi; ++phi.id)
      body_.line(fmt::format("var {} = {};", text(phi), text(at(phi).operands[0])));
    const std::string wanted = at(loop).operands.empty() ? "" : text(at(loop).operands[0]);
    if (at(loop).number == 1 && !wanted.empty()) {
      body_.open("if " + wanted);
      return define(loop, "0u");
    }
    body_.open(fmt::format("for (var {0} = 0u; {1}{2}({0} < {3}u); {0}++)", text(loop), wanted,
                           wanted.empty() ? "" : " & ", at(loop).number));
  }

  /// Each Next has a name of its own, because one phi may take the old value of another.
  void end_loop() {
    for (const Value next : nexts_) body_.line(fmt::format("{} = {};", text(at(next).operands[0]), text(next)));
    nexts_.clear();
    body_.close();
  }

  void define(Value value, std::string_view formula) {
    body_.line(fmt::format("let {} = {};", text(value), formula));
  }
  const scalar::Code& code_;
  std::span<const Parameter> params_;
  std::vector<bool> atomic_;  ///< By slot. WGSL has a type for words that any atomic touches.
  std::vector<Value> nexts_;
  TextBlock body_;
  bool calls_late_ = false;
};

}  // namespace

std::string print_wgsl(const scalar::Code& code, std::span<const Parameter> params) {
  return Printer(code, params).print();
}

}  // namespace faltung
