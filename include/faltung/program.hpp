// A compiled program: everything that a host needs in order to run it.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "faltung/backend.hpp"
#include "faltung/types.hpp"

namespace faltung {

enum class Role : uint8_t {
  Input,    ///< The caller's, given on every run.
  Const,    ///< The caller's. Setup runs again after it changes.
  Output,   ///< The caller's.
  Table,    ///< Filled once from `Buffer::contents`.
  Setup,    ///< Written by setup and read by runs.
  Scratch,  ///< Holds nothing between runs.
};

/// A number that may follow an extent: times * floor((the param + add) / divide) + plus, or just `plus`.
struct Dimension {
  int64_t plus = 0;
  int param = -1;
  int64_t add = 0;  ///< Never negative.
  int64_t divide = 1;
  int64_t times = 1;

  bool varies() const { return param >= 0; }
  int64_t at(int64_t extent) const { return varies() ? times * ((extent + add) / divide) + plus : plus; }
  bool operator==(const Dimension&) const = default;
};

/// An array that the program declares.
struct Port {
  std::string name;
  Role role = Role::Input;
  Storage storage = Storage::F32;
  Shape shape;

  // Where it lies, filled in by the compiler. Dense from byte 0 unless the caller asked for another placement.
  int buffer = -1;
  int64_t offset_bytes = 0;
  std::vector<int64_t> strides;  ///< In elements.

  /// By axis, if its shape follows the extents. `shape` is then the largest, and it is dense at the shape in use.
  std::vector<Dimension> dimensions;
};

struct Parameter {
  std::string name;
  bool integer = false;
  double default_value = 0;
  /// Over 0 for an extent: a size that each run gives, from this up to the default. Extents are the last params.
  int64_t least = 0;

  bool is_extent() const { return least > 0; }
};

/// A run of bytes, cut into pieces that are bound separately and need not be neighbours in memory.
struct Buffer {
  std::string name;
  Role role = Role::Scratch;    ///< Input, for an input that an output replaces.
  std::vector<int64_t> pieces;  ///< Sizes in bytes, each a multiple of 4.
  std::vector<uint32_t> contents;
  /// For an image, with the layers, height and width of its port. Its one piece has the size of its texels.
  std::optional<ImageFormat> image;
};

/// A param among a shader's push constants, as an F32, F64 or I32.
struct PushConstant {
  int param = 0;  ///< Negative for a size, which is kept out of the code so that other sizes share it.
  Type type = Type::F32;
  int offset = 0;
  int32_t size = 0;  ///< The value to push, if it is a size. Its type is I32.
};

/// One kernel. In SPIR-V its entry point is "main", and slot i is the storage buffer or image at set 0, binding i.
/// In text its entry point is `text_entry`, and it takes a pointer for each slot and then the push constants.
struct Shader {
  std::string name;
  std::vector<PushConstant> push_constants;
  std::vector<uint32_t> spirv;
  int threads = 1;       ///< In a workgroup.
  int shared_bytes = 0;  ///< For a workgroup.
  bool f64 = false;
  bool i64 = false;
  std::string text;          ///< In place of the SPIR-V: PTX for CUDA, and C for OpenCL.
  int64_t instructions = 0;  ///< That one thread runs, or 0 if that is not known.
};

constexpr const char* text_entry = "faltung";

struct Binding {
  int buffer = 0;
  int piece = 0;
  bool written = false;
};

struct Dispatch {
  int shader = 0;
  std::array<uint32_t, 3> groups{1, 1, 1};
  std::vector<Binding> bindings;  ///< By slot.
};

/// How often a loop runs: `fixed` times, or as often as an integer param says (never, if that is negative).
struct Count {
  int64_t fixed = 0;
  int param = -1;
  /// A pass through the body does so many of the param's rounds. Passes that find none left do nothing.
  int rounds_a_pass = 1;
  bool operator==(const Count&) const = default;
};

struct Repeat;
/// Each step sees all that earlier steps wrote.
using Step = std::variant<Dispatch, Repeat>;

struct Repeat {
  Count count;
  std::vector<Step> body;
  /// A buffer, if any. Once a round has left its first word other than 0, the later rounds would do nothing.
  int until = -1;
};

struct Program {
  std::vector<Port> ports;
  std::vector<Parameter> params;
  std::vector<Buffer> buffers;
  std::vector<Shader> shaders;
  std::vector<Step> setup;  ///< Uses no input and no param.
  std::vector<Step> run;
  Backend backend = Backend::Vulkan;
  /// If set, is given the params of each run, and throws an Error for those that the program cannot take.
  std::function<void(std::span<const double>)> check_params;
};

}  // namespace faltung
