// Each value has a register of its own, typed only by its width. The driver allocates the real ones.
#include "targets/ptx.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "targets/addresses.h"
#include "targets/branches.h"
#include "targets/names.h"
#include "targets/ptx_opcodes.h"

namespace faltung {
namespace {

using scalar::Instruction;
using scalar::Kind;
using scalar::Op;
using scalar::Value;

/// The oldest that today's drivers still compile, for any later GPU. Acquiring and releasing came with Volta.
std::string header(bool waits) {
  return fmt::format(".version 6.0\n.target sm_{}\n.address_size 64\n", waits ? 70 : 50);
}

bool is_wide(Kind kind) { return kind == Kind::I64 || kind == Kind::F64; }
char register_class(Kind kind) { return kind == Kind::Bool ? 'p' : is_wide(kind) ? 'd' : 'r'; }

class Printer {
 public:
  Printer(const scalar::Code& code, std::span<const Parameter> params)
      : code_(code),
        params_(params),
        needed_(needed_with_split_indices(code)),
        waits_(std::ranges::count(code.instructions, Op::Await, &Instruction::op) > 0) {}

  std::string print() && {
    begin_kernel();
    for (const Branch& branch : form_branches(code_)) {
      const bool predicated = branch.predicate != Value{};
      if (predicated) line("@!{} bra skip{};", text(branch.predicate), branch.instructions[0].id);
      for (const Value value : branch.instructions) {
        if (needed_[value.id]) statement(value);
      }
      if (predicated) label("skip", branch.instructions[0]);
    }
    return std::move(text_.append("  ret;\n}\n"));
  }

 private:
  const Instruction& at(Value value) const { return code_.instructions[value.id]; }

  template <class... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    fmt::format_to(std::back_inserter(text_.append("  ")), format, std::forward<Arguments>(arguments)...);
    text_ += '\n';
  }

  void label(std::string_view name, Value value) { text_ += fmt::format("{}{}:\n", name, value.id); }

  std::string slot_name(size_t slot) const { return identifier(code_.slots[slot].name, "slot", slot); }
  std::string param_name(size_t push) const { return push_name(code_.push_constants[push], params_, push); }

  std::vector<std::string> arguments() const {
    std::vector<std::string> list;
    for (size_t i = 0; i < code_.slots.size(); ++i) {
      if (code_.slots[i].image) {
        throw Error(Fault::Program, fmt::format("'{}' cannot be an image: the surfaces of CUDA convert no formats; "
                                                "copy the image to a buffer, and bind that",
                                                code_.slots[i].name));
      }
      list.push_back("\n    .param .u64 " + slot_name(i));
    }
    for (size_t i = 0; i < code_.push_constants.size(); ++i) {
      const Kind kind = scalar::kind_of_parts(code_.push_constants[i].type);
      list.push_back(fmt::format("\n    .param .{} {}", ptx::type_of(kind), param_name(i)));
    }
    return list;
  }

  void begin_kernel() {
    const bool shares = code_.shared_words > 0;
    text_ = fmt::format("{}\n{}.visible .entry {}({})\n.reqntid {}, 1, 1\n", header(waits_),
                        shares ? ".extern .shared .align 16 .b8 tile[];\n\n" : "", code_.name,
                        fmt::join(arguments(), ","), code_.threads);
    // Left alone, the driver may take a few more registers than let that many workgroups in.
    if (code_.resident_groups > 1) text_ += fmt::format(".minnctapersm {}\n", code_.resident_groups);
    text_ += "{\n";
    const size_t count = code_.instructions.size() + 1;
    line(".reg .pred %p<{}>, %false, %true, %more;", count);
    line(".reg .b16 %half;");
    line(".reg .b32 %r<{0}>, %x<{0}>, %y<{0}>, %z<{0}>, %w<{0}>, %other, %tile;", count);
    line(".reg .b64 %d<{}>, %slot<{}>;", count, code_.slots.size() + 1);
    line("mov.pred %false, 0;");
    line("not.pred %true, %false;");
    if (shares) line("mov.u32 %tile, tile;");
    for (size_t i = 0; i < code_.slots.size(); ++i) {
      line("ld.param.u64 %slot{}, [{}];", i, slot_name(i));
      line("cvta.to.global.u64 %slot{0}, %slot{0};", i);
    }
  }

  static std::string literal(const Instruction& constant) {
    switch (constant.kind) {
      case Kind::Bool: return constant.number != 0 ? "%true" : "%false";
      case Kind::F32: return fmt::format("0f{:08X}", static_cast<uint32_t>(constant.number));
      case Kind::F64: return fmt::format("0d{:016X}", static_cast<uint64_t>(constant.number));
      default: return std::to_string(constant.number);
    }
  }

  static std::string name(Kind kind, Value value) { return fmt::format("%{}{}", register_class(kind), value.id); }
  static std::string word(Value load, int64_t i) { return fmt::format("%{}{}", "xyzw"[i], load.id); }

  /// A value as an operand.
  std::string text(Value value) const {
    const Instruction& instruction = at(value);
    if (instruction.op == Op::Constant) return literal(instruction);
    if (instruction.op == Op::Extract) return word(instruction.operands[0], instruction.number);
    return name(instruction.kind, value);
  }

  void move(Kind kind, const std::string& to, const std::string& from) {
    line("mov.{} {}, {};", ptx::type_of(kind), to, from);
  }

  void statement(Value value) {
    const Instruction& instruction = at(value);
    const int64_t number = instruction.number;
    switch (instruction.op) {
      case Op::Constant:
      case Op::Extract:
      case Op::Phi: return;
      case Op::Thread: return line("mov.u32 {}, %tid.x;", text(value));
      case Op::Group: return line("mov.u32 {}, %ctaid.{};", text(value), "xyz"[number]);
      case Op::Push: return load_param(value);
      case Op::Load:
      case Op::Store:
      case Op::AtomicAnd:
      case Op::AtomicMax:
      case Op::AtomicAddFloat:
      case Op::AtomicAddLong:
      case Op::AtomicOr: return access(value);
      case Op::Ticket: return take_ticket(value);
      case Op::Signal: return signal(value);
      case Op::Await: return await(value);
      case Op::Barrier: return line("bar.sync 0;");  // It orders every memory.
      case Op::Exit: return line("@{} ret;", text(instruction.operands[0]));
      case Op::Loop: return begin_loop(value);
      case Op::Next: {
        const Kind kind = at(instruction.operands[0]).kind;
        return move(kind, name(kind, value), text(instruction.operands[1]));
      }
      case Op::End: return end_loop(value);
      default: return compute(instruction, text(value));
    }
  }

  void load_param(Value value) {
    const Instruction& push = at(value);
    const Kind kind = scalar::kind_of_parts(code_.push_constants[push.number].type);
    line("ld.param.{} {}, [{}];", ptx::type_of(kind), name(kind, value), param_name(push.number));
    if (push.kind == Kind::Words)
      line("mov.b64 {{{}, {}}}, {};", word(value, 0), word(value, 1), name(kind, value));
  }

  void compute(const Instruction& instruction, const std::string& result) {
    std::vector<std::string> in;
    for (const Value operand : instruction.operands) in.push_back(text(operand));
    switch (instruction.op) {
      case Op::Select:
        if (instruction.kind != Kind::Bool)
          return line("selp.{} {}, {}, {}, {};", ptx::type_of(instruction.kind), result, in[1], in[2], in[0]);
        move(Kind::Bool, result, in[2]);
        return line("@{} mov.pred {}, {};", in[0], result, in[1]);
      case Op::IsNan: in.push_back(in[0]); break;
      case Op::Join: return line("mov.b64 {}, {{{}, {}}};", result, in[0], in[1]);
      case Op::Low: return line("mov.b64 {{{}, %other}}, {};", result, in[0]);
      case Op::High: return line("mov.b64 {{%other, {}}}, {};", result, in[0]);
      case Op::Unhalf: line("cvt.u16.u32 %half, {};", in[0]); return line("cvt.f32.f16 {}, %half;", result);
      default: break;
    }
    line("{} {}, {};", ptx::opcode_of(instruction, at(instruction.operands[0]).kind), result, fmt::join(in, ", "));
  }

  /// The constant part of an index goes into the instruction, so that neighbouring accesses share the rest.
  std::string address(Value value) {
    const Instruction& access = at(value);
    const auto [base, offset] = split_index(code_, access);
    const int bytes = 4 * access.width;
    const bool shared = access.number == scalar::shared_memory;
    const std::string sum = name(shared ? Kind::I32 : Kind::I64, value);
    if (shared) {
      line("mad.lo.s32 {}, {}, {}, %tile;", sum, text(base), bytes);
    } else {
      line("mad.wide.s32 {}, {}, {}, %slot{};", sum, text(base), bytes, access.number);
    }
    if (std::abs(offset * bytes) <= INT32_MAX) return fmt::format("[{}+{}]", sum, offset * bytes);
    line("add.s{1} {0}, {0}, {2};", sum, shared ? 32 : 64, offset * bytes);
    return fmt::format("[{}]", sum);
  }

  /// What a ring writes is for other cores, and would only crowd this one's cache.
  std::string_view space_of(const scalar::Slot& slot) const {
    if (slot.streams) return "global.cs";
    return !slot.written ? "global.nc" : waits_ ? "global.cg" : "global";
  }

  void access(Value value) {
    const Instruction& access = at(value);
    const bool loads = access.op == Op::Load, shared = access.number == scalar::shared_memory;
    std::vector<std::string> words(access.width);
    for (int i = 0; i < access.width; ++i) words[i] = loads ? word(value, i) : text(access.operands[2 + i]);
    const std::string data = access.width == 1 ? words[0] : fmt::format("{{{}}}", fmt::join(words, ", "));
    const std::string_view space = shared ? "shared" : space_of(code_.slots[access.number]);
    const std::string_view vector = access.width == 1 ? "" : access.width == 2 ? ".v2" : ".v4";
    const std::string place = address(value);
    if (loads) return line("ld.{}{}.b32 {}, {};", space, vector, data, place);
    if (access.op == Op::Store) return line("st.{}{}.b32 {}, {};", space, vector, place, data);
    if (access.op == Op::AtomicAddLong) {
      const std::string spare = fmt::format("%d{}", code_.instructions.size());
      line("mov.b64 {}, {{{}, {}}};", spare, data, text(access.operands[3]));
      return line("red.global.add.u64 {}, {};", place, spare);
    }
    if (access.op == Op::AtomicAddFloat) {
      line("mov.b32 %other, {};", data);
      return line("red.global.add.f32 {}, %other;", place);
    }
    line("red.global.{} {}, {};",
         access.op == Op::AtomicAnd  ? "and.b32"
         : access.op == Op::AtomicOr ? "or.b32"
                                     : "max.u32",
         place, data);
  }

  /// Sets %more in the one thread that acts for its workgroup.
  void elect() {
    line("mov.u32 %other, %tid.x;");
    line("setp.eq.u32 %more, %other, 0;");
  }

  /// It goes round by the first word of shared memory, which is not yet in use.
  void take_ticket(Value value) {
    const std::string place = address(value);
    elect();
    line("@%more atom.relaxed.gpu.global.add.u32 {}, {}, 1;", text(value), place);
    line("@%more st.shared.b32 [%tile], {};", text(value));
    line("bar.sync 0;");
    line("ld.shared.b32 {}, [%tile];", text(value));
  }

  void signal(Value value) {
    const std::string place = address(value);
    line("bar.sync 0;");
    elect();
    line("@%more red.release.gpu.global.add.u32 {}, 1;", place);
  }

  void await(Value value) {
    const std::string place = address(value);
    elect();
    line("@!%more bra ready{};", value.id);
    label("wait", value);
    line("ld.acquire.gpu.global.u32 %other, {};", place);
    line("setp.lt.u32 %more, %other, {};", text(at(value).operands[2]));
    line("@%more bra wait{};", value.id);
    label("ready", value);
    line("bar.sync 0;");
  }

  void begin_loop(Value loop) {
    for (Value phi{loop.id + 1}; at(phi).op == Op::Phi; ++phi.id)
      move(at(phi).kind, text(phi), text(at(phi).operands[0]));
    for (const Value predicate : at(loop).operands) line("@!{} bra done{};", text(predicate), loop.id);
    move(Kind::I32, text(loop), "0");
    label("loop", loop);
    line(".pragma \"nounroll\";");
    loops_.push_back(loop);
  }

  /// Each Next has a register of its own, because one phi may take the old value of another.
  void end_loop(Value end) {
    for (Value next{end.id - 1}; at(next).op == Op::Next; --next.id) {
      const Value phi = at(next).operands[0];
      move(at(phi).kind, text(phi), name(at(phi).kind, next));
    }
    const Value loop = loops_.back();
    loops_.pop_back();
    line("add.s32 {0}, {0}, 1;", text(loop));
    line("setp.lt.u32 %more, {}, {};", text(loop), at(loop).number);
    line("@%more bra loop{};", loop.id);
    label("done", loop);
  }

  const scalar::Code& code_;
  std::span<const Parameter> params_;
  std::vector<bool> needed_;  ///< By value.
  bool waits_;
  std::vector<Value> loops_;
  std::string text_;
};

}  // namespace

std::string print_ptx(const scalar::Code& code, std::span<const Parameter> params) {
  return Printer(code, params).print();
}

}  // namespace faltung
