// The seconds of kernels that do not exist yet, for the choices between algorithms.
#pragma once

#include <map>

#include "ir/graph.h"
#include "passes/cost/task.h"
#include "passes/options.h"

namespace faltung {

/// How lines run through an array.
enum class Way : uint8_t {
  Along,
  Across,
  Ragged,   ///< Across rows that start anywhere in a sector.
  Bricked,  ///< Across a temporary.
};

struct Side {
  Way way = Way::Along;
  double share = 1;  ///< Of the positions. The rest are padding, or are thrown away.
};

/// A kernel in outline.
struct Sketch {
  Type type;
  int64_t length;
  int64_t lines;
  Side in, out;
  int64_t transforms = 1;
  int64_t products = 0;  ///< With filters, twiddles and twists.
  int64_t rows = 1;
  Pruning pruning;
  int64_t fragments = 1;  ///< That are live together.
  bool mirrors = false;
  bool permutes = false;   ///< As Rader's algorithm does, on the way in and out.
  int64_t channels = 0;    ///< If only so many lines lie between neighbouring positions.
  double formula = 0;      ///< Other instructions for each position.
  int64_t filters = 0;     ///< The lines of filter that come from memory.
  int64_t narrowest = 16;  ///< The bytes of an element of a port that the lines run across, if it is a narrow one.
};

/// Kernels of one form get the schedule that was found for the first of about their size.
class Pricer {
 public:
  explicit Pricer(const Options& options) : options_(options) {}

  const Options& options() const { return options_; }
  /// Under its best schedule.
  double seconds(const Sketch& sketch);

 private:
  const Options& options_;
  std::map<Task, Pins> schedules_;
};

}  // namespace faltung
