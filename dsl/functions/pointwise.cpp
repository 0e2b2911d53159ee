#include "dsl/functions.h"

namespace faltung::dsl {
namespace {

using enum Function;

Array real_operand(const Call& call, size_t i) { return not_complex(call.graphs, call.name(), call[i].array()); }

Array filled_like(Array x, double value, Type type) {
  return broadcast_to(literal(*x.graph, value, type), x.shape());
}

Array extreme(Graphs& graphs, Function function, Array a, Array b) {
  const bool booleans = a.type() == Type::Bool && b.type() == Type::Bool;
  return pointwise(graphs, !booleans ? function : function == Min ? And : Or, {a, b});
}

Array clip(const Call& call) {
  Array x = real_operand(call, 0);
  if (call[1].given()) x = extreme(call.graphs, Max, x, real_operand(call, 1));
  if (call[2].given()) x = extreme(call.graphs, Min, x, real_operand(call, 2));
  return x;
}

Array choose(const Call& call) {
  Graphs& graphs = call.graphs;
  Array condition = call[0].array();
  const Array a = call[1].array(), b = call[2].array();
  common_shape(graphs, {condition, a, b});
  if (condition.type() != Type::Bool) {
    condition = graphs.settle(map(NotEqual, {condition, filled_like(condition, 0, condition.type())}));
  }
  const std::vector<Array> values = graphs.meet({a, b});
  return where(graphs.beside(values[0], condition), values[0], values[1]);
}

Array imaginary_part(Array x) { return is_complex(x.type()) ? imag(x) : filled_like(x, 0, x.type()); }
Array real_part(Array x) { return is_complex(x.type()) ? real(x) : x; }

Array is_nan(Array x) {
  if (is_whole(x.type())) return filled_like(x, 0, Type::Bool);
  return is_complex(x.type()) ? map(Or, {map(IsNan, {real(x)}), map(IsNan, {imag(x)})}) : map(IsNan, {x});
}

Array cast_to(const Call& call, Type type) {
  const Array x = is_complex(type) ? call[0].array() : real_operand(call, 0);
  if (type != Type::I32) return call.graphs.convert(x, type);
  return cast(x, call.graphs.is_weak(x) ? Type::I64 : Type::I32);
}

void add_complex_parts(Library& library) {
  const auto add = [&](std::string_view name, Array (*build)(Array)) {
    library.add(name, "x", [build](const Call& call) { return build(call[0].array()); });
  };
  add("real", real_part);
  add("imag", imaginary_part);
  add("conj", [](Array x) { return is_complex(x.type()) ? conj(x) : x; });
  add("abs", [](Array x) { return x.type() == Type::Bool ? x : map(Abs, {x}); });
  add("abs2", [](Array x) { return is_complex(x.type()) ? map(Abs2, {x}) : numeric(x) * numeric(x); });
  add("angle", [](Array x) { return map(Atan2, {imaginary_part(floating(x)), real_part(floating(x))}); });
  add("isnan", is_nan);
  add("exp", [](Array x) { return map(Exp, {floating(x)}); });
}

void add_real_functions(Library& library) {
  using Named = std::initializer_list<std::pair<std::string_view, Function>>;
  for (const auto& named : Named{{"sqrt", Sqrt},
                                 {"log", Log},
                                 {"log2", Log2},
                                 {"log10", Log10},
                                 {"sin", Sin},
                                 {"cos", Cos},
                                 {"sinc", Sinc},
                                 {"tanh", Tanh}}) {
    library.add(named.first, "x",
                [named](const Call& call) { return map(named.second, {floating(real_operand(call, 0))}); });
  }
  for (const auto& named : Named{{"floor", Floor}, {"ceil", Ceil}, {"round", Round}}) {
    library.add(named.first, "x", [named](const Call& call) {
      const Array x = real_operand(call, 0);
      return is_whole(x.type()) ? x : map(named.second, {x});
    });
  }
  for (const auto& named : Named{{"minimum", Min}, {"maximum", Max}}) {
    library.add(named.first, "a b", [named](const Call& call) {
      const Array a = real_operand(call, 0);
      return extreme(call.graphs, named.second, a, real_operand(call, 1));
    });
  }
  for (const auto& named : Named{{"arctan2", Atan2}, {"complex", Complex}}) {
    library.add(named.first, named.second == Atan2 ? "y x" : "re im", [named](const Call& call) {
      return pointwise(call.graphs, named.second,
                       {floating(real_operand(call, 0)), floating(real_operand(call, 1))});
    });
  }
  library.add("sign", "x", [](const Call& call) { return map(Sign, {numeric(real_operand(call, 0))}); });
}

}  // namespace

void add_pointwise(Library& library) {
  add_complex_parts(library);
  add_real_functions(library);
  library.add("mul", "a b",
              [](const Call& call) { return binary_operation(call.graphs, "*", call.values[0], call.values[1]); });
  library.add("where", "condition a b", choose);
  library.add("clip", "x/a min/a_min? max/a_max?", clip);
  for (const Type type : {Type::F32, Type::F64, Type::C64, Type::C128, Type::I32}) {
    library.add(name_of(type), "x", [type](const Call& call) { return cast_to(call, type); });
  }
}

}  // namespace faltung::dsl
