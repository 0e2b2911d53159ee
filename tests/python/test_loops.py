"""What a loop carries is not copied."""

import faltung
import numpy as np
import pytest

HEAT = """
input start: f32[N]
size rounds = 4
u = start
repeat rounds {
    u = 0.5 * (roll(u, 1) + roll(u, -1))
}
output y = u
"""


@pytest.mark.parametrize("rounds", [4, 5])
def test_a_stencil_takes_turns_between_two_arrays(rounds):
    p, u = faltung.compile(HEAT), np.random.default_rng(0).random(1 << 21, "f4")
    found = p(start=u, rounds=rounds)
    for _ in range(rounds):
        u = 0.5 * (np.roll(u, 1) + np.roll(u, -1))
    np.testing.assert_array_equal(found, u)
    plan = p.explain(N=1 << 26)
    assert "Each run: 4 kernels" in plan and plan.count("-> mul ->") == 4
    assert "Scratch: 256 MiB" in plan


def test_snapshots_are_written_straight_to_their_output():
    p = faltung.compile("""
        input x: f32[N]
        history = zeros((T, N)) * x
        repeat T as i {
            history[i] = x * i
        }
        output all = history""")
    np.testing.assert_array_equal(p(x=[1, 2], T=3), [[0, 0], [1, 2], [2, 4]])
    assert " B. " in p.explain(N=1 << 16, T=100).split("Scratch:")[1].split("Tables")[0]
