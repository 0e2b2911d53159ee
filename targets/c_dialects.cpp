#include "targets/c_dialects.h"

namespace faltung {

// It includes no header, so that NVRTC needs no toolkit. Shared memory is dynamic, as all beyond 48 KiB must be.
constexpr Dialect cuda_dialect{
    .long_type = "long long",
    .long_suffix = "ull",
    .float_suffix = "f",
    .kernel = "extern \"C\" __global__ void __launch_bounds__({1}) {0}",
    .function = "static __device__ inline",
    .slot = "{}* __restrict__ {}",
    .shared = "extern __shared__ {0} tile[];",
    .thread = "threadIdx.x",
    .group = "blockIdx.{0}",
    .barrier = "__syncthreads();",
    .slot_barrier = "__syncthreads();",
    .vector = "make_{}({})",
    .atomic_and = "atomicAnd",
    .atomic_or = "atomicOr",
    .atomic_max = "atomicMax",
    .atomic_add = "atomicAdd",
    .as_float = "__uint_as_float",
    .as_word = "__float_as_uint",
    .as_double = "__longlong_as_double",
    .as_long = "__double_as_longlong",
    .unhalf =
        "  float value;\n"
        "  asm(\"cvt.f32.f16 %0, %1;\" : \"=f\"(value) : \"h\"((unsigned short)bits));\n"
        "  return value;\n",
    .exact = "  return __{2}{1}_rn(a, b);\n",
};

constexpr Dialect hip_dialect = [] {
  Dialect hip = cuda_dialect;
  hip.header = "#ifndef __HIPCC_RTC__\n#include <hip/hip_runtime.h>\n#endif\n";
  hip.unhalf = "  return __builtin_bit_cast(_Float16, (unsigned short)bits);\n";
  // HIP's own __fadd_rn is a plain sum, which the compiler fuses.
  hip.exact = "#pragma clang fp contract(off)\n  return a {0} b;\n";
  return hip;
}();

constexpr Dialect opencl_dialect{
    .f64_header = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n",
    .long_type = "long",
    .long_suffix = "ul",
    .kernel = "__kernel __attribute__((reqd_work_group_size({1}, 1, 1))) void {0}",
    .function = "static inline",
    .slot = "__global {}* restrict {}",
    .shared = "__local {0} tile[{1}];",
    .thread = "get_local_id(0)",
    .group = "get_group_id({1})",
    .barrier = "barrier(CLK_LOCAL_MEM_FENCE);",
    .slot_barrier = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
    .vector = "({})({})",
    .atomic_and = "atomic_and",
    .atomic_or = "atomic_or",
    .atomic_max = "atomic_max",
    .atomic_add = "atomic_add",
    .as_float = "as_float",
    .as_word = "as_uint",
    .as_double = "as_double",
    .as_long = "as_long",
    .unhalf = "  const ushort low = (ushort)bits;\n  return vload_half(0, (const __private half*)&low);\n",
    .exact = "#pragma OPENCL FP_CONTRACT OFF\n  return a {0} b;\n",
    .image = "{}_only image2d_{}t {}",
    .load_texel = "as_uint4(read_imagef({}, {}))",
    .store_texel = "write_imagef({}, {}, as_float4({}));",
};

}  // namespace faltung
