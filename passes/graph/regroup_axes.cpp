// A transform takes a kernel for each axis, though a workgroup can hold far more than one line, and long columns
// far less. This pass moves the border between the kernels to wherever they fit best.
#include <fmt/format.h>

#include <algorithm>

#include "compiler/arithmetic.h"
#include "compiler/pieces.h"
#include "passes/costs.h"
#include "passes/graph/chains.h"
#include "passes/graph/channels.h"
#include "passes/graph/four_step.h"
#include "passes/graph/graph_passes.h"
#include "passes/graph/phases.h"
#include "passes/graph/planes.h"
#include "passes/graph/regions.h"
#include "passes/graph/rewrite.h"

namespace faltung {
namespace {

constexpr int64_t largest_prime = 13;

/// Rows that a plane takes as contiguous may then be anything but.
bool transposes(const Graph& graph, const Options& options) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    const auto* view = node.as<op::View>();
    if (view == nullptr || view->at.empty() || node.shape.empty() || node.shape.back() == 1) continue;
    const auto along_rows = [&](const Index& index) { return index.depends_on(node.rank() - 1); };
    if (!view->at.back().is_constant() && !along_rows(view->at.back()) && std::ranges::any_of(view->at, along_rows))
      return true;
  }
  return std::ranges::any_of(options.placements, [](const auto& named) {
    return !named.second.strides.empty() && named.second.strides.back() > most_channels;
  });
}

/// A plane's rows lie far apart, and so in more of the pieces of a split array than a kernel may bind.
bool is_short_of_bindings(const Graph& graph, const Options& options) {
  int64_t cuts = 0;
  for (const Port& port : graph.ports)
    cuts += ceil_div(element_count(port.shape) * bytes_of(port.storage), piece_bytes(options.limits)) - 1;
  for (const auto& [name, placement] : options.placements)
    cuts += std::max<int64_t>(std::ssize(placement.pieces) - 1, 0);
  return 4 * cuts > options.limits.max_bindings;
}

Volume volume_of(const Graph& graph, const Chain& chain) {
  const Node& row = graph[chain.links[0]];
  const Node& column = graph[chain.links[1]];
  const Shape& shape = column.shape;
  const bool deep = chain.links.size() == 3;
  return {.items = {shape.begin(), shape.end() - std::ssize(chain.links)},
          .deep = deep,
          .z = deep ? shape.end()[-3] : 1,
          .y = shape.end()[-2],
          .samples = (chain.outwards ? graph[row.operands[0]] : row).shape.back(),
          .bins = shape.back(),
          .type = column.type,
          .row_basis = row.as<op::Transform>()->basis,
          .column_basis = column.as<op::Transform>()->basis,
          .paired = chain.paired};
}

/// Chooses the rows of the first plane.
class Planner {
 public:
  Planner(const Volume& volume, bool outwards, const Options& options)
      : v_(volume),
        outwards_(outwards),
        vintage_(options.tuning.vintage),
        capacity_(tile_capacity(volume.type, options.limits)) {}

  /// Nothing if a kernel for each axis is as good. `alone` says that no transform but its pair would share one of
  /// those, and that they could skip no rows.
  std::optional<int64_t> rows(bool alone) const {
    const bool even = !v_.real() || v_.samples % 2 == 0;
    if (!even || v_.width() < 2 || v_.y < 2 || largest_prime_factor(v_.z * v_.y * v_.width()) > largest_prime)
      return std::nullopt;
    if (v_.z == 1 && whole_plane_fits()) return v_.y;
    // Starting on the caller's spectrum, the second plane reads the first's result across.
    if (!outwards_ && !v_.paired && !is_small_volume()) return std::nullopt;
    if (v_.z > 1 || v_.y > capacity_ / 4) return balanced();
    if (!alone) return std::nullopt;
    return v_.paired ? for_short_columns() : for_wide_columns();
  }

 private:
  /// Its time goes by the number of dispatches.
  bool is_small_volume() const {
    return vintage_ >= Vintage::Ninth && v_.z > 1 && element_count(v_.items) * v_.z * v_.y * v_.width() <= 3 << 16;
  }

  /// Past this, the caller's real spectrum is stored sooner by a kernel for each axis.
  int64_t most_load() const {
    const bool uneven = v_.z > 1 && largest_prime_factor(v_.z * v_.y * v_.width()) > 2;
    return vintage_ >= Vintage::Ninth && v_.real() && !v_.paired && uneven ? capacity_ * 2 / 3 : capacity_;
  }

  /// A few large planes would leave most of the device idle.
  bool whole_plane_fits() const {
    constexpr int64_t enough_planes = 64;
    const int64_t most = element_count(v_.items) < enough_planes ? capacity_ / 4
                         : v_.real()                             ? capacity_ / 2
                                                                 : capacity_;
    return v_.y * v_.width() <= most;
  }

  /// The elements that a workgroup holds for the first plane, and for the second. Columns are read a sector
  /// abreast. Long ones inside a convolution take half a sector, which two of the first planes then share, and
  /// those of the caller's real spectrum a cache line, since its rows are not aligned.
  std::pair<int64_t, int64_t> tiles(int64_t rows) const {
    const int64_t first = rows * v_.width(), second = v_.z * v_.y / rows;
    if (!v_.paired) return {first, second * (v_.real() ? 16 : 4)};
    if (second <= capacity_ / 16) return {first, 4 * second};
    return {v_.z > 1 ? 2 * first : first, 2 * second};
  }

  /// A real transform holds a mirrored copy too.
  std::optional<int64_t> balanced() const {
    std::vector<int64_t> choices = divisors(v_.y);
    const auto load = [&](int64_t rows) {
      const auto [first, second] = tiles(rows);
      return std::pair(std::max(v_.real() ? 2 * first : first, second), second);
    };
    std::erase_if(choices, [&](int64_t rows) {
      const bool takes_a_kernel = v_.z == 1 && v_.y / rows > capacity_ / 4;
      return load(rows).first > most_load() || takes_a_kernel;
    });
    return choices.empty() ? std::nullopt : std::optional(std::ranges::min(choices, {}, load));
  }

  /// Shorter columns leave room for more of them abreast.
  std::optional<int64_t> for_wide_columns() const {
    if ((v_.real() ? 16 : 8) * v_.y <= capacity_) return std::nullopt;
    for (const int64_t rows : {4, 2}) {
      if (v_.y % rows == 0 && (v_.real() ? 4 : 2) * rows * v_.width() <= capacity_) return rows;
    }
    return std::nullopt;
  }

  /// The middle kernel of a filter does twice the arithmetic of those beside it, which have time to spare once the
  /// data outgrow the device's cache.
  std::optional<int64_t> for_short_columns() const {
    constexpr int64_t cached_elements = 4 << 20;
    if (v_.y <= 256 || element_count(v_.items) * v_.y * v_.width() < cached_elements) return std::nullopt;
    for (const int64_t rows : {6, 5, 4}) {
      if (v_.y % rows == 0 && (v_.real() ? 8 : 4) * rows * v_.width() <= capacity_) return rows;
    }
    return std::nullopt;
  }

  const Volume& v_;
  bool outwards_;
  Vintage vintage_;
  int64_t capacity_;
};

std::string describe(const Volume& v, int64_t rows) {
  const std::string plane = fmt::format("{} x {}", v.y, v.samples);
  if (v.z > 1)
    return fmt::format("{} x {}: planes of {} x {} and {} x {}, since each fits a workgroup", v.z, plane, rows,
                       v.samples, v.z, v.y / rows);
  if (rows == v.y) return plane + ": one plane, since it fits a workgroup";
  return fmt::format("{}: planes of {} rows, to leave columns of {}", plane, rows, v.y / rows);
}

class Regrouper {
 public:
  Regrouper(const Graph& graph, const Options& options, Choices& choices)
      : graph_(graph), options_(options), choices_(choices), chains_(find_chains(graph)) {}

  Array visit(Array x, NodeId id) {
    const auto found = chains_.find(id);
    if (found == chains_.end() || found->second.mixed) return x;
    return found->second.links.size() == 1 ? split_line(x, found->second) : form_planes(x, found->second);
  }

 private:
  bool is_alone(const Chain& chain, const Volume& volume) const {
    if (chain.paired) return options_.tuning.vintage >= Vintage::Third && is_dense_filter(volume.y);
    return chains_.size() == 1 && count(nonzero_regions(graph_)[chain.links[0]].end()[-2]) == volume.y;
  }

  /// Whether a run has just one pair of 2-D chains, in no loop, with no rows of padding and none thrown away.
  bool is_dense_filter(int64_t rows) const {
    const auto in_run = [&](const auto& entry) { return !phases_[entry.first].setup; };
    if (std::ranges::count_if(chains_, in_run) != 2) return false;
    return std::ranges::all_of(chains_, [&](const auto& entry) {
      const Chain& chain = entry.second;
      if (!in_run(entry)) return true;
      if (chain.links.size() != 2 || phases_[entry.first].loop >= 0) return false;
      const std::vector<Region> regions = chain.outwards ? nonzero_regions(graph_) : needed_regions(graph_);
      return count(regions[chain.links[0]].end()[-2]) == rows;
    });
  }

  /// Any other long transform in a run is split in the middle, and could then share no kernel with these.
  bool long_lines_are_paired() const {
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const auto* transform = graph_[id].as<op::Transform>();
      if (transform == nullptr || phases_[id].setup) continue;
      const auto chain = chains_.find(id);
      const bool paired = chain != chains_.end() && chain->second.paired && !chain->second.mixed;
      if (!paired && graph_[id].shape[transform->axis] > tile_capacity(graph_[id].type, options_.limits))
        return false;
    }
    return true;
  }

  Array form_planes(Array x, const Chain& chain) {
    const Volume v = volume_of(graph_, chain);
    const std::optional<int64_t> rows = Planner(v, chain.outwards, options_).rows(is_alone(chain, v));
    if (!rows) return x;
    note(choices_, describe(v, *rows));
    for (size_t i = 0; i < chain.links.size(); ++i) x = x.operand(0);
    return chain.outwards ? planes_outwards(x, v, *rows) : planes_inwards(x, v, *rows);
  }

  /// Inside a convolution the second half of a four-step runs along memory. It can take the larger share, and leave
  /// short columns.
  Array split_line(Array x, const Chain& chain) {
    const int64_t n = x.shape().back(), longest = longest_line(x.type(), false, options_.limits);
    const int64_t n1 = n / longest;
    const bool splits = n % longest == 0 && n1 > 64 && n1 <= longest && largest_prime_factor(n) <= largest_prime;
    if (!chain.paired || !splits || !long_lines_are_paired_) return x;
    note(choices_, four_step_choice(n, n1));
    return four_step(x.operand(0), x.rank() - 1, !chain.outwards, n1, [](Array y, int axis, bool inverse) {
      return transform(y, inverse ? Basis::Inverse : Basis::Forward, axis);
    });
  }

  const Graph& graph_;
  const Options& options_;
  Choices& choices_;
  std::map<NodeId, Chain> chains_;
  std::vector<Phase> phases_ = phases_of(graph_);
  bool long_lines_are_paired_ = long_lines_are_paired();
};

}  // namespace

Graph regroup_axes(const Graph& graph, const Options& options, Choices& choices) {
  if (options.tuning.vintage < Vintage::Second || transposes(graph, options) ||
      is_short_of_bindings(graph, options))
    return graph;
  Regrouper regrouper(graph, options, choices);
  return separate_channels(rewrite(graph, [&](Array x, NodeId id) { return regrouper.visit(x, id); }));
}

}  // namespace faltung
