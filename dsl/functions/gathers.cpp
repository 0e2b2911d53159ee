// Indexing by arrays, and what it does with an index that is out of range.
#include <algorithm>

#include "dsl/functions.h"

namespace faltung::dsl {
namespace {

enum class Outside : uint8_t { Clip, Wrap };

/// More known indices than this are checked on the device, as data are.
constexpr int64_t most_checked = 1 << 22;

Array number(Graphs& graphs, int64_t value) { return table(graphs.draft, {Type::I64, {}, {}, {value}}); }

/// The indices as a Gather of x takes them.
Array narrowed(Graphs& graphs, Array x, Array indices, int axis) {
  const int64_t n = x.extent(axis);
  if (!graphs.facts(indices).range.fits(Type::I32)) {
    indices = map(Function::Min, {map(Function::Max, {indices, number(graphs, 0)}), number(graphs, n - 1)});
    if (!graphs.facts(indices).range.fits(Type::I32))
      refuse("indices that are computed may reach 2^31 - 1, and this axis has {} elements", n);
  }
  return graphs.is_weak(x) ? indices : graphs.convert(indices, Type::I32);
}

bool is_checked_now(Graphs& graphs, Array indices) {
  return graphs.facts(indices).known && element_count(indices.shape()) <= most_checked;
}

/// An `i32` array plus coordinates needs 64 bits, but only where it is far out of range. This stays in range and
/// out of it at the same places, and fits an `i32`.
Array saturated(Graphs& graphs, Array indices, int64_t n) {
  constexpr int64_t far = 1 << 29;
  if (indices.node().operation != Operation(op::Map{Function::Add}) ||
      graphs.facts(indices).range.fits(Type::I32) || is_checked_now(graphs, indices))
    return indices;
  for (const int side : {0, 1}) {
    const Array data = indices.operand(side), offset = indices.operand(1 - side);
    if (graphs.facts(data).range.fits(Type::I32) &&
        graphs.facts(offset).range.within(Range(n + 1 - far, far - 1 - n)))
      return map(Function::Min, {map(Function::Max, {data, number(graphs, -far)}), number(graphs, far)}) + offset;
  }
  return indices;
}

/// Where the indices lie in [least, n), or nothing if they plainly all do. Known ones that do not are refused.
std::optional<Array> where_inside(Graphs& graphs, Array indices, int64_t least, int64_t n, Span span) {
  if (graphs.facts(indices).range.within(Range(least, n - 1))) return std::nullopt;
  if (!is_checked_now(graphs, indices)) {
    const Array above = map(Function::LessEqual, {number(graphs, least), indices});
    return map(Function::And, {above, map(Function::Less, {indices, number(graphs, n)})});
  }
  const auto [low, high] = std::ranges::minmax(graphs.constant(indices)->integers);
  if (low >= least && high < n) return std::nullopt;
  refuse_at(span, "index {} is out of range for a length of {}{}", low < least ? low : high, n,
            least < 0 ? "" : "; add `mode=\"wrap\"` or `mode=\"clip\"`");
}

/// NaN, or the least value of x's type.
Array missing_value(Graphs& graphs, Array x) {
  if (x.type() == Type::Bool) return literal(graphs.draft, 0, Type::Bool);
  if (is_integer(x.type())) return number(graphs, graphs.facts(x).is_long() ? INT64_MIN : INT32_MIN);
  return literal(graphs.draft, {NAN, is_complex(x.type()) ? NAN : 0}, weak_type(x.type()));
}

/// `inside` has the axes of `taken` up to the last `trailing`.
Array fill_outside(Graphs& graphs, Array taken, std::optional<Array> inside, int trailing) {
  if (!inside) return taken;
  Shape shape = inside->shape();
  shape.resize(shape.size() + trailing, 1);
  return choose(graphs, reshape(*inside, shape), taken, missing_value(graphs, taken));
}

void require_aligned(const Call& call, Array x, Array indices, int axis) {
  const std::string pair = call.describe(x) + " and its indices " + call.describe(indices);
  if (indices.rank() != x.rank()) refuse("{} must have the same rank", pair);
  Shape shape = indices.shape();
  for (int other = 0; other < x.rank(); ++other) {
    if (other == axis || x.extent(other) == 1 || x.extent(other) == shape[other]) continue;
    if (shape[other] != 1) refuse("{} do not broadcast: {} is not {}", pair, x.extent(other), shape[other]);
    shape[other] = x.extent(other);
  }
  require_shape(shape);
}

Array take(const Call& call, bool along_axis) {
  Graphs& graphs = call.graphs;
  const Array x = call[2].given() ? call[0].array() : flattened(call[0].array());
  Array indices = call[1].array();
  const int axis = call[2].given() ? call[2].axis(x) : 0;
  if (!is_integer(indices.type())) call[1].must_be("integers");
  if (along_axis) require_aligned(call, x, indices, axis);
  const Array n = number(graphs, x.extent(axis));
  const bool wraps = static_cast<Outside>(call[3].choice({"clip", "wrap"})) == Outside::Wrap;
  indices = wraps ? map(Function::Mod, {indices, n}) : saturated(graphs, indices, x.extent(axis));

  const Array taken =
      along_axis ? take_along_axis(x, narrowed(graphs, x, indices, axis), axis) : gather(graphs, x, indices, axis);
  if (call[3].given()) return taken;
  const auto inside = where_inside(graphs, indices, 0, x.extent(axis), call[1].span());
  return fill_outside(graphs, taken, inside, along_axis ? 0 : x.rank() - axis - 1);
}

}  // namespace

Array gather(Graphs& graphs, Array x, Array indices, int axis) {
  Shape shape = x.shape();
  const Shape inner = indices.shape();
  shape.insert(shape.erase(shape.begin() + axis), inner.begin(), inner.end());
  require_shape(shape);
  Indices at = coordinates_of(shape);
  const auto first = at.begin() + axis, last = first + std::ssize(inner);
  const Array spread = view(narrowed(graphs, x, indices, axis), shape, {first, last});
  at.insert(at.erase(first, last), Index(0));
  return make(*x.graph, op::Gather{at, axis}, {x, spread}, x.type(), shape);
}

Array from_start(Graphs& graphs, Array index, int64_t extent) {
  if (graphs.facts(index).range.low >= 0) return index;
  const Array negative = map(Function::Less, {index, number(graphs, 0)});
  return where(negative, index + number(graphs, extent), index);
}

Array scatter_index(Graphs& graphs, Array index, int64_t extent) {
  const Array place = from_start(graphs, index, extent);
  if (graphs.facts(place).range.fits(Type::I32)) return place;
  return map(Function::Min, {map(Function::Max, {place, number(graphs, -1)}), number(graphs, extent)});
}

Array pick(Graphs& graphs, Array x, const std::vector<Reader>& indices, int axis) {
  std::vector<Array> arrays;
  for (const Reader& index : indices) {
    arrays.push_back(index.array());
    if (!is_integer(arrays.back().type())) index.must_be("integers");
  }
  common_shape(graphs, arrays);
  Shape merged = x.shape();
  std::optional<Array> flat, inside;
  for (size_t i = 0; i < indices.size(); ++i) {
    const int64_t n = x.extent(axis + static_cast<int>(i));
    arrays[i] = saturated(graphs, arrays[i], n);
    if (const auto test = where_inside(graphs, arrays[i], -n, n, indices[i].span()))
      inside = inside ? map(Function::And, {*inside, *test}) : *test;
    const Array place = from_start(graphs, arrays[i], n);
    if (flat) {
      merged[axis] *= n;
      merged.erase(merged.begin() + axis + 1);
    }
    flat = flat ? *flat * number(graphs, n) + place : place;
  }
  return fill_outside(graphs, gather(graphs, reshape(x, merged), *flat, axis), inside,
                      static_cast<int>(merged.size()) - axis - 1);
}

void add_gathers(Library& library) {
  library.add("take", "x indices axis mode?", [](const Call& call) { return take(call, false); });
  library.add("take_along_axis", "x indices axis mode?", [](const Call& call) { return take(call, true); });
}

}  // namespace faltung::dsl
