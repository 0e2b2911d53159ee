// Division by a constant as a product. NVIDIA's driver 580 must not see the division: if it is short of registers
// and computes a quotient and a remainder again, it can take the remainder from the quotient instead of the
// dividend.
#pragma once

#include <map>

#include "compiler/scalar.h"

namespace faltung {

/// For x of so many bits, x / divisor is ((x + increments) * factor) >> shift. The factor has as many bits. The
/// largest x may be taken as one less if it is to be incremented.
struct Reciprocal {
  int bits;
  uint32_t factor;
  bool increments;
  int shift;
};

/// For 16 or 32 bits, and a divisor that has no more and is no power of two.
Reciprocal reciprocal_of(uint32_t divisor, int bits);

/// By value, for each UDiv and URem of an I32 by a constant, with the fewer bits where they are known to do.
std::map<int, Reciprocal> reciprocals_in(const scalar::Code& code);

}  // namespace faltung
