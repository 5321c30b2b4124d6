"""Route predictions that carry the doubt about a subject's hierarchy."""

import pandas as pd
import pytest

import striosome
from striosome.agents.backends import Backend
from striosome.agents.first_moves import first_moves
from striosome.tasks import make_trips

TAUGHT = pd.DataFrame({"subject": "a", "path": ["0 1 2", "3 4 5", "6 7 8"] * 5})
RING = {"clusters": 3, "paths": TAUGHT, "probe": [(5, 0)], "model": "tabular"}


def longer_way(found, subject="all"):
    return found.first_moves.set_index(["subject", "first_move"]).share[subject, "4"]


def test_the_less_is_recalled_the_less_sure_is_the_route():
    everything = striosome.discover("ring:9", **RING)
    much = striosome.discover("ring:9", **RING, recall=60, samples=4)
    little = striosome.discover("ring:9", **RING, recall=2)
    assert longer_way(everything) == longer_way(much) == 1
    assert 0 < longer_way(little) < 0.9
    assert little.clusters.equals(everything.clusters)
    assert everything.samples.empty

    partitions = little.samples.groupby("sample").level_1.agg(tuple)
    assert len(partitions) == 20 and partitions.nunique() > 2


def test_a_prediction_is_the_mean_over_the_samples():
    world = striosome.load_world("ring:9")
    taught = striosome.load_hierarchy({state: state // 3 for state in range(9)}, world)
    shifted = striosome.load_hierarchy({state: (state + 2) % 9 // 3 for state in range(9)}, world)
    probes = make_trips(world, [(5, 0)], 3)
    shares = first_moves([taught, shifted, taught, taught], probes, 0.01, 0, Backend())
    assert shares[0, [4, 6]].tolist() == [0.75, 0.25]


def test_a_subjects_samples_depend_on_no_other_subject():
    both = pd.concat([pd.DataFrame({"subject": "b", "path": ["1 2 3 4 5"]}), TAUGHT])
    options = {"by_subject": True, "recall": 3, "samples": 4}
    alone = striosome.discover("ring:9", **RING, **options)
    together = striosome.discover("ring:9", **RING | {"paths": both}, **options)
    assert together.samples.query("subject == 'a'").reset_index(drop=True).equals(alone.samples)
    assert longer_way(together, "a") == longer_way(alone, "a")


@pytest.mark.parametrize("unequal", [False, True])
def test_one_recalled_walk_gives_connected_clusters_at_each_level(unequal):
    found = striosome.discover(
        "numbered:6x6", clusters=[4, 2], model="tabular", recall=1, samples=2, unequal=unequal
    )
    for _, sample in found.samples.groupby("sample"):
        hierarchy = striosome.load_hierarchy(sample.drop(columns="sample"), "numbered:6x6")
        assert hierarchy.connected() is hierarchy


@pytest.mark.parametrize(
    "options", [{"recall": 0}, {"samples": 5}, {"recall": 3, "samples": 0}, {"recall": 10**9}]
)
def test_bad_counts_are_refused(options):
    with pytest.raises(striosome.InputError, match=r"recall|samples"):
        striosome.discover("ring:9", **RING, **options)
