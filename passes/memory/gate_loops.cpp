// A loop's variable changes during a round, so its kernels test a copy that is made before they start.
#include "passes/fuse/copy_kernel.h"
#include "passes/fuse/expressions.h"
#include "passes/memory/memory_passes.h"

namespace faltung {
namespace {

using namespace kernel;

void gate(Sequence& sequence, std::vector<Statement>& statements) {
  for (Statement& loop : statements) {
    gate(sequence, loop.body);
    if (loop.until < 0) continue;
    const int flag = loop.until;
    loop.until = sequence.add(make_tensor(sequence.tensors[flag].name + "_gate", Role::Scratch, Storage::I32, {}));
    loop.body.insert(loop.body.begin(), sequence.add(copy_kernel(sequence, flag, loop.until)));
  }
}

void close_with(Kernel& kernel, int gate, int outer) {
  for (kernel::Step& step : kernel.steps) {
    if (const auto* store = step.as<Store>(); store == nullptr || store->tensor != gate) continue;
    Expressions make(kernel);
    step.values = {make.map(Function::Max, {step.values[0], make.add(Load{outer, {}}, {}, Type::I32)}, Type::I32)};
  }
}

/// `outer` is the gate of the loops around.
void nest(Sequence& sequence, const std::vector<Statement>& statements, int outer) {
  for (const Statement& loop : statements) {
    nest(sequence, loop.body, loop.until < 0 ? outer : loop.until);
    if (loop.until < 0 || outer < 0) continue;
    for (const int number : kernels_in(loop.body)) close_with(sequence.kernels[number], loop.until, outer);
  }
}

}  // namespace

void gate_loops(Sequence& sequence, const Options& /*options*/) {
  gate(sequence, sequence.setup);
  gate(sequence, sequence.run);
}

void nest_gates(Sequence& sequence, const Options& /*options*/) {
  nest(sequence, sequence.setup, -1);
  nest(sequence, sequence.run, sequence.all_finite);
}

}  // namespace faltung
