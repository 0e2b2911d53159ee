// What a caller may ask of the compiler, beside the program and the device's limits.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "faltung/limits.hpp"
#include "faltung/options.hpp"

namespace faltung {

/// What a kernel loads before an exchange, so as not to wait for it afterwards.
enum class Preload : uint8_t { Unset, Nothing, Twiddles, Operands, Both };
constexpr std::array<std::string_view, 5> preload_names{"", "nothing", "twiddles", "operands", "both"};

/// Parts of a kernel's schedule to take instead of the cost model's choice. Zero or empty leaves a part to the
/// model.
struct Preference {
  std::vector<int> radices;  ///< Of the first transform of their length.
  int team = 0;
  int lines = 0;
  int abreast = 0;
  int neighbours = 0;  ///< Workgroups side by side in memory that run before those that share a filter.
  int shared_width = 0;
  int64_t shared_bytes = 0;
  Preload preload = Preload::Unset;
};

/// The rules that form the kernels. A stored tuning is for particular kernels, so each released set of rules stays
/// within reach.
enum class Vintage : uint8_t {
  First = 1,  ///< A kernel for each axis.
  Second,     ///< Adds `regroup_axes`.
  /// Adds `find_convolutions`, short columns in a 2-D filter, long products in runs, and other overlap-save tiles.
  Third,
  /// Spreads small problems over the device, and leaves more filters of real planes unstored.
  Fourth,
  /// Costs convolutions by the busiest multiprocessor, and gives few columns more workgroups.
  Fifth,
  /// Adds `fit_filter`, and other blocks and costs for direct sums along rows that are not aligned.
  Sixth,
  /// Follows the values that a filter holds between rounds, and gives transforms in the cache smaller workgroups.
  Seventh,
  /// Adds `pack_outputs`, batches of products, and other cuts and layouts for long real, inverse and cosine
  /// transforms. Shares out ragged arrays, transposes, reductions and single butterflies differently.
  Eighth,
  /// Adds `solve_by_cases` and `real_four_step`. Cuts long lines, large butterflies and real volumes by the size of
  /// the batch too, and has other costs for 3-D tiles and interleaved channels.
  Ninth,
  /// Adds turned planes, for real inverses of the caller's spectra. Shares out long columns and rows of a prime
  /// length differently.
  Tenth,
  Eleventh,    ///< Adds `prune_lines`, and lets more lengths outgrow a tile.
  Twelfth,     ///< Prunes filters too. Costs a filter that outgrows a tile, and schedules it to spill less.
  Thirteenth,  ///< Adds `fit_row`, and prunes more filters, in runs of whole cache lines.
  Fourteenth,  ///< Packs cosine transforms of types 2 and 3 itself, and stores interleaved halves in runs.
  Newest = Fourteenth,
  /// Later rules spend memory on speed, which a large program may not have. See `leaner_options`.
  Leanest = Seventh,
};

struct Tuning {
  std::map<int, Preference> kernels;  ///< By place among the kernels of a run.
  /// For the temporaries between a kernel along rows and one along columns: the extents of nested tiles, innermost
  /// first, along a row and along a column in turn. An extent of 0 takes all that remains.
  std::vector<int64_t> tiling;
  Vintage vintage = Vintage::Newest;
  /// By place in the program: the size of the transforms along each axis, or no sizes for a direct sum.
  std::map<int, Shape> convolutions;

  bool is_default() const { return kernels.empty() && convolutions.empty(); }
};

struct Options {
  Limits limits;
  std::map<std::string, Placement> placements;
  ConvolveMethod convolve = ConvolveMethod::Cheapest;
  PrimeMethod primes = PrimeMethod::Cheapest;
  Tuning tuning;

  bool verify = false;  ///< Checks the IR after every pass.
  /// If set, is given the printed IR after every pass.
  std::function<void(std::string_view pass, const std::string& ir)> observe;
};

}  // namespace faltung
