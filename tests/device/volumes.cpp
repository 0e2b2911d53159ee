// Programs of the kinds whose axes the compiler regroups, at sizes on both sides of what fits a workgroup.
#include <fmt/format.h>

#include "base/arithmetic.h"
#include "tests/device/generator.h"

namespace faltung::verification {
namespace {

/// Over `x`, a real `r`, a real `small`, the filters `H` and `half` for their spectra, and a half spectrum `u`.
/// Each has a gain near 1.
constexpr std::array bodies{
    "output y = fftn(x, axes=A, norm=\"ortho\")",
    "output y = ifftn(x, axes=A, norm=\"ortho\")",
    "output y = rfftn(r, axes=A, norm=\"ortho\")",
    "output y = irfftn(x[..., :W // 2 + 1], S, axes=A, norm=\"ortho\")",
    "output y = ifftn(fftn(x, axes=A) * H, axes=A)",
    "output y = fftn(ifftn(x, axes=A) * H, axes=A)",
    "output y = irfftn(rfftn(r, axes=A) * half, S, axes=A)",
    "output y = irfftn(conj(half) * rfftn(r, axes=A), S, axes=A) + r",
    "output y = irfftn(rfftn(r, axes=A) * rfftn(real(x), axes=A, norm=\"ortho\"), S, axes=A)",
    "output y = irfftn(rfftn(r[..., :W // 2 + 1], S, axes=A) * half, S, axes=A)[..., 1:]",
    "output y = ifftn(fftn(x[:, :1], S, axes=A) * H, axes=A)[:, -2:]",
    "output z = fftn(x, axes=A, norm=\"ortho\")\noutput y = ifftn(z * H, axes=A, norm=\"ortho\")",
    "output y = max(irfftn(rfftn(r, axes=A) * half, S, axes=A), A)",
    "output y = convolve(r, small / 3, \"same\", axes=A)",
    "v = r\nrepeat 4 {\n v = irfftn(rfftn(v, axes=A) * half, S, axes=A) * r * 0.6\n}\noutput y = v + r",
    "v = x\nrepeat 4 {\n v = ifftn(fftn(v, axes=A) * H, axes=A) * 0.7\n}\noutput y = v + x",
    "c = stack([r, real(x), imag(x)], -1)\noutput y = irfftn(rfftn(c, axes=A) * half[..., None], S, axes=A)",
    "output y = rfftn(signal(u) ** 2 / 2, axes=A, norm=\"ortho\")",
    "output z = signal(u)\noutput y = rfftn(z * signal(u * half) / 2, axes=A, norm=\"ortho\")",
    "output y = rfftn(signal(u) * r / 2, axes=A, norm=\"ortho\")",
    "c = signal(u)\noutput y = rfftn(c * c[::-1] / 2, axes=A, norm=\"ortho\")",
    "v = u\nrepeat 4 {\n v = 0.5 * v + 0.4 * rfftn(sin(signal(v)), axes=A, norm=\"ortho\")\n}\noutput y = v",
};

Shape smooth_extents(Random& random, int rank) {
  Shape extents;
  int64_t room = random.log_uniform(64, 40000);
  for (int left = rank; left > 0; --left) {
    const int64_t near = left == 1 ? room : random.log_uniform(2, std::max<int64_t>(2, room >> (left - 1)));
    const int64_t least = std::max<int64_t>(near, 2);
    extents.push_back(smooth_numbers(least, 2 * least, random.among({2, 2, 5, 13})).front());
    room /= extents.back();
  }
  random.shuffle(extents);
  return extents;
}

}  // namespace

Generated generate_volume(Random& random, bool may_use_f64) {
  const int rank = random.among({1, 2, 2, 2, 3, 3, 3, 4});
  const Shape extents = smooth_extents(random, rank);
  const bool wide = may_use_f64 && random.chance(0.15);
  std::string axes, outer;
  for (int axis = 1; axis <= rank; ++axis) axes += fmt::format("{}, ", axis);
  for (int axis = 0; axis + 1 < rank; ++axis) outer += fmt::format("{}, ", extents[axis]);
  return {fmt::format(
      "size W = {0}\nsize B = {1}\nA = ({2})\nS = ({3}W,)\ninput x: {4}[B, {3}W]\ninput r: {5}[B, {3}W]\n"
      "const H: {4}[{3}W]\nconst half: {4}[{3}W // 2 + 1]\nconst small: {5}[1, {6}]\n"
      "u = x[..., :W // 2 + 1]\ndef signal(v) = irfftn(v, S, axes=A, norm=\"ortho\")\n{7}\n",
      extents.back(), element_count(extents) < 5000 ? random.among({1, 3, 9}) : random.between(1, 2), axes, outer,
      wide ? "c128" : "c64", wide ? "f64" : "f32", fmt::join(Shape(rank, 2), ", "),
      bodies[random.between(0, bodies.size() - 1)])};
}

}  // namespace faltung::verification
