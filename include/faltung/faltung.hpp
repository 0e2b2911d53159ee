// Faltung for C++: from the text of a pipeline to its results. docs/embedding.md is the guide.
#pragma once

#include <filesystem>
#include <functional>
#include <map>

#include "faltung/options.hpp"
#include "faltung/runtime.hpp"
#include "faltung/source.hpp"

namespace faltung {

/// "0.1.0"
FALTUNG_API std::string_view version();

/// The values of free sizes, and overrides of `size` statements.
using Sizes = std::map<std::string, int64_t>;

struct PipelineOptions {
  std::string name = "<source>";                ///< For messages.
  std::map<std::string, Placement> placements;  ///< By the array's name.
  ConvolveMethod convolve = ConvolveMethod::Cheapest;
  PrimeMethod primes = PrimeMethod::Cheapest;
  std::optional<Limits> limits;  ///< Where these are tighter than the device's, they hold.
  CacheOptions cache;            ///< For compiled programs.
  bool verify = false;           ///< Checks the IR after every pass.
  Imports imports;               ///< Without it, `import` is an error. It is asked only while the Pipeline is made.
};

/// Reads imports from the files of a folder.
FALTUNG_API Imports imports_from(const std::filesystem::path& folder);

/// How a run may be cut into chunks along one axis. Element i of each output, along its axis, depends only on the
/// elements from i - before to i + after of the arrays that are cut. An output may be a little longer or shorter
/// than they are, as that of a "full" or "valid" convolution is.
struct Split {
  std::string size;                 ///< The free size that is the extent of the inputs and consts that are cut.
  std::map<std::string, int> axes;  ///< Of each array that is cut: every output, and some inputs and consts.
  int64_t before = 0;
  int64_t after = 0;
  int64_t around =
      0;  ///< If the axis wraps round, a chunk at one end is joined with so many elements of the other.

  bool independent() const { return before == 0 && after == 0; }
};

/// The elements [begin, end) along an axis.
struct Stretch {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  bool operator==(const Stretch&) const = default;
};

/// A chunk of an axis that may wrap round.
struct JoinedChunk {
  int64_t begin = 0;  ///< Element j of its run's outputs is the whole run's `begin` + j, where it is wanted.
  std::vector<Stretch> parts;  ///< One or two, to join in this order.

  int64_t size() const { return parts[0].size() + (parts.size() > 1 ? parts[1].size() : 0); }
};

/// A box of an array, and the memory for its values: dense, in C order, and lent for one call.
struct ArrayPiece {
  std::string_view array;
  Shape first;  ///< The index of its first element.
  Shape shape;
  std::span<std::byte> bytes;
};

/// How the arrays of a streamed run come and go. One thread at a time reads, and one writes or tells of progress.
struct Transfers {
  std::function<void(const ArrayPiece&)>
      read;  ///< Fills a piece of an input or const. Halos are read more than once.
  std::function<void(const ArrayPiece&)> write;  ///< Takes each element of an output once, in any order.
  std::function<void(int64_t done, int64_t chunks)> progress;
};

/// What tuning found.
struct TuneReport {
  double default_ms = 0;  ///< For one run, with the cost model's schedules.
  double tuned_ms = 0;
  int tried = 0;        ///< The other schedules that were timed,
  int rejected = 0;     ///< and those among them whose result was not the default's.
  std::string winners;  ///< A line for each convolution and kernel that left the default.
  std::string file;     ///< Where that is remembered. Empty if the cache is off.
};

/// A parsed program, which compiles for the sizes that it meets, or for more. It needs no device until it runs.
/// Copies share it, and any number of threads may use it at once.
class FALTUNG_API Pipeline {
 public:
  /// Throws an Error for any fault that no choice of sizes would mend.
  explicit Pipeline(std::string text, PipelineOptions options = {});

  /// Runs once, as Executable::run does. The sizes come from the shapes of the inputs and consts, and from numbers
  /// among the arguments. Host arrays that the device cannot hold stream through it in chunks, with their halos.
  void run(const Device& device, const Arguments& arguments) const;
  /// The same, in chunks wherever the program allows it. Arrays that have no argument come and go through
  /// `transfers`, and their sizes must be among the numbers.
  void stream(const Device& device, const Arguments& arguments, const Transfers& transfers) const;
  /// As Executable::launch, on views of any strides and alignment.
  void launch(const Device& device, const Arguments& arguments, const LaunchOptions& launch = {}) const;

  /// The backward pass, as a pipeline of its own. It takes this one's inputs, consts and params, and `d_y` for each
  /// real or complex output `y`. It gives `d_x` for each `x` that is wanted: by default, every real or complex
  /// input and const. It works at any sizes, and needs `sizes` only where they decide a rank or a type, or 64 will
  /// not do.
  Pipeline vjp(const std::vector<std::string>& wanted = {}, const Sizes& sizes = {}) const;

  const Source& source() const;
  /// The text of each file that it imports, by the path that `imports` was given.
  std::map<std::string, std::string> imported() const;
  const PipelineOptions& options() const;
  /// In source order.
  const std::vector<Declaration>& declarations() const;
  /// The dimension names that no statement defines, in order of first use.
  const std::vector<std::string>& free_sizes() const;

  /// `given`, with the free sizes that the shapes of inputs and consts imply. A misfit is an Error. The result
  /// also holds, under names with a dot, the leading axes of `[..., N]` and the storages of `real` and `complex`.
  Sizes sizes_for(const std::map<std::string, Shape>& shapes, const Sizes& given = {},
                  const std::map<std::string, Storage>& storages = {}) const;
  /// The storage and shape of every input, const and output, in source order.
  std::vector<Port> ports(const Sizes& sizes) const;
  /// In source order. A default may depend on the sizes, so a run on a chunk is to be given those of the whole.
  std::vector<Parameter> params(const Sizes& sizes) const;

  Program compile(const Sizes& sizes, const Limits& limits) const;
  /// Compiles for the device and creates the driver's pipelines, or finds that done.
  Executable prepare(const Device& device, const Sizes& sizes) const;
  /// The same for the sizes of these arguments, and for the strides and alignment of the DeviceViews among them.
  /// An array that is left out is taken to be dense, and aligned to 16 bytes.
  Executable prepare_for(const Device& device, const Arguments& arguments) const;
  /// The plan for those arguments, as `faltung explain` prints it. Their data is not read.
  std::string explain(const Device& device, const Arguments& arguments) const;
  /// As `faltung export`, for any of its targets, such as "spirv" or "hlsl". The options' limits, if given, take
  /// the place of the target's profile, as `--profile` does. `prefix` starts the names of the kernels and their
  /// files.
  void export_folder(const std::string& folder, std::string_view target, const Sizes& sizes,
                     std::string_view prefix = "") const;

  /// Times other plans and schedules on random data, which takes seconds, and checks their results. `run` and
  /// `prepare` take the fastest from then on, in other processes too unless the cache is off. If `folder` is not
  /// empty, the winner is also exported there, for the target "spirv" and this device's limits.
  /// `params` take the place of the defaults, in the timed runs and in the export.
  TuneReport tune(const Device& device, const Sizes& sizes, const std::string& folder = {},
                  const std::map<std::string, double>& params = {}) const;

  /// Throws an Error with the reason if a run cannot be cut along this axis of an input or const.
  Split split(const Sizes& sizes, std::string_view array, int axis) const;
  /// The stretch of the cut arrays to run on for the `wanted` stretch of the outputs: that with its halo, and more
  /// if a boundary mode needs it. Element j of that run's outputs is element `begin` + j of the whole run's. An
  /// output that is shorter than `wanted.end` is wanted to its end. Proves the chunk right, or throws an Error.
  Stretch chunk(const Sizes& sizes, const Split& split, Stretch wanted) const;
  /// The same, but short at the ends of an axis that wraps round too, where `chunk` gives the whole axis.
  JoinedChunk joined_chunk(const Sizes& sizes, const Split& split, Stretch wanted) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Runs a program on one block after another, and keeps its `state` arrays on the device in between. Copies share
/// them. One thread at a time may use it.
class FALTUNG_API Streamer {
 public:
  Streamer(const Pipeline& pipeline, const Device& device);
  explicit Streamer(const Executable& executable);

  /// As Pipeline::run, with no arguments for the states. A run that fails leaves them as they were.
  void run(const Arguments& arguments);
  /// The same as Pipeline::launch. Each block must come after the one before, as it does on one stream.
  void launch(const Arguments& arguments, const LaunchOptions& options = {});
  /// The next run starts from zeros, and may have other sizes.
  void reset();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace faltung
