// Arrays from the user's pictures, and onto canvases.

/** Real numbers, dense and in C order. */
export interface Data {
  shape: number[];
  values: Float32Array<ArrayBuffer>;
}

/** A longer side is scaled down, so that a slider stays quick. */
export const longestSide = 2048;

/** As [H, W, 3], from 0 to 1. Like the tool, it applies no colour profile. */
export async function readPicture(file: Blob): Promise<Data> {
  const bitmap = await createImageBitmap(file, { colorSpaceConversion: "none" });
  const scale = Math.min(1, longestSide / Math.max(bitmap.width, bitmap.height));
  const [width, height] = [bitmap.width, bitmap.height].map((side) => Math.max(1, Math.round(side * scale)));
  const context = new OffscreenCanvas(width, height).getContext("2d")!;
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmap, 0, 0, width, height);
  const { data } = context.getImageData(0, 0, width, height);
  const values = Float32Array.from(data.filter((_, i) => i % 4 < 3), (count) => count / 255);
  return { shape: [height, width, 3], values };
}

/** Of the finite values. */
export function rangeOf({ values }: Data): [number, number] {
  let least = Infinity, most = -Infinity;
  for (const value of values) {
    if (Number.isFinite(value)) [least, most] = [Math.min(least, value), Math.max(most, value)];
  }
  return [least, most];
}

function paint(canvas: HTMLCanvasElement, { shape, values }: Data, [black, white]: [number, number]): void {
  const [height, width, channels = 1] = shape;
  const image = new ImageData(width, height);
  for (let pixel = 0; pixel < width * height; ++pixel) {
    for (let i = 0; i < 3; ++i) {
      const value = channels === 1 ? values[pixel] : i < channels ? values[pixel * channels + i] : black;
      image.data[4 * pixel + i] = 255 * (value - black) / (white - black);
    }
    image.data[4 * pixel + 3] = 255;
  }
  Object.assign(canvas, { width, height }).getContext("2d")!.putImageData(image, 0, 0);
}

/** All the values in order, each column of pixels from the least to the greatest of its share. */
function plot(canvas: HTMLCanvasElement, data: Data): void {
  const [width, height] = [960, 200], [least, most] = rangeOf(data), share = data.values.length / width;
  const context = Object.assign(canvas, { width, height }).getContext("2d")!;
  const row = (value: number): number => (height - 2) * (most - value) / (most - least || 1);
  context.fillStyle = "#f2a65a";
  for (let x = 0; x < width; ++x) {
    const [low, high] = rangeOf({ ...data, values: data.values.subarray(x * share, (x + 1) * share + 1) });
    context.fillRect(x, row(high), 1, row(low) - row(high) + 2);
  }
}

/** As a picture with that range from black to white, or as a graph. Of a stack of pictures it shows the first. */
export function draw(canvas: HTMLCanvasElement, data: Data, range: [number, number]): void {
  const coloured = data.shape.length > 2 && data.shape.at(-1)! <= 4;
  const shape = data.shape.slice(coloured ? -3 : -2);
  if (shape.length < 2 || Math.min(shape[0], shape[1]) <= 4 || Math.max(...shape) > 16384) plot(canvas, data);
  else paint(canvas, { ...data, shape }, range);
}
