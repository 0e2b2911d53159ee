#include "cli/files/disk.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <mutex>
#include <random>
#include <set>
#include <thread>

namespace faltung::cli {
namespace {

namespace fs = std::filesystem;

std::string last_failure() { return std::generic_category().message(errno); }

struct Temporaries {
  std::mutex mutex;
  std::set<fs::path> paths;
};

/// Never destroyed, because a signal may come while the process exits.
Temporaries& temporaries() {
  static auto* const all = new Temporaries;
  return *all;
}

void await_interruption(sigset_t signals) {
  int signal = 0;
  if (sigwait(&signals, &signal) != 0) return;
  const std::lock_guard lock(temporaries().mutex);
  for (const fs::path& path : temporaries().paths) unlink(path.c_str());
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  std::raise(signal);
}

}  // namespace

Error cannot_read(const std::string& path, std::string_view reason) {
  return {Fault::Program, fmt::format("cannot read {}: {}", path, reason)};
}

Error cannot_write(const std::string& path, std::string_view reason) {
  return {Fault::Program, fmt::format("cannot write {}: {}", path, reason)};
}

InputFile::InputFile(std::string path) : path_(std::move(path)), file_(std::fopen(path_.c_str(), "rb")) {
  if (!file_) throw cannot_read(path_, last_failure());
  struct stat status {};
  if (fstat(fileno(file_.get()), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) return;
  void* start = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, fileno(file_.get()), 0);
  if (start != MAP_FAILED) mapped_ = {static_cast<std::byte*>(start), static_cast<size_t>(status.st_size)};
}

InputFile::~InputFile() {
  if (!mapped_.empty()) munmap(mapped_.data(), mapped_.size());
}

ByteView InputFile::first(size_t count) {
  constexpr size_t block = 1 << 20;
  while (mapped_.empty() && read_.size() < count && !std::feof(file_.get())) {
    const size_t start = read_.size();
    read_.resize(start + std::min(block, count - start));
    read_.resize(start + std::fread(&read_[start], 1, read_.size() - start, file_.get()));
    if (std::ferror(file_.get())) throw cannot_read(path_, last_failure());
  }
  const ByteView bytes = mapped_.empty() ? ByteView(read_) : mapped_;
  return bytes.first(std::min(count, bytes.size()));
}

fs::path target_of(const std::string& path) {
  std::error_code failure;
  fs::path target = fs::weakly_canonical(fs::absolute(path), failure);
  if (failure) throw cannot_write(path, failure.message());
  const fs::file_status earlier = fs::status(target, failure);
  if (!fs::exists(earlier)) {
    if (failure == std::errc::no_such_file_or_directory) return target;
    throw cannot_write(path, failure.message());
  }
  if (!fs::is_regular_file(earlier)) throw cannot_write(path, "it exists and is not a regular file");
  if (access(target.c_str(), W_OK) != 0) throw cannot_write(path, last_failure());
  return target;
}

OutputFile::OutputFile(std::string path) : path_(std::move(path)), target_(target_of(path_)) {
  std::random_device random;
  temporary_ = target_.parent_path() / fmt::format(".faltung-{:08x}{:08x}.tmp", random(), random());
  const std::lock_guard lock(temporaries().mutex);
  file_.reset(std::fopen(temporary_.c_str(), "wbx"));
  require(file_ != nullptr);
  temporaries().paths.insert(temporary_);
  std::error_code absent;
  const fs::file_status earlier = fs::status(target_, absent);
  if (!absent) fs::permissions(temporary_, earlier.permissions(), absent);
}

OutputFile::~OutputFile() {
  const std::lock_guard lock(temporaries().mutex);
  if (temporaries().paths.erase(temporary_) > 0) unlink(temporary_.c_str());
}

void OutputFile::require(bool success) const {
  if (!success) throw cannot_write(path_, last_failure());
}

void OutputFile::write(ByteView bytes) {
  require(std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
}

void OutputFile::close() {
  require(std::fflush(file_.get()) == 0);
  require(fsync(fileno(file_.get())) == 0 || errno == EINVAL);  // Not every file system can.
  require(std::fclose(file_.release()) == 0);
}

void OutputFile::commit(std::list<OutputFile>& files) {
  const std::lock_guard lock(temporaries().mutex);
  for (const OutputFile& file : files) {
    ensure(!file.file_, "a file is committed before it is closed");
    file.require(std::rename(file.temporary_.c_str(), file.target_.c_str()) == 0);
    temporaries().paths.erase(file.temporary_);
  }
}

void clean_up_on_interruption() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&signals, signal);  // As under nohup.
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread(await_interruption, signals).detach();
}

}  // namespace faltung::cli
