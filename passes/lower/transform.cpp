// Stockham stages. With `done` the product of the earlier radices, butterfly j of a stage of radix R takes the
// positions j + r N / R, and gives the positions (j / done) done R + j % done + r done. So the first stage takes,
// and the last gives, positions that are neighbours from thread to thread.
//
// A plane's stages run down its columns and then along its rows, whose twiddles ignore the digits of the columns.
// One stage may end the first and start the second.
//
// A pruned transform is the whole one without the butterflies that lead to other parts. Its first stage makes the
// cut, and the later ones take the twiddles that their butterflies have in the whole.
#include <algorithm>

#include "base/arithmetic.h"
#include "passes/lower/butterfly.h"
#include "passes/lower/interior.h"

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

  /// The first steps of a butterfly need few twiddles, and last long enough for the others to arrive.
  void preload(const Index& k) const {
    const auto count = std::min<size_t>(names_.size(), 2 * packed_);
    for (size_t i = 0; i < count; ++i) load(names_[i], k);
  }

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
Index disguised(const Lowering& lowering, const Index& k) {
  IndexCode& indices = lowering.indices;
  return k.is_constant() ? k : indices.variable(indices.wrapped(k) + lowering.disguise, k.bounds());
}

/// Swapping real and imaginary parts on the way in and out makes a forward transform an inverse.
void swap_parts(Number& x) { std::swap(x.re, x.im); }

/// Loads some of what the transform after step `index` will. A later load of the same address is the same value
/// to the builder.
void preload_operands(Lowering& lowering, int index, Indices positions) {
  constexpr size_t most_positions = 8;
  const kernel::Kernel& kernel = lowering.kernel;
  if (index + 1 == std::ssize(kernel.steps)) return;
  const kernel::Step& next = kernel.steps[index + 1];
  if (!next.as<kernel::Transform>() || next.extent != kernel.steps[index].extent) return;
  std::vector<int> loads = kernel.reachable(next.values);
  std::erase_if(loads, [&](int id) {
    return !kernel.expressions[id].as<kernel::Load>() || !kernel.expressions[id].operands.empty();
  });
  positions.resize(std::min(positions.size(), most_positions));
  evaluate(lowering, loads, positions);
}

/// One stage of the transform of step `index`, after radices whose product is `done`.
class Stage {
 public:
  Stage(Lowering& lowering, int index, int64_t done, int radix)
      : lowering_(lowering),
        index_(index),
        step_(lowering.kernel.steps[index]),
        transform_(*step_.as<kernel::Transform>()),
        type_(lowering.kernel.expressions[step_.values[0]].type),
        done_(done),
        radix_(radix),
        ignored_(done < transform_.rows ? 1 : transform_.rows),
        twiddled_(done < transform_.rows ? static_cast<int>(std::min<int64_t>(radix, transform_.rows / done))
                                         : radix),
        butterflies_(lowering.team.deal(step_.extent / radix)) {
    if (done > ignored_) twiddles_.emplace(lowering, twiddled_, done / ignored_ * transform_.pruning.parts, type_);
  }

  /// `before` is what the last stage gave.
  Fragment run(Fragment& before) const {
    const std::vector<Number> values = inputs(before);
    Fragment fragment{.type = type_, .length = step_.extent, .period = done_ * radix_};
    auto next = values.begin();
    for (const auto& [j, active] : butterflies_) {
      const Index k = twiddle_index(j);
      std::function<Number(Twiddle)> twiddle;
      if (twiddles_ && k != 0) twiddle = [&](Twiddle name) { return twiddles_->load(name, k); };
      std::vector<Number> outputs = butterflies_of_stage({next, next + radix_}, twiddled_, type_, twiddle);
      if (transform_.inverse) std::ranges::for_each(outputs, swap_parts);
      next += radix_;
      const Index first = j / done_ * (done_ * radix_) + j % done_;
      for (int r = 0; r < radix_; ++r) {
        fragment.slots.push_back({first + r * done_, active});
        fragment.known[fragment.slots.back().position] = outputs[r];
      }
    }
    return fragment;
  }

 private:
  std::vector<Number> inputs(Fragment& before) const {
    const Indices positions = butterfly_inputs(butterflies_, step_.extent, radix_);
    if (done_ > 1) preload(positions);
    std::vector<Number> values =
        done_ == 1 ? evaluate_step(lowering_, step_, positions)[0] : lowering_.exchange.read(before, positions);
    if (transform_.inverse) std::ranges::for_each(values, swap_parts);
    return values;
  }

  /// The driver does not move a load back over an exchange of several rounds. The last stage gives the positions
  /// that it takes.
  void preload(const Indices& positions) const {
    const kernel::Schedule& schedule = lowering_.kernel.schedule;
    if (schedule.preloads_twiddles && twiddles_) {
      for (const Slot& butterfly : butterflies_) twiddles_->preload(twiddle_index(butterfly.position));
    }
    if (schedule.preloads_operands && done_ * radix_ == step_.extent)
      preload_operands(lowering_, index_, positions);
  }

  Index twiddle_index(const Index& butterfly) const {
    const Index k = transform_.pruning.bin_at(on_line(lowering_, transform_.part), butterfly % done_ / ignored_);
    return transform_.inverse ? disguised(lowering_, k) : k;
  }

  Lowering& lowering_;
  int index_;
  const kernel::Step& step_;
  kernel::Transform transform_;
  Type type_;
  int64_t done_;
  int radix_;
  int64_t ignored_;  ///< A plane's rows, once its columns are done.
  int twiddled_;     ///< The part of the radix that has twiddles.
  std::vector<Slot> butterflies_;
  std::optional<StageTwiddles> twiddles_;
};

/// The first stage of a pruned transform. Its butterflies have `parts` times as many points as they give results,
/// and each is the sum of `parts` small ones, on interleaved points.
class PrunedStage {
 public:
  PrunedStage(Lowering& lowering, const kernel::Step& step)
      : lowering_(lowering),
        step_(step),
        transform_(*step.as<kernel::Transform>()),
        type_(lowering.kernel.expressions[step.values[0]].type),
        parts_(transform_.pruning.parts),
        radix_(transform_.pruning.run) {}

  Fragment run() const {
    Fragment fragment{.type = type_, .length = step_.extent, .period = radix_};
    for (const auto& [j, active] : lowering_.team.deal(step_.extent / radix_)) {
      std::vector<Number> sums = small_butterfly(j, 0);
      for (int64_t phase = 1; phase < parts_; ++phase) {
        const std::vector<Number> terms = small_butterfly(j, phase);
        for (int64_t r = 0; r < radix_; ++r) {
          lowering_.builder.sequence_point();
          sums[r] = fma(terms[r], weight(phase, r), sums[r]);
        }
      }
      if (transform_.inverse) std::ranges::for_each(sums, swap_parts);
      for (int64_t r = 0; r < radix_; ++r) {
        fragment.slots.push_back({j * radix_ + r, active});
        fragment.known[fragment.slots.back().position] = sums[r];
      }
    }
    return fragment;
  }

 private:
  std::vector<Number> small_butterfly(const Index& j, int64_t phase) const {
    std::vector<Number> values;
    for (int64_t point = phase; point < parts_ * radix_; point += parts_) {
      const Index position = j + point % radix_ * (step_.extent / radix_);
      values.push_back(evaluate(lowering_, {step_.values[point / radix_]}, {position})[0][0]);
    }
    if (transform_.inverse) std::ranges::for_each(values, swap_parts);
    return butterfly(values, type_, {});
  }

  /// The root of `phase` times the bin that result `r` is. Only the part is not a constant.
  Number weight(int64_t phase, int64_t r) const {
    const auto root = [&](int64_t turns) {
      return constant(lowering_.builder, root_of_unity(turns, parts_ * radix_), type_);
    };
    const Index part = on_line(lowering_, transform_.part);
    Number of_part = root(0);
    for (int64_t i = 1; i < parts_; ++i)
      of_part = select(lowering_.indices.test({{part - i, 1}}), root(phase * i * radix_), of_part);
    return of_part * root(phase * r);
  }

  Lowering& lowering_;
  const kernel::Step& step_;
  const kernel::Transform& transform_;
  Type type_;
  int64_t parts_;
  int64_t radix_;
};

}  // namespace

Fragment lower_transform(Lowering& lowering, int index) {
  const kernel::Step& step = lowering.kernel.steps[index];
  const kernel::Transform& transform = *step.as<kernel::Transform>();
  Fragment fragment;
  int64_t done = 1;
  for (const int radix : lowering.kernel.schedule.radices[index]) {
    const bool prunes = done == 1 && transform.pruning.parts > 1;
    fragment = prunes ? PrunedStage(lowering, step).run() : Stage(lowering, index, done, radix).run(fragment);
    done *= radix;
  }
  if (transform.rows > 1) fragment.period = transform.rows;
  return fragment;
}

}  // namespace faltung
