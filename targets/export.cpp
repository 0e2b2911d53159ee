#include "targets/export.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/printable.h"
#include "program/manifest.h"
#include "targets/c.h"
#include "targets/ptx.h"
#include "targets/shading.h"
#include "targets/spirv.h"
#include "targets/wgsl.h"

namespace faltung {
namespace {

using scalar::Code;

std::string as_bytes(const std::vector<uint32_t>& words) {
  return {reinterpret_cast<const char*>(words.data()), 4 * words.size()};
}

template <bool read_only_variables>
std::string print_spirv(const Code& code, std::span<const Parameter> params) {
  if (read_only_variables && std::ranges::count(code.slots, ImageFormat::Bgra8, &scalar::Slot::image) > 0)
    throw Error(Fault::Program,
                "wgpu takes no bgra8 image in SPIR-V, which has no name for it; use the target wgsl");
  return as_bytes(emit_spirv(code, {params, read_only_variables}));
}

template <const Dialect& dialect>
std::string print_in(const Code& code, std::span<const Parameter> params) {
  return print_c(code, params, dialect);
}

constexpr Quirks strict{};
constexpr Quirks loose{.fast_math = true};
constexpr Quirks vulkan{.fast_math = true, .spends_on_negation = true};
[[maybe_unused]] constexpr Quirks fxc{.fast_math = true, .rejects_bits_of_abs = true};

// clang-format off
constexpr auto targets = std::to_array<Target>({
    // name    extension  profile    capped wide        main   params               quirks
    {"spirv",  "spv",     "minimal", false, Wide::Some, true,  0,                   vulkan, print_spirv<false>},
    {"wgpu",   "spv",     "minimal", false, Wide::Some, true,  0,                   loose,  print_spirv<true>},
    {"wgsl",   "wgsl",    "webgpu",  false, Wide::None, true,  wgsl_params_binding, loose,  print_wgsl},
#ifndef FALTUNG_WITHOUT_SPIRV_CROSS
    {"msl",    "metal",   "metal",   true,  Wide::Some, false, metal_params_index,  loose,  print_msl},
    {"hlsl",   "hlsl",    "d3d12",   true,  Wide::Some, true,  0,                   fxc,    print_hlsl},
    {"glsl",   "comp",    "opengl",  false, Wide::Some, true,  0,                   loose,  print_glsl},
#endif
    {"cuda",   "cu",      "cuda",    true,  Wide::All,  false, 0,                   strict, print_in<cuda_dialect>},
    {"ptx",    "ptx",     "cuda",    false, Wide::All,  false, 0,                   strict, print_ptx},
    {"hip",    "hip",     "hip",     true,  Wide::All,  false, 0,                   strict, print_in<hip_dialect>},
    {"opencl", "cl",      "opencl",  false, Wide::Some, false, 0,                   strict, print_in<opencl_dialect>},
});
// clang-format on

void require_prefix(std::string_view prefix) {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  const auto fits = [&](char c) { return is_letter(c) || (c >= '0' && c <= '9') || c == '_'; };
  if (prefix.empty() || (prefix.size() <= 64 && is_letter(prefix[0]) && std::ranges::all_of(prefix, fits))) return;
  throw Error(Fault::Usage,
              fmt::format("the prefix '{}' is not a letter and up to 63 more letters, digits or underscores",
                          printable(prefix)));
}

void require_expressible(const Code& code, const Target& target) {
  if (!target.capped) return;
  const Shader shader = scalar::describe(code);
  const std::string& name = code.name;
  const Limits limits = profile_named(target.profile);
  const auto require = [&](std::string_view what, int64_t needed, int64_t allowed) {
    if (needed <= allowed) return;
    throw Error(Fault::Program,
                fmt::format("{} needs {} {}, and {} allows {}", name, needed, what, target.name, allowed));
  };
  if (shader.f64 && !limits.f64) {
    throw Error(Fault::Program, fmt::format("{} needs f64, which {} does not have", name, target.name));
  }
  require("threads", shader.threads, limits.threads);
  require("bytes of shared memory", shader.shared_bytes, limits.shared_bytes);
  require("buffers", std::ssize(code.slots), limits.max_bindings);
}

}  // namespace

const Target& target_named(std::string_view name) {
  const auto found = std::ranges::find(targets, name, &Target::name);
  if (found != targets.end()) return *found;
  std::string names;
  for (const Target& target : targets)
    names.append(names.empty() ? "" : &target == &targets.back() ? " or " : ", ").append(target.name);
  throw Error(Fault::Usage, fmt::format("there is no target '{}'; choose {}", name, names));
}

std::vector<ExportedFile> export_files(Program program, std::vector<Code> code, const Target& target,
                                       std::string_view prefix) {
  require_prefix(prefix);
  Manifest manifest{.target = std::string(target.name), .program = std::move(program)};
  std::vector<ExportedFile> files;
  const auto add = [&](std::string name, std::string content) {
    files.push_back({std::move(name), std::move(content)});
    return record_of(files.back().name, files.back().content);
  };
  for (size_t i = 0; i < code.size(); ++i) {
    code[i].name = fmt::format("{}kernel{}", prefix, i);
    require_expressible(code[i], target);
    const std::string name = fmt::format("{}.{}", code[i].name, target.extension);
    manifest.shaders.push_back({.file = add(name, target.print(code[i], manifest.program.params)),
                                .entry = target.entry_is_main ? "main" : code[i].name,
                                .slots = static_cast<int>(code[i].slots.size()),
                                .params_binding = target.params_binding});
  }
  for (int i = 0; i < std::ssize(manifest.program.buffers); ++i) {
    const Buffer& buffer = manifest.program.buffers[i];
    if (buffer.role != Role::Table) continue;
    std::string content = as_bytes(buffer.contents);
    content.resize(std::reduce(buffer.pieces.begin(), buffer.pieces.end()));
    manifest.tables[i] = add(fmt::format("table{}.bin", i), std::move(content));
  }
  const std::optional<std::string> fault = find_fault(manifest);
  ensure(!fault, "in the manifest, " + fault.value_or(""));
  files.push_back({std::string(manifest_name), to_json(manifest)});
  return files;
}

}  // namespace faltung
