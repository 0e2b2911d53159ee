// Loads an exported folder, with no compiler.
#pragma once

#include <filesystem>

#include "compiler/manifest.h"
#include "faltung/limits.hpp"

namespace faltung {

/// A folder of any target. One that is damaged, cut short or newer than this library is an Error.
class ExportedFolder {
 public:
  /// Reads the manifest alone.
  explicit ExportedFolder(std::filesystem::path path);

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
  std::filesystem::path path_;
  Manifest manifest_;
};

}  // namespace faltung
