// From a program's text to SPIR-V. It may be refused with an Error. Otherwise the IR must be sound after every
// pass, and the SPIR-V valid. Words anywhere in the text set the scene, as the `#check` lines of tests/cases do:
// N=100, profile=minimal, convolve=tiles, primes=rader, max_binding_bytes=4096.
#include <charconv>
#include <spirv-tools/libspirv.hpp>

#include "compiler/passes.h"
#include "dsl/interpreter.h"
#include "targets/spirv.h"

namespace faltung::testing {
namespace {

/// The language allows tables that take seconds and gigabytes, which would hide the inputs that hang by mistake.
constexpr int64_t table_budget = 1 << 18;

std::string_view setting(std::string_view text, const std::string& name) {
  const size_t at = text.find(" " + name + "=");
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + name.size() + 2);
  return text.substr(0, text.find_first_of(" \r\n"));
}

int64_t number(std::string_view digits, int64_t otherwise) {
  std::from_chars(digits.data(), digits.data() + digits.size(), otherwise);
  return otherwise;
}

dsl::Bindings bindings_for(const dsl::Module& module, std::string_view text) {
  const std::map<std::string, int64_t> usual{{"B", 2}, {"C", 3}, {"D", 4}, {"K", 5}, {"H", 12}, {"W", 10}};
  dsl::Bindings bindings;
  for (const std::string& name : module.free_sizes()) {
    bindings.sizes[name] = number(setting(text, name), usual.contains(name) ? usual.at(name) : 16);
  }
  return bindings;
}

Options options_for(std::string_view text) {
  const std::string_view profile = setting(text, "profile"), convolve = setting(text, "convolve");
  Options options{.limits = profile_named(profile.empty() ? "nvidia" : profile), .verify = true};
  for (const char* limit : {"shared_bytes", "threads", "max_binding_bytes", "max_bindings", "memory_bytes"}) {
    lower_limit(options.limits, limit, number(setting(text, limit), INT64_MAX));
  }
  if (convolve == "direct") options.convolve = ConvolveMethod::Direct;
  if (convolve == "tiles") options.convolve = ConvolveMethod::Tiles;
  if (convolve == "padded") options.convolve = ConvolveMethod::Padded;
  if (setting(text, "primes") == "rader") options.primes = PrimeMethod::Rader;
  if (setting(text, "primes") == "bluestein") options.primes = PrimeMethod::Bluestein;
  return options;
}

bool tables_are_cheap(const dsl::Module& module, const dsl::Bindings& bindings) {
  dsl::Interpreter survey(module.program(), bindings, {.computed = 0, .allowed = table_budget});
  try {
    survey.run();
  } catch (const dsl::Mistakes&) {
    return survey.table_steps() <= table_budget;
  }
  return true;
}

/// So may an array in thousands of buffers, at a dispatch or so for each.
bool has_few_buffers(const Graph& graph, const Limits& limits) {
  constexpr int64_t most = 64, surely_refused = 1 << 16;
  int64_t buffers = 0;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const int64_t bytes = element_count(graph[id].shape) * bytes_of(storage_of(graph[id].type));
    buffers = std::max(buffers, bytes / limits.max_binding_bytes);
  }
  return buffers <= most || buffers >= surely_refused;
}

void validate(const std::vector<uint32_t>& spirv) {
  spvtools::SpirvTools tools(SPV_ENV_VULKAN_1_1);
  std::string objection;
  tools.SetMessageConsumer([&](auto, const char*, const auto&, const char* message) { objection += message; });
  const bool valid = tools.Validate(spirv);
  ensure(valid, objection);
}

void fuzz(std::string_view text) try {
  const dsl::Module module = dsl::parse({"fuzz.fal", std::string(text)});
  const dsl::Bindings bindings = bindings_for(module, text);
  if (!tables_are_cheap(module, bindings)) return;
  if (!module.free_sizes().empty()) dsl::check(module);
  const Graph graph = dsl::elaborate(module, bindings);
  verify(graph);
  const Options options = options_for(text);
  if (!has_few_buffers(graph, options.limits)) return;
  const Lowered lowered = run_passes(graph, options);
  for (const scalar::Code& code : lowered.code) validate(emit_spirv(code, {.params = lowered.program.params}));
} catch (const Error&) {
  return;
}

}  // namespace
}  // namespace faltung::testing

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  faltung::testing::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
