#include "cli/batch.h"

#include <fmt/core.h>

#include <set>
#include <utility>

#include "base/system.h"
#include "cli/outputs.h"
#include "cli/patterns.h"
#include "formats/format.h"

namespace faltung::cli {
namespace {

namespace fs = std::filesystem;

bool is_output(const Job& job, const std::string& name) { return !is_argument(*job.signature.find(name)); }

/// Who reads and who writes each file.
class Claims {
 public:
  static constexpr size_t every_item = SIZE_MAX;

  Claims(const Batch& batch, bool overwrite) : batch_(batch), overwrite_(overwrite) {}

  void read(const std::string& path, size_t item) {
    std::error_code absent;
    const auto [reader, is_first] = readers_.emplace(system::key_of(fs::canonical(path, absent)), item);
    if (reader->second != item) reader->second = every_item;
  }

  /// Only an item's own input is sure to have been read by then.
  void write(const std::string& name, const std::string& path, size_t item) {
    const std::string target = system::key_of(target_of(path));
    if (const auto reader = readers_.find(target);
        reader != readers_.end() && (reader->second != item || !overwrite_)) {
      throw Error(Fault::Usage,
                  fmt::format("{} would replace the input {}; write to another {}", title_of({name, item}), path,
                              reader->second == item ? "path, or give --overwrite" : "folder"));
    }
    const auto [writer, is_first] = writers_.emplace(target, Writer{name, item});
    if (is_first) return;
    throw Error(Fault::Usage, fmt::format("{} and {} would both be written to {}", title_of(writer->second),
                                          title_of({name, item}), path));
  }

 private:
  struct Writer {
    std::string name;
    size_t item;
  };

  std::string title_of(const Writer& writer) const {
    return batch_.is_many() ? fmt::format("{} of {}", writer.name, batch_.source(writer.item)) : writer.name;
  }

  const Batch& batch_;
  bool overwrite_;
  std::map<std::string, size_t> readers_;
  std::map<std::string, Writer> writers_;
};

/// Tries a draft there, and removes those of killed runs.
void require_writable_folder(const std::string& path, bool make) {
  std::error_code failure;
  if (make) fs::create_directories(target_of(path).parent_path(), failure);
  if (failure) throw cannot_write(path, failure.message());
  Drafts().add(target_of(path), path);
  remove_abandoned_drafts(target_of(path).parent_path());
}

}  // namespace

Batch::Batch(Job& job) {
  std::error_code absent;
  for (const auto& [name, path] : job.paths) {
    if ((is_output(job, name) || !fs::exists(path, absent)) && is_template(path)) templates_[name] = path;
  }
  for (const auto& [name, path] : templates_) job.paths.erase(name);
  find_sources(job);
  for (const auto& [name, path] : job.paths) {
    if (!many_ || !is_output(job, name)) continue;
    throw Error(Fault::Usage,
                fmt::format("{} is a pattern, so {} needs a name for each file, as in {}='out/{{stem}}{}'",
                            pattern_name_, name, name, fs::path(path).extension().string()));
  }
}

void Batch::find_sources(Job& job) {
  std::optional<std::string> first_input;
  for (const Declaration& declaration : job.signature.declarations) {
    if (!is_argument(declaration) || !job.paths.contains(declaration.name)) continue;
    const std::string& path = job.paths.at(declaration.name);
    if (!first_input && declaration.kind == Declaration::Kind::Input) first_input = path;
    if (!is_pattern(path)) continue;
    if (std::exchange(many_, true)) {
      throw Error(Fault::Usage,
                  fmt::format("{} and {} are both patterns; keep one, and name the other's files with {{stem}}",
                              pattern_name_, declaration.name));
    }
    pattern_name_ = declaration.name;
  }
  if (many_) {
    sources_ = files_matching(job.paths.extract(pattern_name_).mapped());
  } else if (first_input || templates_.empty()) {
    sources_ = {first_input.value_or("")};
  } else {
    throw Error(Fault::Usage, fmt::format("{} takes its name from an input's file, and none is given",
                                          templates_.begin()->second));
  }
}

Paths Batch::paths_of(size_t item) const {
  Paths paths;
  if (many_) paths[pattern_name_] = sources_[item];
  for (const auto& [name, path] : templates_) paths[name] = fill_template(path, sources_[item]);
  return paths;
}

void Batch::prepare_outputs(const Job& job, bool overwrite) const {
  const auto for_each_path = [&](bool outputs, const auto& visit) {
    for (size_t item = 0; item < size(); ++item) {
      Paths paths;
      try {
        paths = paths_of(item);
      } catch (const Error&) {
        continue;  // It is reported in its turn, and stops no other.
      }
      paths.insert(job.paths.begin(), job.paths.end());
      for (const auto& [name, path] : paths) {
        if (is_output(job, name) == outputs) visit(name, path, item);
      }
    }
  };
  // Where the extension comes from the source, an unknown one is that item's fault alone.
  for (const Paths* paths : {&job.paths, &templates_}) {
    for (const auto& [name, path] : *paths) {
      if (is_output(job, name) && !path.ends_with("{name}")) format_for(path);
    }
  }
  Claims claims(*this, overwrite);
  for_each_path(false, [&](const std::string&, const std::string& path, size_t item) { claims.read(path, item); });
  for_each_path(
      true, [&](const std::string& name, const std::string& path, size_t item) { claims.write(name, path, item); });
  std::set<fs::path> folders;
  for_each_path(true, [&](const std::string& name, const std::string& path, size_t) {
    if (folders.insert(target_of(path).parent_path()).second)
      require_writable_folder(path, templates_.contains(name));
  });
}

}  // namespace faltung::cli
