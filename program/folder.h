// Stores and loads an exported folder, with no compiler.
#pragma once

#include <filesystem>

#include "faltung/file.h"
#include "faltung/limits.hpp"
#include "program/manifest.h"

namespace faltung {

/// A folder of any target. One that is damaged, cut short or newer than this library is an Error.
class ExportedFolder {
 public:
  /// Reads the manifest alone.
  explicit ExportedFolder(std::filesystem::path path);
  /// The files must outlive it.
  explicit ExportedFolder(std::span<const faltung_file> files);

  const Manifest& manifest() const { return manifest_; }
  /// The content of a file that the manifest lists, after a check of its size and checksum.
  std::string read(const FileRecord& file) const;

  /// The program with its tables, and for the target "spirv" with its shaders too.
  Program program() const;
  /// Throws an Error unless the target is "spirv".
  void require_spirv() const;
  /// Throws a device Error if a kernel needs more than the limits allow.
  void require_within(const Limits& limits) const;

 private:
  void read_manifest();
  /// Looks at the size first. Only the manifest's is not known.
  std::string content_of(const std::string& name, std::optional<int64_t> expected) const;

  std::filesystem::path path_;  ///< For messages alone, if the files are in memory.
  std::optional<std::span<const faltung_file>> in_memory_;
  Manifest manifest_;
};

struct ExportedFile {
  std::string name;
  std::string content;
  bool operator==(const ExportedFile&) const = default;
};

/// Makes the folder if need be. The files of an earlier export are replaced, once all the new ones are written.
/// No other file is touched: one that is in the way is an Error.
void write_folder(const std::filesystem::path& folder, const std::vector<ExportedFile>& files);

}  // namespace faltung
