#include "passes/lower/narrow.h"

#include "passes/lower/formula.h"

namespace faltung {
namespace {

using namespace formula;

Scalar to_integer(Scalar x, double least, double greatest, int64_t mask) {
  const Scalar clamped = min(max(x, least), greatest);
  const Scalar whole = is_float(x.kind()) ? select(is_nan(x), 0, nearest_whole(clamped, 1).integer) : clamped;
  return least < 0 ? whole & mask : whole;
}

/// Adding a power of two whose last bit is worth the half's last bit makes the device round to the nearest even,
/// which its own conversion need not do. The sum's last bits then count those units: 1024 to 2048 in a normal half,
/// where a carry lands in the exponent as it should, and fewer in a subnormal one.
Scalar to_half(Scalar x) {
  constexpr int half_fraction_bits = 10;
  const Kind kind = x.kind();
  const Scalar magnitude = min(abs(x), 0x1p16);  // 2^16 comes out as infinity.
  const Scalar least_normal = top_word(like(x, 0x1p-14));
  const Scalar exponent = max(exponent_field(magnitude), least_normal);
  const Scalar shifter =
      from_top_word(exponent + ((digits(x) - 1 - half_fraction_bits) << fraction_bits(kind)), kind);
  const Op last_bits = is_single(x) ? Op::Bitcast : Op::Low;
  const Scalar units = apply(last_bits, exact(Op::Add, magnitude, shifter)) - apply(last_bits, shifter);
  const auto in_half = [&](Scalar field) {
    return shift(Op::Shr, field, fraction_bits(kind) - half_fraction_bits);
  };
  const Scalar bits = units + in_half(exponent) - in_half(least_normal);
  const Scalar sign = shift(Op::Shr, top_word(x), 16) & 0x8000;
  return select(is_nan(x), 0x7e00, bits | sign);
}

}  // namespace

Scalar widen(Scalar bits, Storage storage) {
  switch (storage) {
    case Storage::Bool: return not_equal(bits & 0xff, 0);
    case Storage::U8: return convert(bits & 0xff, Kind::F32);
    case Storage::U16: return convert(bits & 0xffff, Kind::F32);
    case Storage::I16: return convert(shift(Op::Sar, shift(Op::Shl, bits, 16), 16), Kind::F32);
    case Storage::F16: return apply(Op::Unhalf, bits);
    default: throw Bug("a storage type is not narrow");
  }
}

Scalar narrow(Scalar value, Storage storage) {
  if (value.kind() == Kind::Bool) {
    return select(value, value.builder->integer(storage == Storage::F16 ? 0x3c00 : 1), 0);
  }
  const bool real = is_float(value.kind());
  switch (storage) {
    case Storage::Bool: return convert(not_equal(value, 0), Kind::I32);
    case Storage::U8: return to_integer(value, 0, UINT8_MAX, 0xff);
    case Storage::U16: return to_integer(value, 0, UINT16_MAX, 0xffff);
    case Storage::I16: return to_integer(value, INT16_MIN, INT16_MAX, 0xffff);
    case Storage::I32: return real ? saturating_cast(round_to_even(value), Kind::I32) : value;
    // An integer that F32 must round is infinite as a half anyway.
    case Storage::F16: return to_half(real ? value : convert(value, Kind::F32));
    default: throw Bug("a storage type is not narrow");
  }
}

Scalar saturating_cast(Scalar value, Kind kind) {
  const int64_t greatest = kind == Kind::I32 ? INT32_MAX : INT64_MAX;
  const double bound = kind == Kind::I32 ? 0x1p31 : 0x1p63;
  const Scalar fits = less(value, bound);
  const Scalar whole = convert(select(fits, max(value, -bound), 0), kind);
  return select(less_equal(bound, value), value.builder->integer(greatest, kind), whole);
}

}  // namespace faltung
