// Exact 8-bit dot products on any processor. The relaxed instruction is defined only while its
// second operand is from 0 to 127, so what it does with the other bytes is probed, not assumed.
#pragma once

#include <stdbool.h>

typedef enum DotScheme {
  DOT_UNSIGNED, // Signed weights times unsigned inputs: x86 with VNNI.
  DOT_SIGNED,   // Signed times signed: Arm with its dot product.
  DOT_WIDE,     // The instruction saturates or is missing: unsigned inputs are widened to 16 bits.
} DotScheme;

DotScheme dot_scheme(void);

// What to xor into each input byte, to give it the signedness that `scheme` takes.
static inline unsigned dot_flip(DotScheme scheme, bool is_signed) {
  return is_signed == (scheme == DOT_SIGNED) ? 0 : 0x80;
}

// What that does to an input's value, and so must be done to its zero point.
static inline int dot_shift(DotScheme scheme, bool is_signed) {
  return !dot_flip(scheme, is_signed) ? 0 : is_signed ? 128 : -128;
}
