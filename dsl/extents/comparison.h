#pragma once

#include "faltung/source.hpp"

namespace faltung::dsl {

/// A number that could change the program at one size alone. It must follow the pattern, and keep its sign.
struct Comparison {
  Span span;
  int64_t difference;
};

}  // namespace faltung::dsl
