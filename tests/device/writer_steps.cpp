// The steps of a random program that are one kind of node each.
#include <algorithm>
#include <numeric>

#include "tests/device/writer.h"

namespace faltung::verification::writing {

Text Writer::map(const Value& x) {
  if (!double_ && may_use_f64_ && random_.chance(0.05)) return fill(x.complex() ? "c128($0)" : "f64($0)", {x.name});
  if (random_.chance(0.15)) return fill("$0 * $1", {x.name, param(false, 8)});
  if (smooth_) {
    return fill(among({"conj($0)", "$0 * 1j", "$0 / sqrt(1 + abs2($0))", "exp(1j * tanh(real($0)))",
                       "tanh(real($0))", "log(1 + abs2($0)) - 0.5", "exp(-abs2($0))", "arctan2(real($0), 1)"}),
                {x.name});
  }
  if (x.complex()) {
    return fill(among({"real($0)", "imag($0)", "abs($0) - 1", "conj($0)", "$0 / (1 + abs($0))", "$0 * 1j",
                       "$0 / sqrt(1 + abs2($0))", "exp(1j * tanh(real($0)))", "complex(imag($0), real($0))"}),
                {x.name});
  }
  return fill(
      among({"tanh($0)", "abs($0) - 1", "sin(clip($0, -3, 3))", "maximum($0, -0.5)", "log(1 + $0 * $0) - 0.5",
             "exp(-$0 ** 2)", "$0 * (0.6 + 0.8j)", "where($0 > 0, $0, 0.25 * $0)", "arctan2($0, 1)", "-$0"}),
      {x.name});
}

Text Writer::combine(const Value& x) {
  if (random_.chance(0.1)) {
    return fill(among({"where($0 > 15, $1, $2)", "where(($0 % 3 == 0) | ($0 < 9), $2, $1)",
                       "$1 * ($0 // 8 - 2) / 2 + 0.5 * $2"}),
                {declare(role(), "i32", x.shape), x.name, partner(x)});
  }
  return fill(
      among({"$0 * $1", "$0 * $1", "$0 * conj($1)", "0.7 * ($0 + $1)", "$0 - 0.5 * $1", "$0 / (1 + abs2($1))"}),
      {x.name, partner(x)});
}

Shape Writer::lengths(const Value& x, const Shape& axes) {
  Shape sizes;
  for (const int64_t axis : axes) {
    const int64_t n = x.shape[axis];
    sizes.push_back(random_.chance(0.7) ? n : random_.among({2 * n, random_.between(1, 2 * n), n + 1}));
  }
  return sizes;
}

Text Writer::fourier(const Value& x) {
  const Shape axes = some_axes(x, 3);
  const Text name = x.complex() ? among({"fftn", "ifftn", "irfftn"}) : among({"rfftn", "rfftn", "fftn", "irfftn"});
  Shape sizes = lengths(x, axes);
  if (name == "irfftn") sizes.back() = 2 * sizes.back() - random_.between(1, 2);
  return fill("$0($1, $2, $3, \"ortho\")", {name, x.name, tuple(sizes), tuple(axes)});
}

Text Writer::cosine(const Value& x) {
  const Shape axes = some_axes(x, 2);
  return fill("$0($1, $2, $3, $4, \"ortho\")", {among({"dctn", "idctn", "dstn", "idstn"}), x.real(),
                                                random_.between(1, 4), tuple(lengths(x, axes)), tuple(axes)});
}

Text Writer::filter(const Value& x) {
  const Shape axes = some_axes(x, 3);
  const Text arguments = tuple(lengths(x, axes)) + ", " + tuple(axes) + ", \"ortho\"";
  if (!define(fill(x.complex() ? "fftn($0, $1)" : "rfftn($0, $1)", {x.name, arguments}))) return "";
  const Value spectrum = draft_.values.back();
  const Text changed = random_.chance(0.8) ? combine(spectrum) : shift(spectrum);
  return fill(x.complex() ? "ifftn($0, $1)" : "irfftn($0, $1)", {changed, arguments});
}

Text Writer::convolve(const Value& x) {
  const Shape axes = some_axes(x, 3);
  Shape shape = x.shape;
  for (int64_t& n : shape) n = random_.chance(0.7) ? 1 : n;
  int64_t taps = 1;
  for (const int64_t axis : axes) taps *= shape[axis] = extent(std::min(x.shape[axis] + 3, 600 / taps));
  const Text mode = among({"full", "valid", "same", "same"});
  const Text boundary = mode == "same" ? among({"zero", "zero", "edge", "reflect", "symmetric", "wrap"}) : "zero";
  const bool complex = random_.chance(x.complex() ? 0.6 : 0.1);
  const Text kernel = random_.chance(0.15) ? conform(any(), shape) : array(shape, complex, role());
  return fill("$0($1, $2, \"$3\", $4, \"$5\") / sqrt($6)",
              {among({"convolve", "correlate"}), x.name, kernel, mode, tuple(axes), boundary, taps});
}

Text Writer::padded_product(const Value& x) {
  Shape shape = x.shape;
  for (int64_t& n : shape) n = random_.chance(0.5) ? 1 : n;
  const int64_t taps = shape.back() = extent(x.shape.back() + 3);
  const int64_t n = std::max<int64_t>(2, x.shape.back() + taps + random_.between(-3, 1));
  const Text kernel = random_.chance(0.15) ? "real(" + conform(any(), shape) + ")" : array(shape, false, role());
  return fill("irfft(rfft($0, $2) * rfft($1, $2), $2) / sqrt($3)", {x.real(), kernel, n, taps});
}

Text Writer::shift(const Value& x) {
  const int axis = axis_of(x);
  const int64_t n = x.shape[axis];
  const int64_t start = random_.between(0, n - 1);
  if (random_.chance(0.2)) return fill("roll($0, $1, $2)", {x.name, param(true, random_.between(-n, 2 * n)), axis});
  return fill(
      among({"roll($0, $2, $1)", "flip($0, $1)", "fftshift($0)", "ifftshift($0, $1)", "zero($0, $2, $3, $1)"}),
      {x.name, axis, start, random_.between(start, std::min(n, start + n / 2))});
}

Text Writer::slice(const Value& x) {
  const int axis = axis_of(x);
  const int64_t n = x.shape[axis];
  const Text pattern = among({"$0:$1", ":$1", "$0::$2", "$1:$0:-$2", "$0", "None"});
  return x.at(axis, fill(pattern, {random_.between(0, n / 2), random_.between(n / 2, n), random_.between(1, 3)}));
}

Text Writer::pad(const Value& x) {
  Text widths;
  const int chosen = axis_of(x);
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t most = axis == chosen || random_.chance(0.3) ? x.shape[axis] + 2 : 0;
    widths += tuple({random_.between(0, most / 2), random_.between(0, most)}) + ",";
  }
  return fill("pad($0, ($1), \"$2\")",
              {x.name, widths, among({"constant", "constant", "edge", "reflect", "symmetric", "wrap"})});
}

Text Writer::rearrange(const Value& x) {
  Shape shape(x.rank());
  if (random_.chance(0.5)) {
    std::iota(shape.begin(), shape.end(), 0);
    random_.shuffle(shape);
    return fill("transpose($0, $1)", {x.name, tuple(shape)});
  }
  shape.assign(random_.between(0, 2), 1);
  int64_t rest = element_count(x.shape);
  for (int64_t& n : shape) rest /= n = std::gcd(rest, random_.among<int64_t>({2, 12, 35, 240, x.shape[0]}));
  shape.insert(shape.begin() + random_.between(0, std::ssize(shape)), rest);
  return fill("reshape($0, $1)", {x.name, tuple(shape)});
}

Text Writer::join(const Value& x) {
  if (random_.chance(0.15)) return fill("broadcast_to($0, (3,) + $0.shape)", {x.name});
  const Text other = fill("broadcast_to($0, $1)", {partner(x), tuple(x.shape)});
  return fill(among({"stack([$0, $1], $2)", "concatenate([$0, $1], $2)", "concatenate([$1, $0, -$0], $2)"}),
              {x.name, other, axis_of(x)});
}

Text Writer::gather(const Value& x) {
  const int axis = axis_of(x);
  const int64_t n = x.shape[axis];
  Shape shape = x.shape;
  shape[axis] = extent(2 * n);
  switch (random_.between(0, 3)) {
    case 0:
      return fill("take($0, arange($1) ** 2 % $2, $3)", {x.name, std::min<int64_t>(shape[axis], 999), n, axis});
    case 1: return fill("take($0, [$1, 0, $2], $3)", {x.name, n - 1, n / 2, axis});
    case 2:
      return fill("take($0, $1 * $2, $3, \"wrap\")",
                  {x.name, declare(role(), "i32", {shape[axis]}), n / 37 + 1, axis});
    default:
      return fill("take_along_axis($0, $1 * $2, $3, \"clip\")",
                  {x.name, declare(role(), "i32", shape), n / 37 + 1, axis});
  }
}

Text Writer::scatter(const Value& x) {
  const int axis = axis_of(x);
  const int64_t n = x.shape[axis];
  Shape shape = x.shape;
  shape[axis] = extent(std::min(2 * n, n + 40));
  Text index = random_.chance(0.3) ? fill("arange($0) ** 2 % $1 - 1", {shape[axis], n + 2})
                                   : fill("$0 * $1", {declare(role(), "i32", {shape[axis]}), n / 37 + 1});
  if (axis + 1 < x.rank() && random_.chance(0.4)) {
    index += fill(", arange($0) % $1", {shape[axis], x.shape[axis + 1] + 1});
    shape.erase(shape.begin() + axis + 1);
  }
  const Value target{x.name + ".at", x.type, x.shape};
  const Text updates = random_.chance(0.8) ? conform(random_.chance(0.6) ? x : any(), shape) : "0.7";
  return fill(among({"$0.add(0.3 * $1)", "$0.set($1)"}), {target.at(axis, index), updates});
}

Text Writer::scan(const Value& x) {
  const int axis = axis_of(x);
  return fill("cumsum($0, $1) / $2", {x.name, axis, x.shape[axis]});
}

Text Writer::frames(const Value& x) {
  if (x.rank() > 1 && random_.chance(0.5)) {
    const int64_t length = x.shape.back();
    return fill("0.7 * overlap_add($0, $1)", {x.name, random_.between(length / 5 + 1, length + 1)});
  }
  const int64_t length = extent(x.shape.back());
  return fill("frames($0, $1, $2)", {x.name, length, random_.between(length / 4 + 1, length + 1)});
}

Text Writer::reduce(const Value& x) {
  const Shape axes = some_axes(x, 3);
  if (!smooth_ && random_.chance(0.15)) {
    // Either of two near ties gives the same value.
    Shape shape = x.shape;
    shape[axes[0]] = 1;
    return fill("take_along_axis($0, reshape(argmax($0, $1), $2), $1)", {x.real(), axes[0], tuple(shape)});
  }
  int64_t count = 1;
  for (const int64_t axis : axes) count *= x.shape[axis];
  const Text pattern =
      smooth_ ? among({"sum($0, $2, $3) / sqrt($4)", "$0 - mean($0, $2, True)",
                       "$0 / sqrt(0.1 + mean(abs2($0), $2, True))"})
              : among({"sum($0, $2, $3) / sqrt($4)", "mean($0, $2, $3)", "max($1, $2, $3)", "min($1, $2, $3)",
                       "$0 - mean($0, $2, True)", "$0 / (0.5 + 0.2 * max(abs($0), $2, True))",
                       "$0 / sqrt(0.1 + mean(abs2($0), $2, True))"});
  return fill(pattern, {x.name, x.real(), tuple(axes), among({"True", "False"}), count});
}

Text Writer::einsum(const Value& x) {
  const int axis = axis_of(x);
  const Text from = Text("abcdefgh").substr(0, x.rank());
  Text to = from, matrix{'z', from[axis]};
  to[axis] = 'z';
  Shape shape{extent(std::min<int64_t>(40, 4 * budget_ / x.shape[axis])), x.shape[axis]};
  if (axis + 1 < x.rank() && shape[0] < 5 && random_.chance(0.6)) {
    matrix += from.back();
    shape.push_back(x.shape.back());
  }
  const bool complex = x.complex() && random_.chance(0.5);
  return fill("einsum(\"$0,$1->$2\", $3, $4) / sqrt($5)",
              {matrix, from, to, array(shape, complex, role()), x.name, x.shape[axis]});
}

}  // namespace faltung::verification::writing
