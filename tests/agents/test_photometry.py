"""The sensor's kinetics, against their closed forms."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from striosome.agents.photometry import SENSORS, relaxed, site_labels

SHARES = st.floats(0, 1)


@settings(max_examples=30, deadline=None)
@given(st.lists(st.tuples(SHARES, SHARES), min_size=1, max_size=40), SHARES)
def test_relaxing_all_ticks_at_once_is_the_same_as_one_by_one(ticks, value):
    target, kept = np.array(ticks).T
    found = relaxed(target, kept, np.array(value))
    for tick, (goal, share) in enumerate(ticks):
        value = share * value + (1 - share) * goal
        assert found[tick] == pytest.approx(value, abs=1e-12)


@pytest.mark.parametrize("sensor", SENSORS.values())
def test_a_sensor_half_saturates_and_lets_go_in_its_own_time(sensor):
    tick, ticks = sensor.release_time / 100, 100
    rising = sensor.bound(np.full(ticks, sensor.half_saturation), tick, np.array(0.0))
    assert rising[-1] == pytest.approx(0.5 * (1 - np.exp(-2)))
    falling = sensor.bound(np.zeros(ticks), tick, np.array(1.0))
    assert falling[-1] == pytest.approx(np.exp(-1))
    assert sensor.signal(np.array([0.0, 1.0]), np.array(0.0)).tolist() == [0, sensor.gain]


def test_the_top_level_is_ventral_even_if_it_is_the_only_one():
    assert site_labels(3)["site"].tolist() == ["dorsal", "intermediate", "ventral"]
    assert site_labels(1)["site"].tolist() == ["ventral"]
