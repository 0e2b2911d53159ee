#include "runtime/launcher.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/arithmetic.h"
#include "base/types.h"
#include "program/names.h"
#include "program/needs.h"
#include "program/reach.h"
#include "runtime/device.h"
#include "runtime/library.h"

namespace faltung {
namespace {

using backend::Range;

/// The most that a kernel loads or stores at once. Every buffer starts at a multiple of it.
constexpr int64_t widest_access = 16;

/// About as many as a driver queues before it makes the caller wait anyway.
constexpr int64_t queued_launches = 1024;

int32_t first_word(backend::Stream& stream, const Range& range) {
  int32_t word = 0;
  stream.copy(range.part(0, sizeof word), {.bytes = sizeof word, .mapped = reinterpret_cast<std::byte*>(&word)});
  stream.finish();
  return word;
}

Error misplaced(std::string_view name, std::string_view reason) {
  return {Fault::Usage, fmt::format("the array given for '{}' {}", name, reason)};
}

/// An axis of one element may have any stride, and gets that of a dense array.
std::vector<int64_t> strides_of(const Shape& shape, const std::vector<int64_t>& given) {
  std::vector<int64_t> strides = dense_strides(shape);
  if (!given.empty() && given.size() != shape.size()) return given;
  for (size_t axis = 0; axis < given.size(); ++axis) {
    if (shape[axis] > 1) strides[axis] = given[axis];
  }
  return strides;
}

/// From the array's lowest byte to its highest.
Range range_of(const Port& port, const backend::Stream& stream, void* data) {
  const Range given = stream.borrow(data);
  const int64_t below = given.handle ? 0 : port.offset_bytes - first_byte(port);  // A cl_mem is no address.
  return given.part(-below, end_byte(port) - first_byte(port));
}

/// Where the buffer of such a range starts.
Range buffer_of(const Port& port, const Range& array) { return array.part(-first_byte(port), 0); }

void require_placed(const Port& port, const DeviceView& view, const backend::Stream& stream) {
  const std::vector<int64_t> given = strides_of(view.shape, view.strides),
                             wanted = strides_of(port.shape, port.strides);
  if (given != wanted) {
    throw misplaced(port.name, fmt::format("has the strides {}, and the program was compiled for {}",
                                           to_string(given), to_string(wanted)));
  }
  if (!stream.reaches(view.data)) throw misplaced(port.name, "is not in this device's memory");
}

bool has_consts(const Program& program) { return std::ranges::count(program.ports, Role::Const, &Port::role) > 0; }

}  // namespace

Launcher::Launcher(std::shared_ptr<const LoadedProgram> loaded, std::shared_ptr<const Runner> bound)
    : loaded_(std::move(loaded)),
      is_set_up_(bound || !has_consts(loaded_->program)),
      resident_(std::move(bound)),
      defaults_(default_params(loaded_->program)) {
  const Program& program = loaded_->program;
  if (!resident_) {
    auto runner = std::make_shared<Runner>(loaded_, nullptr);
    runner->buffers().allocate([&](Role role) { return is_resident(role); });
    if (is_set_up_) runner->set_up_lasting();
    resident_ = std::move(runner);
  }
  const int64_t alignment = std::max(universal_alignment, driver_of(loaded_->device).alignment());
  for (const Buffer& buffer : program.buffers) {
    const bool in_scratch = buffer.role > Role::Output && !is_resident(buffer.role);
    starts_.emplace_back();
    for (int64_t own = 0; const int64_t bytes : buffer.pieces) {
      int64_t& used = in_scratch ? scratch_bytes_ : own;
      starts_.back().push_back(used);
      used += in_scratch ? round_up(bytes, alignment) : bytes;
    }
  }
}

Launcher::~Launcher() {
  if (!forked()) driver_of(loaded_->device).wait_for_streams();
}

/// By port: the bytes from its first to its last. Nothing for a const that is bound.
std::vector<Range> Launcher::place_arrays(const backend::Stream& stream, std::span<void* const> arrays) const {
  const std::vector<Port>& ports = loaded_->program.ports;
  if (arrays.size() != ports.size())
    throw Error(Fault::Usage, fmt::format("the program has {} arrays, not {}", ports.size(), arrays.size()));
  std::vector<Range> ranges(ports.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    if (is_resident(ports[i].role)) continue;
    if (!arrays[i]) throw misplaced(ports[i].name, "is null");
    ranges[i] = range_of(ports[i], stream, arrays[i]);
    const int64_t start = buffer_of(ports[i], ranges[i]).offset;
    if (start >= 0 && start % widest_access == 0) continue;
    throw misplaced(
        ports[i].name,
        fmt::format("starts {} bytes past a multiple of {}, and the program was compiled for the offset {}",
                    ranges[i].offset % widest_access, widest_access, first_byte(ports[i])));
  }
  return ranges;
}

Range Launcher::place_scratch(backend::Stream& stream, const LaunchOptions& options) const {
  if (scratch_bytes_ == 0) return {};
  if (!options.scratch) return stream.temporary(scratch_bytes_);
  const Range scratch = stream.borrow(options.scratch).part(0, scratch_bytes_);
  if (options.scratch_bytes < scratch_bytes_)
    throw Error(Fault::Usage,
                fmt::format("the scratch has {} bytes, and needs {}", options.scratch_bytes, scratch_bytes_));
  if (scratch.offset % universal_alignment != 0)
    throw Error(Fault::Usage, fmt::format("the scratch must start at a multiple of {} bytes", universal_alignment));
  return scratch;
}

void Launcher::require_apart(std::span<const Range> arrays, const Range& scratch) const {
  const std::vector<Port>& ports = loaded_->program.ports;
  for (size_t i = 0; i < ports.size(); ++i) {
    if (arrays[i].overlaps(scratch)) throw misplaced(ports[i].name, "overlaps the scratch");
    for (size_t k = 0; ports[i].role == Role::Output && k < ports.size(); ++k) {
      if (ports[k].buffer != ports[i].buffer) {
        if (arrays[i].overlaps(arrays[k])) throw sharing_error(ports[i], ports[k]);
      } else if (buffer_of(ports[i], arrays[i]) != buffer_of(ports[k], arrays[k])) {
        throw misplaced(ports[i].name, fmt::format("must lie where '{}' does, which it replaces", ports[k].name));
      }
    }
  }
}

void Launcher::launch(std::span<void* const> arrays, std::span<const double> params,
                      const LaunchOptions& options) const {
  const Program& program = loaded_->program;
  if (params.empty()) params = defaults_;
  if (params.size() != defaults_.size())
    throw Error(Fault::Usage, fmt::format("the program has {} params, not {}", defaults_.size(), params.size()));
  require_fit(program, params);

  const std::unique_ptr<backend::Stream> stream = driver_of(loaded_->device).borrow_stream(options.stream);
  const std::vector<Range> placed = place_arrays(*stream, arrays);
  const Range scratch = place_scratch(*stream, options);
  require_apart(placed, scratch);
  std::vector<Range> homes(program.buffers.size(), scratch);
  for (size_t i = 0; i < placed.size(); ++i)
    homes[program.ports[i].buffer] = buffer_of(program.ports[i], placed[i]);
  const auto range_bound = [&](const Binding& binding) {
    const Buffer& buffer = program.buffers[binding.buffer];
    if (is_resident(buffer.role)) return resident_->buffers().range_of(binding);
    return homes[binding.buffer].part(starts_[binding.buffer][binding.piece], buffer.pieces[binding.piece]);
  };
  const BoundProgram bound(*loaded_, range_bound);

  stream->keep_if_captured(shared_from_this());
  const ParamValues values = [&](int param) { return params[param]; };
  const auto launch_one = [&](const Dispatch& dispatch) {
    stream->launch(bound[dispatch], push_block(*bound[dispatch].shader, values), {}, dispatch.groups);
  };
  const auto has_stopped = [&](int buffer) {
    return !stream->is_captured() && first_word(*stream, range_bound({buffer})) != 0;
  };
  const Lookout lookout{queued_launches, std::cref(has_stopped)};
  if (!is_set_up_) unroll(program.setup, values, std::cref(launch_one), lookout);
  unroll(program.run, values, std::cref(launch_one), lookout);
}

std::vector<void*> pointers_of(const LoadedProgram& loaded, const Call& call, void* stream) {
  const std::unique_ptr<backend::Stream> borrowed = driver_of(loaded.device).borrow_stream(stream);
  std::vector<void*> pointers(call.arrays.size());
  for (int i = 0; i < std::ssize(pointers); ++i) {
    if (!call.arrays[i]) continue;
    const Port& port = loaded.program.ports[i];
    if (!call.borrowed(i))
      throw misplaced(port.name, "is no DeviceView, which a launch needs; a DeviceArray has a view()");
    require_placed(port, *call.borrowed(i), *borrowed);
    pointers[i] = call.borrowed(i)->data;
  }
  return pointers;
}

void copy_view(const LoadedProgram& loaded, int port, const DeviceView& view, Buffers& buffers, void* stream) {
  const Port& to = loaded.program.ports[port];
  const std::unique_ptr<backend::Stream> borrowed = driver_of(loaded.device).borrow_stream(stream);
  require_placed(to, view, *borrowed);
  Range from = range_of(to, *borrowed, view.data);
  buffers.visit_ranges(to.buffer, first_byte(to), from.bytes, [&](const Range& range) {
    borrowed->copy(from.part(0, range.bytes), range);
    from.offset += range.bytes;
  });
  borrowed->finish();
}

Placement placement_of(const DeviceView& view, Backend backend) {
  Placement placement{.strides = strides_of(view.shape, view.strides)};
  if (placement.strides == dense_strides(view.shape)) placement.strides.clear();
  const int64_t below = bytes_below(view.storage, view.shape, placement.strides);
  const int64_t lowest = backend == Backend::Cuda ? reinterpret_cast<intptr_t>(view.data) - below : 0;
  placement.offset_bytes = lowest % widest_access + below;
  return placement;
}

}  // namespace faltung
