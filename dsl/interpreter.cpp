#include "dsl/interpreter.h"

#include <algorithm>
#include <utility>

#include "base/arithmetic.h"
#include "base/fingerprint.h"
#include "dsl/generic.h"
#include "dsl/gradients.h"
#include "ir/gradient/marks.h"
#include "program/state.h"

namespace faltung::dsl {
namespace {

bool names_double(std::string_view word) { return word == "f64" || word == "c128"; }

bool mentions_double(const syntax::Program& program) {
  return std::ranges::any_of(program.statements, [](const auto& s) { return names_double(s.type.text); }) ||
         std::ranges::any_of(program.exprs, [](const auto& expr) { return names_double(expr.token); }) ||
         std::ranges::any_of(program.imports, [](const auto& file) { return mentions_double(*file.second); });
}

bool calls_grad(const syntax::Program& program) {
  std::set<const syntax::Program*> seen{&program};
  for (std::vector files{&program}; !files.empty();) {
    const syntax::Program& file = *files.back();
    files.pop_back();
    if (std::ranges::any_of(file.exprs, [](const auto& expr) { return expr.token == "grad"; })) return true;
    for (const syntax::Statement& line : file.statements) {
      if (line.imported && seen.insert(&*line.imported).second) files.push_back(&*line.imported);
    }
  }
  return false;
}

}  // namespace

Interpreter::Interpreter(const syntax::Program& program, const Bindings& bindings, Tabulation tabulation)
    : program_(program), bindings_(bindings), graphs_(tabulation) {
  graphs_.concrete.source = program.source;
  graphs_.concrete.names_f64 = mentions_double(program);
  for (const auto& [name, value] : bindings.sizes) {
    if (name.find('.') != std::string::npos) sizes_[name] = value;  // A hidden one.
  }
  for (const Declaration& array : program.declarations) {
    if (array.any_storage && is_double(type_of(*specialised(array, sizes_).storage)))
      graphs_.concrete.names_f64 = true;
  }
  for (const std::string& name : program.free_sizes) globals_.set(name, {sizes_[name] = bindings.sizes.at(name)});
}

void Interpreter::scout() {
  if (!calls_grad(program_)) return;
  Interpreter first(program_, bindings_, {.computed = 0});
  first.graphs_.watch.scouting = true;
  try {
    first.run();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the second run meets the fault too.
  }
  graphs_.watch.origins = std::move(first.graphs_.watch.origins);
}

void Interpreter::give_name(const syntax::Word& name, Value value, size_t occasion) {
  const Origin origin = fingerprint_of(fingerprint_of(frame_.path, std::hash<const void*>()(&name)), occasion);
  scope().set(name.text, named(graphs_, std::move(value), origin));
}

Reader Interpreter::read(const Statement& statement, std::string what) {
  return {graphs_, evaluate(statement.value), std::move(what)};
}

void Interpreter::execute(const Statement& statement) {
  using enum Statement::Kind;
  try {
    switch (statement.kind) {
      case Input:
      case Const: return declare_array(statement);
      case Param: return declare_param(statement);
      case Size: return declare_size(statement);
      case Output: return declare_output(statement);
      case Assign: return assign(statement);
      case Def:
        return scope().set(statement.name.text, {Definition{frame_.program, &statement, &scope(), scope().now()}});
      case Import: return import(statement);
      case Repeat: return repeat(statement);
      case Until: throw Bug("an `until` is not the last line of a loop");
      case Return: throw Bug("a `return` is not the last line of a function");
    }
  } catch (Mistake& mistake) {
    if (mistake.span.end == 0) mistake.span = place(statement.name.span);
    throw;
  }
}

void Interpreter::import(const Statement& statement) {
  const syntax::Program& file = *statement.imported;
  const auto [entry, is_new] = imported_.try_emplace(&file);
  if (is_new) {
    const Frame importer =
        std::exchange(frame_, {&file, &entry->second, place(frame_.program->exprs[statement.value].span)});
    for (const Statement& line : file.statements) execute(line);
    frame_ = importer;
  }
  for (const std::string_view name : file.functions) {
    graphs_.step();
    scope().set(name, *entry->second.find(name));
  }
}

void Interpreter::assign(const Statement& statement) {
  const Value value = evaluate(statement.value);
  graphs_.point_at(place(statement.name.span));
  if (statement.part) {
    std::vector<Value> operands;
    for (const syntax::ExprId id : frame_.program->exprs[*statement.part].operands)
      operands.push_back(evaluate(id));
    graphs_.step(operation_steps);
    return give_name(statement.name,
                     replace_part(graphs_, operands[0], {operands.begin() + 1, operands.end()}, value));
  }
  if (statement.names.empty()) return give_name(statement.name, value);
  const auto* array = value.as<Array>();
  if (!value.items() && (!array || array->rank() == 0))
    Reader(graphs_, value, "what is unpacked").must_be("a tuple, a list or an array");
  const int64_t count = array ? array->extent(0) : std::ssize(*value.items());
  if (count != std::ssize(statement.names))
    refuse_at(value.span, "this has {} items for {} names", count, statement.names.size());
  for (int64_t i = 0; i < count; ++i) {
    graphs_.step(operation_steps);
    give_name(statement.names[i], array ? subscript(graphs_, value, {{i}}) : (*value.items())[i]);
  }
}

void Interpreter::declare_array(const Statement& statement) {
  const std::string name(statement.name.text);
  const Declaration& declared = *std::ranges::find(program_.declarations, name, &Declaration::name);
  const Declaration array = specialised(declared, sizes_);
  const Reader dimensions = read(statement, "a dimension");
  const std::vector<Reader> items = dimensions.items();
  const auto written = std::span(items).subspan(declared.any_rank() ? 1 : 0);
  Shape shape;
  for (const std::string& hidden : std::span(array.dimensions).first(array.dimensions.size() - written.size())) {
    if (!sizes_.contains(hidden) || sizes_.at(hidden) < 1) refuse("a leading axis of `{}` has no extent", name);
    shape.push_back(sizes_.at(hidden));
  }
  for (const Reader& item : written) shape.push_back(item.count());
  require_shape(shape);
  if (const auto data = bindings_.shapes.find(name); data != bindings_.shapes.end() && data->second != shape) {
    const auto [given, wanted] = std::ranges::mismatch(data->second, shape);
    refuse_at(program_.exprs[program_.exprs[statement.value].operands.end()[wanted - shape.end()]].span,
              "the data for `{}` has shape {}, but it is declared as {}: {} is not {}", name,
              to_string(data->second), to_string(shape), *given, *wanted);
  }
  Graph& graph = graphs_.concrete;
  const Storage storage = *array.storage;
  graph.ports.push_back(
      {name, statement.kind == Statement::Kind::Input ? Role::Input : Role::Const, storage, shape});
  graphs_.point_at(statement.name.span);
  const op::Argument argument{static_cast<int>(graph.ports.size()) - 1};
  give_name(statement.name, {graphs_.settle(make(graph, argument, {}, type_of(storage), shape))});
}

void Interpreter::declare_param(const Statement& statement) {
  const std::string name(statement.name.text);
  const std::optional<Storage> storage =
      std::ranges::find(program_.declarations, name, &Declaration::name)->storage;
  const Reader value = read(statement, "a param's default");
  graphs_.point_at(statement.name.span);
  if (storage == Storage::I32) {
    const int64_t i = value.integer();
    if (i != wrap_to(Type::I32, i)) refuse_at(value.span(), "{} does not fit in i32", i);
    return give_name(statement.name, {add_param({name, true, static_cast<double>(i)})});
  }
  const std::optional<HostArray> known = value.scalar();
  if (!known) value.must_be("a number known at compile time");
  if (is_complex(known->type) && !storage)
    value.must_be("real, or else written with an imaginary number such as `0j`");
  const std::complex<double> number = host_map(Function::Cast, {&*known}, Type::C128).numbers[0];
  if (!storage) return give_name(statement.name, {add_param({name, false, number.real()})});
  const Array re = add_param({name + ".real", false, number.real()});
  give_name(statement.name, {complex(re, add_param({name + ".imag", false, number.imag()}))});
}

Array Interpreter::add_param(const Parameter& param) {
  const op::Param op{static_cast<int>(graphs_.concrete.params.size())};
  graphs_.concrete.params.push_back(param);
  return make(graphs_.draft, op, {}, param.integer ? Type::I64 : Type::F64, {});
}

void Interpreter::declare_size(const Statement& statement) {
  const std::string name(statement.name.text);
  const auto given = bindings_.sizes.find(name);
  sizes_[name] = given != bindings_.sizes.end() ? given->second : read(statement, "a size").integer();
  globals_.set(statement.name.text, {sizes_[name]});
}

void Interpreter::declare_output(const Statement& statement) {
  const Reader value = read(statement, "an output");
  add_output(std::string(statement.name.text), value.array(), statement.type);
  give_name(statement.name, value.value());
}

void Interpreter::declare_next(const Statement& state) try {
  const std::string_view name = state.name.text;
  graphs_.point_at(state.name.span);
  const Array x = Reader(graphs_, *globals_.find(name), fmt::format("the state `{}`", name)).array();
  const Shape shape = std::ranges::find(graphs_.concrete.ports, name, &Port::name)->shape;
  if (x.shape() != shape) {
    refuse("`{}` is {} at the end of a run, but it must keep its shape, {}", name, describe(graphs_, x),
           to_string(shape));
  }
  add_output(next_state(name), x, state.type);
} catch (Mistake& mistake) {
  if (mistake.span.end == 0) mistake.span = state.name.span;
  throw;
}

void Interpreter::add_output(std::string name, Array x, const syntax::Word& type) {
  const std::optional<Storage> asked = storage_named(type.text);
  if (asked && is_complex(x.type()) && !is_complex(type_of(*asked))) {
    refuse_at(type.span, "{} cannot hold {}; take `real()` or `abs()` first", type.text, describe(graphs_, x));
  }
  if (asked == Storage::Bool && x.type() != Type::Bool) {
    refuse_at(type.span, "bool cannot hold {}; compare it, as in `x != 0`", describe(graphs_, x));
  }
  const Type met = type_of(asked.value_or(Storage::F32));
  const bool as_i32 = is_integer(x.type()) && asked.value_or(Storage::I32) == Storage::I32;
  const Array result = as_i32          ? graphs_.lower_to_store(x)
                       : is_whole(met) ? graphs_.lower_exactly(x, met)
                                       : graphs_.lower(x, met);
  Graph& graph = graphs_.concrete;
  graph.outputs.push_back({static_cast<int>(graph.ports.size()), result.id});
  graph.ports.push_back({std::move(name), Role::Output, asked.value_or(storage_of(result.type())), x.shape()});
}

Graph Interpreter::graph() const {
  const Graph all = without_marks(graphs_.concrete);
  std::vector<bool> live(all.size());
  for (const Output& output : all.outputs) live[output.value] = true;
  for (NodeId id = all.size() - 1; id >= 0; --id) {
    for (const NodeId operand : all[id].operands) live[operand] = live[operand] || live[id];
  }
  Graph graph = all.blank();
  std::vector<NodeId> moved(all.size());
  for (NodeId id = 0; id < all.size(); ++id) {
    if (!live[id]) continue;
    Node node = all[id];
    for (NodeId& operand : node.operands) operand = moved[operand];
    graph.cursor = node.span;
    moved[id] = graph.add(std::move(node.operation), std::move(node.operands), node.type, std::move(node.shape));
  }
  for (const Output& output : all.outputs) graph.outputs.push_back({output.port, moved[output.value]});
  return graph;
}

}  // namespace faltung::dsl
