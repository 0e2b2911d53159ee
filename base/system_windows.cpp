#ifdef _WIN32

#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <fcntl.h>
#include <io.h>
#include <windows.h>
// It needs windows.h first.
#include <shlwapi.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/system.h"

namespace faltung::system {
namespace {

namespace fs = std::filesystem;

constexpr DWORD share_all = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

/// Sets `errno` from Windows's last error.
void note_error() {
  const std::error_condition reason =
      std::system_category().default_error_condition(static_cast<int>(GetLastError()));
  errno = reason.category() == std::generic_category() ? reason.value() : EIO;
}

HANDLE handle_of(std::FILE* file) { return reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(file))); }

HANDLE open_folder(const fs::path& folder, DWORD access, DWORD sharing) {
  return CreateFileW(folder.c_str(), access, sharing, nullptr, OPEN_EXISTING,
                     FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT, nullptr);
}

/// The entries of a folder that one component of a pattern names. As in a shell, only a dot matches a leading one.
void add_matches(const fs::path& folder, const fs::path& component, std::vector<fs::path>& matches) {
  if (component.native().find_first_of(L"*?") == std::wstring::npos) return matches.push_back(folder / component);
  std::error_code failure;
  for (fs::directory_iterator entry(folder.empty() ? fs::path(".") : folder, failure), end;
       !failure && entry != end; entry.increment(failure)) {
    const fs::path name = entry->path().filename();
    const bool hidden = name.native().starts_with(L'.') && !component.native().starts_with(L'.');
    if (!hidden && PathMatchSpecW(name.c_str(), component.c_str())) matches.push_back(folder / name);
  }
}

template <class Move, class Byte>
int64_t move_at(Move move, std::FILE* file, int64_t offset, std::span<Byte> bytes) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32);
  DWORD moved = 0;
  const auto count = static_cast<DWORD>(std::min<size_t>(bytes.size(), 1 << 30));
  // A codec may be reading the stream in order, and Windows moves its place.
  LARGE_INTEGER before{};
  SetFilePointerEx(handle_of(file), {}, &before, FILE_CURRENT);
  const bool done =
      move(handle_of(file), bytes.data(), count, &moved, &place) || GetLastError() == ERROR_HANDLE_EOF;
  if (!done) note_error();
  SetFilePointerEx(handle_of(file), before, nullptr, FILE_BEGIN);
  return done ? int64_t{moved} : -1;
}

}  // namespace

int64_t memory_bytes() {
  MEMORYSTATUSEX status{.dwLength = sizeof status};
  GlobalMemoryStatusEx(&status);
  return static_cast<int64_t>(status.ullTotalPhys);
}

fs::path cache_home() {
  const wchar_t* folder = _wgetenv(L"LOCALAPPDATA");
  return folder && fs::path(folder).is_absolute() ? folder : L"";
}

const char* home() { return std::getenv("USERPROFILE"); }

// Not from the current folder, which may be one of somebody else's files.
void* load_library(const char* file) { return LoadLibraryExA(file, nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS); }

void* find_symbol(void* library, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
}

void after_fork(void (*)()) {}

void prepare_process() {
  static const UINT earlier = GetConsoleOutputCP();
  if (SetConsoleOutputCP(CP_UTF8)) std::atexit([] { SetConsoleOutputCP(earlier); });
}

// It is one only if it can be made to obey escape sequences.
bool is_terminal(std::FILE* stream) {
  DWORD mode = 0;
  return GetConsoleMode(handle_of(stream), &mode) &&
         SetConsoleMode(handle_of(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

void before_interruption(void (*handler)()) {
  static void (*const kept)() = handler;
  SetConsoleCtrlHandler(
      [](DWORD) -> BOOL {
        kept();
        return FALSE;
      },
      TRUE);
}

// The lock is a handle with the right to write, which a remover does not share. The folder has its parent's access
// control.
std::optional<FolderLock> make_locked_folder(const fs::path& folder) {
  if (!CreateDirectoryW(folder.c_str(), nullptr)) {
    note_error();
    return std::nullopt;
  }
  const HANDLE lock = open_folder(folder, FILE_ADD_FILE, FILE_SHARE_READ | FILE_SHARE_WRITE);
  if (lock != INVALID_HANDLE_VALUE) return reinterpret_cast<FolderLock>(lock);
  const bool taken = GetLastError() == ERROR_SHARING_VIOLATION || GetLastError() == ERROR_FILE_NOT_FOUND;
  note_error();
  if (taken) errno = EAGAIN;
  return std::nullopt;
}

void remove_locked_folder(const fs::path& folder, FolderLock lock) {
  CloseHandle(reinterpret_cast<HANDLE>(lock));
  std::error_code ignored;
  fs::remove_all(folder, ignored);
}

void remove_folder_unless_locked(const fs::path& folder) {
  const HANDLE claim = open_folder(folder, FILE_LIST_DIRECTORY, FILE_SHARE_READ | FILE_SHARE_DELETE);
  if (claim == INVALID_HANDLE_VALUE) return;
  std::error_code ignored;
  if ((GetFileAttributesW(folder.c_str()) & FILE_ATTRIBUTE_REPARSE_POINT) == 0) fs::remove_all(folder, ignored);
  CloseHandle(claim);
}

// Of the permissions Windows has only "read-only", and a file with that cannot be replaced.
bool settle(const fs::path& file, fs::perms) {
  const int descriptor = _wopen(file.c_str(), _O_WRONLY | _O_NOINHERIT);
  if (descriptor < 0) return false;
  const bool stored = _commit(descriptor) == 0;
  return _close(descriptor) == 0 && stored;
}

bool is_writable(const fs::path& file) {
  constexpr int for_writing = 2;
  return _waccess(file.c_str(), for_writing) == 0;
}

std::string key_of(const fs::path& path) {
  std::wstring name = path.native();
  CharLowerW(name.data());
  return fs::path(name).generic_string();
}

std::vector<std::string> files_matching(const std::string& pattern) {
  std::vector<fs::path> matches{fs::path(pattern).root_path()};
  for (const fs::path& component : fs::path(pattern).relative_path()) {
    for (const fs::path& folder : std::exchange(matches, {})) add_matches(folder, component, matches);
  }
  std::vector<std::string> files;
  for (const fs::path& match : matches) {
    if (std::error_code absent; fs::is_regular_file(match, absent)) files.push_back(match.string());
  }
  return files;
}

std::FILE* temporary_file(std::string& path) {
  std::error_code absent;
  std::wstring name(MAX_PATH, L'\0');
  HANDLE file = INVALID_HANDLE_VALUE;
  if (GetTempFileNameW(fs::temp_directory_path(absent).c_str(), L"fal", 0, name.data()) != 0) {
    file = CreateFileW(name.c_str(), GENERIC_READ | GENERIC_WRITE, share_all, nullptr, OPEN_EXISTING,
                       FILE_FLAG_DELETE_ON_CLOSE, nullptr);
  }
  if (file == INVALID_HANDLE_VALUE) {
    note_error();
    return nullptr;
  }
  path = fs::path(name.c_str()).string();
  return _fdopen(_open_osfhandle(reinterpret_cast<intptr_t>(file), _O_RDWR), "w+b");
}

std::optional<int64_t> size_of(std::FILE* file) {
  LARGE_INTEGER size;
  if (GetFileType(handle_of(file)) != FILE_TYPE_DISK || !GetFileSizeEx(handle_of(file), &size)) return std::nullopt;
  return size.QuadPart;
}

int64_t read_at(std::FILE* file, int64_t offset, std::span<std::byte> to) {
  return move_at(ReadFile, file, offset, to);
}

int64_t write_at(std::FILE* file, int64_t offset, std::span<const std::byte> from) {
  return move_at(WriteFile, file, offset, from);
}

}  // namespace faltung::system

#endif
