#include "base/drafts.h"

#include <fmt/core.h>

#include <fstream>
#include <mutex>
#include <random>
#include <set>

#include "base/system.h"

namespace faltung {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view prefix = ".faltung-";
constexpr std::string_view suffix = ".tmp";

void require(bool success, const fs::path& name) {
  if (!success) throw cannot_write(name, std::generic_category().message(errno));
}

/// The folders that an interruption removes.
struct Watched {
  std::mutex mutex;
  std::set<fs::path> folders;
};

/// Null in a library, which must hold no lock while its host forks. Never destroyed: a signal may come during exit.
Watched* watched = nullptr;

std::unique_lock<std::mutex> hold_off_interruption() {
  return watched ? std::unique_lock(watched->mutex) : std::unique_lock<std::mutex>();
}

/// It keeps the lock, so that nothing is committed while the process ends.
void remove_watched() {
  watched->mutex.lock();
  std::error_code ignored;
  for (const fs::path& folder : watched->folders) fs::remove_all(folder, ignored);
}

void prepare_to_replace(const fs::path& draft, const fs::path& place, const fs::path& name) {
  std::error_code absent;
  const fs::file_status earlier = fs::symlink_status(place, absent);
  if (fs::is_regular_file(earlier)) require(system::settle(draft, earlier.permissions()), name);
}

}  // namespace

Error cannot_write(const fs::path& path, std::string_view reason) {
  return {Fault::Program, fmt::format("cannot write {}: {}", path.string(), reason)};
}

Drafts::~Drafts() {
  const auto held = hold_off_interruption();
  for (const auto& [parent, folder] : folders_) {
    system::remove_locked_folder(folder.path, folder.lock);
    if (watched) watched->folders.erase(folder.path);
  }
}

// Until it is locked, another process may take the folder for abandoned. Then this makes another.
Drafts::Folder Drafts::make_folder(const fs::path& parent, const fs::path& name) {
  const auto held = hold_off_interruption();
  for (std::random_device random;;) {
    const fs::path path = parent / fmt::format("{}{:08x}{:08x}{}", prefix, random(), random(), suffix);
    const std::optional<system::FolderLock> lock = system::make_locked_folder(path);
    require(lock || errno == EAGAIN, name);
    if (!lock) continue;
    if (watched) watched->folders.insert(path);
    return {path, *lock};
  }
}

fs::path Drafts::add(const fs::path& path, const fs::path& name) {
  const fs::path& shown = name.empty() ? path : name;
  const fs::path parent = path.parent_path();
  if (!folders_.contains(parent)) folders_.emplace(parent, make_folder(parent, shown));
  files_.push_back({folders_.at(parent).path / path.filename(), path, shown});
  return files_.back().draft;
}

void Drafts::write(const fs::path& path, std::initializer_list<std::string_view> parts) {
  std::ofstream file(add(path), std::ios::binary);
  for (const std::string_view part : parts) file << part;
  file.close();
  require(file.good(), path);
}

void Drafts::commit() {
  for (const File& file : files_) prepare_to_replace(file.draft, file.place, file.name);
  const auto held = hold_off_interruption();
  for (const File& file : files_) {
    std::error_code failure;
    fs::rename(file.draft, file.place, failure);
    if (failure) throw cannot_write(file.name, failure.message());
  }
  files_.clear();
}

void remove_abandoned_drafts(const fs::path& folder) {
  std::error_code failure;
  for (fs::directory_iterator entry(folder, failure), end; !failure && entry != end; entry.increment(failure)) {
    const std::string name = entry->path().filename().string();
    if (name.size() != prefix.size() + 16 + suffix.size() || !name.starts_with(prefix) || !name.ends_with(suffix))
      continue;
    system::remove_folder_unless_locked(entry->path());
  }
}

void remove_drafts_on_interruption() {
  watched = new Watched;
  system::before_interruption(remove_watched);
}

}  // namespace faltung
