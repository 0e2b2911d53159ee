#include "cli/files/picture.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace faltung::cli {
namespace {

FileArray detach_alpha(FileArray& picture) {
  const int64_t pixels = picture.shape[0] * picture.shape[1];
  const int64_t sample = picture.element.bytes;
  const int64_t colour = --picture.shape[2] * sample;
  picture.picture->alpha = false;
  FileArray alpha{
      picture.element, {picture.shape[0], picture.shape[1], 1}, Bytes(pixels * sample), picture.picture};
  for (int64_t i = 0; i < pixels; ++i) {
    const std::byte* pixel = &picture.bytes[i * (colour + sample)];
    std::memcpy(&alpha.bytes[i * sample], pixel + colour, sample);
    std::memmove(&picture.bytes[i * colour], pixel, colour);
  }
  picture.bytes.resize(pixels * colour);
  return alpha;
}

}  // namespace

std::optional<FileArray> fit_picture(FileArray& picture, size_t rank, std::optional<int64_t> channels) {
  if (rank != 2 && rank != 3) return std::nullopt;
  if (rank == 2) channels = 1;
  std::optional<FileArray> alpha;
  if (picture.picture->alpha && channels == picture.shape[2] - 1) alpha = detach_alpha(picture);
  if (rank == 2 && picture.shape[2] == 1) picture.shape.pop_back();
  return alpha;
}

std::optional<std::string> why_no_picture(Storage storage, const Shape& shape) {
  if (is_complex(type_of(storage)))
    return "a picture holds no complex values; take abs() or real(), or write a .npy file";
  if (shape.size() != 2 && (shape.size() != 3 || shape[2] > 4)) {
    return "a picture is [H, W], or [H, W, C] with 1 to 4 channels; reshape it, or write a .npy file";
  }
  if (std::max(shape[0], shape[1]) > INT32_MAX) return fmt::format("a picture's side is at most {}", INT32_MAX);
  return std::nullopt;
}

FileArray to_picture(const FileArray& array, bool deep, Losses& losses) {
  const bool scaled = array.element.is_floating() || array.element.kind == Element::Kind::Bool;
  const Element sample{Element::Kind::Unsigned, (scaled ? deep : array.element.bytes > 1) ? 2 : 1};
  const int64_t white = (1 << (8 * sample.bytes)) - 1;
  Shape shape = array.shape;
  shape.resize(3, 1);
  const Conversion conversion{.from = array.element, .to = sample, .multiplier = scaled ? white : 1};
  return {sample, shape, convert(array.bytes, conversion, losses), Picture{white, shape[2] % 2 == 0}};
}

bool attach_alpha(FileArray& picture, const FileArray& alpha) {
  if (picture.picture->alpha || picture.shape[0] != alpha.shape[0] || picture.shape[1] != alpha.shape[1])
    return false;
  Losses ignored;
  const Bytes opacity =
      convert(alpha.bytes, {alpha.element, picture.element, picture.picture->white, alpha.picture->white}, ignored);
  const int64_t pixels = picture.shape[0] * picture.shape[1];
  const int64_t sample = picture.element.bytes;
  const int64_t colour = picture.shape[2]++ * sample;
  Bytes joined(pixels * (colour + sample));
  for (int64_t i = 0; i < pixels; ++i) {
    std::byte* pixel = &joined[i * (colour + sample)];
    std::memcpy(pixel, &picture.bytes[i * colour], colour);
    std::memcpy(pixel + colour, &opacity[i * sample], sample);
  }
  picture.bytes = std::move(joined);
  picture.picture->alpha = true;
  return true;
}

}  // namespace faltung::cli
