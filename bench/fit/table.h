// The times of many schedules of many kernels on one device. docs/tuning.md describes the text.
#pragma once

#include <istream>

#include "passes/cost/task.h"
#include "passes/options.h"

namespace faltung::bench {

struct TimedSchedule {
  Pins schedule;
  int64_t registers = -1;  ///< Negative where the driver does not tell.
  int64_t local_bytes = -1;
  double microseconds = 0;
};

struct TimedKernel {
  std::string signature;
  Task task;
  std::vector<TimedSchedule> schedules;

  /// Whatever its neighbours.
  const TimedSchedule* find(Pins schedule) const;
  /// The least time.
  double best() const;
};

struct TimedRow {
  std::string name;
  std::string program;  ///< In bench/rows.
  std::map<std::string, int64_t> sizes;
  Shape transforms;                    ///< The sizes for its first convolution, unless they are the cost model's.
  bool held_out = false;               ///< It judges a fit, and takes no part in one.
  std::map<int, TimedKernel> kernels;  ///< Those with a transform, by place.
};

struct TimedDevice {
  std::string name;
  Backend backend = Backend::Vulkan;
  int64_t shared_bytes = 0;  ///< For one workgroup.
  int64_t cores = 0;

  Options options() const;
};

struct Table {
  TimedDevice device;
  std::vector<TimedRow> rows;
};

std::string to_text(const Table& table);

/// Throws an Error that names a line which it cannot read.
Table read_table(std::istream& text);

}  // namespace faltung::bench
