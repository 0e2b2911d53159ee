// The manifest of an exported folder: all that a host needs to run the files beside it. docs/export.md specifies
// it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.h"
#include "faltung/program.hpp"

namespace faltung {

constexpr std::string_view manifest_name = "manifest.json";
/// Grows when a host that knows the old manifest would misread the new one. Only a program with extents has 2.
constexpr int manifest_version = 2;

/// A file beside the manifest.
struct FileRecord {
  std::string name;
  int64_t bytes = 0;
  uint32_t crc32 = 0;
  bool operator==(const FileRecord&) const = default;
};

FileRecord record_of(std::string name, std::string_view content);

struct ShaderRecord {
  FileRecord file;
  std::string entry;
  int slots = 0;
  int params_binding = 0;  ///< Where the params go, in the target's own numbering.
};

struct Manifest {
  std::string target;
  Program program;                    ///< Without its SPIR-V and the contents of its tables.
  std::vector<ShaderRecord> shaders;  ///< By shader.
  std::map<int, FileRecord> tables;   ///< By buffer.

  std::vector<FileRecord> files() const;
};

/// Equal manifests give equal text, in any locale.
std::string to_json(const Manifest& manifest);

/// Throws an Error that starts with `name` if the text is damaged, cut short, inconsistent or of a newer version.
Manifest parse_manifest(std::string_view text, const std::string& name);

/// What is wrong, if an index, a size or a file's name in a manifest could lead a host astray.
std::optional<std::string> find_fault(const Manifest& manifest);

}  // namespace faltung
