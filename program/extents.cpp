#include "program/extents.h"

#include <fmt/core.h>

#include "base/arithmetic.h"
#include "base/stack_vector.h"
#include "base/types.h"
#include "faltung/error.hpp"
#include "program/image.h"
#include "program/names.h"

namespace faltung {
namespace {

std::optional<double> extent_in(const Program& program, int param, const std::map<std::string, Shape>& shapes) {
  for (const Port& port : program.ports) {
    const auto shape = shapes.find(port.name);
    if (shape == shapes.end() || shape->second.size() != port.dimensions.size()) continue;
    for (size_t axis = 0; axis < port.dimensions.size(); ++axis) {
      if (port.dimensions[axis] == Dimension{.param = param}) return static_cast<double>(shape->second[axis]);
    }
  }
  return std::nullopt;
}

void shrink_ports(Program& program, std::span<const double> params) {
  std::map<int, int64_t> sizes;
  for (Port& port : program.ports) {
    if (port.dimensions.empty()) continue;
    for (size_t axis = 0; const Dimension& dimension : port.dimensions)
      port.shape[axis++] = dimension.at(dimension.varies() ? static_cast<int64_t>(params[dimension.param]) : 0);
    port.dimensions.clear();
    port.strides = dense_strides(port.shape);
    const std::optional<ImageFormat> image = program.buffers[port.buffer].image;
    const int64_t bytes =
        image ? image_bytes(port.shape, *image) : round_up(element_count(port.shape) * bytes_of(port.storage), 4);
    sizes[port.buffer] = std::max(sizes[port.buffer], bytes);
  }
  for (const auto& [buffer, bytes] : sizes) program.buffers[buffer].pieces = {bytes};
}

}  // namespace

std::string to_string(const Dimension& dimension, const std::vector<Parameter>& params) {
  const auto& [plus, param, add, divide, times] = dimension;
  if (!dimension.varies()) return std::to_string(plus);
  std::string text = params[param].name;
  if (add != 0) text = fmt::format("({} + {})", text, add);
  if (divide != 1) text = fmt::format("{} // {}", text, divide);
  if (times != 1) text = fmt::format("{} * {}", text, times);
  return plus == 0 ? text : fmt::format("{} {} {}", text, plus < 0 ? '-' : '+', std::abs(plus));
}

std::vector<double> find_extents(const Program& program, const std::map<std::string, double>& given,
                                 const std::map<std::string, Shape>& shapes) {
  std::vector<double> extents;
  for (int param = 0; param < std::ssize(program.params); ++param) {
    const std::string& name = program.params[param].name;
    if (!program.params[param].is_extent()) continue;
    const std::optional<double> value = given.contains(name) ? given.at(name) : extent_in(program, param, shapes);
    if (!value) throw Error(Fault::Usage, fmt::format("nothing gives the extent '{}'", name));
    extents.push_back(*value);
  }
  return extents;
}

Program at_extents(Program program, std::span<const double> extents) {
  std::vector<double> params = default_params(program);
  const auto first = static_cast<int>(params.size() - extents.size());
  for (int i = first; const double extent : extents) {
    params[param_taking(program, program.params[i].name, extent)] = extent;
    ++i;
  }
  shrink_ports(program, params);
  program.params.resize(first);
  for (Shader& shader : program.shaders) {
    for (PushConstant& push : shader.push_constants) {
      if (push.param >= first) push = {-1, Type::I32, push.offset, static_cast<int32_t>(params[push.param])};
    }
  }
  if (!program.check_params) return program;
  program.check_params = [check = std::move(program.check_params), params](std::span<const double> own) {
    StackVector<double, 1024> all;
    all.items.assign(params.begin(), params.end());
    std::ranges::copy(own, all.items.begin());
    check(all.items);
  };
  return program;
}

}  // namespace faltung
