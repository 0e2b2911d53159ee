#include "passes/product_tile.h"

#include <algorithm>

#include "passes/accesses.h"

namespace faltung {

// Four neighbouring threads take two rows and two columns, since shared memory serves a pair of equal reads as one.
Seat seat_of(const kernel::ProductTile& tile, const Index& member) {
  const int64_t rows = std::min<int64_t>(tile.threads[0], 2), columns = std::min<int64_t>(tile.threads[1], 2);
  const Indices digits =
      unflatten(member, {tile.threads[0] / rows, tile.threads[1] / columns, tile.items, columns, rows});
  return {digits[2], {digits[0] * rows + digits[4], digits[1] * columns + digits[3]}};
}

Index member_in(const kernel::ProductTile& tile, const Seat& seat) {
  const int64_t rows = std::min<int64_t>(tile.threads[0], 2), columns = std::min<int64_t>(tile.threads[1], 2);
  const auto& [row, column] = seat.thread;
  return flatten({row / rows, column / columns, seat.item, column % columns, row % rows},
                 {tile.threads[0] / rows, tile.threads[1] / columns, tile.items, columns, rows});
}

Along direction_of(const kernel::Kernel& kernel, const kernel::Sequence& sequence, int factor,
                   const std::array<int, 3>& variables) {
  std::tuple<int64_t, int64_t, Along> best{0, 0, Along::Side};
  for (const int id : kernel.reachable({factor})) {
    const auto* load = kernel.expressions[id].as<kernel::Load>();
    if (load == nullptr) continue;
    const kernel::Tensor& tensor = sequence.tensors[load->tensor];
    for (const Along along : {Along::Side, Along::Terms, Along::Items}) {
      const int64_t stride = std::abs(slope(tensor.address(load->at), variables[static_cast<size_t>(along)]));
      if (stride > 0) best = std::min(best, {-tensor.bytes(), stride, along});
    }
  }
  return std::get<Along>(best);
}

}  // namespace faltung
