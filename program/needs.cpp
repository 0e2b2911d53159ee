#include "program/needs.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/arithmetic.h"
#include "program/steps.h"

namespace faltung {
namespace {

void raise(int64_t& limit, int64_t needed) { limit = std::max(limit, needed); }

}  // namespace

Needs needs_of(const Program& program) {
  Needs needs{.limits = {.memory_bytes = 0}};
  Limits& limits = needs.limits;
  for (const Dispatch* dispatch : dispatches_of(program)) {
    const Shader& shader = program.shaders.at(dispatch->shader);
    limits.f64 |= shader.f64;
    limits.i64 |= shader.i64;
    raise(limits.threads, shader.threads);
    raise(limits.shared_bytes, shader.shared_bytes);
    raise(limits.max_bindings, std::ssize(dispatch->bindings));
    for (size_t axis = 0; axis < 3; ++axis) raise(limits.max_groups[axis], dispatch->groups[axis]);
  }
  for (const Buffer& buffer : program.buffers) {
    needs.storage_images |= buffer.image.has_value();
    for (const int64_t piece : buffer.pieces) {
      limits.memory_bytes += piece;
      if (!buffer.image) raise(limits.max_binding_bytes, piece);
      if (buffer.role == Role::Scratch) needs.scratch_bytes += round_up(piece, universal_alignment);
      if (buffer.role == Role::Table || buffer.role == Role::Setup)
        needs.setup_bytes += round_up(piece, universal_alignment);
    }
  }
  return needs;
}

void require_within(const Program& program, const Limits& limits, std::string_view subject) {
  const Limits needed = needs_of(program).limits;
  if ((needed.f64 && !limits.f64) || (needed.i64 && !limits.i64)) {
    throw Error(Fault::Device, fmt::format("{} needs {}, which the device does not have", subject,
                                           needed.f64 && !limits.f64 ? "f64" : "64-bit integers"));
  }
  const auto require = [&](std::string_view limit, int64_t wanted, int64_t allowed) {
    if (wanted <= allowed) return;
    throw Error(Fault::Device, fmt::format("{} needs {}={}, and the device allows {}; export it again with a lower "
                                           "--profile or --limit",
                                           subject, limit, wanted, allowed));
  };
  require("threads", needed.threads, limits.threads);
  require("shared_bytes", needed.shared_bytes, limits.shared_bytes);
  require("max_bindings", needed.max_bindings, limits.max_bindings);
  for (size_t axis = 0; axis < 3; ++axis) require("max_groups", needed.max_groups[axis], limits.max_groups[axis]);
  require("max_binding_bytes", needed.max_binding_bytes, limits.max_binding_bytes);
  if (needed.memory_bytes <= limits.memory_bytes) return;
  throw Error(Fault::Device, fmt::format("{} needs {} bytes of device memory, and the limit is {}", subject,
                                         needed.memory_bytes, limits.memory_bytes));
}

}  // namespace faltung
