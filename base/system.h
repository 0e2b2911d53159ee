// All that Faltung asks of the operating system beyond the standard library. A call that fails sets `errno`.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace faltung::system {

int64_t memory_bytes();

/// Where the user's programs keep their caches. Empty if the environment does not say.
std::filesystem::path cache_home();
/// The user's own folder, or null.
const char* home();

/// Null if it cannot be loaded. It is never unloaded.
void* load_library(const char* file);
void* find_symbol(void* library, const char* name);
/// Has `handler` called in the child of each later fork, where there are forks.
void after_fork(void (*handler)());

/// For a tool: text on the console is UTF-8, and a file that passes a limit of size is an error like a full disk.
void prepare_process();
bool is_terminal(std::FILE* stream);
/// Has `handler` called on a thread of its own when the user or the system stops the process, which ends once it
/// returns. It must be called before any thread starts.
void before_interruption(void (*handler)());

/// Tells other processes that a folder is in use, until it is given back or this process ends.
using FolderLock = intptr_t;
/// Makes a folder that only this user may enter, and locks it. With no lock and `errno` set to EAGAIN, another
/// process took it for abandoned first.
std::optional<FolderLock> make_locked_folder(const std::filesystem::path& folder);
/// Removes the folder with all that it holds, and gives back its lock.
void remove_locked_folder(const std::filesystem::path& folder, FolderLock lock);
void remove_folder_unless_locked(const std::filesystem::path& folder);

/// Puts the file's content on the disk, and gives it those permissions.
bool settle(const std::filesystem::path& file, std::filesystem::perms permissions);
bool is_writable(const std::filesystem::path& file);
/// Of a canonical path. Where the system ignores case, so does this.
std::string key_of(const std::filesystem::path& path);
/// The files that a shell's pattern matches, in any order.
std::vector<std::string> files_matching(const std::string& pattern);

/// A file that goes when it is closed, or null. Until then it can be opened again as `path`.
std::FILE* temporary_file(std::string& path);
/// Of a regular file. Nothing for a pipe or a device.
std::optional<int64_t> size_of(std::FILE* file);
/// These pass by the stream's buffer, and several threads may call them at once. They return the bytes moved, or
/// -1.
int64_t read_at(std::FILE* file, int64_t offset, std::span<std::byte> to);
int64_t write_at(std::FILE* file, int64_t offset, std::span<const std::byte> from);

}  // namespace faltung::system
