#include "runtime/folder.h"

#include <fmt/core.h>

#include <bit>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "compiler/error.h"
#include "runtime/steps.h"

namespace faltung {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little, "the words in an exported folder are little-endian");

constexpr int64_t longest_manifest = int64_t{1} << 28;

Error cannot_read(const fs::path& path, std::string_view reason) {
  return {Fault::Program, fmt::format("cannot read {}: {}", path.string(), reason)};
}

Error damaged(const fs::path& path, std::string_view reason) {
  return {Fault::Program, fmt::format("{} is damaged: {}; export the program again", path.string(), reason)};
}

/// Fails for anything but a regular file.
int64_t size_of(const fs::path& path) {
  std::error_code failure;
  const uintmax_t size = fs::file_size(path, failure);
  if (failure) throw cannot_read(path, failure.message());
  return static_cast<int64_t>(size);
}

std::string content_of(const fs::path& path, int64_t bytes) {
  std::string content(bytes, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file) throw cannot_read(path, std::generic_category().message(errno));
  if (!file.read(content.data(), bytes)) throw cannot_read(path, "it ended early");
  return content;
}

Manifest read_manifest(const fs::path& path) {
  const int64_t bytes = size_of(path);
  if (bytes > longest_manifest) throw damaged(path, "it is too long");
  return parse_manifest(content_of(path, bytes), path.string());
}

std::vector<uint32_t> words_of(std::string_view bytes) {
  std::vector<uint32_t> words(bytes.size() / 4);
  if (!words.empty()) std::memcpy(words.data(), bytes.data(), 4 * words.size());
  return words;
}

}  // namespace

ExportedFolder::ExportedFolder(fs::path path)
    : path_(std::move(path)), manifest_(read_manifest(path_ / manifest_name)) {}

std::string ExportedFolder::read(const FileRecord& file) const {
  const fs::path path = path_ / file.name;
  const int64_t bytes = size_of(path);
  if (bytes != file.bytes) throw damaged(path, fmt::format("it has {} bytes, not {}", bytes, file.bytes));
  std::string content = content_of(path, bytes);
  if (record_of(file.name, content) != file) throw damaged(path, "it does not match its checksum");
  return content;
}

Program ExportedFolder::program() const {
  constexpr uint32_t spirv_magic = 0x07230203;
  Program program = manifest_.program;
  for (const auto& [buffer, file] : manifest_.tables) program.buffers[buffer].contents = words_of(read(file));
  if (manifest_.target != "spirv") return program;
  for (size_t i = 0; i < program.shaders.size(); ++i) {
    const FileRecord& file = manifest_.shaders[i].file;
    const std::vector<uint32_t>& words = program.shaders[i].spirv = words_of(read(file));
    if (words.empty() || words[0] != spirv_magic) throw damaged(path_ / file.name, "it is not SPIR-V");
  }
  return program;
}

void ExportedFolder::require_spirv() const {
  if (manifest_.target == "spirv") return;
  throw Error(Fault::Program, fmt::format("{} holds {}, and Faltung itself runs only what was exported with "
                                          "--target spirv",
                                          path_.string(), manifest_.target));
}

void ExportedFolder::require_within(const Limits& limits) const {
  const auto require = [&](std::string_view limit, int64_t needed, int64_t allowed) {
    if (needed <= allowed) return;
    throw Error(Fault::Device, fmt::format("{} needs {}={}, and the device allows {}; export it again with a lower "
                                           "--profile or --limit",
                                           path_.string(), limit, needed, allowed));
  };
  for (const Dispatch* dispatch : dispatches_of(manifest_.program)) {
    const Shader& shader = manifest_.program.shaders[dispatch->shader];
    if ((shader.f64 && !limits.f64) || (shader.i64 && !limits.i64)) {
      throw Error(Fault::Device, fmt::format("{} needs {}, which the device does not have", path_.string(),
                                             shader.f64 && !limits.f64 ? "f64" : "64-bit integers"));
    }
    require("threads", shader.threads, limits.threads);
    require("shared_bytes", shader.shared_bytes, limits.shared_bytes);
    require("max_bindings", std::ssize(dispatch->bindings), limits.max_bindings);
    for (size_t axis = 0; axis < 3; ++axis) require("max_groups", dispatch->groups[axis], limits.max_groups[axis]);
  }
  int64_t bytes = 0;
  for (const Buffer& buffer : manifest_.program.buffers) {
    for (const int64_t piece : buffer.pieces) {
      require("max_binding_bytes", piece, limits.max_binding_bytes);
      bytes += piece;
    }
  }
  if (bytes <= limits.memory_bytes) return;
  throw Error(Fault::Device, fmt::format("{} needs {} bytes of device memory, and the limit is {}", path_.string(),
                                         bytes, limits.memory_bytes));
}

Program load_program(const fs::path& folder, const Limits& limits) {
  const ExportedFolder exported(folder);
  exported.require_spirv();
  exported.require_within(limits);
  return exported.program();
}

}  // namespace faltung
