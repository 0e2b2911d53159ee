// faltung-bench: Faltung beside cuFFT and VkFFT, in one process on one card.
#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fstream>
#include <iostream>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "bench/contest.h"
#include "bench/fit/collect.h"
#include "bench/peers/peer.h"

namespace faltung::bench {
namespace {

struct Request {
  std::vector<std::string> patterns;
  DeviceOptions device{.cache = {.enabled = false}};
  Settings settings{.cufft = true};
  int64_t shrink = 1;
  uint64_t seed = 1;
  std::string json;
  std::string table;
  Collection collection;
  int assorted = 0;
  bool list = false;
};

void add_options(CLI::App& app, Request& request) {
  Settings& settings = request.settings;
  app.add_option(
      "rows", request.patterns,
      "Names or globs of rows, or pipelines, transforms, applications, edges or awkward; the first three if none");
  app.add_flag("--list", request.list, "List the rows and their sizes");
  app.add_option_function<std::string>(
      "--backend", [&](const std::string& name) { request.device.backend = backend_named(name); },
      "vulkan, cuda or opencl");
  app.add_option("--device", request.device.index, "Use this device of `faltung devices`, not the best");
  app.add_option("--shared-bytes", settings.shared_bytes,
                 "Plan the untuned rows for no more shared memory than this");
  app.add_flag("--kernels", settings.kernels, "Time each of Faltung's kernels too");
  app.add_option("--seed", request.seed, "Draw the awkward and the assorted rows from this")->capture_default_str();
  app.add_flag("--tune", settings.tune, "Tune each row too, and compare that with the default schedule");
  app.add_flag("--cold", settings.cold, "Time each side from nothing to its first result on the host too");
  app.add_flag("--vkfft", settings.vkfft, "Compare with VkFFT too");
  app.add_flag_callback(
      "--no-cufft", [&] { settings.cufft = false; }, "Leave cuFFT and cuFFTDx out");
  app.add_option("--shrink", request.shrink, "Make the rows about this many times smaller")
      ->check(CLI::PositiveNumber);
  app.add_option("--warm-up", settings.timing.warm_up_ms, "Milliseconds to run each side before timing it")
      ->check(CLI::NonNegativeNumber)
      ->capture_default_str();
  app.add_option("--collect", request.table, "Race nothing, but add the times of other schedules to this table");
  app.add_option("--samples", request.collection.samples, "How many of those for each kernel")
      ->check(CLI::Range(0, 1000))
      ->capture_default_str();
  app.add_option("--rivals", request.collection.rivals, "And of how many other plans of a convolution")
      ->capture_default_str();
  app.add_option("--assorted", request.assorted, "And of so many more rows, of random kinds and sizes");
  app.add_option("--json", request.json, "Also write the results to this file");
}

/// Every row takes and frees gigabytes, and fresh pages cost more than filling them does.
void keep_freed_memory() {
#ifdef __GLIBC__
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
#endif
}

void list(const std::vector<Row>& rows) {
  for (const Row& row : rows) {
    std::cout << fmt::format("{:<17}  {:<12}  {}", row.name, name_of(row.group), row.program);
    for (const auto& [name, size] : row.sizes) std::cout << ' ' << name << '=' << size;
    std::cout << '\n';
  }
}

std::optional<std::string> try_cufft(const Device& device) {
  try {
    return open_cufft(device);
  } catch (const Error& error) {
    std::cerr << "faltung-bench: note: no cuFFT: " << error.what() << '\n';
    return std::nullopt;
  }
}

void save(const Results& results, const std::string& path) {
  if (path.empty()) return;
  std::ofstream file(path);
  if (!(file << to_json(results) << std::flush)) throw Error(Fault::Program, "cannot write " + path);
}

bool run(const std::vector<Row>& rows, Request request) {
  constexpr int64_t copy_bytes = int64_t{512} << 20;
  const Device device(request.device);
  Results results{.device = device.info(), .shrink = request.shrink, .seed = request.seed};
  if (request.settings.vkfft) results.vkfft = open_vkfft();
  if (request.settings.cufft) results.cufft = try_cufft(device);
  if (results.cufft) results.cufftdx = cufftdx_version();
  request.settings.cufft = results.cufft.has_value();
  save(results, request.json);

  const std::vector<Entry> entries = compile_rows(rows, device, request.settings);
  results.copy_bandwidth = copy_bandwidth(device, copy_bytes / request.shrink, request.settings.timing);
  std::cout << table_head(results) << std::flush;
  for (const Entry& entry : entries) {
    results.rows.push_back(run_row(entry, device, request.settings));
    std::cout << table_row(results, results.rows.back()) << std::flush;
    save(results, request.json);
  }
  if (request.settings.tune) {
    tune_rows(entries, results.rows, device, request.settings.timing);
    save(results, request.json);
  }
  std::cout << table_foot(results);
  return std::ranges::none_of(results.rows, &RowResult::failed);
}

bool collect_table(std::vector<Row> rows, Request request) {
  std::ranges::move(assorted_rows(request.seed, request.assorted), std::back_inserter(rows));
  request.collection.timing = {.warm_up_ms = request.settings.timing.warm_up_ms, .batch_ms = 1, .batches = 3};
  collect(rows, Device(request.device), request.collection, request.table, std::cout);
  return true;
}

int benchmark(int argc, char** argv) {
  Request request;
  CLI::App app("Checks and times Faltung beside cuFFT and VkFFT.", "faltung-bench");
  add_options(app, request);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : static_cast<int>(Fault::Usage);
  }
  std::vector<Row> rows = select_rows(request.patterns, request.seed);
  for (Row& row : rows) row.sizes = shrink(row.sizes, request.shrink);
  if (request.list) {
    list(rows);
    return 0;
  }
  keep_freed_memory();
  const bool passed = request.table.empty() ? run(rows, request) : collect_table(rows, request);
  return passed ? 0 : static_cast<int>(Fault::Program);
}

}  // namespace
}  // namespace faltung::bench

int main(int argc, char** argv) {
  try {
    return faltung::bench::benchmark(argc, argv);
  } catch (const std::exception& exception) {
    std::cerr << "faltung-bench: error: " << exception.what() << '\n';
    const auto* error = dynamic_cast<const faltung::Error*>(&exception);
    return static_cast<int>(error ? error->fault() : faltung::Fault::Program);
  }
}
