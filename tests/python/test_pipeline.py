import pickle
import sys
import threading
import types
from concurrent.futures import ThreadPoolExecutor

import faltung
import numpy as np
import pytest
from support import assert_close, noise

PULSE = faltung.compile("""
input x: c64[B, N]
const H: c64[N]
param gain = 1.0
output y = x |> fft |> mul(H * gain) |> ifft
""")
TWICE = faltung.compile("input x: f32[H, W]\noutput y = 2 * x")
X, H = noise((3, 16), np.complex64), noise((16,), np.complex64, seed=1)
GRID = np.arange(12, dtype=np.float32).reshape(3, 4)


def pulse(x, spectrum):
    return np.fft.ifft(np.fft.fft(x.astype(complex)) * spectrum)


def identity(storage):
    return faltung.compile(f"input x: {storage}[N]\noutput y: {storage} = x")


def test_a_call_returns_the_output():
    y = PULSE(x=X, H=H, gain=0.5)
    assert type(y) is np.ndarray and y.dtype == np.complex64
    assert_close(y, pulse(X, H) / 2)
    assert_close(PULSE(x=X, H=H), pulse(X, H))
    assert_close(PULSE(x=X[:2, :8], H=H[:8]), pulse(X[:2, :8], H[:8]))
    assert (PULSE.inputs, PULSE.consts, PULSE.params, PULSE.outputs) == (("x",), ("H",), ("gain",), ("y",))


def test_several_outputs_are_a_named_tuple_that_pickles():
    p = faltung.compile(
        "input self: f32[N]\noutput total = sum(self)\noutput at = argmax(self)\noutput lambda = -self"
    )
    result = pickle.loads(pickle.dumps(p(self=[1, 5, 2])))
    assert result._fields == ("total", "at", "_2")
    assert (result.total.shape, result.total, result.at.dtype, result.at) == ((), 8, np.int32, 1)
    assert result[2].tolist() == [-1, -5, -2]


def test_sizes_scalars_and_integer_params():
    p = faltung.compile("input a: f32[]\nsize M = 3\nparam lag: i32 = 0\noutput y = roll(a * arange(M), lag)")
    assert p(a=2).tolist() == [0, 2, 4]
    assert p(a=np.float64(2), M=np.int64(4), lag=np.array(1)).tolist() == [6, 0, 2, 4]
    with pytest.raises(faltung.Error, match="lag"):
        p(a=2, lag=0.5)
    with pytest.raises(faltung.UsageError, match="'M' needs an integer, not float"):
        p(a=2, M=2.5)


def test_each_shape_compiles_once(tmp_path, monkeypatch):
    def compiles(x):
        for entry in filter(type(tmp_path).is_file, tmp_path.rglob("*")):
            entry.unlink()
        p(x=x)
        return any(entry.is_file() for entry in tmp_path.rglob("*"))

    faltung.default_device()  # Opened with no cache of its own.
    monkeypatch.setenv("FALTUNG_CACHE", str(tmp_path))
    p = faltung.compile(TWICE.text)
    assert [compiles(x) for x in (GRID, GRID + 1, GRID.T, GRID, GRID.T)] == [True, False, True, False, False]


def test_many_clips_compile_a_few_times(tmp_path, monkeypatch):
    faltung.default_device()
    monkeypatch.setenv("FALTUNG_CACHE", str(tmp_path))
    p = faltung.compile("input x: f32[N]\nconst k: f32[K]\noutput y = convolve(x, k)")
    k, compiles, entries = noise((60,), np.float32), 0, 0
    for n in np.random.default_rng(0).permutation(np.arange(300, 3000))[:200]:
        x = noise((n,), np.float32)
        assert_close(p(x=x, k=k), np.convolve(x.astype(float), k))
        before, entries = entries, len(list(tmp_path.rglob("*")))
        compiles += entries > before
    assert compiles == 6


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "x",
    [
        np.asfortranarray(GRID),
        GRID[::-1, ::-1],
        np.arange(96, dtype=np.float32).reshape(6, 16)[::2, 1::4],
        np.broadcast_to(GRID[0], (3, 4)),
        GRID.astype(">f4"),
        GRID.astype(">f8", order="F"),
        GRID.astype(">i2"),
        GRID.astype(np.longdouble),
        GRID > 4,
        unaligned(GRID),
        np.rec.fromarrays([GRID > 4, GRID], names="flag,value")["value"],
        np.ma.masked_array(GRID),
        GRID.tolist(),
    ],
)
def test_any_layout_and_byte_order(x):
    before = np.array(x)
    np.testing.assert_array_equal(TWICE(x=x), 2 * before)
    np.testing.assert_array_equal(x, before)


@pytest.mark.parametrize(
    "storage, dtype",
    [
        ("bool", "?"),
        ("u8", "u1"),
        ("u16", "u2"),
        ("i16", "i2"),
        ("i32", "i4"),
        ("f16", "f2"),
        ("f64", "f8"),
        ("c128", "c16"),
    ],
)
def test_each_storage_type(storage, dtype):
    x = noise((7,), dtype)
    y = identity(storage)(x=x.astype(x.dtype.newbyteorder()))
    assert y.dtype == x.dtype and y.tolist() == x.tolist()


def test_conversions_that_keep_the_values():
    assert identity("u8")(x=[0, 255]).tolist() == [0, 255]
    assert identity("c64")(x=[1, 2]).tolist() == [1, 2]
    np.testing.assert_array_equal(identity("f32")(x=[np.nan, -np.inf, 1e-60]), [np.nan, -np.inf, 0])


@pytest.mark.parametrize(
    "storage, x, message",
    [
        ("f32", [1j], "x is f32, but was given complex128: take its real part"),
        ("u8", [0.5], "x is u8, but was given float64: round it"),
        ("u8", [1, 256], "x is u8, which cannot hold 256"),
        ("u16", [-1], "cannot hold -1"),
        ("i32", np.array([2**63], np.uint64), "cannot hold 9223372036854775808"),
        ("bool", [2], "cannot hold 2"),
        ("f32", [1e39], "too large"),
        ("c64", [1e39j], "too large"),
        ("f16", [70000], "too large"),
        ("f32", ["1"], "it needs numbers"),
        ("f32", None, "it needs numbers"),
        ("f32", np.ma.masked_array([1, 2], [0, 1]), "masked"),
    ],
)
def test_conversions_that_would_lose_values_are_refused(storage, x, message):
    with pytest.raises(faltung.UsageError, match=message):
        identity(storage)(x=x)


def test_errors_carry_the_message_of_the_compiler():
    with pytest.raises(faltung.ProgramError) as raised:
        faltung.compile("input a: f32[4]\ninput b: f32[5]\noutput y = a * b", name="filter.fal")
    assert str(raised.value).startswith("filter.fal:3:12: error: f32[4] and f32[5] do not broadcast")
    assert "^^^^^" in str(raised.value)
    assert type(pickle.loads(pickle.dumps(raised.value))) is faltung.ProgramError


@pytest.mark.parametrize(
    "arguments, error, message",
    [
        ({"x": X}, faltung.UsageError, "the const 'H' needs an array"),
        ({"x": X, "H": H, "gian": 1}, faltung.UsageError, "no 'gian'; it has x, H, gain, y, B, N"),
        ({"x": X, "H": H, "gain": 1j}, faltung.UsageError, "'gain' needs a real number, not complex"),
        ({"x": X, "H": H, "gain": np.complex64(1)}, faltung.UsageError, "not complex"),
        ({"x": X, "H": H, "gain": "1"}, faltung.UsageError, "not str"),
        ({"x": X, "H": H[:5]}, faltung.ProgramError, r"\[5\]"),
        ({"x": H, "H": H}, faltung.ProgramError, r"\[16\]"),
        ({"x": X, "H": H, "N": 8}, faltung.ProgramError, "8"),
        ({"x": X[:, :0], "H": H[:0]}, faltung.Error, "cannot be cut"),
        ({"x": X, "H": H, "y": np.empty((3, 16))}, faltung.UsageError, "is complex64 .* given float64"),
        ({"x": X, "H": H, "y": H}, faltung.UsageError, r"of shape \(16,\)"),
        ({"x": X, "H": H, "y": np.broadcast_to(H, X.shape)}, faltung.UsageError, "read-only"),
        ({"x": X, "H": H, "y": X.tolist()}, faltung.UsageError, "not list"),
    ],
)
def test_bad_calls(arguments, error, message):
    with pytest.raises(error, match=message):
        PULSE(**arguments)


@pytest.mark.parametrize("y", [np.zeros((3, 4), "f4"), np.zeros((4, 3), "f4").T, np.zeros((3, 4), ">f4")])
def test_an_output_fills_the_array_given(y):
    assert TWICE(x=GRID, y=y) is y
    np.testing.assert_array_equal(y, 2 * GRID)


def test_an_output_may_overlap_an_input():
    memory = np.arange(16, dtype=np.float32).reshape(4, 4)
    TWICE(x=memory[:3], y=memory[1:])
    np.testing.assert_array_equal(memory[1:], 2 * GRID)


def test_a_given_output_keeps_its_place_among_the_others():
    b = np.zeros(2, np.float32)
    result = faltung.compile("input x: f32[2]\noutput a = x + 1\noutput b = x + 2")(b=b, x=[1, 2])
    assert result.b is b and (result.a.tolist(), b.tolist()) == ([2, 3], [3, 4])


def test_device_arrays_stay_on_the_device():
    spectrum = faltung.to_device(H)
    once = PULSE(x=faltung.to_device(X.astype(">c16"), np.complex64), H=spectrum)
    twice = PULSE(x=once, H=spectrum)
    assert isinstance(twice, faltung.DeviceArray)
    assert (twice.shape, twice.dtype, twice.nbytes, twice.device) == (X.shape, X.dtype, X.nbytes, spectrum.device)
    assert_close(np.asarray(twice), pulse(X, H * H))
    assert_close(once.numpy(), pulse(X, H))

    spectrum.write(H[::-1])
    assert_close(PULSE(x=X, H=spectrum), pulse(X, H[::-1]))
    assert PULSE(x=X, H=H, y=twice) is twice
    assert_close(twice.numpy(), pulse(X, H))


def test_device_arrays_of_odd_sizes():
    assert faltung.DeviceArray(3, np.uint8).numpy().tolist() == [0, 0, 0]
    assert faltung.to_device(np.float16(1.5)).numpy().tolist() == 1.5


def test_bad_uses_of_device_arrays():
    x = faltung.to_device(GRID)
    with pytest.raises(faltung.Error, match="f64"):
        TWICE(x=faltung.to_device(GRID, np.float64))
    with pytest.raises(faltung.UsageError, match="same device array as 'x'"):
        TWICE(x=x, y=x)
    with pytest.raises(faltung.UsageError, match=r"was given \(4, 3\)"):
        x.write(GRID.T)
    with pytest.raises(faltung.UsageError, match="cannot hold uint64"):
        faltung.to_device([1, 2], np.uint64)
    with pytest.raises(faltung.UsageError, match="shape"):
        faltung.DeviceArray((2, 0), np.float32)
    with pytest.raises(faltung.UsageError, match="pickled"):
        pickle.dumps(x)
    with pytest.raises(faltung.DeviceError, match="does not fit"):
        faltung.DeviceArray(2**45, np.float32)
    np.testing.assert_array_equal(x, GRID)


@pytest.mark.parametrize("convert", [bool, int, float, complex, len])
@pytest.mark.parametrize("values", [False, True, 0.0, 2.5, [0.0], [[3.0]], [0.0, 0.0], [[1.0, 2.0]] * 3])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_device_array_converts_as_numpys_does(convert, values):
    def outcome(array):
        try:
            return convert(array)
        except (TypeError, ValueError) as error:
            return type(error)

    assert outcome(faltung.to_device(values)) == outcome(np.asarray(values))


def test_a_lost_default_device_is_replaced(monkeypatch):
    lost = faltung.default_device()
    monkeypatch.setattr(lost, "_handle", types.SimpleNamespace(is_lost=lambda: True))
    np.testing.assert_array_equal(TWICE(x=GRID), 2 * GRID)
    assert faltung.default_device() is faltung.default_device() is not lost


def test_a_device_of_another_back_end():
    device = faltung.Device(backend="opencl")
    assert device.info in faltung.list_devices("opencl") and device.info.backend == "opencl"
    np.testing.assert_array_equal(TWICE(x=faltung.to_device(GRID, device=device)), 2 * GRID)
    with pytest.raises(faltung.UsageError, match="choose vulkan, cuda or opencl"):
        faltung.Device(backend="metal")


def test_a_device_of_ones_own():
    device = faltung.Device(faltung.default_device().info.number)
    assert device.info in faltung.list_devices()
    y = TWICE(x=faltung.to_device(GRID, device=device))
    assert y.device is device
    np.testing.assert_array_equal(y, 2 * GRID)
    with pytest.raises(faltung.UsageError, match="share one Device"):
        faltung.compile(TWICE.text, device=device)(x=faltung.to_device(GRID))
    with pytest.raises(faltung.Error, match="99"):
        faltung.Device(99)


def test_a_pipeline_pickles_and_loads_once():
    data = pickle.dumps(faltung.compile(TWICE.text, device=faltung.default_device()))
    assert pickle.loads(data) is pickle.loads(data)
    np.testing.assert_array_equal(pickle.loads(data)(x=GRID), 2 * GRID)


def test_threads_share_a_pipeline():
    p = faltung.compile(PULSE.text)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda i: p(x=X, H=np.roll(H, i), gain=i + 1), range(32)))
    for i, y in enumerate(results):
        assert_close(y, pulse(X, np.roll(H, i)) * (i + 1))


def test_a_run_releases_the_gil():
    TWICE(x=GRID)
    go, woke = threading.Event(), []
    other = threading.Thread(target=lambda: woke.append(go.wait()))
    other.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # The other thread now runs only if this one lets go.
    try:
        go.set()
        assert any(TWICE(x=GRID) is not None and woke for _ in range(5000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_a_tuned_pipeline_is_right_and_can_be_exported(tmp_path):
    x = noise((64, 64), np.float32)
    report = TWICE.tune(tmp_path / "twice", x=faltung.to_device(x))
    assert report.tried > 0 and report.rejected == 0
    assert (tmp_path / "twice" / "manifest.json").exists()
    assert np.array_equal(TWICE(x=x), 2 * x)
