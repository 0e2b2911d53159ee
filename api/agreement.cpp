#include "api/agreement.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "api/measure.h"
#include "base/elements.h"
#include "program/image.h"

namespace faltung {
namespace {

RawArray blank(const Port& port) {
  return {port.storage, std::vector<std::byte>(element_count(port.shape) * bytes_of(port.storage))};
}

/// An image with few bits rounds its values, so they are compared as halves are.
RawArray result_in(Runner& runner, Port port) {
  const std::optional<ImageFormat> format = runner.program().buffers[port.buffer].image;
  if (format && traits_of(*format).bits[0] < 32 && port.storage == Storage::F32) port.storage = Storage::F16;
  RawArray result = blank(port);
  runner.buffers().read(port, result.bytes);
  return result;
}

/// Integers may round the other way. What is not finite must be so in both.
template <class T>
bool agree_as(std::span<const std::byte> a, std::span<const std::byte> b, double tolerance) {
  double error = 0, energy = 0;
  for (size_t place = 0; place < a.size(); place += sizeof(T)) {
    T first, second;
    std::memcpy(static_cast<void*>(&first), &a[place], sizeof(T));
    std::memcpy(static_cast<void*>(&second), &b[place], sizeof(T));
    const auto x = static_cast<double>(first), y = static_cast<double>(second);
    if (std::isfinite(x) != std::isfinite(y)) return false;
    if (!std::isfinite(x)) continue;
    const double gap = std::abs(x - y) - (std::is_integral_v<T> ? 1 : 0);
    error += gap > 0 ? gap * gap : 0;
    energy += y * y;
  }
  return error <= tolerance * tolerance * energy;
}

bool agree(const RawArray& a, const RawArray& b, Type precision) {
  if (a.storage == Storage::Bool) return a.bytes == b.bytes;
  const StorageTraits& traits = traits_of(a.storage);
  const double tolerance = traits.is_integer() ? 0
                           : traits.bytes == 2 ? (a.storage == Storage::F16 ? 1e-3 : 8e-3)
                           : is_double(traits.type) && precision == Type::F64 ? 1e-13
                                                                              : 1e-5;
  return with_part_type(a.storage, [&]<class T>(T) { return agree_as<T>(a.bytes, b.bytes, tolerance); });
}

bool sums_in_f32(const Node& node) {
  const auto* reduce = node.as<op::Reduce>();
  const bool sums =
      node.as<op::Transform>() || node.as<op::Convolve>() || (reduce && reduce->reduction == Reduction::Sum);
  return sums && (node.type == Type::F32 || node.type == Type::C64);
}

}  // namespace

void give_random_data(Runner& runner) {
  const Program& program = runner.program();
  runner.buffers().fill_scratch(nan_word);
  for (const Port& port : program.ports) {
    if (port.role == Role::Output) runner.buffers().fill(port.buffer, nan_word);
  }
  // Positive values keep logarithms, roots and quotients tame.
  for (uint64_t seed = 1; const Port& port : program.ports) {
    if (port.role == Role::Output) continue;
    RawArray data = blank(port);
    fill_random(data.bytes, data.storage, seed++, 0, traits_of(data.storage).is_integer() ? 255 : 1);
    runner.write(port.name, data.bytes);
  }
}

Outputs run_on_random_data(Runner& runner) {
  const Program& program = runner.program();
  give_random_data(runner);
  runner.run();
  Outputs results;
  for (const Port& port : program.ports) {
    if (port.role == Role::Output) results.push_back(result_in(runner, port));
  }
  return results;
}

std::vector<Type> precisions_of(const Graph& graph) {
  std::vector<bool> single(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    single[id] = sums_in_f32(graph[id]) ||
                 std::ranges::any_of(graph[id].operands, [&](NodeId operand) -> bool { return single[operand]; });
  }
  std::vector<Output> outputs = graph.outputs;
  std::ranges::sort(outputs, {}, &Output::port);
  std::vector<Type> precisions;
  precisions.reserve(outputs.size());
  for (const Output& output : outputs) precisions.push_back(single[output.value] ? Type::F32 : Type::F64);
  return precisions;
}

bool agree(const Outputs& a, const Outputs& b, const std::vector<Type>& precisions) {
  for (size_t i = 0; i < a.size(); ++i) {
    if (!agree(a[i], b.at(i), precisions.at(i))) return false;
  }
  return true;
}

}  // namespace faltung
