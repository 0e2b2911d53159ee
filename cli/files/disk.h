// Reads files, and writes them so that a failure leaves earlier ones whole.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>

#include "cli/files/array.h"
#include "compiler/error.h"

namespace faltung::cli {

Error cannot_read(const std::string& path, std::string_view reason);
Error cannot_write(const std::string& path, std::string_view reason);

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

/// Reads from start to end without seeking, so that a pipe will do.
class InputFile {
 public:
  explicit InputFile(std::string path);
  /// Appends until the file ends or `bytes` has `limit` of them.
  void read_into(Bytes& bytes, size_t limit = SIZE_MAX);

 private:
  std::string path_;
  std::unique_ptr<std::FILE, CloseFile> file_;
};

/// A file under a temporary name beside its path. It is removed unless it is committed.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  /// The path with its links followed.
  const std::filesystem::path& target() const { return target_; }

  void write(std::span<const std::byte> bytes);
  /// Once this returns, the disk has had room for everything.
  void close();
  /// Gives the closed file its name.
  void commit();

 private:
  void require(bool success) const;

  std::string path_;
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  std::unique_ptr<std::FILE, CloseFile> file_;
};

}  // namespace faltung::cli
