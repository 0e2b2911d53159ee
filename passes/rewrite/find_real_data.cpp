// The real part of ifft(Z) is irfft of the Hermitian part of Z, (Z[k] + conj Z[-k]) / 2. Where Z is a formula of
// the spectra of real data, both of those come from real transforms, and often they are equal.
#include <algorithm>
#include <map>
#include <set>

#include "passes/rewrite/broadcasts.h"
#include "passes/rewrite/graph_passes.h"
#include "passes/rewrite/phases.h"
#include "passes/rewrite/rewrite.h"

namespace faltung {
namespace {

using enum Function;

/// Transforms in one direction, along different axes, each of the one before.
struct Chain {
  AxisSet axes = 0;
  NodeId first = -1;
};

Chain chain_to(const Graph& graph, NodeId id, Basis basis) {
  Chain chain;
  for (const op::Transform* link = nullptr; (link = graph[id].as<op::Transform>()) != nullptr;
       id = graph[id].operands[0]) {
    if (link->basis != basis || (chain.axes & axis_bit(link->axis)) != 0) break;
    chain = {chain.axes | axis_bit(link->axis), id};
  }
  return chain;
}

bool is_cast_of_real(const Graph& graph, const Node& node) {
  return is_map(node, Cast) && is_complex(node.type) && !is_complex(graph[node.operands[0]].type);
}

bool is_real_spectrum(const Graph& graph, NodeId id) {
  const Chain chain = chain_to(graph, id, Basis::Forward);
  return chain.axes != 0 && is_cast_of_real(graph, graph[graph[chain.first].operands[0]]);
}

bool has_no_imaginary_part(Array x) {
  const Node& node = x.node();
  if (const auto* table = node.as<op::Table>())
    return std::ranges::all_of(table->values->numbers, [](auto z) { return z.imag() == 0; });
  return !is_complex(node.type) || is_cast_of_real(*x.graph, node) ||
         (node.as<op::View>() && has_no_imaginary_part(x.operand(0)));
}

/// What the users of a complex value take of it.
enum class Part : uint8_t { RealPart, Magnitude, Whole };

struct Context {
  const Graph& graph;
  std::vector<Phase> phases = phases_of(graph);
  std::vector<int> uses = count_uses(graph);
  std::vector<Part> parts = std::vector<Part>(graph.size());
  std::vector<bool> spectral = std::vector<bool>(graph.size());  ///< It is a formula of the spectrum of real data,
  std::vector<bool> tied = std::vector<bool>(graph.size());      ///< or of any transform that a run does.
  std::vector<Array> replaced = std::vector<Array>(graph.size());
};

/// A value over the bins that a real transform keeps, in their order. It may leave out axes that it repeats along.
struct Halves {
  Array direct;     ///< Z[k]
  Array mirrored;   ///< conj Z[-k]
  Array hermitian;  ///< Their mean.

  bool symmetric() const { return direct.id == mirrored.id; }
};

Halves halves(Array direct, Array mirrored) {
  const bool differ = direct.id != mirrored.id && (is_real(direct.type()) || is_complex(direct.type()));
  return {direct, mirrored, differ ? scale(direct, 0.5) + scale(mirrored, 0.5) : direct};
}

class Halver {
 public:
  /// For each transformed axis, the last of which is halved: the axis of a node, and the index that holds a bin
  /// there, over variable 0.
  using Bins = std::vector<std::pair<int, Index>>;

  explicit Halver(const Context& context) : context_(context), graph_(context.graph) {}

  /// Nothing for a formula that cannot be followed.
  std::optional<Halves> of(NodeId id, const Bins& bins) {
    if (const auto known = results_.find({id, bins}); known != results_.end()) return known->second;
    const Node& node = graph_[id];
    std::optional<Halves> result;
    if (!context_.spectral[id]) {
      if (!context_.tied[id]) result = of_leaf(context_.replaced[id], bins);
    } else if (depth_ < deepest) {
      ++depth_;
      visited.insert(id);
      result = node.as<op::Transform>() ? of_spectrum(id, bins)
               : node.as<op::View>()    ? of_view(node, bins)
               : node.as<op::Map>()     ? of_map(node, bins)
                                        : of_sum(node, bins);
      --depth_;
    }
    return results_[{id, bins}] = result;
  }

  std::set<NodeId> visited;

 private:
  static Shape halved(Shape shape, const Bins& bins) {
    shape[bins.back().first] = shape[bins.back().first] / 2 + 1;
    return shape;
  }

  static Halves each(const Halves& x, const std::function<Array(Array)>& linear) {
    return {linear(x.direct), linear(x.mirrored), linear(x.hermitian)};
  }

  static Halves of_leaf(Array x, const Bins& bins) {
    const Shape whole = x.shape();
    x = without_repeats(x);
    Shape shape = halved(whole, bins);
    for (int axis = 0; axis < x.rank(); ++axis) shape[axis] = std::min(shape[axis], x.extent(axis));
    const auto at_bins = [&](int sign) {
      Indices at = coordinates_of(shape);
      for (const auto& [axis, index] : bins)
        at[axis] = x.extent(axis) == 1 ? 0 : index.substitute(0, at[axis] * sign % whole[axis]);
      return view(x, shape, at);
    };
    return halves(at_bins(1), has_no_imaginary_part(x) ? at_bins(-1) : conj(at_bins(-1)));
  }

  std::optional<Halves> of_spectrum(NodeId id, const Bins& bins) {
    const Chain chain = chain_to(graph_, id, Basis::Forward);
    AxisSet axes = 0;
    for (const auto& [axis, index] : bins) {
      if (index != coordinates_of({graph_[id].shape[axis]})[0]) return std::nullopt;
      axes |= axis_bit(axis);
    }
    if (axes != chain.axes) return std::nullopt;
    for (NodeId link = id; link != chain.first; link = graph_[link].operands[0])
      visited.insert(graph_[link].operands[0]);
    const Array data = context_.replaced[graph_[graph_[chain.first].operands[0]].operands[0]];
    Array spectrum = transform(cast(data, real_of(graph_[id].type)), Basis::RealForward, bins.back().first);
    for (size_t i = bins.size() - 1; i-- > 0;) spectrum = transform(spectrum, Basis::Forward, bins[i].first);
    return halves(spectrum, spectrum);
  }

  std::optional<Halves> of_view(const Node& node, const Bins& bins) {
    const Shape source = graph_[node.operands[0]].shape, shape = halved(node.shape, bins);
    const Indices own = coordinates_of(shape);
    Indices at = node.as<op::View>()->at;
    if (!node.as<op::View>()->guard.empty()) return std::nullopt;
    Bins below;
    for (const auto& [axis, index] : bins) {
      const auto moves = [axis = axis](const Index& place) { return place.depends_on(axis); };
      const auto place = static_cast<int>(std::ranges::find_if(at, moves) - at.begin());
      if (std::ranges::count_if(at, moves) != 1 || at[place].variables().size() != 1 ||
          source[place] != node.shape[axis])
        return std::nullopt;
      below.emplace_back(place, at[place].substitute([&bin = index](int) { return &bin; }));
      at[place] = own[axis];
    }
    const std::optional<Halves> x = of(node.operands[0], below);
    if (!x) return std::nullopt;
    return each(*x, [&](Array part) { return view(broadcast_to(part, halved(source, below)), shape, at); });
  }

  /// The sign of an imaginary part that is zero would tell the two sides apart, as in the `angle` of the zero bin.
  std::optional<Halves> of_map(const Node& node, const Bins& bins) {
    const Function function = node.as<op::Map>()->function;
    if (function == Imag || function == Complex) return std::nullopt;
    std::vector<Halves> operands;
    for (const NodeId operand : node.operands) {
      const std::optional<Halves> x = of(operand, bins);
      if (!x) return std::nullopt;
      operands.push_back(*x);
    }
    const auto apply = [&](Array Halves::*part) {
      std::vector<Array> parts;
      parts.reserve(operands.size());
      for (const Halves& operand : operands) parts.push_back(operand.*part);
      return function == Cast ? cast(parts[0], node.type) : map(function, parts);
    };
    Halves result = halves(apply(&Halves::direct), apply(&Halves::mirrored));
    // The mean then goes to the filter, where setup may take it.
    const bool linear = function == Add || function == Sub || function == Neg || function == Conj ||
                        (function == Mul && operands[0].symmetric()) ||
                        ((function == Mul || function == Div) && operands[1].symmetric());
    if (linear && is_complex(node.type)) result.hermitian = apply(&Halves::hermitian);
    return result;
  }

  std::optional<Halves> of_sum(const Node& node, const Bins& bins) {
    const AxisSet summed = axis_set(node.as<op::Reduce>()->axes);
    const auto is_summed = [&](const auto& bin) { return (summed & axis_bit(bin.first)) != 0; };
    const std::optional<Halves> x =
        std::ranges::any_of(bins, is_summed) ? std::nullopt : of(node.operands[0], bins);
    if (!x) return std::nullopt;
    return each(*x, [&](Array part) {
      return sum_over(broadcast_to(part, halved(graph_[node.operands[0]].shape, bins)), summed);
    });
  }

  static constexpr int deepest = 200;

  const Context& context_;
  const Graph& graph_;
  std::map<std::pair<NodeId, Bins>, std::optional<Halves>> results_;
  int depth_ = 0;
};

bool scales(const Graph& graph, const Node& node) {
  NodeId factor = is_map(node, Mul) ? node.operands[1] : -1;
  if (factor >= 0 && graph[factor].as<op::View>() && graph[factor].as<op::View>()->guard.empty())
    factor = graph[factor].operands[0];
  const auto* table = factor >= 0 && graph[factor].shape.empty() ? graph[factor].as<op::Table>() : nullptr;
  return table != nullptr && is_complex(node.type) && table->values->numbers[0].imag() == 0;
}

Context study(const Graph& graph) {
  Context context{graph};
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    const bool sums = node.as<op::Reduce>() && node.as<op::Reduce>()->reduction == Reduction::Sum;
    const bool follows = node.as<op::Map>() || node.as<op::View>() || sums;
    const auto any = [&](const std::vector<bool>& flags) {
      return follows && std::ranges::any_of(node.operands, [&](NodeId operand) { return flags[operand]; });
    };
    context.spectral[id] = is_real_spectrum(graph, id) || any(context.spectral);
    context.tied[id] = (node.as<op::Transform>() && !context.phases[id].setup) || any(context.tied);
  }
  for (const Output& output : graph.outputs) context.parts[output.value] = Part::Whole;
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    const Node& node = graph[id];
    const Part part = is_map(node, Real)                           ? Part::RealPart
                      : is_map(node, Abs) || is_map(node, Abs2)    ? Part::Magnitude
                      : node.as<op::View>() || scales(graph, node) ? context.parts[id]
                                                                   : Part::Whole;
    for (const NodeId operand : node.operands) context.parts[operand] = std::max(context.parts[operand], part);
  }
  return context;
}

/// The real inverse in place of the one that ends at `id`, and the nodes of the old spectra that it does without.
std::optional<Array> real_inverse(const Context& context, NodeId id, std::set<NodeId>& spared) {
  const Graph& graph = context.graph;
  const Chain chain = chain_to(graph, id, Basis::Inverse);
  if (chain.axes == 0 || context.parts[id] == Part::Whole || !context.spectral[graph[chain.first].operands[0]])
    return std::nullopt;
  for (NodeId link = id; link != chain.first; link = graph[link].operands[0]) {
    if (context.uses[graph[link].operands[0]] > 1) return std::nullopt;
  }
  Halver::Bins bins;
  for (const int axis : axes_in(chain.axes)) bins.emplace_back(axis, coordinates_of({graph[id].shape[axis]})[0]);
  const int last = bins.back().first;
  const int64_t n = graph[id].shape[last];
  // A real transform of odd length does the work of a complex one.
  Halver halver(context);
  const std::optional<Halves> spectrum =
      n % 2 == 0 && n > 2 ? halver.of(graph[chain.first].operands[0], bins) : std::nullopt;
  if (!spectrum || (context.parts[id] == Part::Magnitude && !spectrum->symmetric())) return std::nullopt;
  spared = std::move(halver.visited);
  spared.insert(chain.first);
  Array x = broadcast_to(spectrum->hermitian, with_extent(graph[id].shape, last, n / 2 + 1));
  for (size_t i = bins.size() - 1; i-- > 0;) x = transform(x, Basis::Inverse, bins[i].first);
  return cast(transform(x, Basis::RealInverse, last, n), graph[id].type);
}

/// What takes a real result, without making it complex first.
Array stay_real(Array x) {
  const Node node = x.node();
  if (node.operands.empty() || !is_cast_of_real(*x.graph, x.operand(0).node())) return x;
  const Array data = x.operand(0).operand(0);
  if (node.as<op::View>()) return cast(with_operands(*x.graph, node, {data}), node.type);
  if (scales(*x.graph, node)) return cast(scale(data, literal_value(x.operand(1))->real()), node.type);
  return is_map(node, Real) ? data : is_map(node, Abs) ? map(Abs, {data}) : is_map(node, Abs2) ? data * data : x;
}

}  // namespace

Graph find_real_data(const Graph& graph) {
  Context context = study(graph);
  for (std::set<NodeId> refused;;) {
    std::map<NodeId, std::set<NodeId>> spared;  // By inverse.
    std::vector<bool> made_real(graph.size()), gone(graph.size());
    Graph result = rewrite(graph, [&](Array x, NodeId id) {
      std::set<NodeId> nodes;
      const std::optional<Array> inverse = refused.contains(id) ? std::nullopt : real_inverse(context, id, nodes);
      for (const NodeId node : nodes) gone[node] = true;
      if (inverse) spared[id] = std::move(nodes);
      const bool follows = !graph[id].operands.empty() && made_real[graph[id].operands[0]];
      made_real[id] = inverse || (follows && is_complex(x.type()));
      return context.replaced[id] = inverse ? *inverse : follows ? stay_real(x) : x;
    });
    // A run that still needs a complex spectrum would gain nothing by making the real one too.
    std::vector<bool> needed(graph.size());
    for (const Output& output : graph.outputs) needed[output.value] = true;
    for (NodeId id = graph.size() - 1; id >= 0; --id) {
      for (const NodeId operand : graph[id].operands)
        needed[operand] = needed[operand] || !gone[id] || (needed[id] && context.spectral[id]);
    }
    const size_t known = refused.size();
    for (const auto& [inverse, nodes] : spared) {
      const auto stays = [&](NodeId id) {
        return needed[id] && context.spectral[id] && graph[id].as<op::Transform>() && !context.phases[id].setup;
      };
      if (std::ranges::any_of(nodes, stays)) refused.insert(inverse);
    }
    if (refused.size() == known) return result;
  }
}

}  // namespace faltung
