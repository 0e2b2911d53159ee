#include "cli/files/convert.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "compiler/error.h"

namespace faltung::cli {
namespace {

/// Holds every 64-bit integer exactly.
using Wide = long double;
using Kind = Element::Kind;

template <class T>
Wide load(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return static_cast<Wide>(value);
}

Wide load_bool(const std::byte* from) { return *from == std::byte{0} ? 0 : 1; }

/// Returns the value as stored.
template <class T>
Wide store(std::byte* to, Wide value) {
  if constexpr (std::is_integral_v<T>) {
    value = std::isnan(value)
                ? 0
                : std::clamp<Wide>(std::rint(value), std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
  }
  const T stored = static_cast<T>(value);
  std::memcpy(to, &stored, sizeof stored);
  return static_cast<Wide>(stored);
}

/// Reads and writes a real number, or one part of a complex one.
struct Access {
  Wide (*get)(const std::byte*);
  Wide (*put)(std::byte*, Wide);
  int bytes;
};

template <class... T>
Access access_among(int bytes) {
  for (const Access& access : {Access{load<T>, store<T>, sizeof(T)}...}) {
    if (access.bytes == bytes) return access;
  }
  throw Bug("an element has a size that no type has");
}

Access access_to(Element element) {
  switch (element.kind) {
    case Kind::Bool: return {load_bool, store<bool>, 1};
    case Kind::Unsigned: return access_among<uint8_t, uint16_t, uint32_t, uint64_t>(element.bytes);
    case Kind::Signed: return access_among<int8_t, int16_t, int32_t, int64_t>(element.bytes);
    case Kind::Float: return access_among<_Float16, float, double, long double>(element.bytes);
    case Kind::Complex: break;
  }
  return access_among<float, double, long double>(element.bytes / 2);
}

/// From the least to the worst.
enum class Loss : uint8_t { None, Rounded, Clipped, Nan };

Loss loss_of(Wide wanted, Wide stored, const Conversion& conversion) {
  if (stored == wanted || std::isnan(stored)) return Loss::None;
  if (std::isnan(wanted)) return Loss::Nan;
  if (conversion.to.is_floating() ? std::isinf(stored) : stored != std::rint(wanted)) return Loss::Clipped;
  const bool same_count = conversion.divisor > 1 && std::abs(stored - wanted) * conversion.divisor < 0.5L;
  return same_count ? Loss::None : Loss::Rounded;
}

}  // namespace

Bytes convert(std::span<const std::byte> values, const Conversion& conversion, Losses& losses) {
  const Access from = access_to(conversion.from);
  const Access to = access_to(conversion.to);
  const auto move_part = [&](const std::byte* source, std::byte* target) {
    const Wide wanted = from.get(source) * conversion.multiplier / conversion.divisor;
    return loss_of(wanted, to.put(target, wanted), conversion);
  };
  const size_t count = values.size() / conversion.from.bytes;
  Bytes converted(count * conversion.to.bytes);
  for (size_t i = 0; i < count; ++i) {
    const std::byte* source = &values[i * conversion.from.bytes];
    std::byte* target = &converted[i * conversion.to.bytes];
    Loss loss = move_part(source, target);
    if (conversion.from.kind == Kind::Complex && conversion.to.kind == Kind::Complex) {
      loss = std::max(loss, move_part(source + from.bytes, target + to.bytes));
    } else if (conversion.from.kind == Kind::Complex) {
      losses.imaginary += from.get(source + from.bytes) != 0;
    }
    losses.rounded += loss == Loss::Rounded;
    losses.clipped += loss == Loss::Clipped;
    losses.nans += loss == Loss::Nan;
  }
  return converted;
}

}  // namespace faltung::cli
