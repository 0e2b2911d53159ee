#include "passes/lower/flags.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "passes/accesses.h"
#include "passes/lower/formula.h"
#include "passes/lower/in_use.h"

namespace faltung {

void clear_unless_finite(Lowering& lowering, int flag, int step) {
  const Fragment& fragment = lowering.fragments[step];
  const scalar::Scalar value = fragment.known.at(fragment.slots[0].position).re;
  const scalar::Scalar finite =
      formula::not_equal(formula::exponent_field(value), formula::top_word(like(value, formula::infinity)));
  Guard guard = lowering.team.line_exists();
  for (const Condition& condition : fragment.slots[0].active) require(guard, condition);
  // A line beyond the extents may have read what nothing wrote.
  const scalar::Scalar needed = any_needed(lowering.kernel, lowering.sequence, lowering.team.line(),
                                           Shape(lowering.kernel.lines.size(), 1), lowering.indices);
  const scalar::Scalar harmless = finite | !needed;
  require(guard, {lowering.indices.variable(convert(harmless, scalar::Kind::I32), {0, 1}), 1});
  const Number zero = constant(lowering.builder, 0, Type::I32);
  lowering.memory.store(lowering.sequence.tensors[flag], {0}, guard, {&zero, 1}, Type::I32);
}

Turns take_turns(std::array<uint32_t, 3>& groups, const kernel::Kernel& kernel, const Machine& machine) {
  // lavapipe stops all of a kernel's loops after so many rounds in all.
  constexpr int64_t most_rounds = 65535;
  int64_t rounds_a_turn = std::ssize(kernel.expressions);
  for (const kernel::Expression& expression : kernel.expressions) {
    if (const auto* counter = expression.as<kernel::Counter>()) rounds_a_turn += counter->extent;
  }
  // Either count leaves half of the cores a workgroup each.
  const int64_t halves = 2 * int64_t{groups[0]} * groups[1] * groups[2] / machine.round_cores();
  const int64_t wanted = halves >= 128 && longest_transform(kernel) == nullptr ? 128 : halves >= 16 ? 16 : 1;
  const auto longest = std::ranges::max_element(groups);
  const int64_t count = std::clamp<int64_t>(most_rounds / rounds_a_turn / kernel.trips, 1, wanted);
  *longest = static_cast<uint32_t>(ceil_div(*longest, count));
  return {static_cast<int>(longest - groups.begin()), count};
}

}  // namespace faltung
