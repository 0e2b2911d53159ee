import gzip
import json

import numpy as np
import pytest

FILTER = "input x: f32[N]\nconst k: f32[K]\nparam gain = 1\noutput y = gain * convolve(x, k)"


def test_the_compiler_is_under_one_and_a_half_megabytes_compressed(served):
    assert len(gzip.compress((served / "faltung-wasm.wasm").read_bytes())) < 1_500_000


def test_compiles_and_runs_arrays_on_the_host(script):
    x, k = np.random.default_rng(0).uniform(-1, 1, (2, 700)).astype(np.float32)
    y = script(
        """const [source, x, k] = given;
        const filter = await faltung.compile(device, source, {sizes: {N: x.length, K: k.length}});
        return [...(await filter.run({x: new Float32Array(x), k: new Float32Array(k), gain: 2})).y];""",
        [FILTER, x.tolist(), k.tolist()],
    )
    want = 2 * np.convolve(x.astype(float), k)
    assert np.linalg.norm(y - want) < 1e-6 * np.linalg.norm(want)


@pytest.mark.parametrize(
    "lesson, sizes",
    [
        ("03_bloom", dict(H=1080, W=1920, C=3, K=65)),
        ("01_diffraction", dict(H=3001, W=2003)),
        ("12_hologram", dict(H=96, W=64)),
    ],
)
def test_the_compiler_writes_the_bytes_that_the_tool_does(script, tool, served, tmp_path, lesson, sizes):
    words = [f"{name}={size}" for name, size in sizes.items()]
    tool("export", f"examples/{lesson}.fal", *words, "--target", "wgsl", "-o", tmp_path)
    manifest = script(
        """const {files} = (await faltung.Compiler.load()).compile(given[0], {sizes: given[1]});
        return new TextDecoder().decode(files.get("manifest.json"));""",
        [(served / f"playground/lessons/{lesson}.fal").read_text(), sizes],
    )
    assert json.loads(manifest) == json.loads((tmp_path / "manifest.json").read_text())  # It has the checksums.


def test_runs_an_exported_folder_without_fetching_the_compiler(script, page, tool, served):
    (served / "filter.fal").write_text(FILTER)
    tool("export", served / "filter.fal", "N=4", "K=2", "--target", "wgsl", "-o", served / "filter")
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    run = """const filter = await faltung.Program.fetch(device, given);
        return [...(await filter.run({x: Float32Array.of(1, 2, 3, 4), k: Float32Array.of(1, 1)})).y];"""
    assert script(run, "filter") == [1, 3, 5, 7, 4]
    assert fetched and not any("wasm" in address for address in fetched)

    tool("export", served / "filter.fal", "N=4", "K=2", "--target", "wgsl", "-o", served / "damaged")
    (served / "damaged/kernel0.wgsl").write_text("")
    tool("export", served / "filter.fal", "N=4", "K=2", "--target", "spirv", "-o", served / "other")
    for folder, message in [("damaged", "kernel0.wgsl is damaged"), ("other", "holds spirv"), ("none", "says 404")]:
        with pytest.raises(Exception, match=message):
            script(run, folder)


def test_one_encoder_holds_runs_with_different_params_on_the_pages_buffers(script):
    results = script(
        """const filter = await faltung.compile(device, given, {shapes: {x: [4], k: [1]}});
        const buffer = device.createBuffer({size: 1024, usage: GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_DST});
        device.queue.writeBuffer(buffer, 256, Float32Array.of(1, 2, 3, 4));
        const [k, y, z] = [filter.createBuffers("k", Float32Array.of(10)), filter.createBuffers("y"),
            filter.createBuffers("y")];
        const first = filter.bind({x: {buffer, offset: 256}, k, y}), encoder = device.createCommandEncoder();
        first.recordSetup(encoder);
        first.record(encoder, {gain: 2});
        first.with({x: y, y: z}).record(encoder, {gain: -1});
        device.queue.submit([encoder.finish()]);
        return [[...await filter.read("y", y)], [...await filter.read("y", z)]];""",
        FILTER,
    )
    assert results == [[20, 40, 60, 80], [-200, -400, -600, -800]]


def test_one_program_filters_clips_of_any_length(script):
    rng = np.random.default_rng(0)
    k, clips = rng.uniform(-1, 1, 9).astype("f4"), [rng.uniform(-1, 1, n).astype("f4") for n in (1, 301, 700)]
    *results, shape, too_long = script(
        """const [source, k, clips] = given;
        const filter = await faltung.compile(device, source, {sizes: {K: 9}, upTo: {N: 700}});
        const run = async (x) => [...(await filter.run({x: new Float32Array(x), k: new Float32Array(k)})).y];
        return [...await Promise.all(clips.map(run)), filter.shapeOf("y", {N: 5}),
            await run(701).catch((e) => e.message)];""",
        [FILTER, k.tolist(), [x.tolist() for x in clips]],
    )
    for x, y in zip(clips, results, strict=True):
        np.testing.assert_allclose(y, np.convolve(x.astype(float), k), atol=1e-5)
    assert shape == [13]
    assert too_long == "the extent 'N' takes a whole number from 1 to 700, not 701"


def test_an_exported_folder_follows_a_textures_size(script, tool, served):
    (served / "twice.fal").write_text("input x: f32[H, W]\noutput y = 2 * x")
    words = "--up-to H=8 W=16 --image x=sampled --target wgsl -o".split()
    tool("export", served / "twice.fal", *words, served / "twice")
    whole, part, *messages = script(
        """const twice = await faltung.Program.fetch(device, "twice");
        const usage = GPUTextureUsage.TEXTURE_BINDING | GPUTextureUsage.COPY_DST;
        const x = device.createTexture({size: [3, 2], format: "r32float", usage}), y = twice.createBuffers("y");
        device.queue.writeTexture({texture: x}, Float32Array.of(1, 2, 3, 4, 5, 6), {bytesPerRow: 12}, [3, 2]);
        const recorder = twice.bind({x, y});
        const record = async (extents) => {
            const encoder = device.createCommandEncoder();
            recorder.recordSetup(encoder);
            recorder.record(encoder, extents);
            device.queue.submit([encoder.finish()]);
            return [...await twice.read("y", y, extents)];
        };
        return [[...(await twice.run({x})).y], await record({H: 2, W: 2}),
            await record({H: 2}).catch((e) => e.message), await record({H: 3, W: 3}).catch((e) => e.message)];"""
    )
    assert (whole, part) == ([2, 4, 6, 8, 10, 12], [2, 4, 8, 10])
    assert messages == [
        "nothing gives the extent 'W'",
        "cannot bind 'x': it is 3 x 3 x 1 texels, and its texture 3 x 2 x 1",
    ]


def test_reads_srgb_and_depth_render_targets(script):
    y = script(
        """const source = `input colour: f32[2, 3, 3]
                           input depth: f32[2, 3]
                           output y = colour + depth[:, :, None]`;
        const program = await faltung.compile(device, source, {images: {colour: "sampled", depth: "sampled"}});
        const usage =
            GPUTextureUsage.TEXTURE_BINDING | GPUTextureUsage.RENDER_ATTACHMENT | GPUTextureUsage.COPY_DST;
        const colour = device.createTexture({size: [3, 2], format: "bgra8unorm-srgb", usage});
        device.queue.writeTexture({texture: colour}, new Uint32Array(6).fill(0xFF8000FF), {bytesPerRow: 12},
            [3, 2]);
        const depth = device.createTexture({size: [3, 2], format: "depth24plus-stencil8",
            usage: usage & ~GPUTextureUsage.COPY_DST});
        const encoder = device.createCommandEncoder();
        const clear = {depthClearValue: 0.25, depthLoadOp: "clear", depthStoreOp: "store",
            stencilLoadOp: "clear", stencilStoreOp: "store"};
        encoder.beginRenderPass({colorAttachments: [], depthStencilAttachment: {view: depth.createView(),
            ...clear}}).end();
        device.queue.submit([encoder.finish()]);
        return [...(await program.run({colour, depth})).y];"""
    )
    linear = ((128 / 255 + 0.055) / 1.055) ** 2.4
    assert np.allclose(np.reshape(y, (6, 3)), [0.25 + linear, 0.25, 1.25], atol=2e-3)


def test_refuses_what_would_give_a_wrong_result(script):
    messages = script(
        """const filter = await faltung.compile(device, given, {sizes: {N: 4, K: 1}});
        const copy = (images) => faltung.compile(device, "input x: f32[2, 3]\\noutput y = x", {images});
        const x = new Float32Array(4), k = new Float32Array(1), [buffer] = filter.createBuffers("x");
        const small = device.createTexture({size: [2, 3], format: "r32float",
            usage: GPUTextureUsage.TEXTURE_BINDING});
        const attempts = [
            () => filter.run({x}),
            () => filter.run({x: new Float64Array(4), k}),
            () => filter.run({x: new Float32Array(5), k}),
            () => filter.run({x, k, gian: 2}),
            () => filter.run({x: buffer, k, y: buffer}),
            () => filter.run({x: {buffer, offset: 4}, k}),
            async () => (await copy({x: "sampled"})).run({x: small}),
            () => copy({y: "r11g11b10f"}),
            () => faltung.compile(device, given, {sizes: {N: 2.5, K: 1}}),
            () => faltung.compile(device, "input x: f64[8]\\noutput y = fft(x)"),
        ];
        const messages = [];
        for (const attempt of attempts) messages.push(await attempt().then(() => "",
            (e) => e instanceof faltung.FaltungError && e.message));
        return messages;""",
        FILTER,
    )
    assert messages[:-1] == [
        "nothing is given for 'k'",
        "cannot bind 'x': it is f32[4], so it takes a Float32Array of 4",
        "cannot bind 'x': it is f32[4], so it takes a Float32Array of 4",
        "the program has no param 'gian'",
        "cannot bind 'y': it is written, and overlaps 'x'",
        "cannot bind 'x': it needs 16 bytes, and its buffer has 12",
        "cannot bind 'x': it is 3 x 2 x 1 texels, and its texture 2 x 3 x 1",
        "'y' is a r11g11b10f image, for which the device needs the feature texture-formats-tier1",
        "'N' takes whole numbers",
    ]
    assert "which has no f64" in messages[-1]


def test_a_deeply_nested_program_is_refused_and_the_compiler_goes_on(script):
    message, plan = script(
        """const compiler = await faltung.Compiler.load();
        const nested = (depth) => `input x: f32[4]\\noutput y = ${"sin(".repeat(depth)}x${")".repeat(depth)}`;
        try { compiler.compile(nested(50000)); }
        catch (e) { return [e.name, compiler.compile(nested(60)).plan]; }"""
    )
    assert message == "CompileError" and "sin" in plan
