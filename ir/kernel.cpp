#include "ir/kernel.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "base/overloaded.h"
#include "program/image.h"

namespace faltung::kernel {
namespace {

void require(bool promise, int kernel, std::string_view otherwise) {
  if (!promise) throw Bug(fmt::format("in kernel {}, {}", kernel, otherwise));
}

void verify_expression(const Sequence& sequence, int number, int id) {
  const Expression& expression = sequence.kernels[number].expressions[id];
  for (const int operand : expression.operands) require(operand < id, number, "an expression points forwards");
  if (const auto* load = expression.as<Load>()) {
    const Tensor& tensor = sequence.tensors.at(load->tensor);
    require(load->at.size() == tensor.shape.size(), number, "a load has the wrong rank");
    require(expression.type == type_of(tensor.storage), number, "a load has the wrong type");
  }
}

void verify_step(const Sequence& sequence, int number, int index) {
  const Kernel& kernel = sequence.kernels[number];
  const Step& step = kernel.steps[index];
  for (const int id : kernel.reachable(step.values)) {
    const auto* read = kernel.expressions[id].as<Read>();
    if (read == nullptr) continue;
    require(read->step < index && !kernel.steps[read->step].as<Store>(), number,
            "a step reads what is not yet a fragment");
  }
  if (const auto* store = step.as<Store>()) {
    const Tensor& tensor = sequence.tensors.at(store->tensor);
    require(store->at.size() == tensor.shape.size(), number, "a store has the wrong rank");
    require(store->combine || std::ssize(step.values) == (tensor.image ? channels_of(tensor.shape) : 1), number,
            "a store has the wrong number of values");
    require(tensor.role != Role::Input && tensor.role != Role::Const && tensor.role != Role::Table, number,
            "a store is to an array that is only read");
  }
  if (const auto* transform = step.as<Transform>(); transform != nullptr && !kernel.schedule.radices.empty()) {
    const std::vector<int>& radices = kernel.schedule.radices[index];
    const auto [parts, run] = transform->pruning;
    require(length_of(radices) == step.extent, number, "radices do not make up a length");
    require(std::ssize(step.values) == parts, number, "a transform has the wrong number of values");
    require(parts == 1 || radices[0] == run, number, "a pruned transform starts with the wrong radix");
  }
}

}  // namespace

int64_t length_of(const std::vector<int>& radices) {
  return std::accumulate(radices.begin(), radices.end(), int64_t{1}, std::multiplies());
}

Layout strided_layout(const Shape& shape, const std::vector<int64_t>& strides) {
  Layout layout;
  for (int axis = static_cast<int>(shape.size()) - 1; axis >= 0; --axis) {
    if (shape[axis] > 1) layout.push_back({axis, 1, shape[axis], strides[axis]});
  }
  return layout;
}

Tensor make_tensor(std::string name, Role role, Storage storage, Shape shape) {
  Layout layout = strided_layout(shape, dense_strides(shape));
  return {std::move(name), role, storage, std::move(shape), std::move(layout)};
}

Index Tensor::address(const Indices& at) const {
  Index place = offset, item = 0;
  for (const auto& [axis, divisor, extent, stride] : layout) {
    const Index digit = at[axis] / divisor;
    Index& sum = axis < batch_axes ? item : place;
    sum = sum + (divisor * extent >= shape[axis] ? digit : digit % extent) * stride;
  }
  return batch_axes > 0 ? place + item % ring_elements : place;
}

int64_t Tensor::bytes() const {
  if (batch_axes > 0) return ring_elements * bytes_of(storage);
  int64_t last = offset;
  for (const Digit& digit : layout) last += (digit.extent - 1) * std::max<int64_t>(digit.stride, 0);
  return (last + 1) * bytes_of(storage);
}

Indices indices_of(const Operation& operation) {
  return std::visit(Overloaded{
                        [](const op::Coordinate& coordinate) { return Indices{coordinate.index}; },
                        [](const op::Root& root) { return Indices{root.turns}; },
                        [](const Load& load) { return load.at; },
                        [](const Read& read) { return Indices{read.position}; },
                        [](const Test& test) {
                          Indices indices;
                          for (const Condition& condition : test.guard) indices.push_back(condition.index);
                          return indices;
                        },
                        [](const auto&) { return Indices{}; },
                    },
                    operation);
}

std::vector<int> Kernel::reachable(const std::vector<int>& roots) const {
  std::vector<bool> used(expressions.size());
  for (const int root : roots) used[root] = true;
  std::vector<int> ids;
  for (int id = static_cast<int>(expressions.size()) - 1; id >= 0; --id) {
    if (!used[id]) continue;
    ids.push_back(id);
    for (const int operand : expressions[id].operands) used[operand] = true;
  }
  std::ranges::reverse(ids);
  return ids;
}

const ProductTile* Kernel::product_tile() const {
  for (const Expression& expression : expressions) {
    if (const auto* product = expression.as<Product>()) return &product->tile;
  }
  return nullptr;
}

const Patch* Kernel::patch() const {
  const Hold* hold = steps.empty() ? nullptr : steps[0].as<Hold>();
  return hold != nullptr && hold->patch ? &*hold->patch : nullptr;
}

int Sequence::add(Tensor tensor) {
  tensors.push_back(std::move(tensor));
  return static_cast<int>(tensors.size()) - 1;
}

Statement Sequence::add(Kernel kernel) {
  kernels.push_back(std::move(kernel));
  return {static_cast<int>(kernels.size()) - 1};
}

int Sequence::owner(int tensor) const {
  while (tensors[tensor].shares >= 0) tensor = tensors[tensor].shares;
  return tensor;
}

const Ring* Sequence::ring_of(int kernel) const {
  const auto has = [&](const Ring& ring) { return std::ranges::count(ring.kernels, kernel) > 0; };
  const auto ring = std::ranges::find_if(rings, has);
  return ring == rings.end() ? nullptr : &*ring;
}

std::vector<int> kernels_in(const std::vector<Statement>& statements) {
  std::vector<int> kernels;
  for (const Statement& statement : statements) {
    if (statement.kernel >= 0) kernels.push_back(statement.kernel);
    std::ranges::copy(kernels_in(statement.body), std::back_inserter(kernels));
  }
  return kernels;
}

void verify(const Sequence& sequence) {
  for (int number = 0; number < std::ssize(sequence.kernels); ++number) {
    const Kernel& kernel = sequence.kernels[number];
    for (int id = 0; id < std::ssize(kernel.expressions); ++id) verify_expression(sequence, number, id);
    for (int index = 0; index < std::ssize(kernel.steps); ++index) verify_step(sequence, number, index);
    require(kernel.schedule.lines() % kernel.schedule.abreast == 0, number,
            "the lines abreast do not divide the block");
  }
}

}  // namespace faltung::kernel
