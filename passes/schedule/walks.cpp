#include "passes/schedule/walks.h"

#include <algorithm>

#include "passes/accesses.h"
#include "passes/costs.h"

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

/// The axis of the lines whose neighbours lie nearest in an array, and how many of them are abreast. A caller's
/// channels are innermost, but those of a temporary need not be.
std::pair<Direction, int64_t> abreast_in(const Kernel& kernel, const Access& access) {
  const Schedule& schedule = kernel.schedule;
  if (schedule.order.empty()) return {{}, 1};
  const int first = schedule.order[0];
  const Direction across = direction_of(access.at, line_id(first));
  const int64_t each = schedule.abreast / schedule.block[first];
  if (kernel.lines[first] <= most_channels && each > 1) {
    const int second = schedule.order[1];
    if (const Direction next = direction_of(access.at, line_id(second)); next.axis > across.axis)
      return {next, std::min(each, schedule.block[second])};
  }
  return {across, std::min<int64_t>(schedule.abreast, schedule.block[first])};
}

Walk walk_of(const Kernel& kernel, const Access& access) {
  const Schedule& schedule = kernel.schedule;
  const auto [across, abreast] = abreast_in(kernel, access);
  if (access.store == nullptr && is_in_sum(kernel, access.expression)) {
    const auto moves = [](const Index& index) { return index.depends_on(position_id); };
    const auto axis = std::find_if(access.at.rbegin(), access.at.rend(), moves);
    return {.along = {static_cast<int>(access.at.rend() - axis) - 1, 1}, .blocked = true};
  }
  if ((schedule.team == 1 && schedule.abreast == 1) || kernel.patch() != nullptr) return {{across.axis, 1}};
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
