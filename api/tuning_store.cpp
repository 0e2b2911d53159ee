#include "api/tuning_store.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/disk_cache.h"
#include "program/manifest.h"

namespace faltung {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

Json json_of(const Placement& placement) {
  return {{"strides", placement.strides},
          {"offset_bytes", placement.offset_bytes},
          {"pieces", placement.pieces},
          {"replaces", placement.replaces},
          {"image", placement.image ? name_of(*placement.image) : ""}};
}

/// A source need not be UTF-8.
std::string text_of(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

/// Changing this loses every file of version 1,
Json program_key(const TuningKey& key) {
  const Limits& limits = key.options.limits;
  Json placements = Json::object();
  for (const auto& [name, placement] : key.options.placements) placements[name] = json_of(placement);
  return {
      {"device", key.device.name},
      {"source", key.module.source()->text},
      {"sizes", dsl::resolve_sizes(key.module, {.sizes = key.sizes})},
      {"placements", placements},
      {"convolve", std::array{"cheapest", "direct", "tiles", "padded"}[static_cast<size_t>(key.options.convolve)]},
      {"primes", std::array{"cheapest", "rader", "bluestein"}[static_cast<size_t>(key.options.primes)]},
      {"limits",
       {{"shared_bytes", limits.shared_bytes},
        {"threads", limits.threads},
        {"max_groups", limits.max_groups},
        {"max_binding_bytes", limits.max_binding_bytes},
        {"max_bindings", limits.max_bindings}}}};
}

/// and this every one of version 2.
Json device_key(const TuningKey& key) {
  const Limits& limits = key.options.limits;
  return {{"name", key.device.name},
          {"backend", name_of(limits.backend)},
          {"shared_bytes", limits.shared_bytes},
          {"threads", limits.threads}};
}

Json json_of(const Pins& x) {
  return {{"radices", x.radices},
          {"team", x.team},
          {"lines", x.lines},
          {"abreast", x.abreast},
          {"neighbours", x.neighbours},
          {"shared_width", x.shared_width},
          {"shared_bytes", x.shared_bytes},
          {"preload", preload_names.at(static_cast<size_t>(x.preload))}};
}

Preload preload_named(const std::string& name) {
  const auto found = std::ranges::find(preload_names, name);
  return found == preload_names.end() ? Preload::Unset : static_cast<Preload>(found - preload_names.begin());
}

Pins pins_in(const Json& x) {
  return {x.at("radices").get<std::vector<int>>(),
          x.at("team").get<int>(),
          x.at("lines").get<int>(),
          x.at("abreast").get<int>(),
          x.at("neighbours").get<int>(),
          x.at("shared_width").get<int>(),
          x.at("shared_bytes").get<int64_t>(),
          preload_named(x.value("preload", ""))};
}

uint32_t checksum_of(const Json& json) { return record_of("", text_of(json, -1)).crc32; }

uint32_t checksum_of_result(const Json& file) {
  const Json& kernels = file.at("kernels");
  return checksum_of(file.contains("convolutions") ? Json::array({file.at("convolutions"), kernels}) : kernels);
}

std::string name_for(const Json& json) { return fmt::format("{:08x}", checksum_of(json)); }

/// Throws a Json::exception for what is no JSON, or lacks a field.
Json read_checked(const fs::path& path, int version, const char* key_name, const Json& key) {
  Json file = Json::parse(std::ifstream(path, std::ios::binary));
  const bool sound = file.at("version") == version && text_of(file.at(key_name), -1) == text_of(key, -1) &&
                     file.at("crc32") == checksum_of_result(file);
  return sound ? file : Json();
}

std::optional<Findings> read_version_1(const fs::path& path, const Json& key) try {
  const Json file = read_checked(path, 1, "key", key);
  Findings findings{.by_outline = true};
  std::vector<std::string> outlines;
  for (const Json& kernel : file.at("kernels")) {
    outlines.push_back(kernel.at("outline"));
    if (kernel.contains("schedule"))
      findings.kernels[numbered_outline(outlines, outlines.size() - 1)][1] = pins_in(kernel.at("schedule"));
  }
  for (const Json& convolution : file.value("convolutions", Json::array()))
    findings.convolutions[convolution.at("place").dump()][1] = convolution.at("sizes").get<Shape>();
  return findings;
} catch (const Json::exception&) {
  return std::nullopt;
}

void add_version_2(Findings& findings, const fs::path& path, const Json& key) try {
  const Json file = read_checked(path, 2, "device", key);
  for (const Json& kernel : file.at("kernels")) {
    const Pins pins = kernel.contains("schedule") ? pins_in(kernel.at("schedule")) : Pins();
    const int64_t lines = kernel.at("lines");
    findings.kernels[kernel.at("signature")][lines] = pins;
  }
  for (const Json& convolution : file.at("convolutions")) {
    const Shape sizes = convolution.at("sizes");
    const int64_t items = convolution.at("items");
    findings.convolutions[convolution.at("signature")][items] = sizes;
  }
} catch (const Json::exception&) {
  return;
}

/// None if there is no such folder.
std::vector<fs::path> oldest_first(const fs::path& folder) {
  std::error_code ignored;
  std::vector<std::pair<fs::file_time_type, fs::path>> dated;
  for (fs::directory_iterator entry(folder, ignored); entry != fs::directory_iterator(); entry.increment(ignored)) {
    if (entry->path().extension() == ".json" && entry->is_regular_file(ignored))
      dated.emplace_back(entry->last_write_time(ignored), entry->path());
  }
  std::ranges::sort(dated);
  std::vector<fs::path> paths;
  paths.reserve(dated.size());
  for (auto& [time, path] : dated) paths.push_back(std::move(path));
  return paths;
}

}  // namespace

TuningStore::TuningStore(const CacheOptions& options) : folder_(cache_folder(options)) {
  if (!folder_.empty()) folder_ += "/tuning/";
}

Findings TuningStore::find(const TuningKey& key) const {
  std::error_code unreadable;
  if (folder_.empty() || !fs::is_directory(folder_, unreadable)) return {};
  const Json program = program_key(key), device = device_key(key);
  if (auto findings = read_version_1(folder_ + name_for(program) + ".json", program)) return std::move(*findings);
  Findings findings;
  for (const fs::path& path : oldest_first(folder_ + name_for(device))) add_version_2(findings, path, device);
  return findings;
}

std::optional<std::string> TuningStore::store(const TuningKey& key, const Findings& findings) const {
  if (folder_.empty()) return std::nullopt;
  Json file{
      {"version", 2}, {"device", device_key(key)}, {"kernels", Json::array()}, {"convolutions", Json::array()}};
  for (const auto& [signature, by_lines] : findings.kernels) {
    for (const auto& [lines, pins] : by_lines) {
      file["kernels"].push_back({{"signature", signature}, {"lines", lines}});
      if (pins != Pins()) file["kernels"].back()["schedule"] = json_of(pins);
    }
  }
  for (const auto& [signature, by_items] : findings.convolutions) {
    for (const auto& [items, sizes] : by_items)
      file["convolutions"].push_back({{"signature", signature}, {"items", items}, {"sizes", sizes}});
  }
  file["crc32"] = checksum_of_result(file);
  const std::string name = name_for(program_key(key)) + ".json";
  const std::string path = fmt::format("{}{}/{}", folder_, name_for(file.at("device")), name);
  if (!replace_file(path, {text_of(file, 2), "\n"})) throw Error(Fault::Program, "cannot write " + path);
  std::error_code absent;
  fs::remove(folder_ + name, absent);  // This result replaces the same program's of version 1.
  return path;
}

}  // namespace faltung
