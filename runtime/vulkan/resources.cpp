#include "runtime/vulkan/resources.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/arithmetic.h"
#include "program/names.h"
#include "program/needs.h"
#include "program/reach.h"

namespace faltung::vulkan {
namespace {

using backend::Range;

Error cannot_bind(std::string_view name, std::string_view reason) {
  return {Fault::Usage, fmt::format("cannot bind '{}': {}", name, reason)};
}

/// Bytes that a run may touch.
struct Use {
  std::string_view name;
  Range range;
  bool written = false;
};

std::vector<Use> uses_of(const Program& program, int buffer, const std::vector<Range>& pieces) {
  bool written = program.buffers[buffer].role > Role::Output;
  int64_t untouched = written ? 0 : INT64_MAX;  // The bytes below every array.
  for (const Port& port : program.ports) {
    if (port.buffer != buffer) continue;
    written |= port.role == Role::Output;
    untouched = std::min(untouched, first_byte(port));
  }
  std::vector<Use> uses;
  for (Range range : pieces) {
    const int64_t skipped = std::min(untouched, range.bytes);
    untouched -= skipped;
    range.offset += skipped;
    range.bytes -= skipped;
    if (range.bytes > 0) uses.push_back({program.buffers[buffer].name, range, written});
  }
  return uses;
}

}  // namespace

Resources::Resources(const Program& program, int64_t alignment)
    : program_(&program), alignment_(alignment), ranges_(program.buffers.size()) {}

Range Resources::carve(const BufferRange& range, int64_t offset, int64_t bytes, std::string_view name) const {
  if (!range.buffer) throw cannot_bind(name, "its VkBuffer is null");
  if (range.bytes == VK_WHOLE_SIZE) throw cannot_bind(name, "give its size in bytes, not VK_WHOLE_SIZE");
  if (static_cast<VkDeviceSize>(offset + bytes) > range.bytes)
    throw cannot_bind(name, fmt::format("it needs {} bytes, and its range has {}", offset + bytes, range.bytes));
  const int64_t start = static_cast<int64_t>(range.offset) + offset;
  if (start % alignment_ != 0) {
    throw cannot_bind(name,
                      fmt::format("the device binds at multiples of {} bytes, not at {}; an array's placement "
                                  "may have any offset",
                                  alignment_, start));
  }
  return {range.buffer, start, bytes};
}

std::vector<Range> Resources::pieces_in(const Resource& resource, const Buffer& buffer) const {
  if (buffer.image) {
    if (!resource.image)
      throw cannot_bind(resource.name, "it is placed in a storage image, and needs a VkImageView");
    if (buffer.image != ImageFormat::Sampled && resource.layout != VK_IMAGE_LAYOUT_GENERAL)
      throw cannot_bind(resource.name, "a storage image must be in the layout GENERAL");
    return {{.handle = resource.image, .bytes = buffer.pieces[0], .layout = resource.layout}};
  }
  if (resource.image)
    throw cannot_bind(resource.name, "it is placed in a buffer; compile it with an image placement");
  const bool in_one = resource.ranges.size() == 1;
  if (!in_one && resource.ranges.size() != buffer.pieces.size()) {
    throw cannot_bind(resource.name, fmt::format("it takes one range, or one for each of its {} pieces, not {}",
                                                 buffer.pieces.size(), resource.ranges.size()));
  }
  std::vector<Range> pieces;
  for (int64_t offset = 0; const int64_t bytes : buffer.pieces) {
    pieces.push_back(carve(resource.ranges[in_one ? 0 : pieces.size()], offset, bytes, resource.name));
    if (in_one) offset += bytes;
  }
  return pieces;
}

void Resources::bind(const std::vector<Resource>& resources) {
  std::set<std::string_view> seen;
  std::map<int, std::string_view> binders;
  for (const Resource& resource : resources) {
    if (!seen.insert(resource.name).second) throw cannot_bind(resource.name, "it is given twice");
    const int buffer = program_->ports[port_named(*program_, resource.name)].buffer;
    std::vector<Range> pieces = pieces_in(resource, program_->buffers[buffer]);
    const auto [first, is_first] = binders.emplace(buffer, resource.name);
    if (!is_first && pieces != ranges_[buffer])
      throw cannot_bind(resource.name,
                        fmt::format("it works in place, so it must lie where '{}' does", first->second));
    ranges_[buffer] = std::move(pieces);
  }
}

void Resources::bind_all(Role role, const std::vector<BufferRange>& ranges) {
  const bool scratch = role == Role::Scratch;
  const std::string_view name = scratch ? "scratch" : "setup";
  size_t current = 0;
  int64_t used = 0;
  for (size_t buffer = 0; buffer < ranges_.size(); ++buffer) {
    const Role own = program_->buffers[buffer].role;
    if ((own == Role::Table ? Role::Setup : own) != role) continue;
    for (const int64_t bytes : program_->buffers[buffer].pieces) {
      for (; current < ranges.size() && static_cast<VkDeviceSize>(used + bytes) > ranges[current].bytes; used = 0)
        ++current;
      if (current == ranges.size()) {
        const Needs needs = needs_of(*program_);
        throw cannot_bind(name, fmt::format("the ranges do not hold it; one of {} bytes would",
                                            scratch ? needs.scratch_bytes : needs.setup_bytes));
      }
      ranges_[buffer].push_back(carve(ranges[current], used, bytes, name));
      used += round_up(bytes, universal_alignment);
    }
  }
}

void Resources::verify() const {
  for (const Port& port : program_->ports) {
    if (!is_bound(port.buffer)) throw Error(Fault::Usage, fmt::format("no resource is given for '{}'", port.name));
  }
  std::vector<Use> earlier;
  for (int buffer = 0; buffer < std::ssize(ranges_); ++buffer) {
    for (const Use& use : uses_of(*program_, buffer, ranges_[buffer])) {
      for (const Use& other : earlier) {
        if (!(use.written || other.written) || !use.range.overlaps(other.range)) continue;
        throw cannot_bind(use.name, fmt::format("it overlaps '{}', and one of them is written; to work in place, "
                                                "compile with a placement that replaces the input",
                                                other.name));
      }
      earlier.push_back(use);
    }
  }
}

}  // namespace faltung::vulkan
