// Cuts a run into chunks along one axis. Pipeline::split and Pipeline::chunk state the contracts.
#pragma once

#include "dsl/dsl.h"
#include "faltung/faltung.hpp"

namespace faltung {

Split find_split(const dsl::Module& module, const Sizes& sizes, std::string_view array, int axis);
Stretch find_chunk(const dsl::Module& module, const Sizes& sizes, const Split& split, Stretch wanted);

}  // namespace faltung
