// Runs one export on the files of its buffers, and returns what they then hold. See test_exports.py.
export async function runExport(faltung, device, given) {
  const [contents, formats, values] = given, manifest = JSON.parse(atob(contents["manifest.json"]));
  const files = new Map(Object.entries(contents).map(([name, text]) => [name, Uint8Array.fromBase64(text)]));
  const adapter = await navigator.gpu.requestAdapter();
  const gpu = manifest.buffers.some((b) => b.image)
    ? await adapter.requestDevice({ requiredFeatures: [...adapter.features].filter((f) => /tier|bgra/.test(f)) })
    : device;
  const program = await faltung.Program.load(gpu, files), resources = {}, readers = [];
  const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
  manifest.buffers.forEach(({ pieces, image }, number) => {
    const port = manifest.arrays.find((array) => array.buffer === number);
    if (!port) return;
    if (!image) {
      resources[port.name] = pieces.map((size, piece) => {
        const buffer = gpu.createBuffer({ size, usage }), name = `${number}.${piece}.bin`;
        gpu.queue.writeBuffer(buffer, 0, files.get(name));
        readers.push([name, size, 1, (encoder, to) => encoder.copyBufferToBuffer(buffer, to, size)]);
        return buffer;
      });
      return;
    }
    const size = [image.width, image.height, image.layers ?? 1], rows = size[1] * size[2], name = `${number}.0.bin`;
    const bytesPerRow = Math.floor(pieces[0] / rows / image.width) * image.width, rowsPerImage = image.height;
    const binding = image.format === "sampled" ? GPUTextureUsage.TEXTURE_BINDING : GPUTextureUsage.STORAGE_BINDING;
    const texture = resources[port.name] = gpu.createTexture({
      size,
      format: formats[image.format],
      usage: binding | 3,
    });
    gpu.queue.writeTexture({ texture }, files.get(name), { bytesPerRow, rowsPerImage }, size);
    const copy = (encoder, buffer, pitch) =>
      encoder.copyTextureToBuffer({ texture }, { buffer, bytesPerRow: pitch, rowsPerImage }, size);
    readers.push([name, bytesPerRow, rows, copy]);
  });
  await program.run({
    ...resources,
    ...Object.fromEntries(manifest.params.map(({ name }, i) => [name, values[i]])),
  });
  const results = {};
  for (const [name, bytes, rows, copy] of readers) {
    const pitch = Math.ceil(bytes / 256) * 256, encoder = gpu.createCommandEncoder();
    const buffer = gpu.createBuffer({
      size: pitch * rows,
      usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST,
    });
    copy(encoder, buffer, pitch);
    gpu.queue.submit([encoder.finish()]);
    await buffer.mapAsync(GPUMapMode.READ);
    results[name] = new Uint8Array(buffer.getMappedRange()).filter((_, i) => i % pitch < bytes).toBase64();
  }
  return results;
}
