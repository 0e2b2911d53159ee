// Every integer is declared unsigned, and cast for an operation that reads a sign. SPIR-V's operations say
// themselves how they read one, but translators such as wgpu's go by the type.
#include "targets/spirv.h"

#include <algorithm>
#include <array>
#include <string>

#include "base/arithmetic.h"
#include "program/image.h"
#include "targets/branches.h"
#include "targets/names.h"
#include "targets/spirv_module.h"
#include "targets/spirv_opcodes.h"

namespace faltung::spirv {
namespace {

using scalar::Instruction;
using scalar::Kind;
using scalar::Op;
using scalar::Value;
using spv::Decoration;
using spv::StorageClass;
using enum spv::Op;

constexpr bool reads_sign(Op op) {
  return op == Op::Min || op == Op::Max || op == Op::Abs || op == Op::Sar || op == Op::Less ||
         op == Op::LessEqual || op == Op::Convert;
}

class Emitter {
 public:
  Emitter(const scalar::Code& code, const SpirvOptions& options)
      : code_(code), options_(options), ids_(code.instructions.size()) {
    body_.words.reserve(6 * ids_.size());
  }

  std::vector<uint32_t> emit() {
    declare_shared_memory();
    for (size_t slot = 0; slot < code_.slots.size(); ++slot) declare_slot(slot);
    declare_push_constants();
    begin_block(module_.new_id());
    for (const Branch& branch : form_branches(code_)) emit(branch);
    body_.add(OpReturn, {});
    return module_.assemble(body_, code_.threads);
  }

 private:
  struct Memory {
    Id variable = 0;
    Id element = 0;
    Id element_pointer = 0;
    Id image = 0;     ///< Its type, if it is one.
    Id combined = 0;  ///< The variable's type, if that has a sampler too.
  };

  struct OpenLoop {
    Id counter = 0;
    Id incremented = 0;
    Id header = 0;
    Id latch = 0;
    Id exit = 0;
    size_t first_phi = 0;  ///< Its place in the code.
    size_t first_phi_word = 0;
    bool is_branch = false;  ///< It runs once or not at all. Its header is then the block before it.
  };

  Id type(Kind kind) {
    Id& id = types_.at(static_cast<size_t>(kind));
    if (id != 0) return id;
    if (kind == Kind::Words) return id = vector(Kind::I32, 2);  // A Load has the type of its memory.
    if (kind == Kind::I64) module_.require(spv::Capability::Int64);
    if (kind == Kind::F64) module_.require(spv::Capability::Float64);
    const uint32_t bits = kind == Kind::I64 || kind == Kind::F64 ? 64 : 32;
    if (kind == Kind::Bool) return id = module_.type(OpTypeBool);
    return id = is_float(kind) ? module_.type(OpTypeFloat, {bits}) : module_.type(OpTypeInt, {bits, 0});
  }

  Id signed_type(Kind kind) { return module_.type(OpTypeInt, {kind == Kind::I64 ? 64U : 32U, 1}); }

  Id vector(Kind kind, uint32_t count) {
    return count == 1 ? type(kind) : module_.type(OpTypeVector, {type(kind), count});
  }

  Id integer(uint32_t value) { return module_.constant(OpConstant, type(Kind::I32), {value}); }

  Id constant(const Instruction& instruction) {
    const Kind kind = instruction.kind;
    const auto bits = static_cast<uint64_t>(instruction.number);
    if (kind == Kind::Bool) return module_.constant(bits != 0 ? OpConstantTrue : OpConstantFalse, type(kind));
    if (kind == Kind::I32 || kind == Kind::F32) return module_.constant(OpConstant, type(kind), {word(bits)});
    return module_.constant(OpConstant, type(kind), {word(bits), word(bits >> 32U)});
  }

  void declare_shared_memory() {
    memories_.emplace_back();
    if (code_.shared_words == 0) return;
    const Id element = vector(Kind::I32, code_.shared_width);
    const Id array =
        module_.type(OpTypeArray, {element, integer(ceil_div(code_.shared_words, code_.shared_width))});
    const Id variable = module_.variable(StorageClass::Workgroup, array);
    module_.name(variable, "tile");
    memories_.back() = {variable, element, module_.pointer(StorageClass::Workgroup, element)};
  }

  void declare_slot(uint32_t binding) {
    const scalar::Slot& slot = code_.slots[binding];
    memories_.emplace_back();
    if (!slot.read && !slot.written) return;
    memories_.back() = slot.image ? declare_image(slot, *slot.image) : declare_buffer(slot, binding);
    const Id variable = memories_.back().variable;
    module_.decorate(variable, Decoration::DescriptorSet, {0});
    module_.decorate(variable, Decoration::Binding, {binding});
    module_.name(variable, identifier(slot.name, "slot", binding));
    if (slot.image == ImageFormat::Sampled) return;
    module_.decorate(variable, Decoration::Restrict);
    if (!slot.written && (slot.image || options_.read_only_variables))
      module_.decorate(variable, Decoration::NonWritable);
  }

  Memory declare_buffer(const scalar::Slot& slot, uint32_t binding) {
    const Id element = vector(Kind::I32, slot.width);
    const Id block = module_.structure(std::array{runtime_array(slot.width)});
    module_.decorate(block, Decoration::Block);
    module_.decorate_member(block, 0, Decoration::Offset, {0});
    if (!slot.written) module_.decorate_member(block, 0, Decoration::NonWritable);
    if (!slot.read) module_.decorate_member(block, 0, Decoration::NonReadable);
    const Id variable = module_.variable(StorageClass::StorageBuffer, block);
    module_.name(block, identifier(slot.name, "Slot", binding));
    module_.name_member(block, 0, "words");
    return {variable, element, module_.pointer(StorageClass::StorageBuffer, element)};
  }

  Memory declare_image(const scalar::Slot& slot, ImageFormat format) {
    using enum spv::ImageFormat;
    const std::array formats{
        R32f, Rgba8, Rgba16f, Rgba32f, R11fG11fB10f, Rgb10A2, options_.bgra_as_rgba ? Rgba8 : Unknown,
        R16f, Rg16f, Rg32f,   Unknown};
    const spv::ImageFormat declared = formats.at(static_cast<size_t>(format));
    const bool sampled = format == ImageFormat::Sampled;
    if (traits_of(format).extended) module_.require(spv::Capability::StorageImageExtendedFormats);
    if (!sampled && declared == Unknown) module_.require(spv::Capability::StorageImageWriteWithoutFormat);
    const Id image = module_.type(OpTypeImage, {type(Kind::F32), word(spv::Dim::Dim2D), 0, slot.layered ? 1U : 0U,
                                                0, sampled ? 1U : 2U, word(declared)});
    const Id combined = sampled && options_.combined_samplers ? module_.type(OpTypeSampledImage, {image}) : 0;
    const Id variable = module_.variable(StorageClass::UniformConstant, combined != 0 ? combined : image);
    if (!slot.read) module_.decorate(variable, Decoration::NonReadable);
    return {.variable = variable, .element = vector(Kind::I32, 4), .image = image, .combined = combined};
  }

  Id runtime_array(uint32_t width) {
    Id& id = runtime_arrays_.at(width);
    if (id != 0) return id;
    id = module_.type(OpTypeRuntimeArray, {vector(Kind::I32, width)});
    module_.decorate(id, Decoration::ArrayStride, {4 * width});
    return id;
  }

  void declare_push_constants() {
    if (code_.push_constants.empty()) return;
    std::vector<Id> members;
    members.reserve(code_.push_constants.size());
    for (size_t i = 0; i < code_.push_constants.size(); ++i) members.push_back(type(pushed_kind(code_, i)));
    const Id block = module_.structure(members);
    module_.decorate(block, Decoration::Block);
    module_.name(block, "Params");
    for (uint32_t i = 0; i < members.size(); ++i) {
      const PushConstant& push = code_.push_constants[i];
      module_.decorate_member(block, i, Decoration::Offset, {word(push.offset)});
      module_.name_member(block, i, push_name(push, options_.params, i));
    }
    push_constants_ = module_.variable(StorageClass::PushConstant, block);
    module_.name(push_constants_, "params");
  }

  Id id_of(Value value) const { return ids_[value.id]; }

  Id compute(spv::Op op, Id result_type, std::span<const uint32_t> operands) {
    const Id id = module_.new_id();
    body_.add(op, {result_type, id}, operands);
    return id;
  }
  Id compute(spv::Op op, Id result_type, Words operands) { return compute(op, result_type, std::span(operands)); }

  Id extended(GLSLstd450 op, Id result_type, std::span<const Id> operands) {
    const Id id = module_.new_id();
    body_.add(OpExtInst, {result_type, id, Module::glsl, word(op)}, operands);
    return id;
  }

  void begin_block(Id label) {
    body_.add(OpLabel, {label});
    block_ = label;
  }

  void fall_into(Id label) {
    body_.add(OpBranch, {label});
    begin_block(label);
  }

  /// Starts a block that runs only where the predicate holds, and returns the label of the one to follow it.
  Id begin_selection(Value predicate) {
    const Id taken = module_.new_id();
    const Id merge = module_.new_id();
    body_.add(OpSelectionMerge, {merge, word(spv::SelectionControlMask::MaskNone)});
    body_.add(OpBranchConditional, {id_of(predicate), taken, merge});
    begin_block(taken);
    return merge;
  }

  void emit(const Branch& branch) {
    const Id merge = branch.predicate != Value{} ? begin_selection(branch.predicate) : 0;
    for (const Value value : branch.instructions) emit(value);
    if (merge != 0) fall_into(merge);
  }

  void emit(Value value) {
    const Instruction& instruction = code_.instructions[value.id];
    switch (instruction.op) {
      case Op::Store:
      case Op::AtomicAnd:
      case Op::AtomicMax:
      case Op::AtomicAddFloat:
      case Op::AtomicAddLong:
      case Op::AtomicOr: return write(instruction);
      case Op::Barrier: return barrier(instruction.number);
      case Op::Exit: return leave_if(instruction.operands[0]);
      case Op::Loop: return begin_loop(value.id);
      case Op::Phi: return;
      case Op::Next: return set_next(instruction);
      case Op::End: return loops_.back().is_branch ? end_branch(value) : end_loop();
      default: ids_[value.id] = evaluate(instruction);
    }
  }

  Id evaluate(const Instruction& instruction) {
    std::array<Id, 3> ids{};
    for (size_t i = 0; i < instruction.operands.size(); ++i) ids.at(i) = id_of(instruction.operands[i]);
    const std::span<const Id> operands(ids.data(), instruction.operands.size());
    const uint32_t number = word(instruction.number);
    switch (instruction.op) {
      case Op::Constant: return constant(instruction);
      case Op::Thread: return built_in(local_id_, spv::BuiltIn::LocalInvocationId, 0);
      case Op::Group: return built_in(group_id_, spv::BuiltIn::WorkgroupId, number);
      case Op::Push: return load_member(StorageClass::PushConstant, push_constants_, number, instruction.kind);
      case Op::Load: return load(instruction, ids[0]);
      case Op::Texel: return compute(OpCompositeConstruct, vector(Kind::I32, operands.size()), operands);
      case Op::Extract:
        return code_.instructions[instruction.operands[0].id].width == 1 ? ids[0] : part(Kind::I32, ids[0], number);
      case Op::Join: {
        const Id pair = compute(OpCompositeConstruct, vector(Kind::I32, 2), operands);
        return extended(GLSLstd450PackDouble2x32, type(Kind::F64), std::array{pair});
      }
      case Op::Low: return unpack(GLSLstd450UnpackDouble2x32, Kind::I32, ids[0], 0);
      case Op::High: return unpack(GLSLstd450UnpackDouble2x32, Kind::I32, ids[0], 1);
      case Op::Unhalf: return unpack(GLSLstd450UnpackHalf2x16, Kind::F32, ids[0], 0);
      default: return arithmetic(instruction, operands);
    }
  }

  Id arithmetic(const Instruction& instruction, std::span<const Id> operands) {
    const Op op = instruction.op;
    const Kind from = code_.instructions[instruction.operands[0].id].kind, to = instruction.kind;
    if (op == Op::Neg && is_integer(from)) {
      const Id zero = constant({.kind = from});
      return compute(OpISub, type(to), {zero, operands[0]});
    }
    if (op == Op::NotEqual && is_float(from)) {  // wgpu makes OpFUnordNotEqual false for a NaN.
      const Id equal = compute(OpFOrdEqual, type(to), operands);
      return compute(OpLogicalNot, type(to), {equal});
    }
    std::array<Id, 3> cast{};
    if (reads_sign(op) && is_integer(from)) {
      std::ranges::copy(operands, cast.begin());
      for (size_t i = 0; i < (op == Op::Sar ? 1 : operands.size()); ++i)
        cast.at(i) = compute(OpBitcast, signed_type(from), {operands[i]});
      operands = std::span(cast).first(operands.size());
    }
    const bool gives_sign = reads_sign(op) && is_integer(to);
    const Opcode opcode = opcode_of(op, from, to);
    const Id result_type = gives_sign ? signed_type(to) : type(to);
    const Id id = opcode.core == OpExtInst ? extended(opcode.extended, result_type, operands)
                                           : compute(opcode.core, result_type, operands);
    if (instruction.exact) module_.decorate(id, Decoration::NoContraction);
    return gives_sign ? compute(OpBitcast, type(to), {id}) : id;
  }

  Id part(Kind kind, Id composite, uint32_t i) { return compute(OpCompositeExtract, type(kind), {composite, i}); }

  Id unpack(GLSLstd450 op, Kind kind, Id packed, uint32_t i) {
    return part(kind, extended(op, vector(kind, 2), std::array{packed}), i);
  }

  Id load_member(StorageClass storage, Id variable, uint32_t member, Kind kind) {
    const Id pointer_type = module_.pointer(storage, type(kind));
    const Id pointer = compute(OpAccessChain, pointer_type, {variable, integer(member)});
    return compute(OpLoad, type(kind), {pointer});
  }

  Id built_in(Id& variable, spv::BuiltIn which, uint32_t axis) {
    if (variable == 0) {
      variable = module_.variable(StorageClass::Input, vector(Kind::I32, 3));
      module_.decorate(variable, Decoration::BuiltIn, {word(which)});
    }
    return load_member(StorageClass::Input, variable, axis, Kind::I32);
  }

  const Memory& memory_of(const Instruction& access) const { return memories_[access.number + 1]; }

  Id address(const Instruction& access, Id index) {
    const Memory& memory = memory_of(access);
    if (access.number == scalar::shared_memory) {
      return compute(OpAccessChain, memory.element_pointer, {memory.variable, index});
    }
    return compute(OpAccessChain, memory.element_pointer, {memory.variable, integer(0), index});
  }

  Id image_of(const Memory& memory) {
    if (memory.combined == 0) return compute(OpLoad, memory.image, {memory.variable});
    return compute(OpImage, memory.image, {compute(OpLoad, memory.combined, {memory.variable})});
  }

  Id load(const Instruction& access, Id index) {
    const Memory& memory = memory_of(access);
    if (memory.image == 0) return compute(OpLoad, memory.element, {address(access, index)});
    const Id image = image_of(memory);
    const Id floats = vector(Kind::F32, 4);
    const Id channels = code_.slots[access.number].image == ImageFormat::Sampled
                            ? compute(OpImageFetch, floats,
                                      {image, index, word(spv::ImageOperandsMask::Lod),
                                       module_.constant(OpConstant, signed_type(Kind::I32), {0})})
                            : compute(OpImageRead, floats, {image, index});
    return compute(OpBitcast, memory.element, {channels});
  }

  void write(const Instruction& access) {
    std::array<Id, 4> words{};
    for (size_t i = 0; i < access.width; ++i) words.at(i) = id_of(access.operands[2 + i]);
    const Id element = memory_of(access).element;
    const Id value = access.width == 1
                         ? words[0]
                         : compute(OpCompositeConstruct, element, std::span(words.data(), access.width));
    if (const Memory& memory = memory_of(access); memory.image != 0) {
      const Id channels = compute(OpBitcast, vector(Kind::F32, 4), {value});
      return body_.add(OpImageWrite, {image_of(memory), id_of(access.operands[1]), channels});
    }
    const Id pointer = address(access, id_of(access.operands[1]));
    if (access.op == Op::Store) return body_.add(OpStore, {pointer, value});
    ensure(access.op != Op::AtomicAddFloat, "only PTX adds floats atomically");
    if (access.op == Op::AtomicAddLong) return add_long(access, pointer);
    atomic(access.op == Op::AtomicAnd  ? OpAtomicAnd
           : access.op == Op::AtomicOr ? OpAtomicOr
                                       : OpAtomicUMax,
           pointer, value);
  }

  Id atomic(spv::Op op, Id pointer, Id value) {
    return compute(
        op, type(Kind::I32),
        {pointer, integer(word(spv::Scope::Device)), integer(word(spv::MemorySemanticsMask::MaskNone)), value});
  }

  /// Whichever thread wraps the low word round carries into the high one.
  void add_long(const Instruction& access, Id pointer) {
    const Id kind = type(Kind::I32), low = id_of(access.operands[2]), one = integer(1);
    const Id sum = compute(OpIAdd, kind, {atomic(OpAtomicIAdd, pointer, low), low});
    const Id carry = compute(OpSelect, kind, {compute(OpULessThan, type(Kind::Bool), {sum, low}), one, integer(0)});
    const Id high = compute(OpIAdd, kind, {id_of(access.operands[3]), carry});
    atomic(OpAtomicIAdd, address(access, compute(OpIAdd, kind, {id_of(access.operands[1]), one})), high);
  }

  void leave_if(Value predicate) {
    const Id merge = begin_selection(predicate);
    body_.add(OpReturn, {});
    begin_block(merge);
  }

  void barrier(int64_t slots) {
    using enum spv::MemorySemanticsMask;
    const Id scope = integer(word(spv::Scope::Workgroup));
    const Id semantics = integer(word(AcquireRelease) | word(WorkgroupMemory) |
                                 ((slots & scalar::orders_buffers) != 0 ? word(UniformMemory) : 0) |
                                 ((slots & scalar::orders_images) != 0 ? word(ImageMemory) : 0));
    body_.add(OpControlBarrier, {scope, scope, semantics});
  }

  /// A loop that tests at its head, where each phi holds its last Next when the test fails.
  void begin_loop(size_t head) {
    if (code_.instructions[head].number == 1 && !code_.instructions[head].operands.empty())
      return begin_branch(head);
    OpenLoop loop{0, module_.new_id(), module_.new_id(), module_.new_id(), module_.new_id(), head + 1};
    const Id counter_type = type(Kind::I32);
    Id count = integer(code_.instructions[head].number);
    for (const Value predicate : code_.instructions[head].operands)
      count = compute(OpSelect, counter_type, {id_of(predicate), count, integer(0)});
    const Id before = block_;
    fall_into(loop.header);
    loop.counter = ids_[head] = compute(OpPhi, counter_type, {integer(0), before, loop.incremented, loop.latch});
    loop.first_phi_word = body_.words.size();
    for (size_t id = loop.first_phi; code_.instructions[id].op == Op::Phi; ++id) {
      const Instruction& phi = code_.instructions[id];
      ids_[id] = compute(OpPhi, type(phi.kind), {id_of(phi.operands[0]), before, 0, loop.latch});
    }
    const Id more = compute(OpULessThan, type(Kind::Bool), {loop.counter, count});
    const Id first_block = module_.new_id();
    body_.add(OpLoopMerge, {loop.exit, loop.latch, word(spv::LoopControlMask::DontUnroll)});
    body_.add(OpBranchConditional, {more, first_block, loop.exit});
    begin_block(first_block);
    loops_.push_back(loop);
  }

  void begin_branch(size_t head) {
    loops_.push_back(
        {.header = block_, .exit = begin_selection(code_.instructions[head].operands[0]), .is_branch = true});
    ids_[head] = integer(0);
    for (size_t id = head + 1; code_.instructions[id].op == Op::Phi; ++id)
      ids_[id] = id_of(code_.instructions[id].operands[0]);
  }

  void end_branch(Value end) {
    const OpenLoop branch = loops_.back();
    loops_.pop_back();
    const Id taken = block_;
    fall_into(branch.exit);
    std::vector<std::pair<Value, Id>> merged;  // One phi may take the old value of another.
    for (int id = end.id - 1; code_.instructions[id].op == Op::Next; --id) {
      const Value phi = code_.instructions[id].operands[0], next = code_.instructions[id].operands[1];
      const Id kind = type(code_.instructions[phi.id].kind);
      merged.emplace_back(phi, compute(OpPhi, kind, {id_of(phi), branch.header, id_of(next), taken}));
    }
    for (const auto& [phi, id] : merged) ids_[phi.id] = id;
  }

  /// Fills the blank in: OpPhi type id first before _ latch.
  void set_next(const Instruction& next) {
    constexpr size_t phi_words = 7;
    constexpr size_t blank = 5;
    const OpenLoop& loop = loops_.back();
    if (loop.is_branch) return;
    const size_t phi = next.operands[0].id - loop.first_phi;
    body_.words[loop.first_phi_word + phi * phi_words + blank] = id_of(next.operands[1]);
  }

  void end_loop() {
    const OpenLoop loop = loops_.back();
    loops_.pop_back();
    fall_into(loop.latch);
    body_.add(OpIAdd, {type(Kind::I32), loop.incremented, loop.counter, integer(1)});
    body_.add(OpBranch, {loop.header});
    begin_block(loop.exit);
  }

  const scalar::Code& code_;
  const SpirvOptions& options_;
  Module module_;
  Section body_;
  std::vector<Id> ids_;           ///< By value.
  std::vector<Memory> memories_;  ///< Shared memory, then the slots.
  std::vector<OpenLoop> loops_;
  std::array<Id, static_cast<size_t>(Kind::Words) + 1> types_{};
  std::array<Id, 5> runtime_arrays_{};  ///< By width.
  Id push_constants_ = 0;
  Id local_id_ = 0;
  Id group_id_ = 0;
  Id block_ = 0;
};

}  // namespace
}  // namespace faltung::spirv

std::vector<uint32_t> faltung::emit_spirv(const scalar::Code& code, const SpirvOptions& options) {
  return spirv::Emitter(code, options).emit();
}
