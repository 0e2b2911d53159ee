// Whether values that are tied to kernels can meet in one, and what that makes of its lines.
#pragma once

#include "passes/fuse/room.h"
#include "passes/fuse/roster.h"

namespace faltung {

/// The steps that one store may take, for each line that a thread does.
constexpr int64_t most_store_parts = 8;

class Joins {
 public:
  Joins(const Graph& graph, Roster& roster, const Room& room, const Options& options)
      : graph_(graph), roster_(roster), room_(room), options_(options) {}

  /// Whether a transform or a reduction along `axis` can share the kernel of its operand, which has this tie.
  bool can_join(NodeId id, int axis, const Tie& tie);
  /// Makes `tie` cover `other` too, by merging their kernels and unrolling the short axes on which they differ.
  bool unite(Tie& tie, const Tie& other);
  bool can_store(const Tie& tie, const kernel::Tensor& tensor);
  /// The tie of a value's texels, if the kernel that makes the value can do all the channels of one in one thread.
  std::optional<Tie> tie_of_texels(const Tie& elements, const kernel::Tensor& image);

 private:
  const Graph& graph_;
  Roster& roster_;
  const Room& room_;
  const Options& options_;
};

}  // namespace faltung
