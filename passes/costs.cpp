#include "passes/costs.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>

#include "base/arithmetic.h"

namespace faltung {
namespace {

/// Packs the prime factors into radices of at most 16, largest first.
int stage_count(const std::vector<int64_t>& primes) {
  std::vector<int64_t> radices;
  for (const int64_t prime : std::views::reverse(primes)) {
    const auto room = std::ranges::find_if(radices, [&](int64_t radix) { return radix * prime <= 16; });
    if (room == radices.end()) {
      radices.push_back(prime);
    } else {
      *room *= prime;
    }
  }
  return static_cast<int>(radices.size());
}

/// Of a line, if it may take so many bytes of registers.
int64_t capacity_in(int64_t register_bytes, Type type, const Options& options) {
  const Limits& limits = options.limits;
  const int64_t bytes =
      std::min({register_bytes, limits.threads * 256, limits.shared_bytes * 4, limits.max_binding_bytes / 2});
  return bytes / element_bytes(complex_of(type));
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

int64_t most_fragment_bytes(const Options& options) {
  return fragment_capacity(Type::C64, options) * element_bytes(Type::C64);
}

int64_t fragments_in_a_workgroup(int64_t fragment_bytes, const Options& options) {
  const int64_t count = fragment_capacity(Type::C64, options) * 9 / fragment_bytes;
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::max<int64_t>(count, 1))));
}

int64_t channels_abreast(int64_t channels, int64_t fitting) {
  const int64_t abreast = std::min(channels, fitting > 2 ? fitting / 2 : fitting);
  return channels % abreast == 0 ? abreast : 1;
}

bool is_contiguous(const Shape& shape, int axis) { return dense_strides(shape)[axis] <= most_channels; }

int64_t longest_line(Type type, bool contiguous, const Options& options) {
  const int64_t abreast = contiguous ? 1 : options.machine.sector_bytes / element_bytes(complex_of(type));
  return std::max<int64_t>(fragment_capacity(type, options) / abreast, 64);
}

int64_t longest_single_line(Type type, const Options& options) {
  return capacity_in(options.machine.registers * 4 * 5 / 8, type, options);
}

bool fits_alone(int64_t length, int64_t lines, Type type, const Options& options) {
  return length <= longest_single_line(type, options) && has_small_radices(length) &&
         lines >= options.machine.round_cores() / 2;
}

bool has_small_radices(int64_t length) { return largest_prime_factor(length) <= 13; }

int64_t largest_radix(Type type) { return is_double(type) ? 31 : 61; }

double transform_cost(int64_t length, Type type) {
  const std::vector<int64_t> primes = prime_factors(length);
  double cost = 0;
  for (const int64_t prime : primes) cost += prime == 2 ? 3 : static_cast<double>(prime) + 4;
  if (is_double(type)) cost *= 2;
  // Each stage but the first goes through shared memory, and stages of unequal radices leave threads idle.
  const int64_t bytes = element_bytes(complex_of(type));
  cost += std::max(stage_count(primes) - 1, 0) * 1.1 * static_cast<double>(bytes);
  if ((length & (length - 1)) != 0) cost *= 1.1;
  // Long lines leave room for fewer workgroups, and so fewer to work while others wait.
  return cost * (length * bytes > 64 << 10 ? 1.6 : length * bytes > 32 << 10 ? 1.2 : 1);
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
