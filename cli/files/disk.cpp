#include "cli/files/disk.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <random>

namespace faltung::cli {
namespace {

namespace fs = std::filesystem;

std::string last_failure() { return std::generic_category().message(errno); }

}  // namespace

Error cannot_read(const std::string& path, std::string_view reason) {
  return {Fault::Program, fmt::format("cannot read {}: {}", path, reason)};
}

Error cannot_write(const std::string& path, std::string_view reason) {
  return {Fault::Program, fmt::format("cannot write {}: {}", path, reason)};
}

InputFile::InputFile(std::string path) : path_(std::move(path)), file_(std::fopen(path_.c_str(), "rb")) {
  if (!file_) throw cannot_read(path_, last_failure());
}

void InputFile::read_into(Bytes& bytes, size_t limit) {
  constexpr size_t block = 1 << 20;
  std::error_code no_size;
  const uintmax_t size = fs::file_size(path_, no_size);
  if (!no_size) bytes.reserve(std::min<uintmax_t>(size + block, limit));
  while (bytes.size() < limit && !std::feof(file_.get())) {
    const size_t start = bytes.size();
    bytes.resize(start + std::min(block, limit - start));
    bytes.resize(start + std::fread(&bytes[start], 1, bytes.size() - start, file_.get()));
    if (std::ferror(file_.get())) throw cannot_read(path_, last_failure());
  }
}

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  std::error_code failure;
  target_ = fs::weakly_canonical(fs::absolute(path_), failure);
  if (failure) throw cannot_write(path_, failure.message());
  const fs::file_status earlier = fs::status(target_, failure);
  if (fs::exists(earlier)) {
    if (!fs::is_regular_file(earlier)) throw cannot_write(path_, "it exists and is not a regular file");
    require(access(target_.c_str(), W_OK) == 0);
  }
  std::random_device random;
  temporary_ = target_.parent_path() / fmt::format(".faltung-{:08x}{:08x}.tmp", random(), random());
  file_.reset(std::fopen(temporary_.c_str(), "wbx"));
  require(file_ != nullptr);
  if (fs::exists(earlier)) fs::permissions(temporary_, earlier.permissions(), failure);
}

OutputFile::~OutputFile() {
  std::error_code ignored;
  if (!temporary_.empty()) fs::remove(temporary_, ignored);
}

void OutputFile::require(bool success) const {
  if (!success) throw cannot_write(path_, last_failure());
}

void OutputFile::write(std::span<const std::byte> bytes) {
  require(std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
}

void OutputFile::close() {
  require(std::fflush(file_.get()) == 0);
  require(fsync(fileno(file_.get())) == 0 || errno == EINVAL);  // Not every file system can.
  require(std::fclose(file_.release()) == 0);
}

void OutputFile::commit() {
  ensure(!file_, "a file is committed before it is closed");
  require(std::rename(temporary_.c_str(), target_.c_str()) == 0);
  temporary_.clear();
}

}  // namespace faltung::cli
