"""The loops, the spiral and the planner in one Network, beside the reference."""

import pandas as pd
import pytest
from own_routes import DOOR, episodes, maze

import striosome
from striosome import InputError

# Each outcome in turn, so that both models learn the same, whatever their noise would choose.
SCHOOL = [
    {"name": "exploring", "episodes": 6},
    {"name": "food", "episodes": 16, "unavailable": "drug"},
    {"name": "drug", "episodes": 16, "unavailable": "food"},
]
CHANGES = [
    {"name": "detour", "episodes": 2, "unavailable": "drug", "blocked": [DOOR]},
    {"name": "moved", "episodes": 6, "unavailable": "drug", "states": {"food": "3,4"}},
]
BEHIND_THE_DRUG = [["9,0", "9,1"], ["8,1", "8,2"]]
SETTINGS = {"learning_rate": 0.6, "control": "planner", "cap": 60}
# The loops follow the reference within 0.8% of the largest value (docs/spiral.md). What the few
# episodes of exploration leave of chance has shrunk below that after 16 more at this rate.
TOLERANCE = 0.01 * 17
# The first agent's OFC is whole. The second's loses a tenth at each step of a route.
AGENTS = pd.DataFrame({"seed": 0, "lesion": ["ofc_to_ofc=0.999999", "ofc_to_ofc=0.9"]})


def live(phases, model="rate", **options):
    return striosome.learn(maze(phase=phases, **SETTINGS), model=model, trials=True, **options)


@pytest.fixture(scope="module")
def schooled():
    return live(SCHOOL, agents=AGENTS)


def at_start(result, agent=0):
    return result.values.query(f"state == '0,0' and agent == {agent}").value.to_numpy()


def test_it_learns_the_references_map_and_values(schooled):
    reference = live(SCHOOL, "tabular", seeds=1)
    assert schooled.agents.fault.tolist() == ["", ""]
    columns = ["state", "ways", "familiar", "outcome"]
    pd.testing.assert_frame_equal(
        schooled.maps.query("agent == 0")[columns], reference.maps[columns]
    )
    assert abs(at_start(schooled) - at_start(reference)).max() < TOLERANCE
    assert abs(at_start(schooled, agent=1) - at_start(reference)).max() > 10 * TOLERANCE


@pytest.mark.slow
def test_what_it_never_visits_changes_nothing_that_it_does(schooled):
    other = live([phase | {"blocked": BEHIND_THE_DRUG} for phase in SCHOOL], agents=AGENTS)
    pd.testing.assert_frame_equal(other.trials, schooled.trials, check_exact=True)
    pd.testing.assert_frame_equal(other.values, schooled.values, check_exact=True)


@pytest.mark.slow
def test_it_goes_on_with_the_references_map_and_meets_each_change():
    result = live(CHANGES, resume=live(SCHOOL[:1], "tabular", seeds=1))
    life = episodes(result).query("agent == 0")
    first, second = life.query("phase == 'detour'").itertuples()
    assert (first.outcome, second.outcome) == ("food", "food")
    assert (first.roaming > 0, second.roaming) == (True, 0)
    assert result.maps.query("agent == 0 and outcome == 'food'").state.item() == "3,4"
    assert life.steps.iloc[-1] == 8


def test_a_maze_that_is_too_wide_is_refused():
    long_way = maze("S" + "." * 30 + "F\n" + "." + "#" * 31 + "\n" + "." * 31 + "D")
    with pytest.raises(InputError, match="64 steps apart, and the limit is 45"):
        striosome.learn(long_way)
