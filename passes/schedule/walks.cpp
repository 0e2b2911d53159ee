#include "passes/schedule/walks.h"

#include <algorithm>

#include "passes/accesses.h"

namespace faltung {
namespace {

using namespace kernel;

Direction direction_of(const Indices& at, int id) {
  Direction direction;
  for (int axis = 0; axis < std::ssize(at); ++axis) {
    if (const int64_t step = std::abs(slope(at[axis], id)); step != 0) direction = {axis, step};
  }
  return direction;
}

bool is_in_sum(const Kernel& kernel, int load) {
  return std::ranges::any_of(kernel.expressions[load].operands,
                             [&](int id) { return kernel.expressions[id].as<Counter>() != nullptr; });
}

Walk walk_of(const Kernel& kernel, const Access& access) {
  const Schedule& schedule = kernel.schedule;
  const Direction across =
      schedule.order.empty() ? Direction{} : direction_of(access.at, line_id(schedule.order[0]));
  if (access.store == nullptr && is_in_sum(kernel, access.expression)) {
    const auto moves = [](const Index& index) { return index.depends_on(position_id); };
    const auto axis = std::find_if(access.at.rbegin(), access.at.rend(), moves);
    return {.along = {static_cast<int>(access.at.rend() - axis) - 1, 1}, .blocked = true};
  }
  if ((schedule.team == 1 && schedule.abreast == 1) || kernel.patch() != nullptr) return {{across.axis, 1}};
  const int64_t abreast =
      schedule.order.empty() ? 1 : std::min<int64_t>(schedule.abreast, schedule.block[schedule.order[0]]);
  return {direction_of(access.at, position_id), across, abreast, access.extent};
}

}  // namespace

std::vector<Usage> study_usage(const Sequence& sequence) {
  std::vector<Usage> usage(sequence.tensors.size());
  for (const bool setup : {false, true}) {
    for (const int number : kernels_in(setup ? sequence.setup : sequence.run)) {
      for (const Access& access : accesses_of(sequence.kernels[number])) {
        Usage& use = usage[access.tensor];
        use.read_in_run = use.read_in_run || (!setup && access.store == nullptr);
        use.gathered = use.gathered || depends_on_data(access);
        use.in_place = use.in_place || works_in_place(sequence.kernels[number]);
        std::optional<Walk>& walk = access.store != nullptr ? use.writer : use.reader;
        if (walk) continue;
        walk = walk_of(sequence.kernels[number], access);
        walk->kernel = number;
      }
    }
  }
  return usage;
}

}  // namespace faltung
