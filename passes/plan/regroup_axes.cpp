// A transform takes a kernel for each axis, though a workgroup can hold far more than one line, and long columns
// far less. This pass moves the border between the kernels to wherever they fit best.
#include <fmt/format.h>

#include <algorithm>

#include "base/arithmetic.h"
#include "passes/costs.h"
#include "passes/plan/channels.h"
#include "passes/plan/plan_passes.h"
#include "passes/plan/plane_rows.h"
#include "passes/rewrite/chains.h"
#include "passes/rewrite/clusters.h"
#include "passes/rewrite/phases.h"
#include "passes/rewrite/regions.h"
#include "passes/rewrite/rewrite.h"
#include "passes/rewrite/signals.h"

namespace faltung {
namespace {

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
      : graph_(graph),
        options_(options),
        choices_(choices),
        clusters_(graph, options),
        chains_(find_chains(graph)) {
    for (const Meeting& meeting : find_meetings(graph, chains_)) plan_together(meeting);
  }

  Array visit(Array x, NodeId id) {
    const auto found = chains_.find(id);
    if (found == chains_.end() || found->second.mixed || !clusters_.of(id).plain_rows) return x;
    return found->second.links.size() == 1 ? x : form_planes(x, found->second);
  }

 private:
  struct Cut {
    std::optional<int64_t> rows;  ///< Of the first plane. Nothing for a kernel for each axis.
    bool transposing = false;
  };

  /// The chains of a meeting are all cut alike, so that they share a kernel.
  void plan_together(const Meeting& meeting) {
    const Chain& first = chains_.at(meeting.inverses[0]);
    const auto is_mixed = [&](NodeId id) { return chains_.at(id).mixed || chains_.at(id).summed; };
    if (meeting.mixed || first.links.size() == 1 || std::ranges::any_of(meeting.forwards, is_mixed)) return;
    Volume v = volume_of(graph_, first);
    v.transposing = true;
    v.together = std::ssize(meeting.inverses);
    const auto rows = has_padding(meeting) ? std::nullopt : plane_rows(v, false, false, pricer_);
    if (v.z == 1 && !(rows && is_worth_transposing(v, *rows))) return;
    // A forward that could not join the kernel would read its signal across.
    const bool joins =
        rows && !meeting.open && v.together * *rows * v.width() <= fragment_capacity(v.type, options_);
    for (const NodeId id : meeting.inverses) cuts_[id] = {rows, true};
    for (const NodeId id : meeting.forwards) cuts_[id] = {rows, joins};
  }

  /// A kernel for each axis can skip the lines of zeros.
  bool has_padding(const Meeting& meeting) const {
    return std::ranges::any_of(meeting.inverses, [&](NodeId id) {
      const NodeId spectrum = graph_[id].operands[0];
      return !std::ranges::equal(nonzero_[spectrum], graph_[spectrum].shape, {}, count);
    });
  }

  /// Paired chains are cut as suits the one with the most items, so that they share a kernel.
  Cut cut_of(const Chain& chain, Volume v) {
    if (const auto planned = cuts_.find(chain.last()); planned != cuts_.end()) return planned->second;
    for (const NodeId id : clusters_.of(chain.last()).transforms) {
      if (!chain.paired || !chains_.contains(id) || chains_.at(id).links.size() != chain.links.size()) continue;
      v.items = std::ranges::max(v.items, volume_of(graph_, chains_.at(id)).items, {}, element_count);
    }
    return {plane_rows(v, chain.outwards, is_alone(chain, v), pricer_)};
  }

  /// As `plane_rows` means it: in no loop, with no rows of padding and none thrown away.
  bool is_alone(const Chain& chain, const Volume& volume) const {
    const Cluster& cluster = clusters_.of(chain.last());
    std::vector<const Chain*> all;
    for (const NodeId id : cluster.transforms) {
      if (chains_.contains(id)) all.push_back(&chains_.at(id));
    }
    if (cluster.setup || all.size() != (chain.paired ? 2 : 1)) return false;
    const auto is_dense = [&](const Chain& other, const std::vector<Region>& regions) {
      return count(regions[other.links[0]].end()[-2]) == volume.y;
    };
    if (!chain.paired) return is_dense(chain, nonzero_);
    return std::ranges::all_of(all, [&](const Chain* other) {
      return other->links.size() == 2 && phases_[other->last()].loop < 0 &&
             is_dense(*other, other->outwards ? nonzero_ : needed_);
    });
  }

  Array form_planes(Array x, const Chain& chain) {
    Volume v = volume_of(graph_, chain);
    const auto [rows, transposing] = cut_of(chain, v);
    if (!rows || (chain.summed && (v.z > 1 || *rows != v.y))) return x;
    v.transposing = transposing;
    note(choices_, describe(v, *rows));
    for (size_t i = 0; i < chain.links.size(); ++i) x = x.operand(0);
    return chain.outwards ? planes_outwards(x, v, *rows) : planes_inwards(x, v, *rows);
  }

  const Graph& graph_;
  const Options& options_;
  Choices& choices_;
  Pricer pricer_{options_};
  Clusters clusters_;
  std::map<NodeId, Chain> chains_;
  std::map<NodeId, Cut> cuts_;  ///< By chain, where a meeting decides.
  std::vector<Phase> phases_ = phases_of(graph_);
  std::vector<Region> nonzero_ = nonzero_regions(graph_);
  std::vector<Region> needed_ = needed_regions(graph_);
};

}  // namespace

Graph regroup_axes(const Graph& graph, const Options& options, Choices& choices) {
  Regrouper regrouper(graph, options, choices);
  return separate_channels(rewrite(graph, [&](Array x, NodeId id) { return regrouper.visit(x, id); }), options);
}

}  // namespace faltung
