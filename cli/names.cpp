#include "cli/names.h"

#include <fmt/core.h>

#include <array>

#include "cli/files/convert.h"
#include "dsl/mistake.h"

namespace faltung::cli {

std::string listing(const std::vector<std::string>& names, std::string_view conjunction) {
  std::string text;
  for (size_t i = 0; i < names.size(); ++i) {
    if (i > 0) text += i + 1 < names.size() ? ", " : fmt::format(" {} ", conjunction);
    text += names[i];
  }
  return text;
}

std::string suggestion(std::string_view unknown, const std::vector<std::string>& names) {
  const std::string nearest = dsl::suggestion(unknown, {names.begin(), names.end()});
  return nearest.empty() ? "; choose " + listing(names, "or") : nearest;
}

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string describe(const Losses& losses) {
  std::vector<std::string> parts;
  if (losses.imaginary > 0) parts.push_back("drops the imaginary part of " + counted(losses.imaginary, "value"));
  if (losses.clipped > 0) parts.push_back("overflows " + counted(losses.clipped, "value"));
  if (losses.nans > 0) parts.push_back(fmt::format("turns {} into 0", counted(losses.nans, "NaN")));
  if (losses.rounded > 0) parts.push_back("rounds " + counted(losses.rounded, "value"));
  return listing(parts, "and");
}

std::string bytes_text(int64_t bytes) {
  constexpr std::array<std::string_view, 6> units{"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  auto size = static_cast<double>(bytes);
  size_t unit = 0;
  for (; size >= 1024 && unit + 1 < units.size(); ++unit) size /= 1024;
  return fmt::format("{:.4g} {}", size, units[unit]);
}

}  // namespace faltung::cli
