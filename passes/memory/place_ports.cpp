#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "passes/fuse/port_tensor.h"
#include "passes/memory/memory_passes.h"
#include "program/image.h"
#include "program/reach.h"

namespace faltung {
namespace {

using namespace kernel;

int port_named(const Sequence& sequence, const std::string& name) {
  const auto port = std::ranges::find(sequence.ports, name, &Port::name);
  demand_of_port(port != sequence.ports.end(), name, "the program has no array of that name");
  return static_cast<int>(port - sequence.ports.begin());
}

/// Holds if each axis steps over all the axes with shorter strides.
bool is_one_to_one(Layout layout) {
  for (Digit& digit : layout) digit.stride = std::abs(digit.stride);
  std::ranges::sort(layout, {}, &Digit::stride);
  int64_t span = 1;
  for (const Digit& digit : layout) {
    if (digit.stride < span) return false;
    span += (digit.extent - 1) * digit.stride;
  }
  return true;
}

void place(Tensor& tensor, Port& port, const Placement& placement) {
  constexpr int64_t farthest = int64_t{1} << 48;
  const int element = bytes_of(port.storage);
  if (!placement.strides.empty()) port.strides = placement.strides;
  port.offset_bytes = placement.offset_bytes;
  demand_of_port(port.strides.size() == port.shape.size(), port.name,
                 fmt::format("it has {} axes but {} strides", port.shape.size(), port.strides.size()));
  for (size_t axis = 0; axis < port.shape.size(); ++axis) {
    const int64_t most = farthest / port.shape[axis];
    demand_of_port(port.strides[axis] >= -most && port.strides[axis] <= most, port.name,
                   fmt::format("a stride of {} is out of range", port.strides[axis]));
  }
  demand_of_port(
      port.offset_bytes >= 0 && port.offset_bytes <= farthest && port.offset_bytes % element == 0, port.name,
      fmt::format("its offset, {}, is not a whole number of {}-byte elements", port.offset_bytes, element));
  demand_of_port(first_byte(port) >= 0, port.name,
                 fmt::format("its strides lead {} bytes below the start of its buffer", -first_byte(port)));
  tensor.layout = strided_layout(port.shape, port.strides);
  tensor.offset = port.offset_bytes / element;
  demand_of_port(port.role != Role::Output || is_one_to_one(tensor.layout), port.name,
                 "its strides make its elements overlap");
}

void check_pieces(const Tensor& tensor, const std::vector<int64_t>& pieces, const Limits& limits) {
  const int unit = std::max(bytes_of(tensor.storage), 4);
  for (const int64_t piece : pieces) {
    demand_of_port(piece > 0 && piece % unit == 0 && piece <= limits.max_binding_bytes, tensor.name,
                   fmt::format("a buffer of {} bytes is not a multiple of {} up to {}", piece, unit,
                               limits.max_binding_bytes));
  }
  const int64_t room = std::reduce(pieces.begin(), pieces.end());
  demand_of_port(pieces.empty() || room >= tensor.bytes(), tensor.name,
                 fmt::format("it needs {} bytes, and its buffers have {}", tensor.bytes(), room));
}

void check_same_texels(const Tensor& output, const Tensor& input) {
  if (!output.image && !input.image) return;
  demand_of_port(output.image == input.image && ImageExtent(output.shape) == ImageExtent(input.shape), output.name,
                 fmt::format("it replaces '{}', which is no image of its format, height and width", input.name));
}

}  // namespace

void place_ports(Sequence& sequence, const Options& options) {
  for (Port& port : sequence.ports) port.strides = dense_strides(port.shape);
  for (const auto& [name, placement] : options.placements) {
    const int port = port_named(sequence, name);
    place(sequence.tensors[port], sequence.ports[port], placement);
    check_pieces(sequence.tensors[port], placement.pieces, options.limits);
    if (placement.replaces.empty()) continue;
    const int input = port_named(sequence, placement.replaces);
    demand_of_port(sequence.ports[port].role == Role::Output && sequence.ports[input].role == Role::Input, name,
                   "only an output can replace, and only an input be replaced");
    demand_of_port(std::ranges::count(sequence.tensors, input, &Tensor::shares) == 0, name,
                   fmt::format("another output already replaces '{}'", placement.replaces));
    demand_of_port(placement.pieces.empty(), name,
                   fmt::format("it lies in the buffers of '{}'", placement.replaces));
    if (const auto replaced = options.placements.find(placement.replaces); replaced != options.placements.end()) {
      check_pieces(sequence.tensors[port], replaced->second.pieces, options.limits);
    }
    check_same_texels(sequence.tensors[port], sequence.tensors[input]);
    sequence.tensors[port].shares = input;
  }
}

}  // namespace faltung
