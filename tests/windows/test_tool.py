"""The MinGW build under Wine, which reaches this computer's drivers. See scripts/test-windows."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
FILTER = "input x: f32[N]\r\nconst k: f32[K]\r\nparam gain = 1\r\noutput y = gain * convolve(x, k)\r\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FALTUNG_CACHE", raising=False)
    Path("filter.fal").write_bytes(FILTER.encode())
    np.save("k.npy", np.ones(2, np.float32))


def run(*words, program="faltung.exe", status=0):
    done = subprocess.run(
        [ROOT / "scripts/wine", ROOT / "build/windows/mingw" / program, *words],
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("backend", ["vulkan", "opencl"])
def test_convolves_and_keeps_its_cache_in_local_app_data(backend):
    x, k = np.random.default_rng(0).uniform(-1, 1, (2, 1000)).astype(np.float32)
    np.save("x.npy", x), np.save("k.npy", k)
    for gain in (2, 3):  # The second replaces the first's file.
        run("run", "filter.fal", "x=x.npy", "k=k.npy", "y=y.npy", f"gain={gain}", "--backend", backend)
        want = gain * np.convolve(x.astype(float), k)
        assert np.linalg.norm(np.load("y.npy") - want) < 1e-6 * np.linalg.norm(want)
    assert sorted(os.listdir()) == ["filter.fal", "k.npy", "x.npy", "y.npy"]
    assert list((ROOT / "build/windows/wine/drive_c/users").glob("*/AppData/Local/faltung/*/*.entry"))


@pytest.mark.parametrize("target", ["spirv", "wgsl", "ptx"])
def test_exports_the_bytes_that_linux_does(target):
    words = ["export", "filter.fal", "N=70001", "K=3001", "--target", target, "-o"]
    run(*words, "windows")
    subprocess.run([ROOT / "build/faltung", *words, "linux"], check=True)
    here, there = ({file.name: file.read_bytes() for file in Path(name).iterdir()} for name in ("linux", "windows"))
    assert here == there


def test_runs_an_exported_folder_on_a_pattern_of_files_with_any_names():
    os.mkdir("данные")
    Path("данные/größe 音.txt").write_text("1\r\n2\r\n3\r\n4\r\n", encoding="utf-16", newline="")
    Path("данные/.hidden.txt").write_text("no")
    run("export", "filter.fal", "N=4", "K=2", "--target", "spirv", "-o", "фильтр")
    run("run", "фильтр", "x=данные\\*.txt", "k=k.npy", "y={stem}.npy")
    assert np.load("größe 音.npy").tolist() == [1, 3, 5, 7, 4]


def test_removes_only_abandoned_drafts_and_names_a_missing_file():
    abandoned = Path("out/.faltung-0123456789abcdef.tmp")
    abandoned.mkdir(parents=True)
    (abandoned / "draft").touch()
    run("export", "filter.fal", "N=4", "K=2", "--target", "wgsl", "-o", "out")
    assert sorted(os.listdir("out")) == ["kernel0.wgsl", "manifest.json"]
    assert "cannot read nö.npy" in run("run", "filter.fal", "x=nö.npy", "k=k.npy", "y=y.npy", status=1)


def test_an_output_does_not_replace_its_input_under_another_case():
    assert "would replace the input" in run("run", "filter.fal", "x=k.npy", "k=k.npy", "y=K.NPY", status=2)


def test_a_c_program_uses_the_library():
    assert run(program="convolve.exe").split() == ["1", "3", "5", "7", "4"]
