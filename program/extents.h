// Programs with extents, and the ordinary programs that they are at each.
#pragma once

#include <algorithm>
#include <map>

#include "faltung/program.hpp"

namespace faltung {

inline int count_extents(const std::vector<Parameter>& params) {
  return static_cast<int>(std::ranges::count_if(params, &Parameter::is_extent));
}
inline bool has_extents(const std::vector<Parameter>& params) { return count_extents(params) > 0; }

/// "H", "(N + 1) // 2 * 2 - 1"
std::string to_string(const Dimension& dimension, const std::vector<Parameter>& params);

/// Each extent's value, in order: as it is given, or else from the shape of an array that has it as an axis.
/// One that nothing gives is a usage Error.
std::vector<double> find_extents(const Program& program, const std::map<std::string, double>& given,
                                 const std::map<std::string, Shape>& shapes);

/// With the same shaders, to which the extents are now sizes. One that is out of range is a usage Error.
Program at_extents(Program program, std::span<const double> extents);

}  // namespace faltung
