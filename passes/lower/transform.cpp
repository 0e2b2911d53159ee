// Stockham stages. With `done` the product of the earlier radices, butterfly j of a stage of radix R takes the
// positions j + r N / R, and gives the positions (j / done) done R + j % done + r done. So the first stage takes,
// and the last gives, positions that are neighbours from thread to thread.
//
// A plane's stages run down its columns and then along its rows, whose twiddles ignore the digits of the columns.
// One stage may end the first and start the second.
#include <algorithm>

#include "compiler/arithmetic.h"
#include "passes/lower/butterfly.h"
#include "passes/lower/context.h"

namespace faltung {
namespace {

/// The twiddles of one stage, for w = exp(-2 pi i k / (count radix)) with k < count. An entry of 16 bytes holds one
/// or two of them for one k, and neighbouring k are neighbours in memory.
class StageTwiddles {
 public:
  StageTwiddles(Lowering& lowering, int radix, int64_t count, Type type)
      : lowering_(lowering),
        names_(twiddles_of(radix)),
        count_(count),
        packed_(is_double(type) || names_.size() == 1 ? 1 : 2),
        table_(lowering.tables.twiddles({radix, count}, type,
                                        static_cast<int>(packed_) * bytes_of(storage_of(type)),
                                        [&] { return tabulate(radix); })) {}

  Number load(Twiddle twiddle, const Index& k) const {
    const Number w = lowering_.memory.load(
        table_, place(std::ranges::find(names_, twiddle) - names_.begin(), k) + table_.offset);
    return {lowering_.builder.finite(w.re), lowering_.builder.finite(w.im)};
  }

 private:
  template <class Integer>
  Integer place(int64_t column, const Integer& k) const {
    return (k + column / packed_ * count_) * packed_ + column % packed_;
  }

  std::vector<std::complex<double>> tabulate(int radix) const {
    std::vector<std::complex<double>> values(round_up(std::ssize(names_), packed_) * count_);
    for (int64_t column = 0; column < std::ssize(names_); ++column) {
      const auto [power, turns] = names_[column];
      for (int64_t k = 0; k < count_; ++k)
        values[place(column, k)] = root_of_unity(power * k + turns * count_, count_ * radix);
    }
    return values;
  }

  Lowering& lowering_;
  std::vector<Twiddle> names_;
  int64_t count_;
  int64_t packed_;
  const kernel::Tensor& table_;
};

Indices butterfly_inputs(const std::vector<Slot>& butterflies, int64_t length, int radix) {
  Indices positions;
  for (const Slot& j : butterflies) {
    for (int r = 0; r < radix; ++r) positions.push_back(j.position + r * (length / radix));
  }
  return positions;
}

/// A butterfly of `radix` points with twiddles, and then one without them across the results of each.
std::vector<Number> butterflies_of_stage(std::span<const Number> x, int radix, Type type,
                                         const std::function<Number(Twiddle)>& twiddle) {
  const size_t across = x.size() / radix;
  std::vector<std::vector<Number>> rows(radix);
  for (size_t column = 0; column < across; ++column) {
    std::vector<Number> values;
    for (size_t i = column; i < x.size(); i += across) values.push_back(x[i]);
    values = butterfly(values, type, twiddle);
    for (int row = 0; row < radix; ++row) rows[row].push_back(values[row]);
  }
  std::vector<Number> y(x.size());
  for (int row = 0; row < radix; ++row) {
    const std::vector<Number> values = butterfly(rows[row], type, {});
    for (size_t column = 0; column < across; ++column) y[column * radix + row] = values[column];
  }
  return y;
}

/// If the driver saw an inverse load the forward transform's twiddles, it would keep them in registers.
Index disguised(IndexCode& indices, const Index& k) {
  return k.is_constant() ? k : indices.variable(indices.wrapped(k) + indices.opaque_zero(), k.bounds());
}

/// Swapping real and imaginary parts on the way in and out makes a forward transform an inverse.
void swap_parts(Number& x) { std::swap(x.re, x.im); }

}  // namespace

Tile lower_transform(Lowering& lowering, int index) {
  const kernel::Step& step = lowering.kernel.steps[index];
  const auto [inverse, rows] = *step.as<kernel::Transform>();
  const Type type = lowering.kernel.expressions[step.values[0]].type;
  Tile tile;
  int64_t done = 1;
  for (const int radix : lowering.kernel.schedule.radices[index]) {
    const std::vector<Slot> butterflies = lowering.team.deal(step.extent / radix);
    const Indices inputs = butterfly_inputs(butterflies, step.extent, radix);
    std::vector<Number> values =
        done == 1 ? evaluate(lowering, step.values, inputs)[0] : lowering.exchange.read(tile, inputs);
    if (inverse) std::ranges::for_each(values, swap_parts);

    const int64_t ignored = done < rows ? 1 : rows;
    const int twiddled = done < rows ? static_cast<int>(std::min<int64_t>(radix, rows / done)) : radix;
    std::optional<StageTwiddles> twiddles;
    if (done > ignored) twiddles.emplace(lowering, twiddled, done / ignored, type);
    tile = {.type = type, .length = step.extent, .period = done * radix};
    auto next = values.begin();
    for (const auto& [j, active] : butterflies) {
      const Index k = inverse ? disguised(lowering.indices, j % done / ignored) : j % done / ignored;
      std::function<Number(Twiddle)> twiddle;
      if (twiddles && k != 0) twiddle = [&](Twiddle name) { return twiddles->load(name, k); };
      std::vector<Number> outputs = butterflies_of_stage({next, next + radix}, twiddled, type, twiddle);
      if (inverse) std::ranges::for_each(outputs, swap_parts);
      next += radix;
      const Index first = j / done * (done * radix) + j % done;
      for (int r = 0; r < radix; ++r) {
        tile.slots.push_back({first + r * done, active});
        tile.known[tile.slots.back().position] = outputs[r];
      }
    }
    done *= radix;
  }
  if (rows > 1) tile.period = rows;
  return tile;
}

}  // namespace faltung
