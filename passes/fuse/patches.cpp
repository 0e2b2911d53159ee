#include "passes/fuse/patches.h"

#include <algorithm>

#include "passes/fuse/expressions.h"

namespace faltung {
namespace {

using namespace kernel;

/// How a region lies in shared memory. The reader's threads each take a run of a row, so the elements of a run lie
/// apart, and neighbouring threads read neighbouring words.
class PatchLayout {
 public:
  PatchLayout(Sides region, Sides reader_block, int64_t readers_along)
      : region_(region), run_(reader_block[1]), pitch_(round_up(region[1], run_)) {
    const int64_t most = padded_size(region) / region[0];
    if (pitch_ > most) std::tie(run_, pitch_) = std::pair(1, region[1]);
    apart_ = pitch_ / run_;
    // The threads of a warp's next row go on in the banks where those of the one before stop.
    const auto clash = [&](int64_t pitch) {
      const int64_t gap = floor_mod(reader_block[0] * pitch - readers_along, Machine::banks);
      return std::pair(readers_along % Machine::banks == 0 ? 0 : std::min(gap, Machine::banks - gap),
                       1 - pitch % 2);
    };
    for (int64_t pitch = pitch_; pitch <= most; ++pitch) pitch_ = clash(pitch) < clash(pitch_) ? pitch : pitch_;
  }

  int64_t length() const { return region_[0] * pitch_; }
  Index place(const Index& row, const Index& element) const {
    return row * pitch_ + element % run_ * apart_ + element / run_;
  }

 private:
  Sides region_;
  int64_t run_;
  int64_t pitch_;
  int64_t apart_ = 1;
};

/// Where the positions of a stage's step lie in its region.
struct Seats {
  int64_t extent;
  Index row;
  Index element;
  Guard taken;
};

class ChainWriter {
 public:
  ChainWriter(const StencilChain& chain, const StencilTile& tile) : chain_(chain), tile_(tile), add_(kernel_) {
    const Layer& last = chain.layers[0];
    kernel_.lines = last.kernel->lines;
    if (last.axes.channels >= 0) kernel_.lines[last.axes.channels] = 1;
    for (const int side : {0, 1}) {
      const int axis = last.axes.sides[side];
      if (axis < 0) continue;
      kernel_.lines[axis] = ceil_div(kernel_.lines[axis], tile.pixels[side]);
      corner_[side] = kernel_.line(axis) * tile.pixels[side];
    }
  }

  Kernel run() && {
    for (int stage = stages() - 1; stage > 0; --stage) hold(stage);
    store();
    return std::move(kernel_);
  }

 private:
  int stages() const { return static_cast<int>(tile_.blocks.size()); }
  Sides region(int stage) const { return region_of(chain_.problem.stages[stage], tile_.pixels); }
  int64_t threads_along(int stage, int side) const {
    return ceil_div(region(stage)[side], tile_.blocks[stage][side]);
  }
  Index corner(int stage, int side) const { return corner_[side] + chain_.corners[stage][side]; }

  /// Spare threads repeat the last row of blocks.
  Seats seats_of(int stage) const {
    const Sides block = tile_.blocks[stage];
    const int64_t extent = block[0] * block[1] * tile_.team;
    const int64_t down = threads_along(stage, 0), along = threads_along(stage, 1);
    const Indices digits = unflatten(position(extent), {block[0], block[1], tile_.team});
    Seats seats{extent, min(digits[2] / along, down - 1) * block[0] + digits[0],
                digits[2] % along * block[1] + digits[1]};
    for (const Condition& condition :
         {Condition{digits[2], down * along}, {seats.row, region(stage)[0]}, {seats.element, region(stage)[1]}})
      require(seats.taken, condition);
    return seats;
  }

  /// It suits the last stage that reads it.
  PatchLayout layout_of(int stage) const {
    const auto reader = std::ranges::find_if(chain_.layers, [&](const Layer& layer) {
      return std::ranges::any_of(layer.reads, [&](auto read) { return chain_.layers[read.second].stage == stage; });
    });
    return {region(stage), tile_.blocks[reader->stage], threads_along(reader->stage, 1)};
  }

  /// The coordinates of a layer's element at each position.
  Indices coordinates(const Layer& layer, const Seats& seats) const {
    const int64_t channels = chain_.problem.stages[layer.stage].channels;
    const std::array inside{seats.row, seats.element / channels};
    Indices at = layer.others;
    for (const int side : {0, 1}) {
      const int axis = layer.axes.sides[side];
      if (axis < 0) continue;
      at[axis] = corner(layer.stage, side) + inside[side];
      if (layer.wraps[side]) at[axis] = at[axis] % layer.kernel->lines[axis];
    }
    // In this form the division always cancels in the address of an interleaved array.
    if (layer.axes.channels >= 0) at[layer.axes.channels] = seats.element - inside[1] * channels;
    return at;
  }

  /// The element `at` of a held layer.
  int read(int number, const Indices& at, Type type) {
    const Layer& layer = chain_.layers[number];
    const StencilStage& stage = chain_.problem.stages[layer.stage];
    std::array<Index, 2> inside;
    for (const int side : {0, 1}) {
      const int axis = layer.axes.sides[side];
      if (axis < 0) continue;
      const Index offset = at[axis] - corner(layer.stage, side);
      inside[side] = clamp(layer.wraps[side] ? offset % layer.kernel->lines[axis] : offset,
                           tile_.pixels[side] + stage.halo[side]);
    }
    const Index channel = layer.axes.channels < 0 ? 0 : at[layer.axes.channels];
    const int64_t before =
        number - (std::ranges::find(chain_.layers, layer.stage, &Layer::stage) - chain_.layers.begin());
    const PatchLayout layout = layout_of(layer.stage);
    const Index place = layout.place(inside[0], inside[1] * stage.channels + channel) + before * layout.length();
    return add_.add(Read{stages() - 1 - layer.stage, place}, {}, type);
  }

  Copier copier_for(const Layer& layer, const Seats& seats) {
    return {*layer.kernel, add_, coordinates(layer, seats), [this, &layer](Copier& copier, int id) {
              const auto source = layer.reads.find(id);
              if (source == layer.reads.end()) return std::optional<int>();
              const Expression& load = layer.kernel->expressions[id];
              return std::optional(read(source->second, copier.moved(load.as<Load>()->at), load.type));
            }};
  }

  void hold(int stage) {
    const Seats seats = seats_of(stage);
    const PatchLayout layout = layout_of(stage);
    const Patch patch{layout.place(seats.row, seats.element), seats.taken, layout.length(),
                      static_cast<int>(tile_.team)};
    kernel::Step step{Hold{patch}, seats.extent};
    for (const Layer& layer : chain_.layers) {
      if (layer.stage == stage) step.values.push_back(copier_for(layer, seats).copy(layer.values[0]));
    }
    kernel_.steps.push_back(std::move(step));
  }

  void store() {
    const Layer& last = chain_.layers[0];
    const Seats seats = seats_of(0);
    const Sides pixels = chain_.problem.pixels;
    const int64_t channels = chain_.problem.stages[0].channels;
    Copier copier = copier_for(last, seats);
    for (kernel::Step step : last.kernel->steps) {
      Store& store = std::get<Store>(step.action);
      store.at = copier.moved(store.at);
      store.guard = seats.taken;
      require(store.guard, {corner_[0] + seats.row, pixels[0]});
      require(store.guard, {corner_[1] * channels + seats.element, pixels[1] * channels});
      for (int& value : step.values) value = copier.copy(value);
      step.extent = seats.extent;
      kernel_.steps.push_back(std::move(step));
    }
  }

  const StencilChain& chain_;
  const StencilTile& tile_;
  Kernel kernel_;
  Expressions add_;
  std::array<Index, 2> corner_;  ///< Of the tile.
};

}  // namespace

Kernel write_chain(const StencilChain& chain, const StencilTile& tile) { return ChainWriter(chain, tile).run(); }

}  // namespace faltung
