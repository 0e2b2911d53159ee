// The steps of a random program that call functions which are written in the language.
#include "tests/device/writer.h"

namespace faltung::verification::writing {

Text Writer::special(const Value& x) {
  if (random_.chance(0.25)) {
    const Text name = fresh("z");
    draft_.declarations += fill("param $0 = 0.5 + 0.6j\n", {name});
    return fill(among({"$0 * $1", "$0 * exp($1 - 0.6) + conj($1)"}), {x.name, name});
  }
  if (x.complex())
    return fill(among({"sqrt(1 + abs2($0) + $0)", "log(1 + abs2($0) + $0)", "$0.real - $0.imag"}), {x.name});
  return fill(among({"erf($0)", "2 * expit($0) - 1", "log1p($0 * $0) - 0.5", "expm1(tanh($0))", "hypot($0, 1) - 1",
                     "arctan($0)", "sinh(tanh($0))", "arcsin(0.8 * tanh($0))", "i0(2 * tanh($0)) - 1"}),
              {x.name});
}

Text Writer::statistic(const Value& x) {
  const int axis = axis_of(x);
  // A long median takes some forty passes.
  if (!smooth_ && x.shape[axis] < 200 && element_count(x.shape) < 3000 && random_.chance(0.5))
    return fill("median($0, $1, True)", {x.real(), axis});
  return fill(among({"tanh(var($0, $1))", "$0 / sqrt(0.5 + var($0, $1, True))", "0.7 * diff($0, 1, $1)",
                     "moveaxis($0, $1, 0)", "tile($0, 2)", "$0.T"}),
              {x.name, axis});
}

Text Writer::signal(const Value& x) {
  const int axis = axis_of(x);
  const int64_t n = x.shape[axis], taps = extent(90);
  switch (random_.between(0, 4)) {
    case 0: return fill("0.7 * hilbert($0, axis=$1)", {x.real(), axis});
    case 1: return fill("resample($0, $1, $2)", {x.name, random_.between(n / 2 + 1, 2 * n), axis});
    case 2:
      return fill("upfirdn($0, $1, $2, $3, $4) / sqrt($5)",
                  {array({taps}, false, role()), x.name, random_.between(1, 4), random_.between(1, 4), axis, taps});
    case 3:
      return fill("gaussian_filter($0, $1, mode=\"$2\", axes=$3)",
                  {x.real(), among({"0.6", "2", "9"}), among({"reflect", "nearest", "wrap"}), axis});
    default:
      return fill("stft($0, 4 * $1, window=get_window(\"hann\", 4 * $1), normalized=True)",
                  {x.real(), extent(x.shape.back() / 4)});
  }
}

Text Writer::lookup(const Value& x) {
  const int64_t count = extent(60), last = x.shape.back();
  const auto places = [&](int64_t n) { return fill("$0 % $1", {declare(role(), "i32", {count}), n}); };
  if (x.rank() > 1 && random_.chance(0.5))
    return fill("$0[$1, -1 - $2]", {x.name, places(x.shape[0]), places(x.shape[1])});
  if (random_.chance(0.5))
    return fill("$0 @ $1 / sqrt($2)", {x.name, array({last, extent(12)}, false, role()), last});
  return fill(among({"interp($1 + 0.25, arange($0.size), reshape($0, -1))",
                     "map_coordinates(reshape($0, -1), ($1 + 0.25)[None], 1, \"nearest\")"}),
              {x.real(), places(last)});
}

Text Writer::call(const Value& x) {
  const Text function = fresh("f"), first = fresh("v"), second = fresh("v");
  emit(fill("def $0(u, share=0.5) {\nhalf = share * u\nreturn half, conj(u) - half\n}\n", {function}));
  emit(fill("$0, $1 = $2($3, 0.3)\n", {first, second, function, x.name}));
  return fill("$0 - $1", {first, second});
}

Text Writer::imported(const Value& x) {
  const Text outer = fresh("f"), inner = fresh("f");
  // Each file has a `gain` and a `_mix` of its own.
  draft_.declarations += fill(
      "#lib/$0.fal import \"../$1.fal\"\n"
      "#lib/$0.fal gain = 0.$2\n"
      "#lib/$0.fal def _mix(a, b) = gain * a + (1 - gain) * b\n"
      "#lib/$0.fal def $0(u, axis=-1) = _mix($1(u), roll(u, 1, axis))\n"
      "#$1.fal gain = 0.$3\n"
      "#$1.fal def _mix(u) = u / sqrt(1 + gain * abs2(u))\n"
      "#$1.fal def $1(u) {\n"
      "#$1.fal repeat $4 {\n"
      "#$1.fal u = _mix(conj(u))\n"
      "#$1.fal }\n"
      "#$1.fal return u\n"
      "#$1.fal }\n"
      "import \"lib/$0.fal\"\n",
      {outer, inner, random_.between(1, 9), random_.between(1, 3), random_.between(1, 3)});
  if (random_.chance(0.3)) draft_.declarations += fill("import \"$0.fal\"\n", {inner});
  return fill(among({"$0($2, $3)", "$2 |> $0", "$0($1($2), axis=$3)"}), {outer, inner, x.name, axis_of(x)});
}

}  // namespace faltung::verification::writing
