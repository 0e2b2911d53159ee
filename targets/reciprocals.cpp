#include "targets/reciprocals.h"

#include <bit>

#include "compiler/scalar_bounds.h"

namespace faltung {

// Robison's method: where rounding the factor up would be too coarse it is rounded down, and the dividend grows by
// one.
Reciprocal reciprocal_of(uint32_t divisor, int bits) {
  const int shift = bits - 1 + static_cast<int>(std::bit_width(divisor));
  const uint64_t one = uint64_t{1} << shift;
  const bool down = divisor - one % divisor > one >> bits;
  return {bits, static_cast<uint32_t>(one / divisor + (down ? 0 : 1)), down, shift};
}

std::map<int, Reciprocal> reciprocals_in(const scalar::Code& code) {
  using scalar::Op;
  const std::vector<Interval> bounds = scalar::bounds_of(code);
  std::map<int, Reciprocal> found;
  for (int id = 0; id < std::ssize(code.instructions); ++id) {
    const scalar::Instruction& division = code.instructions[id];
    if ((division.op != Op::UDiv && division.op != Op::URem) || division.kind != scalar::Kind::I32) continue;
    const scalar::Instruction& by = code.instructions[division.operands[1].id];
    const auto divisor = static_cast<uint32_t>(by.number);
    if (by.op != Op::Constant || std::popcount(divisor) < 2) continue;
    const bool small = divisor <= UINT16_MAX && Interval{0, UINT16_MAX}.contains(bounds[division.operands[0].id]);
    found.emplace(id, reciprocal_of(divisor, small ? 16 : 32));
  }
  return found;
}

}  // namespace faltung
