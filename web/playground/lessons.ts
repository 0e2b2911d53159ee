// The lessons that work on a picture or a sound, and where their data comes from.

/** A program whose first output is the data. Its own inputs are found as a lesson's are. */
export interface Maker {
  file: string;
  sizes?: Record<string, number>;
}

export interface Lesson {
  title: string;
  file: string;
  /** By an array's name. Any other array with two or three axes gets the picture. */
  makers?: Record<string, Maker>;
  /** The picture until the user gives one, if not the night. */
  picture?: Maker;
  /** Where a slider starts, if not at the param's default. */
  params?: Record<string, number>;
  /** The outputs do not run from 0 to 1, so their least value is black and their greatest white. */
  stretch?: boolean;
}

export const night: Maker = { file: "lessons/demo/night.fal", sizes: { H: 360 } };
/** For an array with one axis. */
export const tune: Maker = { file: "lessons/data/tune.fal", sizes: { N: 64000 } };

const chart = { file: "lessons/data/chart.fal" };
const star = { file: "lessons/demo/star.fal", sizes: { K: 151 } };
const shake = { file: "lessons/data/shake.fal" };
const mirror = { file: "lessons/data/mirror.fal" };

export const lessons: Lesson[] = [
  { title: "Bloom", file: "lessons/demo/bloom.fal", makers: { psf: star } },
  { title: "1. A transform", file: "lessons/01_diffraction.fal", picture: mirror },
  { title: "2. Convolution and edges", file: "lessons/02_blur.fal", picture: chart },
  { title: "3. Inputs, consts and params", file: "lessons/03_bloom.fal", makers: { psf: star } },
  { title: "5. A spectrogram", file: "lessons/05_spectrogram.fal" },
  {
    title: "6. A filter in the spectrum",
    file: "lessons/06_wiener.fal",
    picture: chart,
    makers: { psf: shake, blurred: { file: "shaken.fal" } },
  },
  {
    title: "7. A loop",
    file: "lessons/07_richardson_lucy.fal",
    picture: chart,
    makers: { psf: shake, observed: { file: "shaken.fal" } },
    params: { rounds: 20 },
  },
  {
    title: "9. Complex fields",
    file: "lessons/09_propagation.fal",
    picture: mirror,
    params: { z: 0.005 },
    stretch: true,
  },
  { title: "10. Sine transforms", file: "lessons/10_poisson.fal", stretch: true },
];
