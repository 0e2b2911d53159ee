// The arrays and the statements of a random program.
#include <algorithm>
#include <numeric>
#include <utility>

#include "tests/device/writer.h"

namespace faltung::verification::writing {

constexpr std::string_view slope_outputs = "output loss = $0\noutput slope = 0.1 * $1\n";

Generated Writer::program() {
  define(array(first_shape(), random_.chance(0.5), random_.chance(0.9) ? "input" : "const"));
  steps(random_.among({1, 2, 3, 3, 4, 5, 6, 9}), 0);
  output(draft_.values.back());
  while (random_.chance(0.3)) output(any());
  return {draft_.declarations + draft_.body + outputs_, slopes_};
}

int64_t Writer::extent(int64_t most) {
  const int64_t n = random_.log_uniform(1, std::max<int64_t>(most, 1));
  if (random_.chance(0.3)) return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(n)));
  return n > 12 && random_.chance(0.4) ? n - n % random_.among({2, 4, 6, 10, 12}) : n;
}

Shape Writer::first_shape() {
  Shape shape(random_.among({1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 6}));
  int64_t room = budget_;
  for (int64_t& n : shape) room /= n = std::max(extent(room), extent(room));
  random_.shuffle(shape);
  return shape;
}

Shape Writer::some_axes(const Value& x, int most) {
  Shape axes(x.rank());
  std::iota(axes.rbegin(), axes.rend(), 0);
  if (random_.chance(0.5)) random_.shuffle(axes);
  axes.resize(random_.between(1, std::min(most, x.rank())));
  std::ranges::reverse(axes);
  return axes;
}

Text Writer::declare(const Text& kind, const Text& storage, const Shape& shape) {
  Text name = fresh("a");
  draft_.declarations += fill("$0 $1: $2$3\n", {kind, name, storage, to_string(shape)});
  return name;
}

Text Writer::array(const Shape& shape, bool complex, const Text& kind) {
  if (complex) {
    const bool wide = double_ && random_.chance(0.7);
    return fill(double_ ? "c128($0)" : "$0", {declare(kind, wide ? "c128" : "c64", shape)});
  }
  const Text storage = random_.chance(0.2) ? among({"f16", "u8", "u16", "i16"})
                       : double_           ? among({"f64", "f32"})
                                           : "f32";
  const std::map<Text, Text> scaled{{"u8", "($0 / 64 - 2)"}, {"u16", "($0 / 16384 - 2)"}, {"i16", "($0 / 16384)"}};
  const Text loaded = fill(double_ ? "f64($0)" : "$0", {declare(kind, storage, shape)});
  return scaled.contains(storage) ? fill(scaled.at(storage), {loaded}) : loaded;
}

Text Writer::param(bool integer, int64_t value) {
  Text name = fresh("p");
  draft_.declarations += fill(integer ? "param $0: i32 = $1\n" : "param $0 = 0.$1\n", {name, value});
  return name;
}

bool Writer::define(const Text& expression) {
  const Text name = fresh("v");
  const Text statement = fill("$0 = $1\n", {name, expression});
  try {
    const Graph graph = graph_of(draft_.declarations + draft_.unrolled + statement + "output probe = " + name);
    const Node& node = graph[graph.outputs[0].value];
    if (element_count(node.shape) > 4 * budget_) return false;
    draft_.values.push_back({name, node.type, node.shape});
  } catch (const Error&) {
    return false;
  }
  emit(statement);
  return true;
}

void Writer::emit(const Text& statement) {
  draft_.body += statement;
  draft_.unrolled += statement;
}

Text Writer::conform(const Value& x, const Shape& shape) {
  if (x.shape == shape) return x.name;
  if (x.rank() != std::ssize(shape)) {
    const int64_t missing = element_count(shape) - element_count(x.shape);
    return fill("reshape(pad(reshape($0, (-1,)), (0, $1), \"wrap\")[:$2], $3)",
                {x.name, std::max<int64_t>(missing, 0), element_count(shape), tuple(shape)});
  }
  Text crops, widths;
  for (int axis = 0; axis < x.rank(); ++axis) {
    crops += fill(":$0,", {shape[axis]});
    widths += tuple({0, std::max<int64_t>(shape[axis] - x.shape[axis], 0)}) + ",";
  }
  return fill("pad($0[$1], ($2), \"$3\")", {x.name, crops, widths, among({"constant", "constant", "wrap"})});
}

Text Writer::partner(const Value& x) {
  if (random_.chance(0.35)) {
    std::vector<Value> alike;
    std::ranges::copy_if(draft_.values, std::back_inserter(alike),
                         [&](const Value& y) { return y.shape == x.shape && y.name != x.name; });
    random_.shuffle(alike);
    return alike.empty() ? conform(any(), x.shape) : alike[0].name;
  }
  if (x.rank() > 0 && random_.chance(0.3)) return formula(x);
  Shape shape(x.shape.begin() + random_.between(0, x.rank() / 2), x.shape.end());
  for (int64_t& n : shape) n = random_.chance(0.2) ? 1 : n;
  const bool complex = x.complex() && random_.chance(0.6);
  return array(shape, complex, role());
}

Text Writer::formula(const Value& x) {
  const auto frequency = [&] {
    const int axis = axis_of(x);
    Shape shape(x.rank(), 1);
    shape[axis] = x.shape[axis];
    return fill("reshape(fftfreq($0), $1)", {shape[axis], tuple(shape)});
  };
  const Text pattern =
      among({"cos(5 * $0 + $2)", "exp(-$2 * ($0 ** 2 + $1 ** 2))", "exp(3j * $2 * ($0 + $1 * $1))"});
  return fill(pattern, {frequency(), frequency(), random_.chance(0.5) ? param(false, 6) : "0.7"});
}

void Writer::assign_part(const Value& x, const Text& round) {
  const int axis = axis_of(x);
  const Text to = random_.chance(0.7) ? round : "0", from = fill("$0 % $1", {round, x.shape[axis]});
  emit(fill("$0 = $1\n", {x.at(axis, to), random_.chance(0.7) ? "-0.9 * " + x.at(axis, from) : "0.4"}));
}

void Writer::loop(const Value& x, int depth) {
  std::vector<Value> carried{x};
  if (random_.chance(0.4)) carried.push_back(any());
  for (Value& variable : carried) {
    ensure(define(variable.name), "a value has no copy");
    variable = draft_.values.back();
  }
  std::swap(draft_.values.back(), draft_.values[draft_.values.size() - carried.size()]);
  const std::vector<Value> outside = draft_.values;
  const Text round = fresh("r");
  const bool counts_by_param = !smooth_ && random_.chance(0.3);
  const int64_t rounds = random_.between(0, counts_by_param ? 2 : 4);
  const Word count = counts_by_param ? Word(param(true, rounds)) : Word(rounds);
  const size_t start = draft_.body.size();
  const Text outer_round = std::exchange(now_, fill("$0 & ($1 == $2)", {now_, round, rounds > 1 ? 1 : 0}));
  draft_.body += fill("repeat $0 as $1 {\n", {count, round});
  draft_.unrolled += round + " = 0\n";
  if (x.rank() > 0 && random_.chance(0.25)) assign_part(carried[0], round);
  steps(random_.between(1, 3), depth + 1);
  Value next = draft_.values.back();
  for (const Value& variable : carried) {
    const Text fitted =
        fill(variable.complex() || !next.complex() ? "$0" : "real($0)", {conform(next, variable.shape)});
    const Text pattern = among(
        {"$0 = $1($2 / sqrt(1 + 0.2 * abs2($2)))\n", "$0 = $1(0.6 * $0 + 0.4 * $2)\n", "$0 = $1(0.8 * $2)\n"});
    emit(fill(pattern, {variable.name, Text(name_of(variable.type)), fitted}));
    next = random_.chance(0.5) ? variable : any();
  }
  if (x.rank() > 0 && random_.chance(0.15)) assign_part(carried[0], round);
  if (!smooth_ && random_.chance(0.3))
    draft_.body += fill("until $0 + 15 * $1 > 30\n", {declare(role(), "i32", {}), round});
  draft_.body += "}\n";
  draft_.values = outside;
  now_ = outer_round;
  if (depth > 0) return;
  for (const InnerSlope& inner : std::exchange(inner_slopes_, {})) slopes_.push_back(slope_in_round(inner, start));
}

void Writer::steps(int64_t count, int depth) {
  while (count > 0) {
    const Value x = random_.chance(0.85) ? draft_.values.back() : any();
    if (depth < 2 && random_.chance(0.11)) {
      loop(x, depth);
      --count;
      continue;
    }
    if (depth == 0 && !smooth_ && random_.chance(0.03)) {
      keep_state(x);
      continue;
    }
    if (random_.chance(smooth_ ? 0.02 : 0.07)) {
      gradient(x, depth);
      --count;
      continue;
    }
    auto step = random_.among(
        {&Writer::map,       &Writer::map,      &Writer::combine,        &Writer::combine, &Writer::fourier,
         &Writer::fourier,   &Writer::fourier,  &Writer::cosine,         &Writer::filter,  &Writer::filter,
         &Writer::convolve,  &Writer::convolve, &Writer::shift,          &Writer::slice,   &Writer::pad,
         &Writer::rearrange, &Writer::join,     &Writer::gather,         &Writer::frames,  &Writer::reduce,
         &Writer::reduce,    &Writer::einsum,   &Writer::padded_product, &Writer::scatter, &Writer::scan});
    if (random_.chance(0.12))
      step = random_.among({&Writer::special, &Writer::statistic, &Writer::signal, &Writer::lookup,
                            &Writer::imported, depth == 0 ? &Writer::call : &Writer::special});
    // Loops most often keep their shapes, and so do programs that run in place.
    if (random_.chance(depth > 0 ? 0.6 : 0.1))
      step = random_.among({&Writer::filter, &Writer::filter, &Writer::combine, &Writer::shift});
    if (x.rank() == 0) step = &Writer::combine;
    const Draft before = draft_;
    if (define((this->*step)(x))) {
      --count;
    } else {
      draft_ = before;
    }
  }
}

void Writer::output(const Value& x) {
  Text pattern = "output $0 = $1\n";
  if (double_ && random_.chance(0.3)) pattern = x.complex() ? "output $0: c64 = $1\n" : "output $0: f32 = $1\n";
  if (!x.complex() && random_.chance(0.2)) {
    pattern = among({"output $0: f16 = clip($1, -999, 999)\n", "output $0: u8 = 60 * $1 + 128\n",
                     "output $0: u16 = 9000 * $1 + 30000\n", "output $0: i16 = 50 * $1 - 100\n"});
  }
  outputs_ += fill(pattern, {fresh("y"), x.name});
  if (random_.chance(0.04)) {
    outputs_ += fill(among({"output $0 = $1 > 20\n", "output $0 = sum($1 * $1)\n"}),
                     {fresh("y"), declare(role(), "i32", x.shape)});
  }
  if (random_.chance(0.04)) {
    const Value ties{declare("input", "u8", x.shape), Type::F32, x.shape};
    outputs_ += fill("output $0 = argmax($1, $2)\n",
                     {fresh("y"), ties.name, x.rank() > 0 ? tuple(some_axes(ties, 2)) : "None"});
  }
}

void Writer::keep_state(const Value& x) {
  const Text state = declare("state", Text(name_of(x.type)), x.shape);
  ensure(define(fill("0.6 * $0 + 0.4 * $1", {x.name, state})), "a state cannot be read");
  const Value mixed = draft_.values.back();
  emit(fill("$0 = $1\n", {state, x.rank() > 0 && random_.chance(0.5) ? shift(mixed) : mixed.name}));
}

void Writer::gradient(const Value& x, int depth) {
  const Text nudge = declare("input", Text(name_of(x.type)), x.shape);
  ensure(define(fill("$0 + 0.1 * $1", {x.name, nudge})), "a value cannot be nudged");
  const std::vector<Value> outside = draft_.values;
  const Text by = outside.back().name, loss = fresh("loss"), slope = fresh("slope");
  const bool was_smooth = std::exchange(smooth_, true);
  steps(random_.between(1, 3), depth);
  const Value y = draft_.values.back();
  emit(fill(among({"$0 = sum(abs2($1)) / 2\n", "$0 = sum(real($1 * $2))\n"}), {loss, y.name, partner(y)}));
  emit(fill("$0 = grad($1, $2)\n", {slope, loss, by}));
  smooth_ = was_smooth;
  if (depth == 0) {
    slopes_.push_back({draft_.declarations + draft_.body + fill(slope_outputs, {loss, slope}), nudge});
  } else {
    inner_slopes_.push_back({nudge, loss, slope, now_, draft_.body.size()});
  }
  draft_.values = outside;
  define(fill("$0 / sqrt(1 + mean(abs2($0)))", {slope}));
}

// A gradient sees one round. So the nudge is given in one round alone, whose loss and slope the loop carries out.
Slope Writer::slope_in_round(const InnerSlope& inner, size_t start) const {
  Text body = draft_.body;
  body.insert(inner.end, fill("kept_loss = where($0, $1, kept_loss)\nkept_slope = where($0, $2, kept_slope)\n",
                              {inner.now, inner.loss, inner.slope}));
  const Text nudging = fill("0.1 * $0\n", {inner.nudge});
  body.replace(body.find(nudging), nudging.size(), fill("where($0, 0.1 * $1, 0)\n", {inner.now, inner.nudge}));
  body.insert(start, fill("kept_loss = 0.0\nkept_slope = 0 * $0\n", {inner.nudge}));
  return {draft_.declarations + body + fill(slope_outputs, {"kept_loss", "kept_slope"}), inner.nudge};
}

}  // namespace faltung::verification::writing

namespace faltung::verification {

Generated generate_program(Random& random, bool may_use_f64) {
  return writing::Writer(random, may_use_f64).program();
}

}  // namespace faltung::verification
