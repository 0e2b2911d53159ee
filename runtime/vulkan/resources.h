// Fits an application's buffers and images to a program.
#pragma once

#include "faltung/vulkan.hpp"
#include "runtime/backend.h"

namespace faltung::vulkan {

/// Where each piece of each of a program's buffers lies. Every misfit is a usage Error.
class Resources {
 public:
  /// The program must outlive it. Ranges must start at multiples of `alignment`.
  Resources(const Program& program, int64_t alignment);

  void bind(const std::vector<Resource>& resources);
  /// Lays the pieces of the scratch buffers in the ranges, in turn. For Role::Setup, those of the tables too.
  void bind_all(Role role, const std::vector<BufferRange>& ranges);
  void bind(int buffer, std::vector<backend::Range> pieces) { ranges_[buffer] = std::move(pieces); }

  /// Checks that every port is bound, and that nothing written overlaps anything else.
  void verify() const;

  bool is_bound(int buffer) const { return !ranges_[buffer].empty(); }
  backend::Range range_of(const Binding& binding) const { return ranges_[binding.buffer][binding.piece]; }

 private:
  std::vector<backend::Range> pieces_in(const Resource& resource, const Buffer& buffer) const;
  backend::Range carve(const BufferRange& range, int64_t offset, int64_t bytes, std::string_view name) const;

  const Program* program_;
  int64_t alignment_;
  std::vector<std::vector<backend::Range>> ranges_;
};

}  // namespace faltung::vulkan
