#include "passes/schedule/traffic.h"

#include <algorithm>
#include <numeric>

#include "passes/accesses.h"
#include "passes/costs.h"

namespace faltung {
namespace {

using namespace kernel;

bool streams(const Tensor& tensor) {
  return tensor.role == Role::Input || tensor.role == Role::Output || tensor.role == Role::Scratch;
}

/// On a long line that wastes little, since the workgroups of the other channels run at the same time.
bool loads_one_channel(const Access& access, int64_t stride) {
  return access.store == nullptr && stride <= most_channels && access.extent >= 512;
}

bool is_ragged(const Tensor& tensor, const Machine& machine) {
  return std::ranges::any_of(tensor.layout, [&](const Digit& digit) {
    return std::abs(digit.stride) > 1 && digit.stride * bytes_of(tensor.storage) % machine.sector_bytes != 0;
  });
}

class Study {
 public:
  Study(const Kernel& kernel, const Sequence& sequence, const Machine& machine, bool laid_out)
      : kernel_(kernel),
        machine_(machine),
        strides_(kernel.lines.size(), INT64_MAX),
        port_strides_(strides_),
        shares_(kernel.lines.size()) {
    for (const Access& access : accesses_of(kernel)) {
      const Tensor& tensor = sequence.tensors[access.tensor];
      const bool as_it_is = laid_out || tensor.role != Role::Scratch;
      add(access, tensor, as_it_is ? tensor.address(access.at) : flatten(access.at, tensor.shape));
    }
  }

  Traffic traffic() const {
    Traffic traffic{.order = std::vector<int>(kernel_.lines.size()), .streams = streams_};
    traffic.streams.element_bytes = streams_.gap > 0 ? across_bytes_ : along_bytes_;
    std::iota(traffic.order.rbegin(), traffic.order.rend(), 0);
    std::ranges::stable_sort(traffic.order, {}, [&](int axis) {
      return std::tuple(kernel_.lines[axis] == 1, port_strides_[axis], strides_[axis]);
    });
    std::ranges::copy_if(traffic.order, std::back_inserter(traffic.sharing),
                         [&](int axis) { return shares_[axis]; });
    for (const int axis : traffic.order) {
      const bool first = axis == traffic.order[0];
      if (!first && (traffic.near_lines > most_channels ||
                     port_strides_[axis] / traffic.near_lines != port_strides_[traffic.order[0]]))
        break;
      traffic.near_lines *= kernel_.lines[axis];
    }
    return traffic;
  }

 private:
  /// However often a tensor is read, its bytes come from memory once.
  void add(const Access& access, const Tensor& tensor, const Index& address) {
    // What a transform reads from the device's cache hardly slows it, while a sum wants its core's own.
    const int64_t near_bytes =
        longest_transform(kernel_) != nullptr ? machine_.cached_bytes() / 16 : machine_.core_cache_bytes / 4;
    for (size_t axis = 0; axis < shares_.size(); ++axis) {
      const bool repeats = kernel_.lines[axis] > 1 && !address.depends_on(line_id(static_cast<int>(axis)));
      shares_[axis] = shares_[axis] || (repeats && tensor.bytes() > near_bytes);
    }
    const auto lines = static_cast<double>(element_count(kernel_.lines) * kernel_.trips);
    const double all = static_cast<double>(element_count(tensor.shape) * bytes_of(tensor.storage)) / lines;
    const auto touched =
        static_cast<double>((address.depends_on(position_id) || depends_on_data(access) ? access.extent : 1) *
                            bytes_of(tensor.storage));
    double& left = left_.try_emplace({access.tensor, access.store != nullptr}, all).first->second;
    const double bytes = std::min(left, touched);
    left -= bytes;
    if (streams(tensor) && access.store == nullptr && is_another_line(access.tensor, address))
      streams_.overlap += touched;
    if ((streams(tensor) || access.store != nullptr) &&
        16 * all > static_cast<double>(access.extent * bytes_of(tensor.storage)))
      return add_stream(access, tensor, address, bytes);
    streams_.shared += touched;
    streams_.filters += bytes;
  }

  /// Whether it is what the tensor's first load is a few rows on, as under a filter across the lines.
  bool is_another_line(int tensor, const Index& address) {
    if (kernel_.lines.empty()) return false;
    const Index gap = address - first_loads_.try_emplace(tensor, address).first->second;
    const int64_t row = slope(address, line_id(static_cast<int>(kernel_.lines.size()) - 1));
    return gap.is_constant() && gap != 0 && std::abs(row) > std::abs(slope(address, position_id)) &&
           gap.offset() % row == 0 && std::abs(gap.offset() / row) < short_reduction;
  }

  void add_stream(const Access& access, const Tensor& tensor, const Index& address, double bytes) {
    const int64_t along = std::abs(slope(address, position_id));
    bool across = false;
    for (size_t axis = 0; axis < strides_.size(); ++axis) {
      const int64_t stride = std::abs(slope(address, line_id(static_cast<int>(axis))));
      if (stride == 0) continue;
      strides_[axis] = std::min(strides_[axis], stride);
      if (stride >= along || loads_one_channel(access, along)) continue;
      across = true;
      if (access.store != nullptr && tensor.role == Role::Output)
        port_strides_[axis] = std::min(port_strides_[axis], stride);
      const int64_t gap = stride == strides_[axis] && stride <= 2 ? along / stride : INT32_MAX;
      streams_.gap = streams_.gap > 0 ? std::min(streams_.gap, gap) : gap;
      across_bytes_ = std::min(across_bytes_, bytes_of(tensor.storage) * std::min<int64_t>(stride, 2));
    }
    if (!across && along > 0)
      along_bytes_ = std::min(along_bytes_, bytes_of(tensor.storage) * std::min<int64_t>(along, 2));
    const bool stores = access.store != nullptr;
    const bool bricked = across && tensor.role == Role::Scratch && tensor.shape.back() >= shortest_bricked_row;
    (bricked  ? streams_.bricked
     : across ? (stores ? streams_.stored_across : streams_.loaded_across)
              : (stores ? streams_.stored_along : streams_.loaded_along)) += bytes;
    if (across && stores && !bricked && along > most_channels && is_ragged(tensor, machine_))
      streams_.ragged += bytes;
  }

  const Kernel& kernel_;
  const Machine& machine_;
  std::vector<int64_t> strides_;       ///< The shortest, by axis of the lines.
  std::vector<int64_t> port_strides_;  ///< Of the stores across a port, which no layout will mend.
  std::vector<bool> shares_;
  std::map<std::pair<int, bool>, double>
      left_;                          ///< A line's bytes of each tensor that are yet to be loaded or stored.
  std::map<int, Index> first_loads_;  ///< By tensor.
  Streams streams_;
  int64_t along_bytes_ = 16;
  int64_t across_bytes_ = 16;
};

}  // namespace

Traffic study_traffic(const Kernel& kernel, const Sequence& sequence, const Machine& machine) {
  return Study(kernel, sequence, machine, true).traffic();
}

Traffic traffic_before_layout(const Kernel& kernel, const Sequence& sequence, const Machine& machine) {
  return Study(kernel, sequence, machine, false).traffic();
}

}  // namespace faltung
