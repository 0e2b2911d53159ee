// The benchmark's rows.
#pragma once

#include "base/error.h"
#include "bench/workload.h"

namespace faltung::bench {

enum class Group : uint8_t { Pipeline, Transform, Application, Awkward, Edge };

using Sizes = std::map<std::string, int64_t>;

struct Row {
  std::string name;
  Group group = Group::Pipeline;
  std::string program;  ///< A file in rows/.
  Sizes sizes;
  double target = 0;  ///< The speed-up over cuFFT that is wanted on an H100. Zero if there is none.
  Recipe recipe;
};

/// In the table's order. A pattern is a glob of rows' or groups' names; with none, every row but the
/// edges and the awkward ones, which are drawn from `seed`.
std::vector<Row> select_rows(const std::vector<std::string>& patterns, uint64_t seed);

/// Forty convolutions of shapes that nobody tuned for.
std::vector<Row> awkward_rows(uint64_t seed);

/// Transforms and filters of many kinds and sizes, to fit the cost model to. They have no recipe.
std::vector<Row> assorted_rows(uint64_t seed, int count);

/// Halves sizes, batches first, until there are about `factor` times fewer elements.
Sizes shrink(Sizes sizes, int64_t factor);

Source source_of(const Row& row);
std::string_view name_of(Group group);

}  // namespace faltung::bench
