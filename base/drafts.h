// Writes files so that a failure, or a killed process, leaves the earlier ones whole.
#pragma once

#include <filesystem>
#include <map>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace faltung {

Error cannot_write(const std::filesystem::path& path, std::string_view reason);

/// Files that are written in a hidden folder beside their places, and are removed unless they are committed.
class Drafts {
 public:
  Drafts() = default;
  ~Drafts();
  Drafts(const Drafts&) = delete;
  Drafts& operator=(const Drafts&) = delete;

  /// Where to write what is to become `path`. An Error calls the file `name`, if that is given.
  std::filesystem::path add(const std::filesystem::path& path, const std::filesystem::path& name = {});
  void write(const std::filesystem::path& path, std::initializer_list<std::string_view> parts);
  /// Moves every draft to its place. One that replaces a file takes its permissions, and is on the disk by then.
  /// An interruption comes before all of them or after.
  void commit();

 private:
  struct Folder {
    std::filesystem::path path;
    intptr_t lock = -1;  ///< Tells other processes that this one is alive.
  };
  struct File {
    std::filesystem::path draft, place, name;
  };

  static Folder make_folder(const std::filesystem::path& parent, const std::filesystem::path& name);

  std::map<std::filesystem::path, Folder> folders_;
  std::vector<File> files_;
};

/// Removes the drafts that killed processes left in a folder. Those of living ones stay.
void remove_abandoned_drafts(const std::filesystem::path& folder);

/// Makes Ctrl+C, SIGTERM and SIGHUP remove all drafts before they end the process. It must be called before any
/// thread starts.
void remove_drafts_on_interruption();

}  // namespace faltung
