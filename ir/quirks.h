// What a driver's compiler gets wrong. Each quirk switches on a pass of passes/lower/workarounds/, or steers
// lowering.
#pragma once

namespace faltung {

/// The defaults are those of NVIDIA's driver 580. Their workarounds cost other drivers nothing.
struct Quirks {
  /// Short of registers, it computes (thread + c) / d again in place, and then takes the remainder from the
  /// quotient instead of the dividend. `divide_by_reciprocals` avoids that, and is faster too.
  bool miscompiles_division = true;
  /// It gets a widened integer times the constant 2^31 wrong, and some 64-bit remainders by constants. See
  /// `hide_wide_constants`.
  bool miscompiles_wide_constants = true;
  /// It keeps an address or a loaded value in registers for as long as it can see another use of it, so lowering
  /// disguises those of stores and of an inverse's twiddles.
  bool hoards_registers = true;
  /// It may ignore `precise` and NoContraction, or assume that values are finite. See `shield_floats`.
  bool fast_math = false;
  /// FXC refuses to mask the bits of a choice between magnitudes. See `mask_magnitudes`.
  bool rejects_bits_of_abs = false;
  /// Asked to preserve NaNs, NVIDIA's Vulkan driver spends an instruction on each negated operand of an Fma, which
  /// costs a transform up to a fifth of its speed. See `subtract_products`.
  bool spends_on_negation = false;
  /// It has no atomic sum of floats that we use, so `expand_scatters` adds in fixed point.
  bool lacks_float_atomics = true;
  /// A workgroup cannot wait for another that has started, so `form_rings` leaves kernels apart.
  bool lacks_waiting = true;

  bool operator==(const Quirks&) const = default;
};

}  // namespace faltung
