// Faltung for WebGPU: compiles a program in the page, and runs or records it on the page's own device.
import { type CompileOptions, Compiler } from "./compiler.js";
import { Program } from "./program.js";

export {
  type Compiled,
  CompileError,
  type CompileOptions,
  Compiler,
  type Declaration,
  type Place,
} from "./compiler.js";
export type { Params } from "./extents.js";
export { FaltungError, type Files, type Param, type Port } from "./manifest.js";
export { Program } from "./program.js";
export type { Recorder } from "./recorder.js";
export type { Resource } from "./resources.js";
export type { HostArray } from "./transfers.js";

let compiler: Compiler | undefined;

/** Compiles for the device's limits, and loads the result on it. The first call fetches the compiler. */
export async function compile(device: GPUDevice, source: string, options: CompileOptions = {}): Promise<Program> {
  compiler ??= await Compiler.load();
  return Program.load(device, compiler.compile(source, { limits: device.limits, ...options }).files);
}
