#include "dsl/extents/pattern.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"

namespace faltung::dsl {
namespace {

constexpr const char* other_formula = "this takes other steps at other extents";
constexpr const char* other_number = "a number here follows the extents in a way that a shader cannot";

/// A node, a port or a comparison, with the numbers that may vary set apart from those that may not.
struct Outline {
  Span span;
  std::vector<int64_t> form;
  std::vector<int64_t> numbers;

  void add(const Index& index) {
    form.push_back(std::ssize(index.terms()));
    numbers.push_back(index.offset());
    for (const auto& [factor, atom] : index.terms()) {
      const bool divides = atom->kind == AtomKind::Quotient || atom->kind == AtomKind::Remainder;
      form.push_back(static_cast<int64_t>(atom->kind));
      numbers.push_back(factor);
      (divides ? numbers : form).push_back(atom->number);
      if (atom->kind != AtomKind::Variable) add(atom->left);
      if (atom->kind != AtomKind::Variable && !divides) add(atom->right);
    }
  }
};

/// Whether its operation may differ from size to size. `outline_of` has the numbers in it.
bool has_numbers(const Node& node) { return node.as<op::View>() || node.as<op::Coordinate>() || is_literal(node); }

Outline outline_of(const Node& node) {
  Outline outline{node.span, {node.operands.begin(), node.operands.end()}, node.shape};
  outline.form.insert(outline.form.end(),
                      {static_cast<int64_t>(node.operation.index()), static_cast<int64_t>(node.type), node.rank()});
  if (const auto* coordinate = node.as<op::Coordinate>()) outline.add(coordinate->index);
  if (const auto* view = node.as<op::View>()) {
    for (const Index& index : view->at) outline.add(index);
    for (const auto& [index, extent] : view->guard) {
      outline.add(index);
      outline.numbers.push_back(extent);
    }
  }
  if (is_literal(node) && is_whole(node.type)) outline.numbers.push_back(node.as<op::Table>()->values->integers[0]);
  return outline;
}

struct Sample {
  explicit Sample(Elaboration made) : elaboration(std::move(made)) {
    const Graph& graph = elaboration.graph;
    for (NodeId id = 0; id < graph.size(); ++id) outlines.push_back(outline_of(graph[id]));
    for (const Port& port : graph.ports) outlines.push_back({{}, {std::ssize(port.shape)}, port.shape});
    for (const auto& [span, difference] : elaboration.comparisons) outlines.push_back({span, {}, {difference}});
  }

  std::complex<double> literal(NodeId id) const {
    return elaboration.graph[id].as<op::Table>()->values->numbers[0];
  }

  Elaboration elaboration;
  std::vector<Outline> outlines;
};

/// In the order of the lines, so that the first of these that a program has is the one that is reported.
void require_fixed_transforms(const Graph& a, const Graph& b) {
  const auto lengths = [](const Graph& graph) {
    std::map<uint32_t, std::pair<Span, Shape>> by_place;
    for (NodeId id = 0; id < graph.size(); ++id) {
      const auto* transform = graph[id].as<op::Transform>();
      if (transform == nullptr) continue;
      auto& [span, all] = by_place[graph[id].span.end];
      span = graph[id].span;
      all.insert(all.end(),
                 {graph[id].shape[transform->axis], graph[graph[id].operands[0]].shape[transform->axis]});
    }
    return by_place;
  };
  auto others = lengths(b);
  for (const auto& [place, transforms] : lengths(a)) {
    if (transforms.second == others[place].second) continue;
    throw Misfit(transforms.first,
                 "the length of this transform follows an extent; give it a fixed length, or use `convolve`");
  }
}

void require_alike(const Sample& a, const Sample& b) {
  const Graph &first = a.elaboration.graph, &second = b.elaboration.graph;
  require_fixed_transforms(first, second);
  for (NodeId id = 0; id < first.size(); ++id) {
    if (id == second.size() || a.outlines[id].form != b.outlines[id].form ||
        (!has_numbers(first[id]) && first[id].operation != second[id].operation))
      throw Misfit(first[id].span, other_formula);
  }
  if (!std::ranges::equal(a.outlines, b.outlines, {}, &Outline::form, &Outline::form))
    throw Misfit({}, other_formula);
}

class Fitter {
 public:
  Fitter(const Elaborate& elaborate, const Extents& low, const Extents& high)
      : elaborate_(elaborate), low_(low), high_(high), model_(elaborate(high)) {}

  Pattern run() {
    Pattern pattern{model_.elaboration};
    const Graph& graph = pattern.model.graph;
    for (int item = 0; item < std::ssize(model_.outlines); ++item) {
      std::vector<Dimension> numbers;
      for (size_t k = 0; k < model_.outlines[item].numbers.size(); ++k) numbers.push_back(fit_number(item, k));
      if (item < graph.size()) {
        pattern.numbers.push_back(std::move(numbers));
      } else if (pattern.ports.size() < graph.ports.size()) {
        pattern.ports.push_back(std::move(numbers));
      } else {
        pattern.differences.push_back(numbers[0]);
      }
    }
    for (NodeId id = 0; id < graph.size(); ++id) {
      if (!is_literal(graph[id]) || is_whole(graph[id].type)) continue;
      if (Monomial law = fit_literal(id, pattern); !law.factors.empty()) pattern.literals[id] = std::move(law);
    }
    return pattern;
  }

 private:
  /// With all the other extents high.
  const Sample& sample(int extent, int64_t value) {
    if (value == high_[extent]) return model_;
    if (const auto known = samples_.find({extent, value}); known != samples_.end()) return known->second;
    Extents extents = high_;
    extents[extent] = value;
    Sample made(elaborate_(extents));
    require_alike(model_, made);
    return samples_.emplace(std::pair(extent, value), std::move(made)).first->second;
  }

  Dimension fit_number(int item, size_t k) {
    const Outline& outline = model_.outlines[item];
    Dimension number{outline.numbers[k]};
    for (int extent = 0; extent < std::ssize(high_); ++extent) {
      const auto value = [&](int64_t n) { return sample(extent, n).outlines[item].numbers[k]; };
      const int64_t low = low_[extent];
      if (value(low) == outline.numbers[k]) continue;
      if (number.varies()) throw Misfit(outline.span, "a number here follows two extents at once");
      // The two highest steps of a staircase tell its width and its height.
      const int64_t top = start_of_step(value, low, high_[extent]);
      if (value(low) == value(top - 1)) throw Misfit(outline.span, other_number);
      const int64_t width = top - start_of_step(value, low, top - 1);
      number = {0, extent, floor_mod(-top, width), width, value(top) - value(top - 1)};
      number.plus = value(top) - number.at(top);
      if (number.at(low) != value(low)) throw Misfit(outline.span, other_number);
    }
    return number;
  }

  /// The least n over `low` from which the value is that of `high`.
  static int64_t start_of_step(const std::function<int64_t(int64_t)>& value, int64_t low, int64_t high) {
    for (int64_t stride = 1; high - low > 1; stride = std::min(2 * stride, high)) {
      const int64_t middle = std::max(high - stride, (low + high) / 2);
      (value(middle) == value(high) ? high : low) = middle;
    }
    return high;
  }

  Monomial fit_literal(NodeId id, const Pattern& pattern) {
    const Node& node = pattern.model.graph[id];
    Monomial law{1};
    for (int extent = 0; extent < std::ssize(high_); ++extent) {
      const Sample& other = sample(extent, low_[extent]);
      if (other.elaboration.graph[id].operation == node.operation) continue;
      const auto explains = [&](const Monomial::Factor& factor) {
        const double ratio =
            static_cast<double>(factor.base.at(low_[extent])) / static_cast<double>(factor.base.at(high_[extent]));
        return are_close(model_.literal(id) * std::pow(ratio, factor.power), other.literal(id), node.type);
      };
      const std::vector<Monomial::Factor> factors = factors_of(extent, pattern);
      const auto found = std::ranges::find_if(factors, explains);
      if (found == factors.end()) throw Misfit(node.span, other_number);
      law.factors.push_back(*found);
    }
    law.coefficient = model_.literal(id) / law.at(high_);
    return law;
  }

  /// A few powers of the extent, of its neighbours, and of each length that follows it.
  static std::vector<Monomial::Factor> factors_of(int extent, const Pattern& pattern) {
    std::vector<Dimension> bases{{0, extent}, {-1, extent}, {1, extent}};
    for (NodeId id = 0; id < pattern.model.graph.size(); ++id) {
      for (const Dimension& length : pattern.shape(id)) {
        if (length.param == extent && std::ranges::count(bases, length) == 0) bases.push_back(length);
      }
    }
    std::vector<Monomial::Factor> factors;
    for (const Dimension& base : bases) {
      for (const double power : {1.0, -1.0, 2.0, -2.0, 0.5, -0.5}) factors.push_back({base, power});
    }
    return factors;
  }

  const Elaborate& elaborate_;
  const Extents &low_, &high_;
  Sample model_;
  std::map<std::pair<int, int64_t>, Sample> samples_;
};

}  // namespace

std::complex<double> Monomial::at(const Extents& extents) const {
  double product = 1;
  for (const auto& [base, power] : factors)
    product *= std::pow(static_cast<double>(value_of(base, extents)), power);
  return coefficient * product;
}

bool are_close(std::complex<double> a, std::complex<double> b, Type type) {
  return std::abs(a - b) <= std::min(std::abs(a), std::abs(b)) * (is_double(type) ? 0x1p-49 : 0x1p-22);
}

Pattern find_pattern(const Elaborate& elaborate, const Extents& low, const Extents& high) {
  return Fitter(elaborate, low, high).run();
}

}  // namespace faltung::dsl
