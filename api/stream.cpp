#include "api/stream.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/stream_chunks.h"
#include "base/system.h"

namespace faltung {
namespace {

/// One uploads, one computes and one downloads.
constexpr int most_lanes = 3;
/// A larger chunk would only delay the first kernel.
constexpr int64_t largest_chunk_bytes = int64_t{256} << 20;

int64_t usable(int64_t memory_bytes) { return memory_bytes / 4 * 3; }

class Planner {
 public:
  Planner(const Stream& stream, const Sizes& sizes, const Arguments& arguments) : stream_(stream), sizes_(sizes) {
    for (const Role role : {Role::Input, Role::Const}) {
      for (const Port& port : stream.interface->ports) {
        for (int axis = 0; port.role == role && axis < std::ssize(port.shape); ++axis)
          consider(port, axis, arguments);
      }
    }
  }

  /// Nothing if no chunks fit. What a chunk needs beside its arrays is known only once it is compiled.
  std::optional<ChunkPlan> plan() const {
    const int64_t room = usable(stream_.memory_bytes);
    for (double growth = 2; !splits_.empty();) {
      const auto share = [&](int lanes) {
        return static_cast<int64_t>(static_cast<double>(room) / growth / lanes);
      };
      const Tiling tiling = tiling_within(share(most_lanes), share(1));
      const int64_t needed = stream_.memory_for(tiling.applied_to(sizes_));
      const bool shares = tiling.bytes <= share(most_lanes), least = tiling.bytes > share(1);
      if (needed * (shares ? most_lanes : 1) <= room || (least && needed <= stream_.memory_bytes))
        return proved(tiling, static_cast<int>(std::clamp<int64_t>(room / needed, 1, most_lanes)));
      if (least) break;
      growth = 1.1 * std::max(growth, static_cast<double>(needed) / static_cast<double>(tiling.bytes));
    }
    return std::nullopt;
  }

  Error refusal(int64_t needed, std::string_view memory, int64_t limit) const {
    return {Fault::Device,
            fmt::format("the program needs {} bytes of {} memory, the limit is {}, and {}{}", needed, memory, limit,
                        splits_.empty() ? "its arrays have no axis to stream along"
                                        : "it cannot be cut into chunks that fit",
                        reason_)};
  }

 private:
  void consider(const Port& port, int axis, const Arguments& arguments) try {
    const auto is_taken = [&](const std::pair<std::string, int>& cut) {
      return std::ranges::any_of(splits_, [&](const Split& split) {
        return split.axes.contains(cut.first) && split.axes.at(cut.first) == cut.second;
      });
    };
    if (port.shape[axis] == 1 || is_taken({port.name, axis})) return;
    Split split = find_split(stream_.module, sizes_, port.name, axis);
    const auto is_on_device = [&](const Argument& argument) {
      return split.axes.contains(argument.name) && !std::holds_alternative<HostView>(argument.value);
    };
    const bool shortens = split.before + split.after + split.around + 1 < port.shape[axis];
    if (shortens && std::ranges::none_of(split.axes, is_taken) && std::ranges::none_of(arguments, is_on_device))
      splits_.push_back(std::move(split));
  } catch (const Error& error) {
    const std::pair importance(element_count(port.shape), port.shape[axis]);
    if (importance > reason_importance_)
      std::tie(reason_, reason_importance_) = std::pair("\n" + std::string(error.what()), importance);
  }

  /// Chunks share the device and stay small, unless their halos would then be most of the work.
  Tiling tiling_within(int64_t shared_bytes, int64_t alone_bytes) const {
    Tiling best;
    for (const int64_t bytes : {std::min(shared_bytes, largest_chunk_bytes),
                                std::min(alone_bytes, 4 * largest_chunk_bytes), alone_bytes}) {
      const Tiling tiling = choose_tiling(stream_.interface->ports, splits_, bytes);
      if (best.bytes == 0 || 1.5 * tiling.cost < best.cost) best = tiling;
    }
    return best;
  }

  /// Each cut is proved on what the earlier ones leave of the arrays.
  std::optional<ChunkPlan> proved(const Tiling& tiling, int lanes) const {
    ChunkPlan plan{.sizes = sizes_, .lanes = lanes};
    for (const Tiling::Axis& axis : tiling.axes) {
      plan.cuts.push_back({axis.split.axes, axis.split.independent(),
                           Cutter(stream_.module, plan.sizes, axis.split).cover(axis.length)});
      plan.sizes[axis.split.size] = axis.length;
      if (plan.cuts.back().chunks.empty()) return std::nullopt;
    }
    return plan;
  }

  const Stream& stream_;
  const Sizes& sizes_;
  std::vector<Split> splits_;
  std::string reason_;  ///< Why the longest axis of the largest array is not among them.
  std::pair<int64_t, int64_t> reason_importance_;
};

}  // namespace

int64_t port_bytes(const Program& program) {
  int64_t bytes = 0;
  for (const Port& port : program.ports) bytes += element_count(port.shape) * bytes_of(port.storage);
  return bytes;
}

bool Stream::is_needed(const Sizes& sizes) const {
  return port_bytes(*interface) > usable(memory_bytes) || memory_for(sizes) > usable(memory_bytes);
}

bool Stream::run(const Sizes& sizes, const Arguments& arguments, const Transfers& transfers) const {
  const bool transferred = transfers.read || transfers.write;
  const auto is_on_host = [](const Argument& argument) { return std::holds_alternative<HostView>(argument.value); };
  if (!transferred && std::ranges::none_of(arguments, is_on_host)) return false;
  const Planner planner(*this, sizes, arguments);
  std::optional<ChunkPlan> plan = planner.plan();
  if (!plan) {
    const int64_t arrays = port_bytes(*interface), needed = arrays > memory_bytes ? arrays : least_memory();
    if (needed > memory_bytes) throw planner.refusal(needed, "device", memory_bytes);
    if (!transferred) return false;
    if (arrays > system::memory_bytes()) throw planner.refusal(arrays, "host", system::memory_bytes());
    plan = {.sizes = sizes};
  }
  run_chunks(*this, *plan, arguments, transfers);
  return true;
}

}  // namespace faltung
