#include "compiler/save_memory.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <numeric>
#include <ranges>

#include "base/error.h"

namespace faltung {
namespace {

struct Rung {
  std::string_view name;
  bool Savings::*flag = nullptr;
  double slowdown = 1;  ///< If it has no flag.
};

constexpr double most_slowdown_if_impatient = 8;

/// From what costs the least speed to what costs the most.
const std::array ladder{
    Rung{.slowdown = 1.03},
    Rung{.slowdown = 1.1},
    Rung{.slowdown = 1.3},
    Rung{"no staging", &Savings::no_staging},
    Rung{"no rotated loops", &Savings::no_rotation},
    Rung{.slowdown = 2},
    Rung{"recomputed values", &Savings::recompute},
    Rung{"temporaries in C order", &Savings::c_order},
    Rung{.slowdown = 4},
    Rung{.slowdown = most_slowdown_if_impatient},
    Rung{.slowdown = INFINITY},
};

int64_t bytes_in(const Buffer& buffer) { return std::reduce(buffer.pieces.begin(), buffer.pieces.end()); }

int64_t bytes_in_ports(const Program& program) {
  int64_t bytes = 0;
  for (const Buffer& buffer : program.buffers) {
    if (buffer.role == Role::Input || buffer.role == Role::Const || buffer.role == Role::Output)
      bytes += bytes_in(buffer);
  }
  return bytes;
}

}  // namespace

int64_t bytes_needed(const Program& program) {
  return std::transform_reduce(program.buffers.begin(), program.buffers.end(), int64_t{0}, std::plus(), bytes_in);
}

std::optional<Options> save_memory(const Program& program, Options options, int64_t memory_bytes, Patience patience,
                                   const std::function<Program(const Options&)>& compile) {
  const int64_t first = bytes_needed(program);
  if (first <= memory_bytes || bytes_in_ports(program) > memory_bytes) return std::nullopt;
  options.observe = nullptr;
  int64_t least = first;
  const auto take_if_within = [&](const Options& tried, int64_t most) {
    try {
      const int64_t bytes = bytes_needed(compile(tried));
      if (bytes <= most) std::tie(options, least) = std::tie(tried, bytes);
    } catch (const Error&) {
      return;  // It is past another limit.
    }
  };
  // A rung that saves nothing by itself may do so with a later one.
  for (const Rung& rung : ladder) {
    if (least <= memory_bytes || (patience == Patience::Some && rung.slowdown > most_slowdown_if_impatient)) break;
    Options tried = options;
    if (rung.flag != nullptr) tried.savings.*rung.flag = true;
    tried.savings.convolution_slowdown = std::max(tried.savings.convolution_slowdown, rung.slowdown);
    take_if_within(tried, least);
  }
  // So may one that took more.
  if (least > memory_bytes) {
    Options tried = options;
    for (const Rung& rung : ladder) {
      if (rung.flag != nullptr) tried.savings.*rung.flag = true;
    }
    take_if_within(tried, memory_bytes);
  }
  // And one that the plan fits without is given back.
  for (const Rung& rung : std::views::reverse(ladder)) {
    if (least > memory_bytes || rung.flag == nullptr || !(options.savings.*rung.flag)) continue;
    Options tried = options;
    tried.savings.*rung.flag = false;
    take_if_within(tried, memory_bytes);
  }
  return least < first ? std::optional(options) : std::nullopt;
}

std::string to_string(const Savings& savings) {
  std::vector<std::string_view> names;
  for (const Rung& rung : ladder) {
    if (rung.flag != nullptr && savings.*rung.flag) names.push_back(rung.name);
  }
  return fmt::format("planned again{}{}, since memory is short", names.empty() ? "" : " with ",
                     fmt::join(names, ", "));
}

}  // namespace faltung
