// Moves arrays between the host and a device's buffers.
import { FaltungError, type Port } from "./manifest.js";
import { bufferUsage, cannotBind } from "./resources.js";

/** By element type. A complex element is two numbers, and an f16 or a bf16 is its bits. */
const arrayTypes = {
  bool: Uint8Array,
  u8: Uint8Array,
  i8: Int8Array,
  u16: Uint16Array,
  i16: Int16Array,
  f16: Uint16Array,
  bf16: Uint16Array,
  i32: Int32Array,
  i64: BigInt64Array,
  f32: Float32Array,
  c64: Float32Array,
};

/** Dense, and in C order. */
export type HostArray = InstanceType<(typeof arrayTypes)[keyof typeof arrayTypes]>;

function lengthOf({ name, type, shape, strides, offset }: Port): number {
  let count = 1;
  for (let axis = shape.length; axis-- > 0; count *= shape[axis]) {
    if (offset > 0 || (shape[axis] > 1 && strides[axis] !== count)) {
      throw cannotBind(name, "it has strides or an offset of its own, so give it in a GPUBuffer");
    }
  }
  return type === "c64" ? 2 * count : count;
}

/** Storage buffers of those sizes, through which `bytes` run on from one to the next. */
export function createPieces(device: GPUDevice, sizes: number[], bytes?: Uint8Array): GPUBuffer[] {
  const usage = bufferUsage.storage | bufferUsage.copyFrom | bufferUsage.copyTo;
  let end = 0;
  return sizes.map((size) => {
    const buffer = device.createBuffer({ size, usage, mappedAtCreation: Boolean(bytes) });
    if (bytes) new Uint8Array(buffer.getMappedRange()).set(bytes.subarray(end, end += size));
    buffer.unmap();
    return buffer;
  });
}

/** The bytes of an array that has the port's type and size. */
export function bytesOf(port: Port, array: unknown): Uint8Array {
  const type = arrayTypes[port.type as keyof typeof arrayTypes];
  const length = lengthOf(port);
  // An ImageData's pixels and a Float16Array have the same bits.
  const other = port.type === "u8" ? Uint8ClampedArray : port.type === "f16" ? globalThis.Float16Array : undefined;
  if (!(array instanceof type || (other && array instanceof other)) || array.length !== length) {
    throw cannotBind(
      port.name,
      `it is ${port.type}[${port.shape.join(", ")}], so it takes a ${type.name} of ${length}`,
    );
  }
  return new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
}

/** Waits for all that has been submitted. The pieces have the usage COPY_SRC. */
export async function download(device: GPUDevice, port: Port, pieces: GPUBuffer[]): Promise<HostArray> {
  const array = new arrayTypes[port.type as keyof typeof arrayTypes](lengthOf(port));
  const bytes = new Uint8Array(array.buffer);
  const encoder = device.createCommandEncoder();
  const copies = pieces.map((piece) => {
    const copy = device.createBuffer({ size: piece.size, usage: bufferUsage.mapRead | bufferUsage.copyTo });
    encoder.copyBufferToBuffer(piece, 0, copy, 0, piece.size);
    return copy;
  });
  device.queue.submit([encoder.finish()]);
  let done = 0;
  for (const copy of copies) {
    await copy.mapAsync(bufferUsage.mapRead);
    const part = new Uint8Array(copy.getMappedRange()).subarray(0, bytes.length - done);
    bytes.set(part, done);
    done += part.length;
    copy.destroy();
  }
  return array;
}

/** Throws what the device has against the calls that `work` makes, which it would otherwise only log. */
export async function checked<T>(device: GPUDevice, work: () => T): Promise<T> {
  const filters = ["validation", "out-of-memory", "internal"] as const;
  for (const filter of filters) device.pushErrorScope(filter);
  const result = new Promise<T>((resolve) => resolve(work()));
  const [value, ...faults] = await Promise.all([result, ...filters.map(() => device.popErrorScope())]);
  const fault = faults.find((fault) => fault !== null);
  if (fault) throw new FaltungError(`the device refused: ${fault.message}`);
  return value;
}
