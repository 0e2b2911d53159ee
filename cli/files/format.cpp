#include "cli/files/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cli/files/disk.h"

namespace faltung::cli {
namespace {

constexpr std::array<Format, 2> formats{{
    {".npy", "\x93NUMPY", false, decode_npy, encode_npy},
    {".png", "\x89PNG\r\n\x1a\n", true, decode_png, encode_png},
}};
constexpr size_t longest_signature = 16;

std::string known_extensions() {
  std::string list;
  for (const Format& format : formats) {
    if (!list.empty()) list += &format == &formats.back() ? " or " : ", ";
    list += format.extension;
  }
  return list;
}

}  // namespace

FileArray read_array(const std::string& path) {
  InputFile file(path);
  Bytes bytes;
  file.read_into(bytes, longest_signature);
  if (bytes.empty()) throw cannot_read(path, "it is empty");
  const std::string_view start(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  const auto* format =
      std::ranges::find_if(formats, [&](const Format& f) { return start.starts_with(f.signature); });
  if (format == formats.end()) throw cannot_read(path, fmt::format("it is not a {} file", known_extensions()));
  file.read_into(bytes);
  try {
    return format->decode(std::move(bytes));
  } catch (const Refusal& refusal) {
    throw cannot_read(path, refusal.what());
  }
}

const Format& format_for(const std::string& path) {
  std::string extension = std::filesystem::path(path).extension().string();
  for (char& c : extension) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  const auto* format = std::ranges::find(formats, std::string_view(extension), &Format::extension);
  if (format != formats.end()) return *format;
  throw Error(Fault::Usage, fmt::format("cannot tell which format to write {} in: end its name with {}", path,
                                        known_extensions()));
}

}  // namespace faltung::cli
