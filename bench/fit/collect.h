// Times many schedules of many kernels, as the table that the cost model is fitted to and judged by.
#pragma once

#include <filesystem>
#include <ostream>

#include "bench/rows.h"
#include "faltung/device.hpp"
#include "runtime/timing.h"

namespace faltung::bench {

struct Collection {
  size_t samples = 12;  ///< Of each kernel, beside the cost model's own schedule.
  size_t rivals = 3;    ///< The other plans of a convolution, each with a quarter as many samples.
  TimingOptions timing;
};

/// Adds the best few schedules that it lacks to the table in `file`, and writes a line about each row to `report`.
void collect(const std::vector<Row>& rows, const Device& device, const Collection& collection,
             const std::filesystem::path& file, std::ostream& report);

}  // namespace faltung::bench
