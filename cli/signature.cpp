#include "cli/signature.h"

#include <fmt/core.h>

#include <algorithm>

#include "program/extents.h"
#include "program/state.h"

namespace faltung::cli {
namespace {

Signature without_state(Signature signature) {
  const std::vector<Declaration> all = signature.declarations;
  signature.has_state =
      std::erase_if(signature.declarations, [&](const Declaration& x) { return is_state(all, x.name); }) > 0;
  return signature;
}

}  // namespace

const Declaration* Signature::find(std::string_view name) const {
  const auto found = std::ranges::find(declarations, name, &Declaration::name);
  return found == declarations.end() ? nullptr : &*found;
}

Signature signature_of(const dsl::Module& module) {
  return without_state({module.source()->name, module.declarations(), module.free_sizes()});
}

Signature signature_of(const Program& program, std::string path) {
  using enum Declaration::Kind;
  Signature signature{std::move(path)};
  for (const Port& port : program.ports) {
    Declaration array{port.role == Role::Input   ? Input
                      : port.role == Role::Const ? Const
                                                 : Output,
                      port.name, port.storage};
    for (const int64_t extent : port.shape) array.dimensions.push_back(std::to_string(extent));
    for (size_t axis = 0; axis < port.dimensions.size(); ++axis) {
      if (port.dimensions[axis].varies()) array.dimensions[axis] = to_string(port.dimensions[axis], program.params);
    }
    signature.declarations.push_back(std::move(array));
  }
  for (const Parameter& param : program.params) {
    signature.declarations.push_back({.kind = Param,
                                      .name = param.name,
                                      .storage = param.integer ? std::optional(Storage::I32) : std::nullopt,
                                      .default_value = fmt::format("{}", param.default_value)});
  }
  return without_state(std::move(signature));
}

}  // namespace faltung::cli
