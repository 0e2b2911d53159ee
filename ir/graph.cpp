#include "ir/graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "base/overloaded.h"

namespace faltung {
namespace {

size_t hash_of(const Indices& indices) {
  size_t hash = 0;
  for (const Index& index : indices) hash = hash_combine(hash, index.hash());
  return hash;
}

size_t hash_of(const op::View& view) {
  size_t hash = hash_of(view.at);
  for (const auto& [index, extent] : view.guard) hash = hash_combine(hash_combine(hash, index.hash()), extent);
  return hash;
}

/// A few samples tell tables apart well enough.
size_t hash_of(const HostArray& values) {
  size_t hash = 0;
  for (size_t i = 0; i < values.numbers.size(); i = 2 * i + 1) {
    hash = hash_combine(hash, std::hash<double>()(values.numbers[i].real() + 0.3 * values.numbers[i].imag()));
  }
  for (size_t i = 0; i < values.integers.size(); i = 2 * i + 1) hash = hash_combine(hash, values.integers[i]);
  return hash;
}

size_t hash_of(const Operation& operation) {
  const size_t detail =
      std::visit(Overloaded{
                     [](const op::Argument& argument) -> size_t { return argument.port; },
                     [](const op::Param& param) -> size_t { return param.param; },
                     [](const op::Table& table) { return hash_of(*table.values); },
                     [](const op::Coordinate& coordinate) { return coordinate.index.hash(); },
                     [](const op::Map& map) { return static_cast<size_t>(map.function); },
                     [](const op::View& view) { return hash_of(view); },
                     [](const op::Carried& carried) { return hash_combine(carried.loop, carried.slot); },
                     [](const op::Result& result) -> size_t { return result.slot; },
                     [](const auto&) { return size_t{0}; },
                 },
                 operation);
  return hash_combine(operation.index(), detail);
}

std::string describe(const HostArray& values) {
  if (!values.shape.empty()) return "table";
  if (!values.integers.empty()) return std::to_string(values.integers[0]);
  const std::complex<double> z = values.numbers[0];
  return z.imag() == 0 ? fmt::format("{}", z.real()) : fmt::format("({}{:+}j)", z.real(), z.imag());
}

std::string describe(const Graph& graph, const Node& node) {
  std::vector<std::string> names;
  names.reserve(node.operands.size());
  for (const NodeId operand : node.operands) names.push_back(fmt::format("%{}", operand));
  const auto call = [&](std::string_view name, const std::string& detail = "") {
    return fmt::format("{}({}{}{})", name, fmt::join(names, ", "), detail.empty() ? "" : ", ", detail);
  };
  const auto axes = [](const std::vector<int>& list) { return fmt::format("axes {}", fmt::join(list, " ")); };
  return std::visit(
      Overloaded{
          [&](const op::Argument& argument) { return graph.ports[argument.port].name; },
          [&](const op::Param& param) { return graph.params[param.param].name; },
          [&](const op::Table& table) { return describe(*table.values); },
          [&](const op::Coordinate& coordinate) { return "index " + to_string(coordinate.index); },
          [&](const op::Root& root) { return fmt::format("root({} of {})", to_string(root.turns), root.period); },
          [&](const op::Map& map) { return call(name_of(map.function)); },
          [&](const op::View& view) {
            return names[0] + to_string(view.at) + (view.guard.empty() ? "" : " if " + to_string(view.guard));
          },
          [&](const op::Gather& gather) {
            return call("gather", fmt::format("{}, axis {}", to_string(gather.at), gather.axis));
          },
          [&](const op::Scatter& scatter) {
            return call(name_of(scatter.combine),
                        fmt::format("at {}, {}", to_string(scatter.at), axes(scatter.axes))) +
                   (scatter.guard.empty() ? "" : " if " + to_string(scatter.guard));
          },
          [&](const op::Transform& transform) {
            const std::string plane = transform.rows > 1 ? fmt::format(", {} rows", transform.rows) : "";
            const auto [parts, run] = transform.pruning;
            const std::string pruned = parts > 1 ? fmt::format(", {} parts in runs of {}", parts, run) : "";
            return call(name_of(transform.basis),
                        fmt::format("axis {}{}{}{}", transform.axis, plane,
                                    transform.transposing ? ", transposing" : "", pruned));
          },
          [&](const op::Reduce& reduce) {
            return call(name_of(reduce.reduction), axes(reduce.axes)) + (reduce.looped   ? " in a loop"
                                                                         : reduce.serial ? " by one thread"
                                                                                         : "");
          },
          [&](const op::Convolve& convolve) {
            constexpr std::array methods{"", ", direct", ", by transforms"};
            const std::string summed = convolve.summed.empty() ? "" : ", summed over " + axes(convolve.summed);
            return call("convolve", axes(convolve.axes) + methods[static_cast<size_t>(convolve.method)] + summed);
          },
          [&](const op::Stored& x) {
            return x.held_along < 0 ? call("stored") : call("held", axes({x.held_along}));
          },
          [&](const op::Carried& carried) { return call("carried", fmt::format("loop {}", carried.loop)); },
          [&](const op::Loop& loop) {
            const Count count = loop.count;
            return call("repeat", (count.param < 0 ? std::to_string(count.fixed) : graph.params[count.param].name) +
                                      " times" + (loop.until < 0 ? "" : fmt::format(", until {}", loop.until)));
          },
          [&](const op::Result& result) { return call("result", std::to_string(result.slot)); },
      },
      node.operation);
}

}  // namespace

bool op::Table::operator==(const Table& other) const {
  const auto bits = [](std::complex<double> z) { return std::bit_cast<std::array<uint64_t, 2>>(z); };
  const HostArray &a = *values, &b = *other.values;
  return &a == &b || (a.type == b.type && a.shape == b.shape && a.integers == b.integers &&
                      std::ranges::equal(a.numbers, b.numbers, {}, bits, bits));
}

Graph Graph::blank() const {
  Graph graph;
  graph.source = source;
  graph.ports = ports;
  graph.params = params;
  graph.names_f64 = names_f64;
  return graph;
}

NodeId Graph::add(Operation operation, std::vector<NodeId> operands, Type type, Shape shape) {
  size_t hash = hash_combine(hash_of(operation), static_cast<size_t>(type));
  for (const NodeId operand : operands) hash = hash_combine(hash, operand);
  for (const int64_t extent : shape) hash = hash_combine(hash, extent);
  for (auto [entry, end] = by_hash_.equal_range(hash); entry != end; ++entry) {
    const Node& node = nodes_[entry->second];
    if (node.type == type && node.operands == operands && node.shape == shape && node.operation == operation) {
      return entry->second;
    }
  }
  nodes_.push_back({std::move(operation), std::move(operands), type, std::move(shape), cursor});
  by_hash_.emplace(hash, size() - 1);
  return size() - 1;
}

std::string_view name_of(Function function) {
  constexpr std::array names{"add",     "sub",   "mul",   "div",  "neg",        "floordiv", "mod",       "pow",
                             "min",     "max",   "sign",  "less", "less_equal", "equal",    "not_equal", "and",
                             "or",      "not",   "where", "abs",  "abs2",       "real",     "imag",      "conj",
                             "complex", "isnan", "floor", "ceil", "round",      "sqrt",     "exp",       "log",
                             "log2",    "log10", "sin",   "cos",  "sinc",       "tanh",     "arctan2",   "cast"};
  static_assert(names.size() == static_cast<size_t>(Function::Cast) + 1);
  return names[static_cast<size_t>(function)];
}

std::string_view name_of(Combine combine) {
  constexpr std::array names{"scatter_add", "scatter_set", "scatter_put", "scatter_max"};
  return names[static_cast<size_t>(combine)];
}

std::string_view name_of(Basis basis) {
  constexpr std::array names{"fft",  "ifft", "rfft", "irfft", "dct1", "dct2",
                             "dct3", "dct4", "dst1", "dst2",  "dst3", "dst4"};
  return names[static_cast<size_t>(basis)];
}

std::string_view name_of(Reduction reduction) {
  constexpr std::array names{"sum", "max", "min", "argmax"};
  return names[static_cast<size_t>(reduction)];
}

std::string to_string(const Graph& graph) {
  std::string text;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    text += fmt::format("%{}: {}{} = {}\n", id, name_of(node.type), to_string(node.shape), describe(graph, node));
  }
  for (const auto& [port, value] : graph.outputs)
    text += fmt::format("output {} = %{}\n", graph.ports[port].name, value);
  return text;
}

}  // namespace faltung
