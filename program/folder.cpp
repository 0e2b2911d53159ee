#include "program/folder.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "base/error.h"
#include "program/needs.h"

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

std::string read_file(const fs::path& path, int64_t bytes) {
  std::string content(bytes, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file) throw cannot_read(path, std::generic_category().message(errno));
  if (!file.read(content.data(), bytes)) throw cannot_read(path, "it ended early");
  return content;
}

const faltung_file& file_among(std::span<const faltung_file> files, const std::string& name, const fs::path& path) {
  const auto found =
      std::ranges::find_if(files, [&](const faltung_file& file) { return file.name && file.name == name; });
  if (found == files.end() || (found->bytes > 0 && !found->data))
    throw cannot_read(path, "it is not among the files");
  return *found;
}

Program spirv_program(const ExportedFolder& exported) {
  exported.require_spirv();
  return exported.program();
}

std::vector<uint32_t> words_of(std::string_view bytes) {
  std::vector<uint32_t> words(bytes.size() / 4);
  if (!words.empty()) std::memcpy(words.data(), bytes.data(), 4 * words.size());
  return words;
}

}  // namespace

ExportedFolder::ExportedFolder(fs::path path) : path_(std::move(path)) { read_manifest(); }

ExportedFolder::ExportedFolder(std::span<const faltung_file> files) : path_("<memory>"), in_memory_(files) {
  read_manifest();
}

void ExportedFolder::read_manifest() {
  const std::string name(manifest_name);
  manifest_ = parse_manifest(content_of(name, std::nullopt), (path_ / name).string());
}

std::string ExportedFolder::content_of(const std::string& name, std::optional<int64_t> expected) const {
  const fs::path path = path_ / name;
  const faltung_file* held = in_memory_ ? &file_among(*in_memory_, name, path) : nullptr;
  const int64_t bytes = held ? static_cast<int64_t>(held->bytes) : size_of(path);
  if (!expected && bytes > longest_manifest) throw damaged(path, "it is too long");
  if (expected && bytes != expected) throw damaged(path, fmt::format("it has {} bytes, not {}", bytes, *expected));
  return held ? std::string(static_cast<const char*>(held->data), held->bytes) : read_file(path, bytes);
}

std::string ExportedFolder::read(const FileRecord& file) const {
  std::string content = content_of(file.name, file.bytes);
  if (record_of(file.name, content) != file) throw damaged(path_ / file.name, "it does not match its checksum");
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
  faltung::require_within(manifest_.program, limits, path_.string());
}

Program load_program(const std::string& folder) { return spirv_program(ExportedFolder(folder)); }
Program load_program(std::span<const faltung_file> files) { return spirv_program(ExportedFolder(files)); }

}  // namespace faltung
