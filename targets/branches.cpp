#include "targets/branches.h"

namespace faltung {
namespace {

using scalar::Code;
using scalar::Instruction;
using scalar::Op;
using scalar::Value;

bool is_predicated(const Code& code, const Instruction& instruction) {
  if (!is_write(instruction.op)) return false;
  const Instruction& predicate = code.instructions[instruction.operands[0].id];
  return predicate.op != Op::Constant || predicate.number == 0;
}

bool is_movable(const Code& code, const Instruction& instruction) {
  if (instruction.op != Op::Load) return is_pure(instruction.op);
  return instruction.number != scalar::shared_memory && !code.slots[instruction.number].written;
}

/// The last write that can share a branch with the write `first`.
int end_of_run(const Code& code, int first) {
  int last = first;
  for (int id = first + 1; id < std::ssize(code.instructions); ++id) {
    const Instruction& instruction = code.instructions[id];
    if (is_write(instruction.op) && instruction.operands[0] == code.instructions[first].operands[0]) {
      last = id;
    } else if (!is_movable(code, instruction)) {
      break;
    }
  }
  return last;
}

std::vector<int> last_uses(const Code& code) {
  std::vector<int> last(code.instructions.size());
  for (int id = 0; id < std::ssize(last); ++id) {
    for (const Value operand : code.instructions[id].operands) last[operand.id] = id;
  }
  return last;
}

/// Which of the instructions from `first` to `last` are needed after them, directly or through others among them.
std::vector<bool> escaping(const Code& code, const std::vector<int>& last_use, int first, int last) {
  std::vector<bool> escapes(last - first + 1);
  for (int id = last; id >= first; --id) {
    if (last_use[id] > last || code.instructions[id].op == Op::Constant) escapes[id - first] = true;
    if (!escapes[id - first]) continue;
    for (const Value operand : code.instructions[id].operands) {
      if (operand.id >= first) escapes[operand.id - first] = true;
    }
  }
  return escapes;
}

}  // namespace

std::vector<Branch> form_branches(const Code& code) {
  const std::vector<int> last_use = last_uses(code);
  std::vector<Branch> branches(1);
  for (int id = 0; id < std::ssize(code.instructions);) {
    if (!is_predicated(code, code.instructions[id])) {
      branches.back().instructions.push_back({id++});
      continue;
    }
    Branch taken{code.instructions[id].operands[0], {}};
    for (const bool escapes : escaping(code, last_use, id, end_of_run(code, id))) {
      (escapes ? branches.back() : taken).instructions.push_back({id++});
    }
    branches.push_back(std::move(taken));
    branches.emplace_back();
  }
  return branches;
}

}  // namespace faltung
