"""Files as people really save them give the clean result, or a message that names the cause."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from striosome import InputError, load_task, load_world
from striosome.data.choice_files import read_choices
from striosome.data.path_files import read_paths
from striosome.io.table_files import read_table
from striosome.tasks.trips import read_pairs

MAP = "type octile\nheight 2\nwidth 3\nmap\n..@\nT..\n"
TASK = """
world = "corridor:5"
start = 2
option_steps = [1, 2]
[[outcome]]
name = "a"
state = 0
reward = 1
"""
SAVED = {
    "clean": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", " "),
    "padded": lambda text: text.replace(",", " , "),
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "capitals": str.upper,
    "title": lambda text: "Exported from the lab\n\n" + text,
    "empty rows": lambda text: text.replace("\n", "\n,\n\n"),
    "quoted": lambda text: '"' + text.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "floats": lambda text: text.replace("1", "1.0"),
}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def write(content, name="file.csv"):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return folder / name

    return write


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_tables_in_any_usual_form(file, saved):
    ring = load_world("ring:4")
    for header in ("u,v\n", "from room,to room\n".replace(" ", "_"), ""):
        assert (
            load_world(file(saved(header + "0,1\n1,2\n3,2\n3,0\n"))).moves != ring.moves
        ).nnz == 0
    assert read_pairs(file(saved("goal,start\n1,2\n0,3\n")), ring) == [(2, 1), (3, 0)]
    steps = read_paths(file(saved("subject,trial,step,state\n7,0,3,2\n7,0,0,0\n7,0,2,1\n")), ring)
    assert ([path.tolist() for path in steps.paths], steps.problems) == ([[0, 1, 2]], [])
    header = "subjID,delay_later,amount_later,delay_sooner,amount_sooner,choice\n"
    choices = read_choices(file(saved(header + "7,30,20,0,5,1\n7,60,20,0,5,0\n")))
    assert (choices.offers.tolist(), choices.later.tolist()) == (
        [[30, 20, 0, 5], [60, 20, 0, 5]],
        [1, 0],
    )


def test_decimal_commas_are_read_unless_they_could_be_thousands(file):
    assert read_table(file("a;b\n1,5;x\n1,250;y"), ["a"]).numbers("a").tolist() == [1.5, 1.25]
    with pytest.raises(InputError, match=r"line 2.*decimals or thousands"):
        read_table(file("a;b\n1,250;x\n7;y"), ["a"]).numbers("a")


def test_a_map_counts_x_across_and_y_down(file):
    for text in (MAP, MAP.lower().replace("\n", " \r\n\r\n"), "..#\n#.."):
        world = load_world(file(text, "a.MAP"))
        assert world.states == ("0,0", "1,0", "1,1", "2,1")
        assert world.distances_to(3).tolist() == [3, 2, 1, 0]
    scenario = file("version 1\n0\ta.map\t3\t2\t0\t0\t2\t1\t2.41421356\n", "a.scen")
    assert (
        read_pairs(scenario, world)
        == read_pairs(file('start,goal\n"0, 0","(2,1)"'), world)
        == [(0, 3)]
    )


def test_an_edge_list_from_networkx_with_grid_names(file):
    text = "\n".join(
        nx.generate_edgelist(nx.relabel_nodes(nx.path_graph(3), {n: f"{n},0" for n in range(3)}))
    )
    assert load_world(file(text, "edges.txt")).states == ("0,0", "1,0", "2,0")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.map", MAP.replace("T..", "T."), "line 6: 2 cells, where 3"),
        ("a.map", MAP.replace("T..", "T.x"), "line 6: 'X' is no kind of cell"),
        ("a.map", MAP.replace("height 2", "height 999999999"), "states a height"),
        ("a.map", ("." * 1001 + "\n") * 1000, "the limit is 1,000,000"),
        ("a.csv", "u,v\n1,2\n2,NaN\n", "line 3"),
        ("a.csv", "u,v\nhall,yard\nHall,attic\n", "line 3: 'Hall' and 'hall' differ"),
        ("a.csv", "u,v,weight\n1,2,0.5\n", "has weights"),
        ("a.csv", "u,v\n1,2\n".encode("utf-16"), "not UTF-8"),
        ("a.toml", TASK.replace("start", "strat"), "'strat' is unknown"),
        ("a.toml", TASK.replace("start = 2", "start = 7"), "start '7' is not in corridor:5"),
        ("a.toml", TASK.replace("reward = 1", 'reward = "lots"'), "outcome 1 reward"),
        ("a.toml", TASK.replace("[1, 2]", "[2, 4]"), "start at 1"),
        ("a.toml", TASK + "punishment = 3", "punishment"),
        ("a.toml", TASK + "gamma = 0.5", "outcome 1: 'gamma' is unknown"),
        ("a.toml", TASK + "[[phase]]\nrewards = { b = 1 }", "no outcome 'b'"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_faulty_file_is_explained(file, name, content, message):
    with pytest.raises(InputError, match=message):
        (load_task if name.endswith("toml") else load_world)(file(content, name))


@pytest.mark.parametrize("name", ["corridor:999999999", "hanoi:40", "tree:99", "rooms:9999x9999"])
def test_a_huge_built_in_is_refused(name):
    with pytest.raises(InputError, match="limit"):
        load_world(name)


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([*".@TG \n\r\t\0é9", "map\n", "height 2\n", "width 2\n", "..\n"])).map(
        "".join
    )
    | st.binary()
)
def test_any_map_is_read_or_refused(file, content):
    try:
        world = load_world(file(content, "fuzz.map"))
    except InputError:
        return
    ends = np.array(world.moves.nonzero())
    assert (np.abs(np.subtract(*world.positions[ends])).sum(axis=1) == 1).all()


@settings(max_examples=50)
@given(st.lists(st.lists(st.booleans(), min_size=4, max_size=4), max_size=5))
def test_a_written_map_comes_back(file, rows):
    rows = [[True] * 4, *rows]
    world = load_world(
        file("\n".join("".join(".@"[not free] for free in row) for row in rows), "any.map")
    )
    assert world.states == tuple(f"{x},{y}" for y, x in np.argwhere(rows))


@pytest.mark.parametrize(
    ("name", "states", "moves"),
    [
        ("four-rooms", 104, 168),
        ("rooms:4x4", 424, 688),
        ("schapiro", 15, 30),
        ("hanoi:3", 27, 39),
        ("tree:6", 127, 126),
    ],
)
def test_built_in_worlds(name, states, moves):
    world = load_world(name)
    assert (len(world), world.moves.nnz // 2) == (states, moves)
