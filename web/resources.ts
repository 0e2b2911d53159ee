// Fits a page's buffers and textures to a program's arrays.
import { type Buffer, FaltungError, type Image, type Port } from "./manifest.js";

/**
 * Where the page keeps an input, const or output. A buffer has the usage STORAGE. An array that is too large for one
 * binding lies in one buffer, or in one for each of its pieces. A view is taken on trust, and a texture is checked.
 */
export type Resource = GPUBuffer | GPUBufferBinding | GPUBuffer[] | GPUTexture | GPUTextureView;

/** The bits of GPUBufferUsage and GPUTextureUsage, for which TypeScript has no names. */
export const bufferUsage = { mapRead: 1, copyFrom: 4, copyTo: 8, uniform: 64, storage: 128 };
const textureUsage = { sampled: 4, storage: 8 };

/** By Faltung's name: WebGPU's, and the feature that a storage texture of that format needs. */
const formats: Record<string, [GPUTextureFormat, string?]> = {
  r32f: ["r32float"],
  rg32f: ["rg32float"],
  rgba32f: ["rgba32float"],
  rgba16f: ["rgba16float"],
  rgba8: ["rgba8unorm"],
  bgra8: ["bgra8unorm", "bgra8unorm-storage"],
  r16f: ["r16float", "texture-formats-tier1"],
  rg16f: ["rg16float", "texture-formats-tier1"],
  r11g11b10f: ["rg11b10ufloat", "texture-formats-tier1"],
  rgb10a2: ["rgb10a2unorm", "texture-formats-tier1"],
};

/** Nothing for a sampled texture, which may have any. */
export function textureFormatOf(image: Image): GPUTextureFormat | undefined {
  return formats[image.format]?.[0];
}

export function requireFeatures(device: GPUDevice, buffers: Buffer[]): void {
  for (const { name, image } of buffers) {
    const feature = image && formats[image.format]?.[1];
    if (!feature || device.features.has(feature)) continue;
    throw new FaltungError(
      `'${name}' is a ${image.format} image, for which the device needs the feature ${feature}`,
    );
  }
}

export function isResource(value: unknown): value is Resource {
  const first = Array.isArray(value) ? value[0] : ArrayBuffer.isView(value) ? null : Object(value).buffer ?? value;
  return first instanceof GPUBuffer || value instanceof GPUTexture || value instanceof GPUTextureView;
}

export function cannotBind(name: string, reason: string): FaltungError {
  return new FaltungError(`cannot bind '${name}': ${reason}`);
}

/** An image's width, height and layers. */
function texelsOf(shape: number[]): number[] {
  return shape.length === 4 ? [shape[2], shape[1], shape[0]] : [shape[1], shape[0], 1];
}

/** As much of the shape of an array as its texture tells. */
export function shapeIn(port: Port, { width, height, depthOrArrayLayers }: GPUTexture): number[] {
  return port.shape.length === 4 ? [depthOrArrayLayers, height, width] : [height, width];
}

function wrongTexels(port: Port, texture: GPUTexture): FaltungError {
  const given = [texture.width, texture.height, texture.depthOrArrayLayers].join(" x ");
  return cannotBind(port.name, `it is ${texelsOf(port.shape).join(" x ")} texels, and its texture ${given}`);
}

/** An array that follows the extents takes the top left part of a texture that is large enough. */
export function requireRoom(port: Port, resource: Resource): void {
  if (!(resource instanceof GPUTexture)) return;
  if (shapeIn(port, resource).some((size, axis) => size < port.shape[axis])) throw wrongTexels(port, resource);
}

function viewOf(port: Port, resource: Resource, image: Image): GPUTextureView {
  const { name } = port;
  if (resource instanceof GPUTextureView) return resource;
  if (!(resource instanceof GPUTexture)) throw cannotBind(name, "it is an image, and needs a GPUTexture or a view");
  const exact = shapeIn(port, resource).every((size, axis) => size === port.shape[axis]);
  if (!(exact || port.dimensions) || (!image.layers && resource.depthOrArrayLayers > 1)) {
    throw wrongTexels(port, resource);
  }
  const format = textureFormatOf(image);
  if (format && resource.format !== format) {
    throw cannotBind(name, `it is ${format}, and its texture ${resource.format}`);
  }
  if (!(resource.usage & (format ? textureUsage.storage : textureUsage.sampled))) {
    throw cannotBind(name, `its texture lacks the usage ${format ? "STORAGE_BINDING" : "TEXTURE_BINDING"}`);
  }
  return resource.createView({
    dimension: image.layers ? "2d-array" : "2d",
    aspect: resource.format.startsWith("depth") ? "depth-only" : "all",
    mipLevelCount: 1,
  });
}

function carve(name: string, range: GPUBufferBinding, start: number, size: number): GPUBufferBinding {
  const { buffer, offset = 0 } = range;
  const room = range.size ?? buffer.size - offset;
  if (start + size > room) throw cannotBind(name, `it needs ${start + size} bytes, and its buffer has ${room}`);
  if (!(buffer.usage & bufferUsage.storage)) throw cannotBind(name, "its buffer lacks the usage STORAGE");
  return { buffer, offset: offset + start, size };
}

/** What to bind for each piece of the manifest's buffer. */
export function piecesIn(port: Port, resource: Resource, { pieces, image }: Buffer): GPUBindingResource[] {
  const { name } = port;
  if (!isResource(resource)) throw cannotBind(name, "it is neither a buffer nor a texture of the device");
  if (image) return [viewOf(port, resource, image)];
  if (resource instanceof GPUTexture || resource instanceof GPUTextureView) {
    throw cannotBind(name, "it lies in a buffer; to bind a texture, compile it as an image");
  }
  if (Array.isArray(resource)) {
    if (resource.length !== pieces.length) {
      throw cannotBind(name, `it has ${pieces.length} pieces, not ${resource.length}`);
    }
    return pieces.map((size, piece) => carve(name, { buffer: resource[piece] }, 0, size));
  }
  const range = resource instanceof GPUBuffer ? { buffer: resource } : resource;
  let end = 0;
  return pieces.map((size) => carve(name, range, (end += size) - size, size));
}
