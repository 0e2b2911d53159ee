// PNG through libpng. Samples are taken as they are: gamma and colour profiles are ignored.
#include <fmt/core.h>
#include <png.h>

#include <array>
#include <bit>
#include <csetjmp>
#include <cstring>

#include "cli/files/format.h"

namespace faltung::cli {
namespace {

constexpr bool little_endian = std::endian::native == std::endian::little;
/// Deflate shrinks nothing by more.
constexpr uint64_t greatest_compression = 1032;

/// Owns libpng's state, and turns its longjmp into an exception.
class Codec {
 public:
  enum class Direction { Read, Write };

  explicit Codec(Direction direction) : reading_(direction == Direction::Read) {
    const auto create = reading_ ? png_create_read_struct : png_create_write_struct;
    png = create(PNG_LIBPNG_VER_STRING, this, fail, [](png_structp, png_const_charp) {});
    if (!png) throw std::bad_alloc();
    info = png_create_info_struct(png);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  }
  ~Codec() { reading_ ? png_destroy_read_struct(&png, &info, nullptr) : png_destroy_write_struct(&png, &info); }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;

  /// `calls` must hold nothing with a destructor while it calls libpng.
  void attempt(const std::function<void()>& calls) {
    if (setjmp(png_jmpbuf(png))) throw Refusal(reading_ ? "the PNG is damaged: " + failure_ : failure_);
    calls();
  }

  png_structp png = nullptr;
  png_infop info = nullptr;

 private:
  static void fail(png_structp state, png_const_charp message) {
    static_cast<Codec*>(png_get_error_ptr(state))->failure_ = message;
    png_longjmp(state, 1);
  }

  bool reading_;
  std::string failure_;
};

void read_from_span(png_structp png, png_bytep to, size_t count) {
  auto& rest = *static_cast<std::span<const std::byte>*>(png_get_io_ptr(png));
  if (count > rest.size()) png_error(png, "it ends too soon");
  std::memcpy(to, rest.data(), count);
  rest = rest.subspan(count);
}

void append_to_bytes(png_structp png, png_bytep from, size_t count) {
  Bytes& bytes = *static_cast<Bytes*>(png_get_io_ptr(png));
  const auto data = std::as_bytes(std::span(from, count));
  try {
    bytes.insert(bytes.end(), data.begin(), data.end());
    return;
  } catch (const std::bad_alloc&) {  // An exception must not pass through C.
  }
  png_error(png, "out of memory");
}

/// The array grows as rows arrive, so a file that stops early costs little memory.
Bytes read_rows(Codec& codec, size_t height, int passes) {
  const size_t row_bytes = png_get_rowbytes(codec.png, codec.info);
  Bytes rows;
  codec.attempt([&] {
    for (int pass = 0; pass < passes; ++pass) {
      for (size_t y = 0; y < height; ++y) {
        if (pass == 0) rows.resize((y + 1) * row_bytes);
        png_read_row(codec.png, reinterpret_cast<png_bytep>(&rows[y * row_bytes]), nullptr);
      }
    }
    png_read_end(codec.png, nullptr);
  });
  return rows;
}

}  // namespace

FileArray decode_png(Bytes file) {
  Codec codec(Codec::Direction::Read);
  png_structp png = codec.png;
  png_infop info = codec.info;
  std::span<const std::byte> rest = file;
  png_set_read_fn(png, &rest, read_from_span);
  codec.attempt([&] { png_read_info(png, info); });

  const int64_t height = png_get_image_height(png, info);
  const int64_t width = png_get_image_width(png, info);
  if (png_get_rowbytes(png, info) > rest.size() * greatest_compression / height) {
    throw Refusal(fmt::format("its header promises {} x {} pixels, which its {} bytes cannot hold", width, height,
                              file.size()));
  }
  const int depth = png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE ? 8 : png_get_bit_depth(png, info);
  int passes = 0;
  codec.attempt([&] {
    png_set_expand(png);
    if (little_endian) png_set_swap(png);
    passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
  });

  const Picture picture{(1 << depth) - 1, (png_get_color_type(png, info) & PNG_COLOR_MASK_ALPHA) != 0};
  FileArray array{{Element::Kind::Unsigned, depth == 16 ? 2 : 1},
                  {height, width, png_get_channels(png, info)},
                  read_rows(codec, height, passes),
                  picture};
  if (depth < 8) {  // Expanding repeated each sample's bits. The top ones are its count.
    for (std::byte& sample : array.bytes) sample >>= 8 - depth;
  }
  return array;
}

void encode_png(const FileArray& array, const ByteSink& sink) {
  constexpr std::array<int, 4> colour_types{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                            PNG_COLOR_TYPE_RGB_ALPHA};
  const int colour_type = colour_types.at(array.shape.at(2) - 1);
  const int64_t height = array.shape[0];
  const size_t row_bytes = array.bytes.size() / height;
  Codec codec(Codec::Direction::Write);
  Bytes file;
  png_set_write_fn(codec.png, &file, append_to_bytes, [](png_structp) {});
  codec.attempt([&] {
    png_set_IHDR(codec.png, codec.info, array.shape[1], height, 8 * array.element.bytes, colour_type,
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(codec.png, codec.info);
    if (little_endian) png_set_swap(codec.png);
    for (int64_t y = 0; y < height; ++y) {
      png_write_row(codec.png, reinterpret_cast<png_const_bytep>(&array.bytes[y * row_bytes]));
    }
    png_write_end(codec.png, nullptr);
  });
  sink(file);
}

}  // namespace faltung::cli
