// The file formats. To add one, write its two functions and list it in format.cpp.
#pragma once

#include <functional>
#include <span>
#include <stdexcept>

#include "cli/files/array.h"

namespace faltung::cli {

/// Why a format refuses some bytes or an array, to follow "cannot read FILE: ".
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

using ByteSink = std::function<void(std::span<const std::byte>)>;

struct Format {
  std::string_view extension;
  std::string_view signature;  ///< What its files start with.
  bool pictures;               ///< It holds pictures of 8 or 16 bits, not any array.
  FileArray (*decode)(Bytes file);
  void (*encode)(const FileArray& array, const ByteSink& sink);
};

FileArray decode_npy(Bytes file);
void encode_npy(const FileArray& array, const ByteSink& sink);
/// A palette is expanded, and a transparent colour becomes an alpha channel.
FileArray decode_png(Bytes file);
void encode_png(const FileArray& array, const ByteSink& sink);

/// The format is told by the file's content.
FileArray read_array(const std::string& path);
/// The format to write, by the path's extension. An unknown one is a usage Error.
const Format& format_for(const std::string& path);

}  // namespace faltung::cli
