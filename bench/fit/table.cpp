#include "bench/fit/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "api/machine_of.h"
#include "base/error.h"
#include "ir/machines.h"

namespace faltung::bench {
namespace {

constexpr std::string_view fitted = "fitted", held_out = "held-out";

auto numbers_of(auto& x) {
  auto& s = x.streams;
  return std::tie(x.near_lines, x.far_lines, x.length, x.rows, x.parts, x.run, x.element_words, x.longest_step,
                  x.trips, x.holds, x.transforms, x.live_words, x.shuffles, x.mirrors, x.formula, x.guards,
                  x.gathers, x.first_words, x.operand_words, s.loaded_along, s.stored_along, s.loaded_across,
                  s.stored_across, s.ragged, s.bricked, s.shared, s.filters, s.element_bytes, s.gap, s.overlap);
}

bool read_device(std::istream& words, TimedDevice& device) {
  std::string backend;
  if (!std::getline(words >> backend >> device.shared_bytes >> device.cores >> std::ws, device.name)) return false;
  device.backend = backend_named(backend);
  return true;
}

bool read_row(std::istream& words, TimedRow& row) {
  std::string use;
  if (!(words >> row.name >> use >> row.program)) return false;
  row.held_out = use == held_out;
  for (std::string size; std::getline(words >> std::ws, size, '=');) {
    if (!(words >> row.sizes[size])) return false;
  }
  return row.held_out || use == fitted;
}

bool read_schedule(std::istream& words, TimedSchedule& timed) {
  Pins& x = timed.schedule;
  std::string preload;
  if (!(words >> timed.microseconds >> timed.registers >> timed.local_bytes >> x.team >> x.lines >> x.abreast >>
        x.shared_bytes >> x.shared_width >> preload))
    return false;
  for (int radix = 0; words >> radix;) x.radices.push_back(radix);
  const auto* name = std::ranges::find(preload_names, preload);
  x.preload = static_cast<Preload>(name - preload_names.begin());
  return words.eof() && name != preload_names.end();
}

bool read_line(const std::string& line, Table& table) {
  std::istringstream words(line);
  std::string kind;
  if (!(words >> kind)) return true;
  if (kind == "device") return read_device(words, table.device);
  if (kind == "row") return read_row(words, table.rows.emplace_back());
  if (table.rows.empty()) return false;
  TimedRow& row = table.rows.back();
  if (kind == "transforms") {
    for (int64_t size = 0; words >> size;) row.transforms.push_back(size);
    return words.eof();
  }
  if (int place = 0; kind == "kernel")
    return words >> place >> std::ws && std::getline(words, row.kernels[place].signature);
  if (row.kernels.empty()) return false;
  TimedKernel& kernel = row.kernels.rbegin()->second;
  if (kind == "task")
    return std::apply([&](auto&... x) { return !(words >> ... >> x).fail(); }, numbers_of(kernel.task));
  return read_schedule(words.seekg(0), kernel.schedules.emplace_back());
}

std::string to_text(const TimedKernel& kernel) {
  std::string text = "task";
  std::apply([&](auto... x) { ((text += fmt::format(" {:.10g}", static_cast<double>(x))), ...); },
             numbers_of(kernel.task));
  for (const auto& [x, registers, local_bytes, microseconds] : kernel.schedules) {
    text += fmt::format("\n{:.4g} {} {} {} {} {} {} {} {} {}", microseconds, registers, local_bytes, x.team,
                        x.lines, x.abreast, x.shared_bytes, x.shared_width,
                        preload_names.at(static_cast<size_t>(x.preload)), fmt::join(x.radices, " "));
  }
  return text;
}

std::string to_text(const TimedRow& row) {
  std::string text = fmt::format("row {} {} {}", row.name, row.held_out ? held_out : fitted, row.program);
  for (const auto& [name, size] : row.sizes) text += fmt::format(" {}={}", name, size);
  if (!row.transforms.empty()) text += fmt::format("\ntransforms {}", fmt::join(row.transforms, " "));
  for (const auto& [place, kernel] : row.kernels)
    text += fmt::format("\nkernel {} {}\n{}", place, kernel.signature, to_text(kernel));
  return text + "\n";
}

}  // namespace

const TimedSchedule* TimedKernel::find(Pins schedule) const {
  schedule.neighbours = 0;
  const auto found = std::ranges::find(schedules, schedule, &TimedSchedule::schedule);
  return found == schedules.end() ? nullptr : &*found;
}

double TimedKernel::best() const {
  return std::ranges::min_element(schedules, {}, &TimedSchedule::microseconds)->microseconds;
}

Options TimedDevice::options() const {
  Options options{.limits = profile_named(backend == Backend::OpenCl ? "opencl" : "nvidia"),
                  .machine = machine_of({.cores = cores}, machine_for_gpu(name))};
  options.limits.shared_bytes = shared_bytes;
  options.machine.backend = backend;
  return options;
}

std::string to_text(const Table& table) {
  const auto& [name, backend, shared_bytes, cores] = table.device;
  std::string text = fmt::format("device {} {} {} {}\n", name_of(backend), shared_bytes, cores, name);
  for (const TimedRow& row : table.rows) text += to_text(row);
  return text;
}

Table read_table(std::istream& text) {
  Table table;
  for (std::string line; std::getline(text, line);) {
    if (!read_line(line, table)) throw Error(Fault::Program, "a table of timings has no line like this: " + line);
  }
  return table;
}

}  // namespace faltung::bench
