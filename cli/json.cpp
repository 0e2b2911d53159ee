#include "cli/json.h"

#include <nlohmann/json.hpp>

#include "program/names.h"

namespace faltung::cli {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(const KernelPlan& kernel) {
  return {{"name", kernel.name},
          {"fused", kernel.fused},
          {"radices", kernel.radices},
          {"threads", kernel.threads},
          {"lines", kernel.lines},
          {"groups", kernel.groups},
          {"shared_bytes", kernel.shared_bytes},
          {"bytes_read", kernel.bytes_read},
          {"bytes_written", kernel.bytes_written},
          {"loop_depth", kernel.loop_depth}};
}

Json json_of(const Port& port) {
  return {
      {"name", port.name}, {"role", role_name(port.role)}, {"type", name_of(port.storage)}, {"shape", port.shape}};
}

Json json_of(const KernelTiming& kernel) {
  const auto or_null = [](std::optional<int64_t> figure) { return figure ? Json(*figure) : Json(); };
  Json json = json_of(kernel.plan);
  json["median_ms"] = kernel.ms;
  json["gb_per_s"] = kernel.bandwidth();
  json["registers"] = or_null(kernel.statistics.registers);
  json["local_bytes"] = or_null(kernel.statistics.local_bytes);
  Json& reported = json["driver_statistics"] = Json::object();
  for (const auto& [name, value] : kernel.statistics.reported) reported[name] = value;
  return json;
}

template <class Item>
Json list_of(const std::vector<Item>& items) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(json_of(item));
  return list;
}

std::string text_of(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; }

}  // namespace

std::string to_json(const Compiled& compiled) {
  const Plan& plan = compiled.plan;
  std::vector<KernelPlan> standby = plan.kernels;
  std::erase_if(standby, [](const KernelPlan& kernel) { return !kernel.standby; });
  return text_of({{"arrays", list_of(compiled.program.ports)},
                  {"setup_kernels", list_of(plan.setup_kernels)},
                  {"kernels", list_of(plan.usual_kernels())},
                  {"standby_kernels", list_of(standby)},
                  {"choices", plan.choices},
                  {"warnings", plan.warnings},
                  {"tuning", plan.tuning},
                  {"scratch_bytes", plan.scratch_bytes},
                  {"setup_bytes", plan.setup_bytes}});
}

std::string to_json(const BenchReport& report) {
  return text_of({{"device", report.device},
                  {"median_ms", report.timing.median_ms},
                  {"min_ms", report.timing.min_ms},
                  {"max_ms", report.timing.max_ms},
                  {"compile_ms", report.compile_ms},
                  {"driver_ms", report.driver_ms},
                  {"copy_gb_per_s", report.copy_bandwidth},
                  {"kernels", list_of(report.kernels)}});
}

}  // namespace faltung::cli
