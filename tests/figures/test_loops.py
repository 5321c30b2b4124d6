"""The diagram of the loops follows the Network."""

from itertools import combinations

import striosome

ADDED = """
NEURON = "drive = 20*Hz - d2 : Hz"
POPULATIONS = {
    name: {"equations": "NEURON", "units": "each option", "inputs": {"d2": "from above"}}
    for name in ("echo", "a_second_echo")
}
"""


def arrows(table, source, target):
    rows = table[(table.source == source) & (table.target == target)]
    return set(zip(rows.source_level, rows.target_level, rows.kind, strict=True))


def test_each_loop_feeds_the_next_ones_dopamine_and_each_population_has_one_sign():
    table = striosome.circuit("food-drug", models="physiological").connections()
    assert arrows(table, "d1", "relay") == {(2, 1, "inhibits"), (1, 0, "inhibits")}
    assert arrows(table, "relay", "dopamine") == {(n, n, "inhibits") for n in range(3)}
    assert arrows(table, "dopamine", "d1") == {(n, n, "modulates or signals") for n in range(3)}
    signed = table[table.kind.isin(["excites", "inhibits"])]
    assert set(signed.groupby("source").kind.nunique()) == {1}
    assert set(table.source) - set(signed.source) == {"dopamine"}


def test_added_areas_get_boxes_of_their_own_and_ventral_is_on_the_left(tmp_path):
    (tmp_path / "echo.py").write_text(ADDED)
    agent = striosome.circuit("pavlovian", loops=2, models=tmp_path)
    assert arrows(agent.connections(), "d2", "echo") == {(1, 0, "inhibits")}
    (axes,) = agent.plot().axes
    texts = {text.get_text(): text.get_position() for text in axes.texts}
    assert texts["Ventral: level 1"][0] < texts["Dorsal: level 0"][0]
    assert texts["echo"][0] > (texts["Ventral: level 1"][0] + texts["Dorsal: level 0"][0]) / 2
    extents = [text.get_window_extent() for text in axes.texts]
    assert "a_second_echo" in texts
    assert not any(one.overlaps(other) for one, other in combinations(extents, 2))
