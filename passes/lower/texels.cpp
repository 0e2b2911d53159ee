#include "passes/lower/texels.h"

#include "passes/lower/formula.h"
#include "passes/lower/narrow.h"
#include "passes/lower/pointwise.h"
#include "program/image.h"

namespace faltung {
namespace {

using namespace formula;

constexpr double full_count = 255;

/// The nearest of the levels from 0 to 1, for a value on a scale from 0 to `scale`.
Scalar nearest_level(Scalar real, int bits, double scale) {
  const double levels = (1 << bits) - 1;
  const Scalar clamped = min(max(real * (levels / scale), 0), levels);
  const Scalar count = select(is_nan(real), 0, nearest_whole(clamped, 1).integer);
  return convert(count, Kind::F32) * (1 / levels);
}

/// Adding a power of two whose last bit is worth the small float's last bit rounds to the nearest even.
Scalar nearest_small_float(Scalar x, int bits) {
  const Scalar clamped = min(max(x, 0), greatest_small_float(bits));
  const Scalar exponent = max(exponent_field(clamped), top_word(like(x, 0x1p-14)));
  const int dropped = digits(x) - 1 - (bits - 5);
  const Scalar shifter = from_top_word(exponent + (dropped << fraction_bits(Kind::F32)), Kind::F32);
  const Scalar nearest = exact(Op::Sub, exact(Op::Add, clamped, shifter), shifter);
  return select(is_nan(x) | equal(top_word(x), top_word(like(x, infinity))), x, nearest);
}

Scalar rounded(const kernel::Tensor& image, Scalar value, int channel) {
  const FormatTraits& format = traits_of(*image.image);
  const int bits = format.bits.at(channel);
  const Number number{value};
  const auto single = [&] { return lower_function(Function::Cast, Type::F32, {&number, 1}).re; };
  if (format.normalised)
    return nearest_level(is_float(value.kind()) ? value : single(), bits,
                         image.storage == Storage::U8 ? full_count : 1);
  if (bits == 16) return widen(narrow(value, Storage::F16), Storage::F16);
  return bits == 32 ? single() : nearest_small_float(single(), bits);
}

}  // namespace

Number from_texel(const kernel::Tensor& image, std::span<const Scalar> words, const Index& channel,
                  IndexCode& indices) {
  const int parts = image.storage == Storage::C64 ? 2 : 1;
  const auto part = [&](int first) {
    Scalar word = words[first];
    for (int i = 1; i < channels_of(image.shape); ++i)
      word = scalar::select(indices.test({{channel - i, 1}}), words[first + parts * i], word);
    return apply(Op::Bitcast, word);
  };
  const Scalar value = part(0);
  if (parts == 2) return {value, part(1)};
  return {image.storage == Storage::U8 ? apply(Op::Round, value * full_count) : value};
}

std::vector<Scalar> to_texel(const kernel::Tensor& image, std::span<const Number> channels) {
  scalar::Builder& builder = *channels[0].re.builder;
  std::vector<Scalar> words;
  const auto add = [&](Scalar value) {
    words.push_back(apply(Op::Bitcast, rounded(image, value, static_cast<int>(words.size()))));
  };
  for (const Number& channel : channels) {
    add(channel.re);
    if (image.storage == Storage::C64) add(channel.is_complex() ? channel.im : builder.constant(Kind::F32, 0));
  }
  for (int i = static_cast<int>(words.size()); i < 4; ++i)
    words.push_back(apply(Op::Bitcast, builder.constant(Kind::F32, missing_channel(i))));
  return words;
}

}  // namespace faltung
