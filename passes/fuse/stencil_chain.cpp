#include "passes/fuse/stencil_chain.h"

#include <algorithm>
#include <numeric>

#include "ir/solve.h"
#include "passes/accesses.h"
#include "passes/costs.h"

namespace faltung {
namespace {

using namespace kernel;

/// These bound the compiler's own time.
constexpr size_t most_layers = 16;
constexpr int most_halvings = 256;

Interval hull(Interval a, Interval b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

int64_t extent_along(const Shape& shape, int axis) { return axis < 0 ? 1 : shape[axis]; }

/// How far an index is from the coordinate that it follows.
struct Offsets {
  Interval range;
  bool wraps = false;
  Interval usual;  ///< Away from the ends.
};

/// Halves the lines until each clamp, reflection and wrap falls away. A step of over half of `period` is a shorter
/// one round the end.
std::optional<Offsets> offsets_of(const Index& index, int id, int64_t extent, int64_t period) {
  std::optional<Offsets> all;
  int64_t longest = 0;
  std::vector<Interval> pending{{0, extent - 1}};
  for (int halvings = 0; !pending.empty();) {
    const Interval lines = pending.back();
    pending.pop_back();
    const Index line = Index::variable(id, lines), offset = index.substitute(id, line) - line;
    if (!is_affine(offset)) {
      if (++halvings > most_halvings) return std::nullopt;
      const int64_t middle = lines.low + lines.size() / 2;
      pending.insert(pending.end(), {{lines.low, middle - 1}, {middle, lines.high}});
      continue;
    }
    const bool wraps = period == extent && offset.is_constant() && 2 * std::abs(offset.offset()) > period;
    const Interval range = (wraps ? (offset + period / 2) % period - period / 2 : offset).bounds();
    all = all ? Offsets{hull(all->range, range), all->wraps || wraps, all->usual} : Offsets{range, wraps};
    if (lines.size() > longest) std::tie(longest, all->usual) = std::pair(lines.size(), range);
  }
  return all;
}

/// How a load moves with a picture's pixel: the axis that follows each side, and by what offsets.
struct Tap {
  PictureAxes axes;
  std::array<Offsets, 2> offsets{};
};

/// For one element. A product and the sum that takes it are one instruction, a guard goes with its load, and the
/// weights serve a whole block.
double instructions_for(const Layer& layer) {
  const Kernel& kernel = *layer.kernel;
  const auto moves = [&](const Index& index) {
    return std::ranges::any_of(layer.axes.sides,
                               [&](int axis) { return axis >= 0 && index.depends_on(line_id(axis)); });
  };
  std::vector<bool> varies(kernel.expressions.size());
  double products = 0, sums = 0, others = 0;
  for (const int id : kernel.reachable(layer.values)) {
    const Expression& x = kernel.expressions[id];
    varies[id] = std::ranges::any_of(indices_of(x.operation), moves) ||
                 std::ranges::any_of(x.operands, [&](int operand) -> bool { return varies[operand]; });
    if (!varies[id]) continue;
    const auto* map = x.as<op::Map>();
    if (x.as<op::Root>()) others += function_cost(Function::Cos, x.type);
    if (map == nullptr || kernel.expressions[x.operands[0]].as<Test>()) continue;
    const bool adds = map->function == Function::Add || map->function == Function::Sub;
    (adds ? sums : map->function == Function::Mul ? products : others) += function_cost(map->function, x.type);
  }
  return std::max(products, sums) + others;
}

class Study {
 public:
  explicit Study(const Sequence& sequence) : sequence_(sequence) {}

  std::optional<StencilChain> run(const std::vector<const Kernel*>& kernels, int row_axis) && {
    for (const Kernel* kernel : std::span(kernels).subspan(1)) {
      for (const kernel::Step& step : kernel->steps) makers_[step.as<Store>()->tensor] = {kernel, step.values[0]};
    }
    Layer last{kernels[0], {}, picture_axes(kernels[0]->lines)};
    last.axes.sides[0] = row_axis;
    for (const kernel::Step& step : last.kernel->steps)
      last.values.insert(last.values.end(), step.values.begin(), step.values.end());
    for (int axis = 0; axis < std::ssize(last.kernel->lines); ++axis)
      last.others.push_back(last.kernel->line(axis));
    layers_.push_back({std::move(last)});
    for (const Kernel* kernel : kernels) {
      for (size_t i = 0; i < layers_.size(); ++i) {
        if (layers_[i].layer.kernel != kernel) continue;
        order_.push_back(static_cast<int>(i));
        if (!follow_loads(order_.back())) return std::nullopt;
      }
    }
    return finish();
  }

 private:
  struct Source {
    StencilSource source;
    std::array<Interval, 2> reach;
  };

  struct Found {
    Layer layer;
    int depth = 0;
    bool by_pixels = false;         ///< Its channels are not just neighbours in a row.
    std::map<int, Source> sources;  ///< By tensor.
  };

  /// The short axis that follows the reader's channels, or else a short last one.
  int channels_of(const Layer& reader, const Load& load, std::array<int, 2> sides) const {
    const Shape& shape = sequence_.tensors[load.tensor].shape;
    int channels = picture_axes(shape).channels;
    for (int axis = 0; axis < std::ssize(shape) && reader.axes.channels >= 0; ++axis) {
      if (shape[axis] <= most_channels && load.at[axis].depends_on(line_id(reader.axes.channels))) channels = axis;
    }
    return channels == sides[0] || channels == sides[1] ? -1 : channels;
  }

  /// Nothing unless each side is followed by one axis alone.
  std::optional<Tap> tap_of(const Layer& layer, const Load& load) {
    Tap tap;
    for (const int side : {0, 1}) {
      const int own = layer.axes.sides[side];
      if (own < 0) continue;
      const auto follows = [&](const Index& index) { return index.depends_on(line_id(own)); };
      const auto index = std::ranges::find_if(load.at, follows);
      if (std::ranges::count_if(load.at, follows) != 1 || index->variables().size() > 1) return std::nullopt;
      tap.axes.sides[side] = static_cast<int>(index - load.at.begin());
      const int64_t extent = layer.kernel->lines[own],
                    period = sequence_.tensors[load.tensor].shape[tap.axes.sides[side]];
      const auto [known, fresh] = offsets_.try_emplace({*index, extent, period});
      if (fresh) known->second = offsets_of(*index, line_id(own), extent, period);
      if (!known->second) return std::nullopt;
      tap.offsets[side] = *known->second;
    }
    tap.axes.channels = channels_of(layer, load, tap.axes.sides);
    return tap;
  }

  bool follow_loads(int reader) {
    const Kernel& kernel = *layers_[reader].layer.kernel;
    for (const int id : kernel.reachable(layers_[reader].layer.values)) {
      const auto* load = kernel.expressions[id].as<Load>();
      if (load == nullptr) continue;
      const std::optional<Tap> tap = tap_of(layers_[reader].layer, *load);
      if (tap) count_tap(layers_[reader], *load, *tap);
      if (!makers_.contains(load->tensor)) continue;
      const std::optional<int> layer = tap ? layer_for(layers_[reader], *load, *tap) : std::nullopt;
      if (!layer) return false;
      layers_[reader].layer.reads[id] = *layer;
    }
    return true;
  }

  void count_tap(Found& reader, const Load& load, const Tap& tap) const {
    const Tensor& tensor = sequence_.tensors[load.tensor];
    const int channels = tap.axes.channels, own = reader.layer.axes.channels;
    const bool held = makers_.contains(load.tensor);
    const Source first{{.taps = 0,
                        .channels = extent_along(tensor.shape, channels),
                        .bytes = bytes_of(tensor.storage),
                        .held = held,
                        .across = !held && tap.axes.sides[1] != picture_axes(tensor.shape).sides[1]},
                       {tap.offsets[0].usual, tap.offsets[1].usual}};
    auto& [source, reach] = reader.sources.try_emplace(load.tensor, first).first->second;
    ++source.taps;
    for (const int side : {0, 1}) {
      reach[side] = hull(reach[side], tap.offsets[side].usual);
      source.span[side] = reach[side].size() - 1;
    }
    reader.by_pixels = reader.by_pixels || source.span[1] > 0 || channels < 0 || own < 0 ||
                       load.at[channels] != reader.layer.kernel->line(own);
  }

  /// Finds or adds the layer that a load reads, and widens its reach.
  std::optional<int> layer_for(const Found& found, const Load& load, const Tap& tap) {
    const Layer& reader = found.layer;
    const auto [kernel, value] = makers_.at(load.tensor);
    Layer layer{kernel, {value}, tap.axes, load.at};
    for (int axis = 0; axis < std::ssize(load.at); ++axis) {
      Index& index = layer.others[axis];
      if (axis == tap.axes.sides[0] || axis == tap.axes.sides[1] || axis == layer.axes.channels) index = 0;
      const auto varies = [&](int id) { return id >= value_id(0) || id == line_id(reader.axes.channels); };
      if (std::ranges::any_of(index.variables(), varies)) return std::nullopt;
      index = index.substitute([&](int id) { return &reader.others[id - line_id(0)]; });
    }
    for (const int side : {0, 1}) {
      const auto [range, wraps, usual] = tap.offsets[side];
      if (reader.wraps[side] &&
          kernel->lines[tap.axes.sides[side]] != reader.kernel->lines[reader.axes.sides[side]])
        return std::nullopt;
      layer.reach[side] = {reader.reach[side].low + range.low, reader.reach[side].high + range.high};
      layer.wraps[side] = wraps || reader.wraps[side];
    }
    return add(std::move(layer), found.depth + 1);
  }

  std::optional<int> add(Layer layer, int depth) {
    const auto known = std::ranges::find_if(layers_, [&](const Found& x) {
      return x.layer.kernel == layer.kernel && x.layer.values == layer.values && x.layer.axes == layer.axes &&
             x.layer.others == layer.others;
    });
    if (known == layers_.end()) {
      layers_.push_back({std::move(layer), depth});
      return layers_.size() <= most_layers ? std::optional(static_cast<int>(layers_.size()) - 1) : std::nullopt;
    }
    for (const int side : {0, 1}) {
      known->layer.reach[side] = hull(known->layer.reach[side], layer.reach[side]);
      known->layer.wraps[side] = known->layer.wraps[side] || layer.wraps[side];
    }
    known->depth = std::max(known->depth, depth);
    return static_cast<int>(known - layers_.begin());
  }

  /// Layers share a stage if this is the same.
  static std::tuple<int, int64_t, Type> kind_of(const Found& found) {
    const Layer& layer = found.layer;
    return {found.depth, extent_along(layer.kernel->lines, layer.axes.channels),
            layer.kernel->expressions[layer.values[0]].type};
  }

  /// The elements that make a wide access, or a word of narrow ones. Only those of aligned rows are worth it.
  static int64_t unit_of(const Layer& layer, int64_t channels, int bytes) {
    const int64_t unit = std::clamp(16 / bytes, 1, 4);
    return bytes < 4 ? unit : std::gcd(unit, layer.kernel->lines[layer.axes.sides[1]] * channels);
  }

  void add_to_stage(StencilStage& stage, const Found& found) const {
    const Layer& layer = found.layer;
    ++stage.layers;
    stage.channels = std::get<1>(kind_of(found));
    stage.instructions += instructions_for(layer);
    int narrowest = 16;
    for (const int value : layer.values) {
      narrowest = std::min(narrowest, element_bytes(layer.kernel->expressions[value].type));
      stage.words += ceil_div(element_bytes(layer.kernel->expressions[value].type), 4);
    }
    for (const kernel::Step& step : layer.kernel->steps) {
      if (std::ranges::count(layer.values, step.values[0]) == 0) continue;
      const int bytes = stored_bytes(sequence_.tensors[step.as<Store>()->tensor]);
      stage.bytes += bytes;
      narrowest = std::min(narrowest, bytes);
    }
    stage.unit = std::lcm(stage.unit, unit_of(layer, stage.channels, narrowest));
    if (found.by_pixels) stage.unit = std::lcm(stage.unit, stage.channels);
  }

  std::optional<StencilChain> finish() {
    std::ranges::stable_sort(order_, {}, [&](int i) { return kind_of(layers_[i]); });
    StencilChain chain;
    std::vector<std::array<Interval, 2>> reaches;
    std::map<std::pair<int, int>, StencilSource> sources;  // By stage and tensor.
    for (size_t n = 0; n < order_.size(); ++n) {
      Found& found = layers_[order_[n]];
      if (n == 0 || kind_of(found) != kind_of(layers_[order_[n - 1]])) {
        chain.problem.stages.emplace_back();
        reaches.push_back(found.layer.reach);
      }
      found.layer.stage = static_cast<int>(reaches.size()) - 1;
      add_to_stage(chain.problem.stages.back(), found);
      for (const int side : {0, 1}) reaches.back()[side] = hull(reaches.back()[side], found.layer.reach[side]);
      // The layers of a stage share their loads.
      for (const auto& [tensor, read] : found.sources) {
        StencilSource& source = sources.try_emplace({found.layer.stage, tensor}, read.source).first->second;
        if (read.source.taps > source.taps) source = read.source;
      }
      chain.layers.push_back(found.layer);
      for (auto& [load, layer] : chain.layers.back().reads)
        layer = static_cast<int>(std::ranges::find(order_, layer) - order_.begin());
    }
    for (const auto& [key, source] : sources) chain.problem.stages[key.first].sources.push_back(source);
    for (size_t stage = 0; stage < reaches.size(); ++stage) {
      chain.problem.stages[stage].halo = {reaches[stage][0].size() - 1, reaches[stage][1].size() - 1};
      chain.corners.push_back({reaches[stage][0].low, reaches[stage][1].low});
    }
    const Layer& last = chain.layers[0];
    Sides& pixels = chain.problem.pixels;
    for (const int side : {0, 1}) pixels[side] = extent_along(last.kernel->lines, last.axes.sides[side]);
    chain.problem.items =
        element_count(last.kernel->lines) / (pixels[0] * pixels[1] * chain.problem.stages[0].channels);
    return chain;
  }

  const Sequence& sequence_;
  std::map<int, std::pair<const Kernel*, int>> makers_;  ///< By tensor: its kernel, and its value there.
  std::vector<Found> layers_;
  std::vector<int> order_;  ///< Of the layers. Each comes after all that read it.
  std::map<std::tuple<Index, int64_t, int64_t>, std::optional<Offsets>> offsets_;
};

}  // namespace

PictureAxes picture_axes(const Shape& shape) {
  std::vector<int> axes;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] > 1) axes.push_back(axis);
  }
  if (axes.size() > 1 && shape[axes.back()] <= most_channels) return {{-1, axes.end()[-2]}, axes.back()};
  return {{-1, axes.empty() ? -1 : axes.back()}};
}

std::optional<StencilChain> study_chain(const std::vector<const Kernel*>& kernels, int row_axis,
                                        const Sequence& sequence) {
  return Study(sequence).run(kernels, row_axis);
}

}  // namespace faltung
