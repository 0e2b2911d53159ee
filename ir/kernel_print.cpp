#include <fmt/format.h>

#include "base/overloaded.h"
#include "ir/kernel.h"

namespace faltung::kernel {
namespace {

std::string variable_name(int id) {
  if (id == position_id) return "p";
  if (id == trip_id) return "t";
  return id < value_id(0) ? fmt::format("l{}", id - line_id(0)) : fmt::format("%{}", id - value_id(0));
}

std::string list(const std::vector<int>& expressions) {
  return expressions.empty() ? "" : fmt::format("%{}", fmt::join(expressions, ", %"));
}

std::string describe(const Sequence& sequence, const Expression& expression) {
  const std::string operands = list(expression.operands);
  return std::visit(
      Overloaded{
          [](const Literal& literal) {
            const std::complex<double> z = literal.value;
            return z.imag() == 0 ? fmt::format("{}", z.real()) : fmt::format("({}{:+}j)", z.real(), z.imag());
          },
          [&](const op::Param& param) { return sequence.params[param.param].name; },
          [](const op::Coordinate& coordinate) { return "index " + to_string(coordinate.index, variable_name); },
          [](const op::Root& root) {
            return fmt::format("root({} of {})", to_string(root.turns, variable_name), root.period);
          },
          [&](const op::Map& map) { return fmt::format("{}({})", name_of(map.function), operands); },
          [](const Test& test) { return to_string(test.guard, variable_name); },
          [&](const Load& load) { return sequence.tensors[load.tensor].name + to_string(load.at, variable_name); },
          [](const Read& read) {
            return fmt::format("fragment{}[{}]", read.step, to_string(read.position, variable_name));
          },
          [&](const Bound& bound) { return fmt::format("clamp({}, {})", operands, bound.extent); },
          [](const Counter& counter) { return fmt::format("counter({})", counter.extent); },
          [&](const Sum&) { return fmt::format("sum({})", operands); },
          [&](const Product& product) {
            const ProductTile& tile = product.tile;
            return fmt::format("product({}) in {} tiles of {} x {}, {} x {} a thread, {} terms at a time", operands,
                               tile.items, tile.extent(0), tile.extent(1), tile.each[0], tile.each[1], tile.terms);
          },
          [&](const Running& running) {
            return fmt::format("running {}({})", name_of(running.reduction), operands);
          },
          [&](const Previous&) { return fmt::format("previous({})", operands); },
      },
      expression.operation);
}

std::string describe(const Sequence& sequence, const Kernel& kernel, int index) {
  const Step& step = kernel.steps[index];
  const std::string values = fmt::format("{} for p < {}", list(step.values), step.extent);
  return std::visit(
      Overloaded{
          [&](const Transform& transform) {
            std::string text =
                fmt::format("fragment{} = {}({})", index, transform.inverse ? "ifft" : "fft", values);
            if (transform.rows > 1) text += fmt::format(" as {} rows", transform.rows);
            if (transform.pruning.parts > 1)
              text += fmt::format(" pruned to part {}", to_string(transform.part, variable_name));
            if (kernel.schedule.radices.empty()) return text;
            return text + fmt::format(" by radices {}", fmt::join(kernel.schedule.radices[index], " "));
          },
          [&](const Reduce& reduce) {
            return fmt::format("fragment{} = {}({})", index, name_of(reduce.reduction), values);
          },
          [&](const Hold& hold) {
            if (!hold.patch) return fmt::format("fragment{} = {}", index, values);
            const Guard& guard = hold.patch->guard;
            return fmt::format("fragment{}[{}] = {}{}", index, to_string(hold.patch->place, variable_name), values,
                               guard.empty() ? "" : " if " + to_string(guard, variable_name));
          },
          [&](const Store& store) {
            return fmt::format("{}{} {} {}{}", sequence.tensors[store.tensor].name,
                               to_string(store.at, variable_name), store.combine ? name_of(*store.combine) : "=",
                               values, store.guard.empty() ? "" : " if " + to_string(store.guard, variable_name));
          },
      },
      step.action);
}

std::string describe(const Sequence& sequence, const Tensor& tensor) {
  std::string text =
      fmt::format("{}: {}{}", tensor.name, name_of(tensor.storage), faltung::to_string(tensor.shape));
  if (tensor.image) {
    text += fmt::format(" as {}", name_of(*tensor.image));
  } else if (tensor.layout != strided_layout(tensor.shape, dense_strides(tensor.shape))) {
    text += " at " + to_string(tensor.address(coordinates_of(tensor.shape)));
  }
  if (tensor.shares >= 0) text += " over " + sequence.tensors[tensor.shares].name;
  return tensor.buffer < 0 ? text : text + fmt::format(" in buffer {}", tensor.buffer);
}

void print(const Sequence& sequence, const Kernel& kernel, const std::string& indent, std::string& text) {
  if (!kernel.schedule.radices.empty()) text += fmt::format("{}schedule: {}\n", indent, to_string(kernel.schedule));
  std::vector<bool> printed(kernel.expressions.size());
  for (int index = 0; index < std::ssize(kernel.steps); ++index) {
    for (const int id : kernel.reachable(kernel.steps[index].values)) {
      if (!printed[id]) text += fmt::format("{}%{} = {}\n", indent, id, describe(sequence, kernel.expressions[id]));
      printed[id] = true;
    }
    text += indent + describe(sequence, kernel, index) + "\n";
  }
}

void print(const Sequence& sequence, const std::vector<Statement>& statements, const std::string& indent,
           std::string& text) {
  for (const auto& [kernel, count, body, until] : statements) {
    if (kernel >= 0) {
      text +=
          fmt::format("{}kernel {} for l < {}", indent, kernel, faltung::to_string(sequence.kernels[kernel].lines));
      if (const int64_t trips = sequence.kernels[kernel].trips; trips > 1) text += fmt::format(", t < {}", trips);
      if (const Ring* ring = sequence.ring_of(kernel)) text += fmt::format(", in a ring of {}", ring->slots);
      text += "\n";
      print(sequence, sequence.kernels[kernel], indent + "  ", text);
    } else {
      text += indent + "repeat " +
              (count.param < 0 ? std::to_string(count.fixed) : sequence.params[count.param].name) +
              (until < 0 ? "" : " until " + sequence.tensors[until].name) + "\n";
      print(sequence, body, indent + "  ", text);
    }
  }
}

}  // namespace

std::string to_string(const Schedule& schedule) {
  std::string text = fmt::format("{} threads a line, block {}, {} abreast, grid", schedule.team,
                                 faltung::to_string(schedule.block), schedule.abreast);
  for (const auto& [axis, count] : schedule.grid)
    text += fmt::format(" l{}", axis) + (count > 0 ? fmt::format(":{}", count) : "");
  if (schedule.backwards) text += " backwards";
  if (schedule.shared_words > 0)
    text += fmt::format(", {} shared words {} wide", schedule.shared_words, schedule.shared_width);
  if (schedule.preloads_twiddles) text += ", preloads twiddles";
  if (schedule.preloads_operands) text += ", preloads operands";
  return text;
}

std::string to_string(const Sequence& sequence) {
  std::string text;
  for (const Tensor& tensor : sequence.tensors) text += describe(sequence, tensor) + "\n";
  if (!sequence.setup.empty()) text += "setup\n";
  print(sequence, sequence.setup, "  ", text);
  text += "run\n";
  print(sequence, sequence.run, "  ", text);
  return text;
}

}  // namespace faltung::kernel
