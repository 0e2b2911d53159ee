"""Runs the C++ tests of exports on their WGSL, under Chromium's Tint and wgpu's naga. See export/elsewhere.h."""

import base64
import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import wgpu

FORMATS = dict(
    sampled="rgba32float",
    r32f="r32float",
    rg32f="rg32float",
    rgba32f="rgba32float",
    r16f="r16float",
    rg16f="rg16float",
    rgba16f="rgba16float",
    rgba8="rgba8unorm",
    bgra8="bgra8unorm",
    r11g11b10f="rg11b10ufloat",
    rgb10a2="rgb10a2unorm",
)


def serve_export_tests(host, folder, left_out=()):
    """The tests name each export through one pipe, and wait for the answer on another."""
    request, answer = folder / "request", folder / "answer"
    os.mkfifo(request), os.mkfifo(answer)
    (folder / "host").write_text(f'echo "$1" >{request}; said=$(cat {answer}); echo "$said"; test -z "$said"')
    tests = f"{Path(__file__).parents[2]}/build/test_export -sf=*executed*,*extents*,*images*,*folders*"
    tests += " -tce=" + ",".join(["CUDA*", "HIP*", "PTX*", "another*", "extents:?random*", *left_out])
    command = f"set -f; {tests}; status=$?; echo >{request}; exit $status"
    served = 0
    with subprocess.Popen(
        command, shell=True, env={**os.environ, "FALTUNG_WGSL_HOST": f"sh {folder}/host"}
    ) as process:
        while exported := request.read_text().strip():
            try:
                host(Path(exported), json.loads(Path(exported, "manifest.json").read_text()))
                answer.write_text("")
            except Exception as fault:
                answer.write_text(repr(fault)[:3000])
            served += 1
    assert process.returncode == 0 and served >= 20


def test_under_tint(script, served, tmp_path):
    shutil.copy(Path(__file__).with_name("host.js"), served)
    run = 'return (await import("./host.js")).runExport(faltung, device, given)'

    def host(folder, _):
        contents = {file.name: base64.b64encode(file.read_bytes()).decode() for file in folder.iterdir()}
        for name, text in script(run, [contents, FORMATS, np.fromfile(folder / "params.bin").tolist()]).items():
            (folder / name).write_bytes(base64.b64decode(text))

    # SwiftShader lacks texture-formats-tier1 and -tier2.
    serve_export_tests(host, tmp_path, ["images:?a?bloom?in?place", "*one?or?two?channels", "*packed?formats*"])


def place(device, file, image):
    """Puts a file's bytes on the device. Returns what to bind, and a function that reads them back."""
    data = file.read_bytes()
    if not image:
        buffer = device.create_buffer_with_data(data=data, usage="STORAGE|COPY_SRC")
        return dict(buffer=buffer), lambda: device.queue.read_buffer(buffer)
    size = image["width"], image["height"], image.get("layers", 1)
    usage = "COPY_SRC|COPY_DST|" + ("TEXTURE_BINDING" if image["format"] == "sampled" else "STORAGE_BINDING")
    texture = device.create_texture(size=size, format=FORMATS[image["format"]], usage=usage)
    layout = dict(bytes_per_row=len(data) // int(np.prod(size)) * size[0], rows_per_image=size[1])
    device.queue.write_texture(dict(texture=texture), data, layout, size)
    view = texture.create_view(dimension="2d-array" if "layers" in image else "2d")
    return view, lambda: device.queue.read_texture(dict(texture=texture), layout, size)


def unrolled(steps, params):
    for step in steps:
        if "repeat" not in step:
            yield step
            continue
        for _ in range(
            step["repeat"]["count"] if "count" in step["repeat"] else int(params[step["repeat"]["param"]])
        ):
            yield from unrolled(step["steps"], params)


def params_block(device, shader, params):
    block = bytearray(shader["params"]["bytes"])
    for field in shader["params"]["fields"]:
        value = np.array(field["size"] if "size" in field else params[field["param"]])
        data = value.astype(dict(i32="i4", f32="f4", f64="f8")[field["type"]]).tobytes()
        block[field["offset"] : field["offset"] + len(data)] = data
    return dict(buffer=device.create_buffer_with_data(data=block, usage="UNIFORM"))


def test_under_naga(tmp_path):
    adapter = next(a for a in wgpu.gpu.enumerate_adapters_sync() if a.info["backend_type"] == "Vulkan")
    plain = adapter.request_device_sync()
    formats = {"texture-adapter-specific-format-features", "bgra8unorm-storage"} & set(adapter.features)
    rich = adapter.request_device_sync(required_features=list(formats))

    def host(folder, manifest):
        device = rich if any("image" in buffer for buffer in manifest["buffers"]) else plain
        params, pieces = np.fromfile(folder / "params.bin"), {}
        for number, buffer in enumerate(manifest["buffers"]):
            for piece in range(len(buffer["pieces"])):
                pieces[number, piece] = place(device, folder / f"{number}.{piece}.bin", buffer.get("image"))
        modules = [
            device.create_shader_module(code=(folder / s["file"]["name"]).read_text()) for s in manifest["shaders"]
        ]
        pipelines = [
            device.create_compute_pipeline(layout="auto", compute=dict(module=module)) for module in modules
        ]
        encoder = device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        for step in unrolled(manifest["setup"] + manifest["run"], params):
            shader, pipeline = manifest["shaders"][step["shader"]], pipelines[step["shader"]]
            slots = {slot: pieces[b["buffer"], b["piece"]][0] for slot, b in enumerate(step["bindings"])}
            if shader["params"]["fields"]:
                slots[shader["params"]["binding"]] = params_block(device, shader, params)
            entries = [dict(binding=slot, resource=resource) for slot, resource in slots.items()]
            compute.set_pipeline(pipeline)
            compute.set_bind_group(
                0, device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
            )
            compute.dispatch_workgroups(*step["groups"])
        compute.end()
        device.queue.submit([encoder.finish()])
        for (number, piece), (_, read) in pieces.items():
            (folder / f"{number}.{piece}.bin").write_bytes(read())

    serve_export_tests(host, tmp_path)
