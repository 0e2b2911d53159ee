#ifndef _WIN32

#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <memory>
#include <thread>

#include "base/system.h"

namespace faltung::system {
namespace {

namespace fs = std::filesystem;

fs::path absolute_path_in(const char* variable) {
  const char* value = std::getenv(variable);
  return value && value[0] == '/' ? value : "";
}

void await_interruption(sigset_t signals, void (*handler)()) {
  int signal = 0;
  if (sigwait(&signals, &signal) != 0) return;
  handler();
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  std::raise(signal);
}

}  // namespace

int64_t memory_bytes() { return int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE); }

fs::path cache_home() {
#ifdef __APPLE__
  const char* const usual = "Library/Caches";
#else
  const char* const usual = ".cache";
#endif
  if (fs::path chosen = absolute_path_in("XDG_CACHE_HOME"); !chosen.empty()) return chosen;
  const fs::path user = absolute_path_in("HOME");
  return user.empty() ? user : user / usual;
}

const char* home() { return std::getenv("HOME"); }

void* load_library(const char* file) { return dlopen(file, RTLD_NOW | RTLD_LOCAL); }
void* find_symbol(void* library, const char* name) { return dlsym(library, name); }
void after_fork(void (*handler)()) { pthread_atfork(nullptr, nullptr, handler); }

void prepare_process() { std::signal(SIGXFSZ, SIG_IGN); }
bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) == 1; }

void before_interruption(void (*handler)()) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&signals, signal);  // As under nohup.
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread(await_interruption, signals, handler).detach();
}

std::optional<FolderLock> make_locked_folder(const fs::path& folder) {
  if (mkdir(folder.c_str(), S_IRWXU) != 0) return std::nullopt;
  const int lock = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (lock < 0 && errno != ENOENT) return std::nullopt;
  if (lock >= 0) {
    flock(lock, LOCK_EX);
    if (access(folder.c_str(), F_OK) == 0) return lock;
    close(lock);
  }
  errno = EAGAIN;
  return std::nullopt;
}

void remove_locked_folder(const fs::path& folder, FolderLock lock) {
  std::error_code ignored;
  fs::remove_all(folder, ignored);
  close(static_cast<int>(lock));
}

void remove_folder_unless_locked(const fs::path& folder) {
  const int lock = open(folder.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (lock < 0) return;
  if (flock(lock, LOCK_EX | LOCK_NB) == 0) return remove_locked_folder(folder, lock);
  close(lock);
}

bool settle(const fs::path& file, fs::perms permissions) {
  const int descriptor = open(file.c_str(), O_WRONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  fchmod(descriptor, static_cast<mode_t>(permissions));
  const bool stored = fsync(descriptor) == 0 || errno == EINVAL;  // Not every file system can.
  return close(descriptor) == 0 && stored;
}

bool is_writable(const fs::path& file) { return access(file.c_str(), W_OK) == 0; }

std::string key_of(const fs::path& path) { return path.string(); }

std::vector<std::string> files_matching(const std::string& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  if (glob(pattern.c_str(), GLOB_MARK | GLOB_NOSORT, nullptr, &found) == GLOB_NOSPACE) throw std::bad_alloc();
  std::vector<std::string> files(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  std::erase_if(files, [](const std::string& path) { return path.ends_with('/'); });
  return files;
}

std::FILE* temporary_file(std::string& path) {
  std::error_code absent;
  std::string name = fs::temp_directory_path(absent) / "faltung-XXXXXX";
  const int descriptor = mkstemp(name.data());
  if (descriptor < 0 || unlink(name.c_str()) != 0) return nullptr;
  path = "/dev/fd/" + std::to_string(descriptor);
  return fdopen(descriptor, "w+b");
}

std::optional<int64_t> size_of(std::FILE* file) {
  struct stat status {};
  if (fstat(fileno(file), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return status.st_size;
}

// macOS refuses to move 2 GiB at once.
constexpr size_t longest_move = 1 << 30;

int64_t read_at(std::FILE* file, int64_t offset, std::span<std::byte> to) {
  return pread(fileno(file), to.data(), std::min(to.size(), longest_move), offset);
}

int64_t write_at(std::FILE* file, int64_t offset, std::span<const std::byte> from) {
  return pwrite(fileno(file), from.data(), std::min(from.size(), longest_move), offset);
}

}  // namespace faltung::system

#endif
