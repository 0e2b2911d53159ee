// Arrays whose leading axes or storage come from their data: `f32[..., N]` and `real[N]`.
//
// What the data says is kept among the sizes, so that whatever is remembered by sizes is remembered by that too.
//   x.type   The number of x's Storage.
//   x.rank   How many leading axes it has.
//   ...k     The extent of the k-th leading axis from the right, in the first array that has one and all that
//   agree, x.k      and in an array that does not agree. So chunks of a batch axis cut all the arrays that share
//   it.
#pragma once

#include "dsl/dsl.h"

namespace faltung::dsl {

using Sizes = std::map<std::string, int64_t>;

/// `H.least` makes the size H an extent: see extents/extents.h.
constexpr std::string_view least_suffix = ".least";

bool is_hidden_size(const Module& module, std::string_view name);

/// These throw an Error if the array cannot take such data.
void note_storage(const Module& module, const Declaration& array, Storage storage, Sizes& sizes);
void note_leading_axes(const Module& module, const Declaration& array, const Shape& shape, Sizes& sizes);
/// Returns the names of their extents, and leaves those unbound.
std::vector<std::string> suppose_leading_axes(const Declaration& array, int count, Sizes& sizes);

/// With the storage that the sizes give it, and the names of hidden sizes in place of "...".
Declaration specialised(Declaration array, const Sizes& sizes);

/// As the source has it: "real[..., N]".
std::string type_text(const Declaration& array);

}  // namespace faltung::dsl
