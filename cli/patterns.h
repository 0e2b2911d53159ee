// Paths that stand for many files: a pattern such as in/*.png, and templates such as out/{stem}.png.
#pragma once

#include <string>
#include <vector>

namespace faltung::cli {

/// Whether it has a *, ? or [ and is not the name of a file.
bool is_pattern(const std::string& path);
/// The files that match, in the order of their bytes. There must be one.
std::vector<std::string> files_matching(const std::string& pattern);

/// Whether it has {stem}, {name} or {folder}. Any other word in braces is a usage Error.
bool is_template(const std::string& path);
/// Puts in those parts of `source`, as text that means nothing: not a field, a pattern or another folder.
std::string fill_template(const std::string& path, const std::string& source);

}  // namespace faltung::cli
