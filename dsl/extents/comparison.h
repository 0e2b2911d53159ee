#pragma once

#include "faltung/source.hpp"

namespace faltung::dsl {

/// Of two integers, while a program is elaborated. It could change the program at one size alone.
struct Comparison {
  Span span;
  int64_t difference;
};

}  // namespace faltung::dsl
