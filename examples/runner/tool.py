"""Runs .fal programs on NumPy arrays through the command-line tool."""

import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]

EXAMPLES = Path(__file__).resolve().parent.parent


class LessonError(Exception):
    """A program failed, or its result is wrong."""


@dataclass(frozen=True)
class Tool:
    path: Path
    small: bool

    def size(self, full: int, small: int) -> int:
        return small if self.small else full

    def run(self, program: str, *outputs: str, **bindings: Array | float) -> list[Array]:
        """The named outputs of a program under examples/. An array is bound as a file, a number as itself."""
        with tempfile.TemporaryDirectory() as folder:
            files = {name: Path(folder, f"{name}.npy") for name in [*outputs, *bindings]}
            words = [f"{name}={files[name]}" for name in outputs]
            for name, value in bindings.items():
                if isinstance(value, np.ndarray):
                    np.save(files[name], value)
                    words.append(f"{name}={files[name]}")
                else:
                    words.append(f"{name}={value}")
            self._perform(program, words)
            return [np.load(files[name]) for name in outputs]

    def stream(self, program: str, output: str, name: str, blocks: Array, **consts: Array) -> Array:
        """The output for each block. One call of the tool takes them all, and carries the state between them."""
        with tempfile.TemporaryDirectory() as folder:
            for key, value in (consts | {f"in{i:06}": block for i, block in enumerate(blocks)}).items():
                np.save(Path(folder, key), value)
            words = [f"{name}={folder}/in*.npy", f"{output}={folder}/out-{{stem}}.npy"]
            self._perform(program, words + [f"{key}={folder}/{key}.npy" for key in consts])
            return np.stack([np.load(file) for file in sorted(Path(folder).glob("out-*"))])

    def _perform(self, program: str, words: list[str]) -> None:
        command = [str(self.path), "run", str(EXAMPLES / f"{program}.fal"), *words]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise LessonError(f"{program}.fal ended with status {done.returncode}: {done.stderr}")


def error(got: ArrayLike, want: ArrayLike) -> float:
    """The relative error in the L2 norm."""
    a, b = np.asarray(got, complex), np.asarray(want, complex)
    if a.shape != b.shape:
        raise LessonError(f"the shape is {a.shape}, not {b.shape}")
    return float(np.linalg.norm(a - b) / np.linalg.norm(b))


def expect(what: str, value: float, most: float) -> None:
    """Reports a figure, and fails if it is too great or is NaN."""
    if not value <= most:
        raise LessonError(f"{what} is {value:.3g}, over {most:.3g}")
    print(f"  {what}: {value:.2g}", flush=True)
