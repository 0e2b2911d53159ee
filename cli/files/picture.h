// Fits pictures to a program's arrays, and its results to pictures.
#pragma once

#include "cli/files/convert.h"

namespace faltung::cli {

/// Shapes a picture for an array of `rank` axes whose last has `channels`, if that is known. Grey fits two axes.
/// Returns the alpha channel if it had to go. A picture that cannot fit is left as it is.
std::optional<FileArray> fit_picture(FileArray& picture, size_t rank, std::optional<int64_t> channels);

/// Why such an array cannot be a picture, if it cannot.
std::optional<std::string> why_no_picture(Storage storage, const Shape& shape);

/// Floats and booleans are scaled from 0..1, to 16 bits if `deep` and else to 8. Integers keep their counts.
FileArray to_picture(const FileArray& array, bool deep, Losses& losses);

/// Adds the channel to a picture that has its size and no alpha yet. Returns whether it did.
bool attach_alpha(FileArray& picture, const FileArray& alpha);

}  // namespace faltung::cli
