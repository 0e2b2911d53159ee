#include "program/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "faltung/error.hpp"

namespace faltung {
namespace {

bool is_pushed_as_single(const Program& program, int param) {
  const auto pushes = [&](const PushConstant& push) { return push.param == param && push.type == Type::F32; };
  return std::ranges::any_of(
      program.shaders, [&](const Shader& shader) { return std::ranges::any_of(shader.push_constants, pushes); });
}

void require_fit(const Program& program, int param, double value) {
  const auto& [name, integer, default_value, least] = program.params[param];
  if (integer && (value != std::trunc(value) || value < INT32_MIN || value > INT32_MAX))
    throw Error(Fault::Usage, fmt::format("the param '{}' is an i32, which cannot hold {}", name, value));
  if (least > 0 && (value < static_cast<double>(least) || value > default_value)) {
    throw Error(Fault::Usage, fmt::format("the program serves '{}' from {} to {}, and it is {}", name, least,
                                          default_value, value));
  }
  if (std::isfinite(value) && std::isinf(static_cast<float>(value)) && is_pushed_as_single(program, param))
    throw Error(Fault::Usage, fmt::format("the param '{}' is used as an f32, which cannot hold {}", name, value));
}

}  // namespace

int port_named(const Program& program, std::string_view name) {
  const auto found = std::ranges::find(program.ports, name, &Port::name);
  if (found == program.ports.end()) throw Error(Fault::Usage, fmt::format("the program has no array '{}'", name));
  return static_cast<int>(found - program.ports.begin());
}

int param_taking(const Program& program, std::string_view name, double value) {
  const auto found = std::ranges::find(program.params, name, &Parameter::name);
  if (found == program.params.end() &&
      std::ranges::count(program.params, std::string(name) + ".real", &Parameter::name) > 0)
    throw Error(Fault::Usage, fmt::format("the param '{0}' is complex; give '{0}.real' and '{0}.imag'", name));
  if (found == program.params.end()) throw Error(Fault::Usage, fmt::format("the program has no param '{}'", name));
  const auto param = static_cast<int>(found - program.params.begin());
  require_fit(program, param, value);
  return param;
}

void require_fit(const Program& program, std::span<const double> params) {
  for (int i = 0; i < std::ssize(params); ++i) require_fit(program, i, params[i]);
  if (program.check_params) program.check_params(params);
}

std::vector<double> default_params(const Program& program) {
  std::vector<double> values(program.params.size());
  std::ranges::transform(program.params, values.begin(), &Parameter::default_value);
  return values;
}

std::string_view role_name(Role role) {
  constexpr std::array names{"input", "const", "output", "table", "setup", "scratch"};
  return names.at(static_cast<size_t>(role));
}

std::string describe_array(Storage storage, const Shape& shape) {
  return fmt::format("{}{}", name_of(storage), to_string(shape));
}

}  // namespace faltung
