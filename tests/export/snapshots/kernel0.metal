#if __METAL_VERSION__ >= 320
#pragma METAL fp math_mode(safe)
#elif defined(__FAST_MATH__)
#error "Fast math breaks this kernel: compile with -fno-fast-math, or with fastMathEnabled = NO."
#endif
#pragma STDC FP_CONTRACT ON

#pragma clang diagnostic ignored "-Wmissing-prototypes"
#pragma clang diagnostic ignored "-Wunused-variable"

#include <metal_stdlib>
#include <simd/simd.h>
#include <metal_atomic>

using namespace metal;

struct weights_Slot0
{
    uint2 words[1];
};

struct y_Slot1
{
    uint words[1];
};

struct Params
{
    float gain_param0;
    uint count_param1;
};

static inline __attribute__((always_inline))
float exact_fma_f32(float a, float b, float c)
{
    return fma(a, b, c);
}

static inline __attribute__((always_inline))
float exact_sub_f32(float a, float b)
{
    return a - b;
}

[[max_total_threads_per_threadgroup(4)]]
kernel void kernel0(const device weights_Slot0& __restrict weights_slot0 [[buffer(0)]], device y_Slot1& __restrict y_slot1 [[buffer(1)]], constant Params& params [[buffer(30)]], uint3 gl_LocalInvocationID [[thread_position_in_threadgroup]], uint3 gl_WorkGroupID [[threadgroup_position_in_grid]])
{
    threadgroup uint2 tile[4];
    uint _38 = gl_LocalInvocationID.x + (gl_WorkGroupID.y * 4u);
    tile[gl_LocalInvocationID.x] = uint2(weights_slot0.words[_38 + 1u]);
    threadgroup_barrier(mem_flags::mem_threadgroup);
    uint _50 = (-gl_LocalInvocationID.x) + 3u;
    float _58 = as_type<float>(tile[_50].x);
    float _67_copy;
    float _68;
    _68 = float2(as_type<half2>(tile[_50].y)).x;
    float _86;
    uint _66 = 0u;
    float _67 = _58;
    for (; _66 < 3u; _66++, _67_copy = _67, _67 = _86, _68 = _67_copy)
    {
        _86 = exact_sub_f32(exact_fma_f32(params.gain_param0, _67, _68), 0.100000001490116119384765625);
    }
    if (int(_38) < int(params.count_param1))
    {
        uint _95 = atomic_fetch_or_explicit((device atomic_uint*)&y_slot1.words[_38], as_type<uint>(_68), memory_order_relaxed);
    }
}

