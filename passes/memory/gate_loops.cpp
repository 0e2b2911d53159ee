// A loop's variable changes during a round, so its kernels test a copy that is made before they start.
#include "passes/fuse/copy_kernel.h"
#include "passes/memory/memory_passes.h"

namespace faltung {
namespace {

using namespace kernel;

/// `outer` is the gate of the loops around. It closes this loop's too, so a kernel needs only the innermost.
void gate(Sequence& sequence, std::vector<Statement>& statements, int outer) {
  for (Statement& loop : statements) {
    if (loop.until < 0) {
      gate(sequence, loop.body, outer);
      continue;
    }
    const int flag = loop.until;
    loop.until = sequence.add(make_tensor(sequence.tensors[flag].name + "_gate", Role::Scratch, Storage::I32, {}));
    Kernel copy = copy_kernel(sequence, flag, loop.until);
    if (outer >= 0) {
      copy.expressions.push_back({Load{outer, {}}, {}, Type::I32});
      copy.expressions.push_back({op::Map{Function::Max}, {0, 1}, Type::I32});
      copy.steps[0].values = {2};
    }
    gate(sequence, loop.body, loop.until);
    loop.body.insert(loop.body.begin(), sequence.add(std::move(copy)));
  }
}

}  // namespace

void gate_loops(Sequence& sequence, const Options& /*options*/) {
  gate(sequence, sequence.setup, -1);
  gate(sequence, sequence.run, sequence.all_finite);
}

}  // namespace faltung
