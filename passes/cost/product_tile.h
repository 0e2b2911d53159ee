// Chooses the tile of a batch of matrix products.
#pragma once

#include "passes/options.h"
#include "passes/product_tile.h"

namespace faltung {

/// The arrays are by side: the rows and their factor, then the columns and theirs.
struct ProductProblem {
  int64_t items = 1;
  std::array<int64_t, 2> sides{1, 1};
  int64_t terms = 1;
  Type type = Type::F32;
  std::array<Type, 2> factors{type, type};
  std::array<Along, 2> along{};  ///< The way that each factor runs through memory,
  Along stored = Along::Side;    ///< and the result.
  /// If it is not 0, each tile reduces its rows, and stores one number for each. The columns then come in runs of
  /// this length, and no tile spans two.
  int64_t run = 0;
  bool whole_runs = false;  ///< A tile is just as wide as a run.
};

struct TileChoice {
  kernel::ProductTile tile;
  double seconds;
};

/// Nothing if the device or the type allows none.
std::optional<TileChoice> best_tile(const ProductProblem& problem, const Options& options);

}  // namespace faltung
