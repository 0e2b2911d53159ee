// What the functions of library/ need and the language cannot say. Programs cannot call the names with a `_`.
#include <algorithm>
#include <bit>
#include <cfloat>
#include <numeric>

#include "dsl/term.h"

namespace faltung::dsl {
namespace {

Value polyval(const Call& call) {
  const Term p(call.graphs, {call[0].array()}), given(call.graphs, {call[1].array()});
  const Term x = is_whole(call[1].array().type()) ? given.then("i64") : given;
  if (call[0].array().rank() != 1) call[0].must_be("a vector of coefficients");
  const auto coefficient = [&](int64_t i) {
    return call[0].value().items() ? Term(call.graphs, (*call[0].value().items())[i]) : p[{{i}}];
  };
  Term total = coefficient(0);
  for (int64_t i = 1; i < call[0].array().extent(0); ++i) total = total * x + coefficient(i);
  return call[0].array().extent(0) > 1 ? total.value : (x * 0 + total).value;
}

/// A binary search, unrolled. NaN sorts last.
Value searchsorted(const Call& call) {
  const Array sorted = not_complex(call.graphs, call.name(), call[0].array());
  if (sorted.rank() != 1) call[0].must_be("a vector");
  const Term a(call.graphs, {sorted}), v(call.graphs, {call[1].array()});
  const bool right = call[2].choice({"left", "right"}) == 1;
  const int64_t n = sorted.extent(0);
  Term count(call.graphs, {int64_t{0}});
  for (auto step = static_cast<int64_t>(std::bit_floor<uint64_t>(n)); step > 0; step /= 2) {
    const Term next = (count + step).then("minimum", n), last = a.then("take", next - 1, 0, "clip");
    const Term passes_nan = v.then("isnan") & (right ? v.then("isnan") : last.with("==", last));
    count = (right ? last <= v : last < v).with("|", passes_nan).then("where", next, count);
  }
  return count.value;
}

/// The slices of the last axis in order, by Batcher's merge exchange (Knuth's algorithm 5.2.2M). One NaN makes them
/// all NaN. The comparisons that no wanted slice depends on are never compiled.
Value sorted_slices(const Call& call) {
  const Array x = call[0].array();
  const int64_t n = x.extent(x.rank() - 1);
  std::vector<Value> slices;
  slices.reserve(n);
  for (int64_t i = 0; i < n; ++i) slices.push_back({window(x, x.rank() - 1, i, 1)});
  const auto order = [&](Value& low, Value& high) {
    const Array a = *low.as<Array>(), b = *high.as<Array>();
    low = {map(Function::Min, {a, b})};
    high = {map(Function::Max, {a, b})};
  };
  const auto top = static_cast<int64_t>(std::bit_floor<uint64_t>(n - 1));
  for (int64_t p = top; p > 0; p /= 2) {
    for (int64_t q = 2 * top, r = 0, d = p; q > p; q /= 2, r = p, d = q - p) {
      for (int64_t i = 0; i + d < n; ++i) {
        if ((i & p) == r) order(slices[i], slices[i + d]);
      }
    }
  }
  return sequence(Sequence::Kind::Tuple, std::move(slices));
}

/// The axes, or all, as one last axis.
Array merged(const Call& call) {
  const Array x = call[0].array();
  const std::vector<int> axes = call[1].axes(x);
  std::vector<int> order;
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(axes, axis) > 0) continue;
    order.push_back(axis);
    shape.push_back(x.extent(axis));
  }
  order.insert(order.end(), axes.begin(), axes.end());
  shape.push_back(element_count(x.shape()) / element_count(shape));
  return reshape(transpose(x, order), shape);
}

/// The place of a string in a tuple of them.
Value choice(const Call& call) {
  std::vector<std::string_view> choices;
  for (const Value& item : *call.values[2].items()) choices.push_back(*item.as<std::string_view>());
  const Reader asked(call.graphs, call.values[1], fmt::format("`{}`", *call.values[0].as<std::string_view>()));
  if (!asked.given()) asked.must_be("a string");
  return {static_cast<int64_t>(asked.choice(choices))};
}

}  // namespace

/// What single precision takes from a formula's values, and zeros for any other array.
Array rounding_error(const Call& call) {
  constexpr int64_t longest_table = 1 << 16;
  Graphs& graphs = call.graphs;
  const Array x = call[0].array();
  if (!is_real(x.type()) || !graphs.is_weak(x) || !graphs.facts(x).known ||
      element_count(x.shape()) > longest_table)
    return broadcast_to(literal(graphs.draft, 0, Type::F64), x.shape());
  HostArray errors = *graphs.constant(x);
  for (std::complex<double>& value : errors.numbers)
    value = std::abs(value.real()) <= FLT_MAX ? value.real() - static_cast<float>(value.real()) : 0;
  return table(graphs.draft, std::move(errors));
}

void add_support(Library& library) {
  library.add("polyval", "p x", polyval);
  library.add("searchsorted", "a v side?", searchsorted);
  library.add("_sorted_slices", "x", sorted_slices);
  library.add("_merged", "x axis", merged);
  library.add("_choice", "parameter value choices", choice);
  library.add("_gcd", "up down",
              [](const Call& call) { return Value{std::gcd(call[0].count(), call[1].count())}; });
  library.add("_tuple", "x", [](const Call& call) {
    return call.values[0].is_tuple() ? call.values[0] : sequence(Sequence::Kind::Tuple, {call.values[0]});
  });
  library.add("_length", "x", [](const Call& call) { return Value{int64_t{std::ssize(call[0].items())}}; });
  library.add("_rounding_error", "x", rounding_error);
  library.add("_is_complex", "x", [](const Call& call) { return Value{is_complex(call[0].array().type())}; });
  library.add("_is_double", "x",
              [](const Call& call) { return Value{is_double(floating(call[0].array()).type())}; });
  // A weak value counts as double above, though it may yet be computed in single.
  library.add("_with_precision", "x", [](const Call& call) {
    const Array x = call[0].array();
    return call.graphs.is_weak(x) ? call.graphs.lower(x, call.graphs.concrete.names_f64 ? Type::F64 : Type::F32)
                                  : x;
  });
  library.add("_require", "condition message", [](const Call& call) {
    // It cites a number, because other sizes might mend it.
    if (!call[0].flag()) refuse("{0}", *call.values[1].as<std::string_view>(), call.graphs.progress);
    return Value{None{}};
  });
}

}  // namespace faltung::dsl
