// Where the threads of a `kernel::Product` sit in its tile, and its factors in shared memory.
#pragma once

#include "ir/kernel.h"

namespace faltung {

/// Shared memory is quickest in accesses of this size.
constexpr int64_t unit_bytes = 16;
/// A thread adds up no more terms one after another, to keep rounding errors small. Then it adds those sums.
constexpr int64_t longest_chain = 128;

struct Seat {
  Index item;
  std::array<Index, 2> thread;  ///< By side.
};

Seat seat_of(const kernel::ProductTile& tile, const Index& member);
Index member_in(const kernel::ProductTile& tile, const Seat& seat);

/// A way to run through memory.
enum class Along : uint8_t { Side, Terms, Items };

/// That of the largest array that a factor loads. `variables` are the ids of its row or column, term and item.
Along direction_of(const kernel::Kernel& kernel, const kernel::Sequence& sequence, int factor,
                   const std::array<int, 3>& variables);

/// The row or the column of a thread's `i`th.
inline Index place_in_tile(const kernel::ProductTile& tile, int side, const Index& thread, const Index& i) {
  return (i / tile.run * tile.threads[side] + thread) * tile.run + i % tile.run;
}

/// The units that one term of a factor takes. It is odd, so that neighbouring terms lie in different banks.
inline int64_t pitch_of(const kernel::ProductTile& tile, int side, Type factor) {
  return tile.items * tile.extent(side) * bytes_of(storage_of(factor)) / unit_bytes | 1;
}

}  // namespace faltung
