struct Params {
  gain_param0: f32,
  count_param1: u32,
}

@group(0) @binding(99) var<uniform> params: Params;
@group(0) @binding(0) var<storage, read> weights_slot0: array<vec2u>;
@group(0) @binding(1) var<storage, read_write> y_slot1: array<atomic<u32>>;
var<workgroup> tile: array<vec2u, 4>;

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_id) thread: vec3u, @builtin(workgroup_id) group: vec3u) {
  _ = &params;
  let v1 = group.z;
  let v4 = thread.x;
  let v5 = group.y;
  let v6 = v5 * 4u;
  let v7 = v4 + v6;
  let v8 = v7 + 1u;
  let v9 = weights_slot0[v8];
  tile[v4] = vec2u(v9.x, v9.y);
  workgroupBarrier();
  let v15 = 0u - v4;
  let v16 = v15 + 3u;
  let v17 = tile[v16];
  let v18 = params.gain_param0;
  let v21 = bitcast<f32>(v17.x);
  let v22 = unpack2x16float(v17.y).x;
  var v24 = v21;
  var v25 = v22;
  for (var v23 = 0u; (v23 < 3u); v23++) {
    let v27 = bitcast<u32>(v25);
    let v28 = bitcast<u32>(v24);
    let v29 = bitcast<u32>(v18);
    let v30 = v1 ^ v28;
    let v31 = v1 ^ v29;
    let v32 = v1 ^ v27;
    let v33 = bitcast<f32>(v31);
    let v34 = bitcast<f32>(v30);
    let v35 = bitcast<f32>(v32);
    let v36 = fma(v33, v34, v35);
    let v37 = bitcast<u32>(v36);
    let v38 = v1 ^ v37;
    let v39 = bitcast<f32>(v38);
    let v40 = v39 - 0x1.99999ap-4f;
    let v41 = bitcast<u32>(v40);
    let v42 = v1 ^ v41;
    let v43 = bitcast<f32>(v42);
    let v44 = v43;
    let v45 = v24;
    v24 = v44;
    v25 = v45;
  }
  let v47 = params.count_param1;
  let v48 = bitcast<u32>(v25);
  let v49 = i32(v7) < i32(v47);
  if v49 {
    atomicOr(&y_slot1[v7], v48);
  }
}
