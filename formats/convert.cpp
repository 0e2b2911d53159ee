#include "formats/convert.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "base/double_double.h"
#include "base/elements.h"
#include "base/words.h"

namespace faltung::formats {
namespace {

using Kind = Element::Kind;
using std::abs, std::isinf, std::isnan, std::rint;  // DoubleDouble has its own.

template <class Wide, class T>
Wide widened(T value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<Wide>(value);
  } else if constexpr (sizeof(T) > sizeof(double)) {
    const auto nearest = static_cast<double>(value);
    return Wide(nearest) + (std::isfinite(nearest) ? static_cast<double>(value - nearest) : 0);
  } else {
    return static_cast<double>(value);
  }
}

template <class Wide, class T>
void load(const std::byte* from, size_t stride, std::span<Wide> values) {
  for (size_t i = 0; i < values.size(); ++i) {
    if constexpr (std::is_same_v<T, bool>) {
      values[i] = from[i * stride] == std::byte{0} ? 0 : 1;
    } else {
      T value;
      std::memcpy(&value, from + i * stride, sizeof value);
      values[i] = widened<Wide>(value);
    }
  }
}

/// Leaves the values as they are stored.
template <class Wide, class T>
void store(std::byte* to, size_t stride, std::span<Wide> values) {
  for (size_t i = 0; i < values.size(); ++i) {
    Wide value = values[i];
    if constexpr (std::is_integral_v<T>) {
      using Range = std::numeric_limits<T>;
      value = isnan(value)
                  ? 0
                  : std::clamp(rint(value), static_cast<Wide>(Range::min()), static_cast<Wide>(Range::max()));
    }
    const T stored = static_cast<T>(static_cast<std::conditional_t<std::is_integral_v<T>, Wide, double>>(value));
    std::memcpy(to + i * stride, &stored, sizeof stored);
    values[i] = widened<Wide>(stored);
  }
}

/// Reads and writes real numbers, or one part of complex ones.
template <class Wide>
struct Access {
  void (*get)(const std::byte*, size_t, std::span<Wide>);
  void (*put)(std::byte*, size_t, std::span<Wide>);
  int bytes;
};

template <class Wide, class... T>
Access<Wide> access_among(int bytes) {
  for (const Access<Wide>& access : {Access<Wide>{load<Wide, T>, store<Wide, T>, sizeof(T)}...}) {
    if (access.bytes == bytes) return access;
  }
  throw Bug("an element has a size that no type has");
}

template <class Wide>
Access<Wide> access_to(Element element) {
  switch (element.kind) {
    case Kind::Bool: return access_among<Wide, bool>(element.bytes);
    case Kind::Unsigned: return access_among<Wide, uint8_t, uint16_t, uint32_t, uint64_t>(element.bytes);
    case Kind::Signed: return access_among<Wide, int8_t, int16_t, int32_t, int64_t>(element.bytes);
    case Kind::Float: return access_among<Wide, _Float16, float, double, long double>(element.bytes);
    case Kind::Bfloat: return access_among<Wide, BFloat16>(element.bytes);
    case Kind::Complex: break;
  }
  return access_among<Wide, float, double, long double>(element.bytes / 2);
}

/// From the least to the worst.
enum class Loss : uint8_t { None, Rounded, Clipped, Nan };

template <class Wide>
Loss loss_of(Wide wanted, Wide stored, const Conversion& conversion) {
  if (stored == wanted || isnan(stored)) return Loss::None;
  if (isnan(wanted)) return Loss::Nan;
  const Wide error = abs(stored - wanted);
  if ((stored == conversion.least || stored == conversion.most) && error <= conversion.slack) return Loss::None;
  if (conversion.to.is_floating() ? isinf(stored) : stored != rint(wanted)) return Loss::Clipped;
  return conversion.divisor > 1 && error * conversion.divisor < Wide{0.5} ? Loss::None : Loss::Rounded;
}

void widen(Losses& losses, double least, double most, double error) {
  losses.least = std::min(losses.least, least);
  losses.most = std::max(losses.most, most);
  losses.error = std::max(losses.error, error);
}

/// Works a block at a time, through a type that holds every value of both sides.
template <class Wide>
class Converter {
 public:
  static constexpr size_t block = 1024;

  explicit Converter(const Conversion& conversion)
      : conversion_(conversion), from_(access_to<Wide>(conversion.from)), to_(access_to<Wide>(conversion.to)) {}

  void move(const std::byte* source, std::byte* target, size_t count, Losses& losses) {
    worst_.fill(Loss::None);
    move_part(source, target, count, losses);
    if (conversion_.from.kind == Kind::Complex && conversion_.to.kind == Kind::Complex) {
      move_part(source + from_.bytes, target + to_.bytes, count, losses);
    } else if (conversion_.from.kind == Kind::Complex) {
      const std::span dropped(wanted_.data(), count);
      from_.get(source + from_.bytes, conversion_.from.bytes, dropped);
      losses.imaginary += std::ssize(dropped) - std::ranges::count(dropped, 0);
    } else if (conversion_.to.kind == Kind::Complex) {
      stored_.fill(0);
      to_.put(target + to_.bytes, conversion_.to.bytes, {stored_.data(), count});
    }
    for (const Loss loss : worst_) {
      losses.rounded += loss == Loss::Rounded;
      losses.clipped += loss == Loss::Clipped;
      losses.nans += loss == Loss::Nan;
    }
  }

 private:
  void move_part(const std::byte* source, std::byte* target, size_t count, Losses& losses) {
    from_.get(source, conversion_.from.bytes, {wanted_.data(), count});
    for (size_t i = 0; i < count; ++i) {
      wanted_[i] = wanted_[i] * conversion_.multiplier / conversion_.divisor;
      if (conversion_.offset != 0) wanted_[i] += conversion_.offset;  // Adding 0 would lose the sign of -0.
      stored_[i] = std::clamp<Wide>(wanted_[i], conversion_.least, conversion_.most);
    }
    to_.put(target, conversion_.to.bytes, {stored_.data(), count});
    for (size_t i = 0; i < count; ++i) {
      worst_[i] = std::max(worst_[i], loss_of(wanted_[i], stored_[i], conversion_));
      widen(losses, double(wanted_[i]), double(wanted_[i]), double(abs(stored_[i] - wanted_[i])));
    }
  }

  Conversion conversion_;
  Access<Wide> from_;
  Access<Wide> to_;
  std::array<Wide, block> wanted_{};
  std::array<Wide, block> stored_{};
  std::array<Loss, block> worst_{};
};

template <class Wide>
void convert_through(ByteView values, ByteSpan to, const Conversion& conversion, Losses& losses) {
  Converter<Wide> converter(conversion);
  const size_t count = values.size() / conversion.from.bytes;
  for (size_t i = 0; i < count; i += converter.block) {
    converter.move(&values[i * conversion.from.bytes], &to[i * conversion.to.bytes],
                   std::min(converter.block, count - i), losses);
  }
}

// Nearly all pictures and sounds take these two, which run in vectors.

template <class Count>
void counts_to_floats(ByteView values, ByteSpan to, const Conversion& conversion, Losses& losses) {
  const auto* counts = reinterpret_cast<const Count*>(values.data());
  auto* floats = reinterpret_cast<float*>(to.data());
  const size_t size = to.size() / sizeof(float);
  const auto divisor = static_cast<float>(conversion.divisor);
  float least = INFINITY, most = -INFINITY;
#pragma omp simd reduction(min : least) reduction(max : most)
  for (size_t i = 0; i < size; ++i) {
    const float value = floats[i] = static_cast<float>(counts[i]) / divisor;
    least = value < least ? value : least;
    most = value > most ? value : most;
  }
  widen(losses, least, most, 0);
}

template <class Count>
void floats_to_counts(ByteView values, ByteSpan to, const Conversion& conversion, Losses& losses) {
  constexpr float rounder = 0x1.8p23F;  // A float beside this has no bits left for a fraction.
  const auto low = static_cast<float>(std::max<double>(conversion.least, std::numeric_limits<Count>::min()));
  const auto high = static_cast<float>(std::min<double>(conversion.most, std::numeric_limits<Count>::max()));
  const auto multiplier = static_cast<float>(conversion.multiplier),
             slack = std::max(float(conversion.slack), 0.5F);
  const auto* floats = reinterpret_cast<const float*>(values.data());
  auto* counts = reinterpret_cast<Count*>(to.data());
  const size_t size = to.size() / sizeof(Count);
  float least = INFINITY, most = -INFINITY, worst = 0;
  int32_t clipped = 0, nans = 0;
#pragma omp simd reduction(min : least) reduction(max : most, worst) reduction(+ : clipped, nans)
  for (size_t i = 0; i < size; ++i) {
    const float wanted = floats[i] * multiplier, number = std::isnan(wanted) ? 0 : wanted;
    const float above = number < low ? low : number, stored = (above > high ? high : above) + rounder - rounder;
    const float error = std::abs(stored - number);
    counts[i] = static_cast<Count>(static_cast<int32_t>(stored));
    nans += std::isnan(wanted);
    clipped += error > slack;
    least = wanted < least ? wanted : least;
    most = wanted > most ? wanted : most;
    worst = error > worst ? error : worst;
  }
  losses.clipped += clipped;
  losses.nans += nans;
  widen(losses, least, most, worst);
}

bool fits_a_double(Element element) {
  return element.bytes <= (element.kind == Kind::Complex ? 16 : element.kind == Kind::Float ? 8 : 4);
}

}  // namespace

void convert(ByteView values, ByteSpan to, const Conversion& conversion, Losses& losses) {
  auto* routine = fits_a_double(conversion.from) && fits_a_double(conversion.to) ? convert_through<double>
                                                                                 : convert_through<DoubleDouble>;
  const auto choose = [&]<class Count>(Count, Storage storage) {
    const Element counts = element_of(storage), floats = element_of(Storage::F32);
    if (conversion.from == counts && conversion.to == floats && conversion.multiplier == 1)
      routine = counts_to_floats<Count>;
    if (conversion.from == floats && conversion.to == counts && conversion.multiplier > 1 &&
        conversion.divisor == 1)
      routine = floats_to_counts<Count>;
  };
  losses.count += std::ssize(values) / conversion.from.bytes;
  choose(uint8_t{}, Storage::U8);
  choose(uint16_t{}, Storage::U16);
  choose(int16_t{}, Storage::I16);
  for (size_t count = 0; !values.empty();
       values = values.subspan(count * conversion.from.bytes), to = to.subspan(count * conversion.to.bytes)) {
    count = std::min<size_t>(values.size() / conversion.from.bytes, INT32_MAX);
    routine(values.first(count * conversion.from.bytes), to.first(count * conversion.to.bytes), conversion, losses);
  }
}

Bytes convert(ByteView values, const Conversion& conversion, Losses& losses) {
  Bytes results(values.size() / conversion.from.bytes * conversion.to.bytes);
  convert(values, results, conversion, losses);
  return results;
}

FileArray converted(FileArray array, const Conversion& conversion, std::shared_ptr<Losses> losses) {
  const bool scaled = conversion.multiplier != conversion.divisor || std::isfinite(conversion.most);
  if (conversion.from == conversion.to && !scaled && conversion.to.kind != Kind::Bool) return array;
  array.fetch = [source = array, conversion, losses = std::move(losses)](const Box& box, ByteSpan to) {
    Losses uncounted;
    convert(source.values(box), to, conversion, losses ? *losses : uncounted);
  };
  array.element = conversion.to;
  return array;
}

std::string describe(const Losses& losses) {
  std::vector<std::string> parts;
  if (losses.imaginary > 0) parts.push_back("drops the imaginary part of " + counted(losses.imaginary, "value"));
  if (losses.clipped > 0) parts.push_back("overflows " + counted(losses.clipped, "value"));
  if (losses.nans > 0) parts.push_back(fmt::format("turns {} into 0", counted(losses.nans, "NaN")));
  if (losses.rounded > 0) parts.push_back("rounds " + counted(losses.rounded, "value"));
  return listing(parts, "and");
}

}  // namespace faltung::formats
