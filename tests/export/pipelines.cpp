#include "pipelines.h"

#include <doctest/doctest.h>

#include <cmath>
#include <cstring>

#include "api/measure.h"
#include "compiler/export.h"
#include "dsl/dsl.h"
#include "elsewhere.h"
#include "formats/convert.h"
#include "ir/evaluate.h"
#include "program/steps.h"

namespace faltung::testing {
namespace {

Bytes converted(std::span<const std::byte> data, Storage from, Storage to) {
  formats::Losses ignored;
  return formats::convert(data, {formats::element_of(from), formats::element_of(to)}, ignored);
}

std::vector<std::complex<double>> numbers_in(const Bytes& data, Storage storage) {
  const Bytes wide = converted(data, storage, Storage::C128);
  std::vector<std::complex<double>> numbers(wide.size() / 16);
  std::memcpy(static_cast<void*>(numbers.data()), wide.data(), wide.size());
  return numbers;
}

Bytes stored(const HostArray& array, Storage storage) {
  std::vector<std::complex<double>> numbers = array.numbers;
  for (const int64_t integer : array.integers) numbers.emplace_back(static_cast<double>(integer));
  return converted(std::as_bytes(std::span(numbers)), Storage::C128, storage);
}

double error_of(const Bytes& found, const Bytes& expected, Storage storage) {
  REQUIRE(found.size() == expected.size());
  const auto a = numbers_in(found, storage);
  const auto b = numbers_in(expected, storage);
  double difference = 0;
  double size = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    difference += std::norm(a[i] - b[i]);
    size += std::norm(b[i]);
  }
  return difference == 0 ? 0 : std::sqrt(difference / size);
}

}  // namespace

void export_to(const std::string& folder, const Pipeline& pipeline, const Graph& graph, std::string_view name) {
  const Target& target = target_named(name);
  Options options{.limits = profile_named(target.profile),
                  .placements = pipeline.placements,
                  .machine = pipeline.machine,
                  .verify = true};
  for (const auto& [limit, value] : pipeline.limits) lower_limit(options.limits, limit, value);
  if (pipeline.emulates_i64) options.limits.i64 = false;
  write_folder(folder, export_program(graph, target, options));
}

Graph graph_of(const Pipeline& pipeline) {
  dsl::Bindings bindings{pipeline.up_to};
  for (const auto& [name, most] : pipeline.up_to) bindings.sizes[name + ".least"] = 1;
  return dsl::elaborate(dsl::parse({"test.fal", pipeline.source}), bindings);
}

void check_pipeline(const Pipeline& pipeline, std::span<const std::string_view> targets) {
  const Graph exported = graph_of(pipeline);
  dsl::Bindings in_use;
  for (const auto& [name, most] : pipeline.up_to)
    in_use.sizes[name] = static_cast<int64_t>(pipeline.params.at(name));
  const Graph graph = dsl::elaborate(dsl::parse({"test.fal", pipeline.source}), in_use);
  Arrays inputs;
  HostArguments arguments{.params = pipeline.params};
  for (const Port& port : graph.ports) {
    if (port.role == Role::Output) continue;
    Bytes& data = inputs[port.name] = Bytes(element_count(port.shape) * bytes_of(port.storage));
    const bool counts = port.storage == Storage::U8;
    fill_random(data, port.storage, inputs.size(), counts ? 0 : -1, counts ? 255 : 1);
    arguments.arrays[port.name] = {type_of(port.storage), port.shape, numbers_in(data, port.storage)};
  }
  for (const Port& port : exported.ports) {
    if (port.role != Role::Output)
      inputs[port.name].resize(element_count(port.shape) * bytes_of(port.storage), std::byte{0xFF});  // NaNs
  }
  const std::map<std::string, HostArray> expected = evaluate_outputs(graph, arguments);
  const auto exporter = [&](const std::string& folder, std::string_view target) {
    export_to(folder, pipeline, exported, target);
  };
  for (const std::string_view target : targets_to_run(targets, exporter, graph.names_f64)) {
    const Scratch scratch;
    INFO("target ", std::string(target));
    export_to(scratch / "folder", pipeline, exported, target);
    CHECK(dispatches_of(ExportedFolder(scratch / "folder").manifest().program.run).size() >=
          pipeline.least_dispatches);
    const Arrays outputs = run_folder(scratch / "folder", inputs, pipeline.params);
    for (const Port& port : graph.ports) {
      if (port.role != Role::Output) continue;
      CAPTURE(port.name);
      const Bytes right = stored(expected.at(port.name), port.storage);
      const Bytes& found = outputs.at(port.name);
      REQUIRE(found.size() >= right.size());
      const auto end = found.begin() + std::ssize(right);
      CHECK(error_of({found.begin(), end}, right, port.storage) <= pipeline.tolerance);
      // Beyond the extents a buffer is as the host left it.
      CHECK(std::all_of(end, found.end(), [&](std::byte x) { return x == std::byte{0} || x == std::byte{0xFF}; }));
    }
  }
}

}  // namespace faltung::testing
