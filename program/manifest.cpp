#include "program/manifest.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/crc.hpp>
#include <cmath>
#include <set>

#include "faltung/limits.hpp"
#include "program/image.h"

namespace faltung {
namespace {

constexpr int64_t most_bytes = int64_t{1} << 56;

template <class Range>
bool is_index(int index, const Range& range) {
  return index >= 0 && index < std::ssize(range);
}

bool is_plain_name(std::string_view name) {
  return !name.empty() && name.front() != '.' && name != manifest_name &&
         name.find_first_of("/\\:") == std::string_view::npos;
}

/// Keeps the first fault. A check that fails returns before anything relies on it.
class Verifier {
 public:
  explicit Verifier(const Manifest& manifest) : manifest_(manifest), program_(manifest.program) {}

  std::optional<std::string> verify() {
    for (const FileRecord& file : manifest_.files()) {
      require(is_plain_name(file.name), "the file '" + file.name + "' does not lie beside it");
    }
    for (int buffer = 0; buffer < std::ssize(program_.buffers); ++buffer) verify_buffer(buffer);
    for (const Port& port : program_.ports) verify_port(port);
    for (const Parameter& param : program_.params) verify_param(param);
    require(std::ranges::is_sorted(program_.params, {}, &Parameter::is_extent),
            "its extents are not the last params");
    for (const Port& port : program_.ports) {
      if (!fault_ && !port.dimensions.empty()) verify_dimensions(port);
    }
    for (const Shader& shader : program_.shaders) verify_shader(shader);
    verify_steps(program_.setup);
    verify_steps(program_.run);
    return fault_;
  }

 private:
  bool require(bool met, const std::string& otherwise) {
    if (!met && !fault_) fault_ = otherwise;
    return met;
  }

  void verify_buffer(int index) {
    const Buffer& buffer = program_.buffers[index];
    const std::string subject = "the buffer '" + buffer.name + "'";
    int64_t& bytes = sizes_.emplace_back();
    require(!buffer.pieces.empty(), subject + " has no pieces");
    for (const int64_t piece : buffer.pieces) {
      const bool possible = piece > 0 && piece % 4 == 0 && piece <= most_bytes - all_bytes_;
      if (!require(possible, fmt::format("{} has a piece of {} bytes", subject, piece))) return;
      bytes += piece;
      all_bytes_ += piece;
    }
    require(!buffer.image || std::ranges::count(program_.ports, index, &Port::buffer) > 0,
            subject + " is an image that holds no array");
    if (buffer.role != Role::Table) return;
    const auto table = manifest_.tables.find(index);
    require(table != manifest_.tables.end() && table->second.bytes == bytes, subject + " has no file of its size");
  }

  void verify_name(const std::string& name) {
    require(names_.insert(name).second, "the name '" + name + "' stands for two things");
  }

  void verify_port(const Port& port) {
    const std::string subject = "the array '" + port.name + "'";
    verify_name(port.name);
    require(port.role <= Role::Output, subject + " is no input, const or output");
    const bool placed = is_index(port.buffer, sizes_) && program_.buffers[port.buffer].role <= Role::Output;
    if (!require(placed, subject + " has no buffer")) return;
    if (!require(port.strides.size() == port.shape.size(), subject + " lacks a stride for each axis")) return;
    if (const auto format = program_.buffers[port.buffer].image) return verify_image(port, *format, subject);
    if (!require(port.offset_bytes < sizes_[port.buffer], subject + " does not fit its buffer")) return;
    int64_t room = (sizes_[port.buffer] - port.offset_bytes) / bytes_of(port.storage) - 1;
    int64_t bytes = bytes_of(port.storage);
    for (size_t axis = 0; axis < port.shape.size() && room >= 0; ++axis) {
      const int64_t extent = port.shape[axis];
      if (!require(extent > 0 && extent <= most_bytes / bytes, subject + " has an impossible shape")) return;
      bytes *= extent;
      const bool fits = extent == 1 || port.strides[axis] <= room / (extent - 1);
      room = fits ? room - (extent - 1) * port.strides[axis] : -1;
    }
    require(room >= 0, subject + " does not fit its buffer");
  }

  void verify_image(const Port& port, ImageFormat format, const std::string& subject) {
    const std::optional<std::string> misfit = find_misfit(port, format);
    if (!require(!misfit, subject + " is misplaced: " + misfit.value_or(""))) return;
    const Port& first = *std::ranges::find(program_.ports, port.buffer, &Port::buffer);
    require(program_.buffers[port.buffer].pieces == std::vector{image_bytes(port.shape, format)} &&
                first.shape.size() > 1 && ImageExtent(first.shape) == ImageExtent(port.shape) &&
                port.offset_bytes == 0 && port.strides == dense_strides(port.shape),
            subject + " does not fill its image");
  }

  void verify_param(const Parameter& param) {
    verify_name(param.name);
    const double value = param.default_value;
    require(!param.integer || (value == std::trunc(value) && value >= INT32_MIN && value <= INT32_MAX),
            "the default of '" + param.name + "' is not an i32");
    require(!param.is_extent() || (param.integer && static_cast<double>(param.least) <= value),
            "the extent '" + param.name + "' has no range");
  }

  void verify_dimensions(const Port& port) {
    const auto follows = [&](const Dimension& x, int64_t most) {
      if (!x.varies()) return x.plus == most;
      if (!is_extent(x.param) || x.divide < 1) return false;
      const Parameter& extent = program_.params[x.param];
      return x.at(extent.least) > 0 && x.at(static_cast<int64_t>(extent.default_value)) == most;
    };
    require(std::ranges::equal(port.dimensions, port.shape, follows) && port.offset_bytes == 0 &&
                port.role != Role::Const && program_.buffers[port.buffer].pieces.size() == 1,
            "the array '" + port.name + "' cannot follow its extents");
  }

  bool is_extent(int param) const { return is_index(param, program_.params) && program_.params[param].is_extent(); }

  bool is_integer_param(int param) const {
    return is_index(param, program_.params) && program_.params[param].integer;
  }

  void verify_shader(const Shader& shader) {
    require(shader.threads > 0, shader.name + " has no threads");
    for (const PushConstant& push : shader.push_constants) {
      const int bytes = bytes_of(storage_of(push.type));
      require(push.type == Type::I32 ? push.param < 0 || is_integer_param(push.param)
                                     : is_index(push.param, program_.params) && !is_extent(push.param),
              shader.name + " takes a param that the program lacks");
      require(push.offset % bytes == 0 && push.offset <= push_constant_bytes - bytes,
              fmt::format("{} has a param at offset {}", shader.name, push.offset));
    }
  }

  void verify_dispatch(const Dispatch& dispatch) {
    if (!require(is_index(dispatch.shader, program_.shaders), "a dispatch has no shader")) return;
    const std::string subject = "a dispatch of " + program_.shaders[dispatch.shader].name;
    require(std::ranges::count(dispatch.groups, 0U) == 0, subject + " has no groups");
    require(std::ssize(dispatch.bindings) == manifest_.shaders[dispatch.shader].slots,
            subject + " lacks a binding for each slot");
    for (const Binding& binding : dispatch.bindings) {
      require(is_index(binding.buffer, program_.buffers) &&
                  is_index(binding.piece, program_.buffers[binding.buffer].pieces),
              subject + " binds a piece that the program lacks");
    }
  }

  void verify_steps(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      if (const auto* repeat = std::get_if<Repeat>(&step)) {
        require(
            repeat->count.param < 0 || (is_integer_param(repeat->count.param) && !is_extent(repeat->count.param)),
            "a loop has no i32 param to count it");
        require(repeat->count.rounds_a_pass > 0, "a loop does no rounds in a pass");
        require(repeat->until < 0 || (is_index(repeat->until, program_.buffers) &&
                                      program_.buffers[repeat->until].role == Role::Scratch),
                "a loop has no scratch buffer to stop it");
        verify_steps(repeat->body);
      } else {
        verify_dispatch(std::get<Dispatch>(step));
      }
    }
  }

  const Manifest& manifest_;
  const Program& program_;
  std::vector<int64_t> sizes_;  ///< By buffer.
  int64_t all_bytes_ = 0;
  std::set<std::string> names_;
  std::optional<std::string> fault_;
};

}  // namespace

FileRecord record_of(std::string name, std::string_view content) {
  boost::crc_32_type crc;
  crc.process_bytes(content.data(), content.size());
  return {std::move(name), std::ssize(content), crc.checksum()};
}

std::vector<FileRecord> Manifest::files() const {
  std::vector<FileRecord> all;
  all.reserve(shaders.size() + tables.size());
  for (const ShaderRecord& shader : shaders) all.push_back(shader.file);
  for (const auto& [buffer, file] : tables) all.push_back(file);
  return all;
}

std::optional<std::string> find_fault(const Manifest& manifest) { return Verifier(manifest).verify(); }

}  // namespace faltung
