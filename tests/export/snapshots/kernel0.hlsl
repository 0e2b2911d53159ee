RWByteAddressBuffer weights_slot0 : register(u0, space0);
RWByteAddressBuffer y_slot1 : register(u1, space0);
cbuffer Params : register(b0, space0)
{
    float params_gain_param0 : packoffset(c0);
    uint params_count_param1 : packoffset(c0.y);
};


static uint3 gl_WorkGroupID;
static uint3 gl_LocalInvocationID;
struct SPIRV_Cross_Input
{
    uint3 gl_WorkGroupID : SV_GroupID;
    uint3 gl_LocalInvocationID : SV_GroupThreadID;
};

groupshared uint2 tile[4];

uint spvPackHalf2x16(float2 value)
{
    uint2 Packed = f32tof16(value);
    return Packed.x | (Packed.y << 16);
}

float2 spvUnpackHalf2x16(uint value)
{
    return f16tof32(uint2(value & 0xffff, value >> 16));
}

float exact_fma_f32(float a, float b, float c)
{
    precise float result = mad(a, b, c);
    return result;
}

float exact_sub_f32(float a, float b)
{
    precise float result = a - b;
    return result;
}

void comp_main()
{
    uint _38 = gl_LocalInvocationID.x + (gl_WorkGroupID.y * 4u);
    tile[gl_LocalInvocationID.x] = uint2(weights_slot0.Load2((_38 + 1u) * 8 + 0));
    GroupMemoryBarrierWithGroupSync();
    uint _50 = (-gl_LocalInvocationID.x) + 3u;
    float _58 = asfloat(tile[_50].x);
    float _67_copy;
    float _68;
    _68 = spvUnpackHalf2x16(tile[_50].y).x;
    float _86;
    uint _66 = 0u;
    float _67 = _58;
    [loop]
    for (; _66 < 3u; _66++, _67_copy = _67, _67 = _86, _68 = _67_copy)
    {
        _86 = exact_sub_f32(exact_fma_f32(params_gain_param0, _67, _68), 0.100000001490116119384765625f);
    }
    if (int(_38) < int(params_count_param1))
    {
        uint _95;
        y_slot1.InterlockedOr(_38 * 4 + 0, asuint(_68), _95);
    }
}

[numthreads(4, 1, 1)]
void main(SPIRV_Cross_Input stage_input)
{
    gl_WorkGroupID = stage_input.gl_WorkGroupID;
    gl_LocalInvocationID = stage_input.gl_LocalInvocationID;
    comp_main();
}
