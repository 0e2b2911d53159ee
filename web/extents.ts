// The sizes that a run chooses, and the shapes that follow from them.
import { type Dimension, FaltungError, type Manifest, type Port } from "./manifest.js";

/** Values by name. A param that is not given has its default, but an extent must be given. */
export type Params = Record<string, number>;

/** The value of the extent that is the manifest's param of that number. */
export function extentIn(manifest: Manifest, params: Params, number: number): number {
  const { name, least, default: most } = manifest.params[number];
  if (!Object.hasOwn(params, name)) throw new FaltungError(`nothing gives the extent '${name}'`);
  const value = params[name];
  if (Number.isInteger(value) && value >= least! && value <= most) return value;
  throw new FaltungError(`the extent '${name}' takes a whole number from ${least} to ${most}, not ${value}`);
}

/** The array as it lies in a run with those extents. */
export function portAt(manifest: Manifest, port: Port, params: Params): Port {
  if (!port.dimensions) return port;
  const shape = port.dimensions.map((x) => {
    if (typeof x === "number") return x;
    return x.times * Math.floor((extentIn(manifest, params, x.param) + x.add) / x.divide) + x.plus;
  });
  const strides = shape.map((_, axis) => shape.slice(axis + 1).reduce((a, b) => a * b, 1));
  return { ...port, shape, strides };
}

/** The extents that are a whole dimension of an array of that shape. */
export function extentsOfShape(manifest: Manifest, port: Port, shape: number[]): Params {
  const extents = (port.dimensions ?? []).flatMap((x, axis) => {
    const plain = typeof x !== "number" && x.add === 0 && x.divide === 1 && x.times === 1 && x.plus === 0;
    return plain && axis < shape.length ? [[manifest.params[x.param].name, shape[axis]]] : [];
  });
  return Object.fromEntries(extents);
}

/** A flat array of so many elements tells an extent if only one of its dimensions varies. */
export function extentsOfCount(manifest: Manifest, port: Port, count: number): Params {
  const isFixed = (x: Dimension): x is number => typeof x === "number";
  const dimensions = port.dimensions ?? [], fixed = dimensions.filter(isFixed);
  if (fixed.length + 1 !== dimensions.length) return {};
  const rest = fixed.reduce((a, b) => a / b, count);
  return extentsOfShape(manifest, port, dimensions.map((x) => isFixed(x) ? x : rest));
}
