#include "elsewhere.h"

#include <fmt/core.h>

#include <cstdlib>
#include <cstring>

namespace faltung::testing {

std::vector<std::string_view> targets_to_run(std::span<const std::string_view> usual, const Exporter& export_to,
                                             bool needs_f64) {
  const char* collection = std::getenv("FALTUNG_KEEP_HLSL");
  const bool has_host = std::getenv("FALTUNG_WGSL_HOST") != nullptr;
  if (!collection && !has_host) return {usual.begin(), usual.end()};
  static int kept = 0;
  if (collection && !needs_f64) export_to(fmt::format("{}/{}", collection, kept++), "hlsl");
  if (has_host && !needs_f64) return {"wgsl"};
  return {};
}

Arrays run_wgsl(const Call& call, const std::filesystem::path& folder) {
  Memory memory = initial_memory(call);
  const auto each_piece = [&](auto visit) {
    for (size_t buffer = 0; buffer < memory.size(); ++buffer) {
      for (size_t piece = 0; piece < memory[buffer].size(); ++piece)
        visit(folder / fmt::format("{}.{}.bin", buffer, piece), memory[buffer][piece]);
    }
  };
  put(folder / "params.bin", {reinterpret_cast<const char*>(call.params.data()), 8 * call.params.size()});
  each_piece([](const std::string& path, Bytes& bytes) {
    put(path, {reinterpret_cast<char*>(bytes.data()), bytes.size()});
  });
  shell(fmt::format("$FALTUNG_WGSL_HOST {}", folder.string()));
  each_piece([](const std::string& path, Bytes& bytes) {
    content_of(path).copy(reinterpret_cast<char*>(bytes.data()), bytes.size());
  });
  return outputs_in(memory, call.folder.manifest().program);
}

}  // namespace faltung::testing
