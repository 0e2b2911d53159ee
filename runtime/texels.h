// Converts on the host between a port's array and the texels of its image, as kernels do.
#pragma once

#include <span>

#include "faltung/program.hpp"

namespace faltung {

/// Red, green, blue and alpha.
using Texel = std::array<float, 4>;

Texel load_texel(ImageFormat format, const std::byte* place);
void store_texel(ImageFormat format, std::byte* place, const Texel& texel);

/// Both are dense and in C order.
std::vector<std::byte> to_texels(const Port& port, ImageFormat format, std::span<const std::byte> array);
void from_texels(const Port& port, ImageFormat format, std::span<const std::byte> texels,
                 std::span<std::byte> array);

}  // namespace faltung
