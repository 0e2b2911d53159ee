#version 450
#if defined(GL_EXT_control_flow_attributes)
#extension GL_EXT_control_flow_attributes : require
#define SPIRV_CROSS_FLATTEN [[flatten]]
#define SPIRV_CROSS_BRANCH [[dont_flatten]]
#define SPIRV_CROSS_UNROLL [[unroll]]
#define SPIRV_CROSS_LOOP [[dont_unroll]]
#else
#define SPIRV_CROSS_FLATTEN
#define SPIRV_CROSS_BRANCH
#define SPIRV_CROSS_UNROLL
#define SPIRV_CROSS_LOOP
#endif
layout(local_size_x = 4, local_size_y = 1, local_size_z = 1) in;

layout(binding = 0, std430) restrict readonly buffer weights_Slot0
{
    uvec2 words[];
} weights_slot0;

layout(binding = 1, std430) restrict buffer y_Slot1
{
    uint words[];
} y_slot1;

#ifdef VULKAN
layout(push_constant)
#else
layout(binding = 0, std140)
#endif
uniform Params
{
    float gain_param0;
    uint count_param1;
} params;

shared uvec2 tile[4];

float exact_fma_f32(float a, float b, float c)
{
    precise float result = fma(a, b, c);
    return result;
}

float exact_sub_f32(float a, float b)
{
    precise float result = a - b;
    return result;
}

void main()
{
    uint _38 = gl_LocalInvocationID.x + (gl_WorkGroupID.y * 4u);
    tile[gl_LocalInvocationID.x] = uvec2(weights_slot0.words[_38 + 1u]);
    barrier();
    uint _50 = (-gl_LocalInvocationID.x) + 3u;
    float _58 = uintBitsToFloat(tile[_50].x);
    float _67_copy;
    float _68;
    _68 = unpackHalf2x16(tile[_50].y).x;
    float _86;
    uint _66 = 0u;
    float _67 = _58;
    SPIRV_CROSS_LOOP
    for (; _66 < 3u; _66++, _67_copy = _67, _67 = _86, _68 = _67_copy)
    {
        _86 = exact_sub_f32(exact_fma_f32(params.gain_param0, _67, _68), 0.100000001490116119384765625);
    }
    if (int(_38) < int(params.count_param1))
    {
        uint _95 = atomicOr(y_slot1.words[_38], floatBitsToUint(_68));
    }
}

