#include "passes/plan/convolution_cost.h"

#include <algorithm>
#include <cmath>

#include "passes/cost/roofline.h"
#include "passes/costs.h"
#include "passes/plan/line_plans.h"

namespace faltung {
namespace {

double real(int64_t n) { return static_cast<double>(n); }

class Model {
 public:
  Model(const ConvolutionProblem& problem, const ConvolutionPlan& plan, Pricer& pricer)
      : problem_(problem), plan_(plan), pricer_(pricer) {}

  double seconds() const {
    if (plan_.axes.empty()) return direct();
    if (plan_.plane) return tiles();
    double total = 0;
    for (int axis = 0; axis < problem_.rank(); ++axis) total += along(axis);
    return total;
  }

  /// The filters' spectra, and one temporary. The kernel that turns round works in place, unless it has several
  /// blocks along its axis or keeps another number of points than it reads.
  double bytes() const {
    if (plan_.axes.empty()) return 0;
    double spectra = real(problem_.spectra), temporary = real(problem_.items);
    for (int axis = 0; axis < problem_.rank(); ++axis) {
      spectra *= real(length(axis));
      if (axis > 0) temporary *= points(axis);
    }
    const bool split = plan_lines(lines_along(0), pricer_).kernels > 1;
    const bool in_place = plan_.axes[0].blocks == 1 && problem_.axes[0].signal == problem_.axes[0].count;
    temporary *= split ? points(0) : (loaded(0) + stored(0)) * points(0) / (in_place ? 2 : 1);
    const bool one_kernel = plan_.plane || (problem_.rank() == 1 && !split);
    return (spectra + (one_kernel ? 0 : temporary)) * element_bytes(complex_of(problem_.type));
  }

 private:
  int64_t length(int axis) const { return plan_.axes[axis].size / problem_.packing(axis); }
  double points(int axis) const { return real(length(axis) * plan_.axes[axis].blocks); }
  /// The shares of those that come from memory and go to it. Padding does not, and an overlap comes from the cache.
  double loaded(int axis) const {
    return real(problem_.axes[axis].signal) / real(problem_.packing(axis)) / points(axis);
  }
  double stored(int axis) const {
    return real(problem_.axes[axis].count) / real(problem_.packing(axis)) / points(axis);
  }
  /// The kernel before makes each block's overlap anew.
  double entering(int axis) const { return plan_.axes[axis].blocks > 1 ? 1 : loaded(axis); }
  /// Real data is twisted on the way in and out.
  int64_t twists() const { return is_real(problem_.type) ? 1 : 0; }

  /// Written out in full, the neighbouring outputs of a thread share their loads. A loop does not, and guards each.
  double direct() const {
    double outputs = real(problem_.items);
    for (const ConvolvedAxis& axis : problem_.axes) outputs *= real(axis.count);
    const double each = function_cost(Function::Mul, problem_.type) +
                        (problem_.taps() > most_direct_taps ? 6 * load_instructions : 1);
    return faltung::seconds({2 * outputs * element_bytes(problem_.type), outputs * real(problem_.taps()) * each,
                             real(problem_.taps()) * each},
                            pricer_.options().machine);
  }

  /// A kernel that is not constant is transformed too, in so many lines.
  Sketch of_filters(const Sketch& signal, int64_t lines) const {
    return {signal.type, signal.length, problem_.filters * lines, signal.in, signal.out, 1, twists(), signal.rows};
  }

  double tiles() const {
    const bool interleaved = problem_.channels > 1;
    const Sketch sketch{.type = problem_.type,
                        .length = length(0) * length(1),
                        .lines = problem_.items * plan_.axes[0].blocks * plan_.axes[1].blocks,
                        .in = {Way::Along, loaded(0) * loaded(1)},
                        .out = {interleaved ? Way::Across : Way::Along, stored(0) * stored(1)},
                        .transforms = 2,
                        .products = 1 + 2 * twists(),
                        .rows = length(0),
                        .channels = interleaved ? problem_.channels : 0,
                        .filters = problem_.spectra};
    return pricer_.seconds(sketch) + (problem_.filters > 0 ? pricer_.seconds(of_filters(sketch, 1)) : 0);
  }

  /// The last axis goes first, and the first axis turns round inside a kernel. The others come again on the way
  /// back.
  Sketch lines_along(int axis) const {
    double lines = real(problem_.items * plan_.axes[axis].blocks);
    for (int other = 0; other < problem_.rank(); ++other) {
      if (other != axis) lines *= points(other) * (other < axis ? (entering(other) + stored(other)) / 2 : 1);
    }
    const bool last = axis == problem_.rank() - 1;
    const double in = last ? loaded(axis) : entering(axis);
    const Way way = last ? Way::Along : Way::Bricked;
    return {.type = complex_of(problem_.type),
            .length = length(axis),
            .lines = std::max<int64_t>(std::llround(lines), 1),
            .in = {way, axis == 0 ? in : (in + stored(axis)) / 2},
            .out = {way, axis == 0 ? stored(axis) : 1},
            .transforms = axis == 0 ? 2 : 1,
            .products = (axis == 0 ? 1 : 0) + (last ? twists() * (axis == 0 ? 2 : 1) : 0),
            .filters = axis == 0 ? problem_.spectra * lines_of_filter(axis) : 0};
  }

  int64_t lines_of_filter(int axis) const {
    int64_t lines = 1;
    for (int other = 0; other < problem_.rank(); ++other)
      lines *= other < axis ? problem_.axes[other].taps : other > axis ? length(other) : 1;
    return lines;
  }

  double along(int axis) const {
    const Sketch lines = lines_along(axis);
    // A line that has a kernel of its own, as in a filter's gradient, transforms both and stores no spectrum.
    if (problem_.rank() == 1 && plan_.axes[0].blocks == 1 && problem_.filters == problem_.items &&
        2 * lines.length <= longest_line(lines.type, true, pricer_.options())) {
      Sketch both = lines;
      both.in.share *= 2;
      both.transforms = 3;
      both.fragments = 2;
      both.filters = 0;
      return plan_lines(both, pricer_).seconds;
    }
    return (axis == 0 ? 1 : 2) * plan_lines(lines, pricer_, true).seconds +
           (problem_.filters > 0 ? plan_lines(of_filters(lines, lines_of_filter(axis)), pricer_).seconds : 0);
  }

  const ConvolutionProblem& problem_;
  const ConvolutionPlan& plan_;
  Pricer& pricer_;
};

}  // namespace

double convolution_cost(const ConvolutionProblem& problem, const ConvolutionPlan& plan, Pricer& pricer) {
  return Model(problem, plan, pricer).seconds();
}

double convolution_bytes(const ConvolutionProblem& problem, const ConvolutionPlan& plan, Pricer& pricer) {
  return Model(problem, plan, pricer).bytes();
}

}  // namespace faltung
