#include "passes/fuse/room.h"

#include <algorithm>
#include <cmath>

#include "passes/accesses.h"
#include "passes/costs.h"
#include "program/image.h"

namespace faltung {

double bytes_in(const Node& node) {
  return static_cast<double>(element_count(node.shape)) * element_bytes(node.type);
}

bool Room::fits_registers(const std::vector<NodeId>& fragments, int64_t copies, int64_t carried_bytes) const {
  int64_t bytes = carried_bytes;
  for (const NodeId id : fragments) {
    const auto* transform = graph_[id].as<op::Transform>();
    if (transform != nullptr) bytes += copies * graph_[id].shape[transform->axis] * element_bytes(graph_[id].type);
  }
  return bytes <= fragment_capacity(Type::C64, options_) * element_bytes(Type::C64);
}

bool Room::fits_bindings(const std::set<NodeId>& reads) const {
  int64_t bindings = options_.limits.max_bindings < 16 ? 3 : 5;
  int64_t push_bytes = 0;
  int images = 0;
  for (const NodeId id : reads) {
    const int tensor = grouping_.homes[id].tensor;
    if (tensor >= 0 && grouping_.sequence.tensors[tensor].image) ++images;
    if (graph_[id].as<op::Param>()) {
      push_bytes += sizeof(double);
    } else {
      bindings += std::min<int64_t>(pieces_in(id), 2);
    }
  }
  return bindings <= options_.limits.max_bindings && images < most_images && push_bytes <= push_constant_bytes;
}

int64_t Room::pieces_in(NodeId id) const {
  const int tensor = grouping_.homes[id].tensor;
  if (tensor >= 0 && tensor < std::ssize(graph_.ports))
    return std::ssize(pieces_of(grouping_.sequence, tensor, options_));
  return static_cast<int64_t>(std::ceil(bytes_in(graph_[id]) / static_cast<double>(piece_bytes(options_.limits))));
}

bool Room::is_too_wide_to_gather(NodeId id, const std::set<NodeId>& reads) const {
  int64_t pieces = 0;
  for (const NodeId read : reads) pieces += pieces_in(read);
  return pieces > options_.limits.max_bindings - 3 && pieces > pieces_in(id) + 2;
}

}  // namespace faltung
