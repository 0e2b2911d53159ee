#include "cli/patterns.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <functional>

#include "base/error.h"
#include "base/system.h"

namespace faltung::cli {
namespace {

namespace fs = std::filesystem;

/// Replaces each word in braces. Other braces are left alone.
std::string with_fields(std::string_view text, const std::function<std::string(std::string_view)>& value_of) {
  std::string filled;
  while (!text.empty()) {
    const size_t end = text.starts_with('{') ? text.find_first_not_of("abcdefghijklmnopqrstuvwxyz", 1) : 0;
    const bool is_field = end > 1 && end < text.size() && text[end] == '}';
    filled += is_field ? value_of(text.substr(1, end - 1)) : std::string(1, text[0]);
    text.remove_prefix(is_field ? end + 1 : 1);
  }
  return filled;
}

std::string part_of(const fs::path& source, std::string_view field, const std::string& path) {
  if (field == "stem") return source.stem().string();
  if (field == "name") return source.filename().string();
  if (field == "folder") return fs::absolute(source).lexically_normal().parent_path().filename().string();
  throw Error(Fault::Usage, fmt::format("{} has {{{}}}; choose {{stem}}, {{name}} or {{folder}}", path, field));
}

}  // namespace

bool is_pattern(const std::string& path) {
  std::error_code absent;
  return path.find_first_of("*?[") != std::string::npos && !fs::exists(path, absent);
}

std::vector<std::string> files_matching(const std::string& pattern) {
  std::vector<std::string> files = system::files_matching(pattern);
  if (files.empty()) throw Error(Fault::Program, fmt::format("no file matches {}", pattern));
  std::ranges::sort(files);
  return files;
}

bool is_template(const std::string& path) {
  return with_fields(path, [&](std::string_view field) { return part_of("x", field, path); }) != path;
}

std::string fill_template(const std::string& path, const std::string& source) {
  fs::path filled;
  for (const fs::path& component : fs::path(path)) {
    const std::string name =
        with_fields(component.string(), [&](std::string_view field) { return part_of(source, field, path); });
    if (name != component && (name.empty() || name == "." || name == "..")) {
      throw Error(Fault::Program, fmt::format("{} would put '{}' into {}, which leads to another folder; rename it",
                                              source, name, path));
    }
    filled /= name;
  }
  return filled.string();
}

}  // namespace faltung::cli
