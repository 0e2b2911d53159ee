// All that differs between CUDA, HIP and OpenCL C.
#pragma once

#include <string_view>

namespace faltung {

/// Each member is source text, or a format for it with the arguments that its comment lists.
struct Dialect {
  std::string_view header;
  std::string_view f64_header;
  std::string_view long_type;  ///< Has 64 bits.
  std::string_view long_suffix;
  std::string_view float_suffix;  ///< Of a function such as sqrt, in single precision.

  std::string_view kernel;    ///< (name, threads)
  std::string_view function;  ///< Stands before a helper.
  std::string_view slot;      ///< (type, name)
  std::string_view shared;    ///< (type, count)
  std::string_view thread;
  std::string_view group;  ///< (axis as a letter, axis as a number)
  std::string_view barrier;
  std::string_view slot_barrier;  ///< Orders the slots as well as shared memory.

  std::string_view vector;  ///< (type, words)
  std::string_view atomic_and;
  std::string_view atomic_or;
  std::string_view atomic_max;
  std::string_view atomic_add;
  std::string_view as_float;
  std::string_view as_word;
  std::string_view as_double;
  std::string_view as_long;
  std::string_view unhalf;  ///< The body of a function of `bits`.
  /// The body of a function of `a` and `b` that the compiler may not fuse with its neighbours:
  /// (operator, "add", "sub" or "mul", "f" or "d").
  std::string_view exact;

  // Empty in a language whose images are not used.
  std::string_view image;        ///< ("read" or "write", "" or "array_", name)
  std::string_view load_texel;   ///< (name, texel)
  std::string_view store_texel;  ///< (name, texel, words)
};

extern const Dialect cuda_dialect;
extern const Dialect hip_dialect;
extern const Dialect opencl_dialect;

}  // namespace faltung
