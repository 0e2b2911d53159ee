#include "passes/costs.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "base/arithmetic.h"

namespace faltung {
namespace {

/// Of a line, if it may take so many bytes of registers.
int64_t capacity_in(int64_t register_bytes, Type type, const Options& options) {
  const Limits& limits = options.limits;
  const int64_t bytes =
      std::min({register_bytes, limits.threads * 256, limits.shared_bytes * 4, limits.max_binding_bytes / 2});
  return bytes / element_bytes(complex_of(type));
}

constexpr double cost_of_factors(int64_t radix) {
  double cost = 0;
  for (int64_t prime = 2; radix > 1; ++prime) {
    for (; radix % prime == 0; radix /= prime)
      cost += prime == 2 ? 3 : prime == 3 ? 5.5 : static_cast<double>(prime) + 4;
  }
  return cost;
}

}  // namespace

int element_bytes(Type type) { return bytes_of(storage_of(type)); }

double function_cost(Function function, Type type) {
  const double parts = is_complex(type) ? 2 : 1;
  const double precision = is_double(type) ? 3 : 1;
  switch (function) {
    case Function::Neg:
    case Function::Real:
    case Function::Imag:
    case Function::Conj:
    case Function::Complex:
    case Function::Cast: return 0.25;
    case Function::Mul: return parts * parts * precision;
    case Function::Div:
    case Function::Sqrt:
    case Function::Abs: return 4 * parts * precision;
    case Function::FloorDiv:
    case Function::Mod:
    case Function::Exp:
    case Function::Log:
    case Function::Log2:
    case Function::Log10: return 15 * parts * precision;
    case Function::Sin:
    case Function::Cos:
    case Function::Sinc:
    case Function::Tanh:
    case Function::Atan2:
    case Function::Pow: return 25 * precision;
    default: return parts * precision;
  }
}

int64_t fragment_capacity(Type type, const Options& options) {
  return capacity_in(options.machine.registers * 4 / 2, type, options);
}

int64_t fragments_in_a_workgroup(int64_t fragment_bytes, const Options& options) {
  const int64_t count = fragment_capacity(Type::C64, options) * 9 / fragment_bytes;
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::max<int64_t>(count, 1))));
}

bool is_contiguous(const Shape& shape, int axis) { return dense_strides(shape)[axis] <= most_channels; }

int64_t longest_line(Type type, bool contiguous, const Options& options) {
  const int64_t abreast = contiguous ? 1 : options.machine.sector_bytes / element_bytes(complex_of(type));
  return std::max<int64_t>(fragment_capacity(type, options) / abreast, 64);
}

int64_t longest_single_line(Type type, const Options& options) {
  return capacity_in(options.machine.registers * 4 * 5 / 8, type, options);
}

int64_t resident_groups(int64_t threads, int64_t shared_bytes, const Options& options) {
  const Machine& machine = options.machine;
  const int64_t by_registers =
      machine.registers / (machine.thread_registers / 8 + 1) / round_up(threads, machine.lanes);
  const int64_t by_memory = core_shared_bytes(options) / std::max<int64_t>(shared_bytes, 1);
  return std::max<int64_t>(std::min({by_memory, by_registers, machine.resident_groups}), 1);
}

bool has_small_radices(int64_t length) { return largest_prime_factor(length) <= 13; }

int64_t largest_radix(Type type) { return is_double(type) ? 31 : 61; }

double butterfly_cost(int64_t radix) {
  static constexpr auto small = [] {
    std::array<double, 64> costs{};
    for (int64_t n = 1; n < std::ssize(costs); ++n) costs[n] = cost_of_factors(n);
    return costs;
  }();
  return radix < std::ssize(small) ? small[radix] : cost_of_factors(radix);
}

// A stage does four bits of the length, and each but the first loads its twiddles and goes through shared memory.
double transform_cost(int64_t length, Type type) {
  const double exchanges = std::ceil(std::log2(length) / 4) - 1;
  return (butterfly_cost(length) + std::max(exchanges, 0.0) * 2 * load_instructions) * (is_double(type) ? 2 : 1);
}

int pass_count(int64_t length, Type type, bool contiguous, const Options& options) {
  if (length <= longest_line(type, contiguous, options)) return 1;
  const int64_t most = longest_line(type, false, options);
  int passes = 1;
  for (; length > most; length = ceil_div(length, most)) ++passes;
  return passes;
}

bool is_short_reduction(const Graph& graph, const Node& node) {
  const auto* reduce = node.as<op::Reduce>();
  return reduce != nullptr && !reduce->serial && !reduce->looped &&
         element_count(graph[node.operands[0]].shape) / element_count(node.shape) <= short_reduction;
}

bool is_serial_reduction(const Graph& graph, const Node& node) {
  return node.as<op::Reduce>()->serial || is_short_reduction(graph, node);
}

}  // namespace faltung
