"""A file that could be misread gives its right result, or a message that names the cause."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import striosome
from striosome import InputError, load_world
from striosome.data.choice_files import read_choices
from striosome.data.cue_files import read_cues
from striosome.data.path_files import read_paths
from striosome.data.subject_files import read_discounts
from striosome.data.wall_files import read_walls
from striosome.io.table_files import read_table
from striosome.tasks.trips import read_pairs

RING = load_world("ring:6")
CHOICES = "subjID,delay_later,amount_later,delay_sooner,amount_sooner,choice"


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def write(*lines, name="file.csv"):
        (folder / name).write_text("\n".join(lines), encoding="utf-8")
        return folder / name

    return write


def moves_of(world):
    return {(world.states[a], world.states[b]) for a, b in zip(*world.moves.nonzero(), strict=True)}


def both_ways(*moves):
    return {*moves, *(move[::-1] for move in moves)}


READERS = {
    "choices": (read_choices, CHOICES, "a,7,20,0,5,1"),
    "paths": (lambda path: read_paths(path, RING), "subject,path", "a,0 1 2"),
    "pairs": (lambda path: read_pairs(path, RING), "start,goal", "0,3"),
    "cues": (lambda path: read_cues(path, RING), "state", "0"),
    "walls": (lambda path: read_walls(path, RING), "layout,state", "a,3"),
    "subjects": (
        lambda path: read_discounts(path, "1day"),
        "subject,model,ln_k,delay_unit",
        "a,exponential,-3,days",
    ),
    "edges": (load_world, "source,target", "a,b"),
}


@pytest.mark.parametrize("last_note", ["ok", '"again', '12"'])
@pytest.mark.parametrize(("read", "header", "row"), READERS.values(), ids=READERS)
def test_a_stray_quote_is_an_error_at_its_line(file, read, header, row, last_note):
    notes = ["ok", '"slow', "ok", last_note]
    with pytest.raises(InputError, match="line 3: a quote opens here"):
        read(file(f"{header},note", *(f"{row},{note}" for note in notes)))


def test_a_quoted_note_may_have_two_lines_and_a_path_any_length(file):
    table = read_table(file("a,b,note", '1,2,"tired,', 'and late"', "3,4,"), ["a"])
    assert (table.lines, table.columns["a"]) == ([2, 4], ["1", "3"])
    assert len(read_paths(file("path", "0 1 " * 40_000), RING).paths[0]) == 80_000


@pytest.mark.parametrize(
    "lines", [("a;b", "1.000;50"), ("a\tb", "2.500\t1", "800\t1"), ("a,b", "500,1", "1.000,1")]
)
def test_a_dot_that_may_mark_thousands_is_refused(file, lines):
    with pytest.raises(InputError, match=r"the dot in a = .* decimals or thousands"):
        read_table(file(*lines), ["a"]).numbers("a")


@pytest.mark.parametrize(
    "lines", [("a,b", "1.125,50"), ("a;b", "1.125;0.500"), ("a;b", "1.125;1", "2.5;1")]
)
def test_a_dot_that_the_file_explains_marks_decimals(file, lines):
    assert read_table(file(*lines), ["a"]).numbers("a")[0] == 1.125


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["a,7,5,0,20,1", "a,9,8,0,20,0"], "line 2: amount_later .* Are the columns swapped"),
        (["a,7,-20,0,-5,1"], "line 2: .* not losses"),
        (["a,,,,,1", "a,7,20,0,5,1"], "line 2: .* --where"),
        (["a,7,20,0,5,True", "a,9,20,0,5,False"], "True, False.* --later VALUE"),
        (["a,7,20,0,5,1", "a,9,20,0,5,2"], "line 3: .* --later VALUE"),
        (["a,7,20,0,5,1", "a,9,20,0,5,0"] * 2 + ["a,9,20,0,5,-99"], "line 6: .* missed choice"),
    ],
)
def test_faulty_choices_are_explained(file, rows, message):
    with pytest.raises(InputError, match=message):
        read_choices(file(CHOICES, *rows))


def test_a_few_offers_with_nothing_to_wait_for_are_kept(file):
    assert len(read_choices(file(CHOICES, *["a,7,20,0,5,1"] * 9, "a,7,5,0,20,0")).later) == 10


@pytest.mark.parametrize(
    ("later", "cells"),
    [(True, ("TRUE", "false")), ("LL", ("ll", "SS")), (2, ("2.0", "1.0")), ("0", ("0", "1"))],
)
def test_the_value_that_means_later_can_be_named(file, later, cells):
    path = file(CHOICES, *(f"a,7,20,0,5,{cell}" for cell in (*cells, "NA")))
    np.testing.assert_array_equal(read_choices(path, later=later).later, [1, 0, np.nan])
    with pytest.raises(InputError, match="has no choice 'wait'"):
        read_choices(path, later="wait")


def test_missing_columns_are_named_and_the_sooner_delay_is_0_by_default(file):
    path = file("who,now,later,wait,choice", "a,5,20,7,1")
    columns = {"subject": "who", "amount_sooner": "now", "amount_later": "later"}
    with pytest.raises(InputError, match=r"no column delay_later\. .* --columns delay_later="):
        read_choices(path, columns)
    with pytest.raises(InputError, match="no column 'wiat' to map to delay_later"):
        read_choices(path, columns | {"delay_later": "wiat"})
    columns["delay_later"] = "wait"
    assert read_choices(path, columns).offers.tolist() == [[7, 20, 0, 5]]
    assert read_choices(file(CHOICES.replace("subjID", "who"), "a,7,20,0,5,1"), {"subjID": "who"})
    with pytest.raises(InputError, match="--columns delay_sooner=ss_delay"):
        read_choices(file("who,now,later,wait,choice,SS delay", "a,5,20,7,1,2"), columns)


def test_every_table_takes_the_same_options(file):
    path = file(
        f"{CHOICES},visit,stage", "a,,,,,1,,practice", "a,7,20,0,5,1,1,test", "a,7,20,0,5,0,2,test"
    )
    choices = read_choices(path, {"subject": "subjID+visit", "group": "visit"}, {"stage": "Test"})
    assert choices.people == [("a 1", "1"), ("a 2", "2")]
    pairs = file("from,to,block", "0,3,1.0", "1,2,2.0")
    assert read_pairs(pairs, RING, {"start": "from", "goal": "to"}, {"block": 2}) == [(1, 2)]
    fits = file(
        "id,model,ln_k,delay_unit,visit", "a,exponential,0,days,1", "a,exponential,1,days,2"
    )
    assert read_discounts(fits, "1day", {"subject": "id"}, {"visit": "1"}) == [
        ("a", "all", 1, "exponential")
    ]


def test_subjects_under_another_name_are_not_pooled(file):
    path = file("rat_id,trial,path", "a,1,0 1 2", "b,1,4 3 2")
    with pytest.raises(InputError, match="--columns subject=rat_id"):
        striosome.discover(RING, clusters=2, paths=path, by_subject=True, model="tabular")
    with pytest.raises(InputError, match="--columns subject=rat_id"):
        striosome.score(RING, path, goal=2)
    with pytest.raises(InputError, match="--columns subject="):
        read_paths(file("name,path", "a,0 1 2"), RING, subjects_named=True)


def test_one_subject_or_trial_is_never_split_in_two(file):
    steps = "subject,trial,step,state"
    accents = read_paths(file(steps, "Ren\u00e9,1,0,0", "Rene\u0301,1,1,1"), RING)
    assert [trial.subject for trial in accents.trials] == ["Ren\u00e9"]
    with pytest.raises(InputError, match="line 3: 'P1' and 'p1' differ only in letter case"):
        read_choices(file(CHOICES, "p1,7,20,0,5,1", "P1,9,20,0,5,1"))
    with pytest.raises(InputError, match="line 4: trial is blank"):
        read_paths(file(steps, "a,1,0,0", "a,1,1,1", "a,NA,2,2"), RING)


def test_trials_follow_their_numbers_unless_those_repeat(file):
    numbered = read_paths(file("trial,path", "10,2 3", "1,0 1", "2,1 2"), RING)
    assert [path[0] for path in numbered.paths] == [0, 1, 2]
    restarted = read_paths(file("trial,path", "1,0 1", "2,1 2", "1,2 3"), RING)
    assert [path[0] for path in restarted.paths] == [0, 1, 2]


@pytest.mark.parametrize("names", [("0", "00", "01", "1", "010", "10"), ("1", "1.0", "1.1")])
def test_zeros_that_tell_states_apart_are_kept(file, names):
    world = load_world(file(*(f"root {name}" for name in names)))
    assert [world.states[world.index(name)] for name in names] == list(names)
    assert world.find("0010") is None
    walk = read_paths(file("path", " root ".join(names)), world).paths[0]
    assert tuple(world.states[state] for state in walk[::2]) == names


def test_zeros_that_only_pad_are_dropped(file):
    world = load_world(file("01,02", "02,03"))
    assert world.states == ("1", "2", "3")
    assert [world.index(name) for name in ("02", 2, "2.0")] == [1, 1, 1]
    assert len(load_world(file("1,2.0", "2,3.0"))) == 3


@pytest.mark.parametrize(
    ("lines", "moves"),
    [
        (
            ("Source,Target,Type,Id,Weight", "a,b,Directed,0,1", "b,c,Undirected,1,1"),
            {("a", "b")} | both_ways(("b", "c")),
        ),
        (("u,v,directed", "a,b,TRUE", "b,c,FALSE"), {("a", "b")} | both_ways(("b", "c"))),
        (("# Directed graph", "1\t2", "2\t3"), {("1", "2"), ("2", "3")}),
        (("% sym unweighted", "% 2 3 3", "1 2", "2 3"), both_ways(("1", "2"), ("2", "3"))),
        (("u,v,kind", "a,b,door", "b,c,ramp"), both_ways(("a", "b"), ("b", "c"))),
        (("# rooms", "a,#1", "#1,b", "#a,b"), both_ways(("a", "#1"), ("#1", "b"))),
        (("#target,source", "a,b"), both_ways(("a", "b"))),
        ((",0,1", "0,5,6", "1,6,7"), both_ways(("5", "6"), ("6", "7"))),
        (("0,1", "a,b", "b,c"), both_ways(("a", "b"), ("b", "c"))),
        (("0,1", "0,2", "1,3"), both_ways(("0", "1"), ("0", "2"), ("1", "3"))),
    ],
)
def test_an_edge_list_gives_its_moves(file, lines, moves):
    assert moves_of(load_world(file(*lines))) == moves


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (("from,to,metres", "a,b,1", "b,c,9"), "weights in the column 'metres'.* To ignore"),
        (("a b 1", "b c 1"), "line 1: .* To ignore weights"),
        (("1;2;0,5", "2;3;1,5"), "line 1: .* To ignore weights"),
        (("a b {'weight': 2}", "b c {'weight': 3}"), "line 1: .* To ignore weights"),
        (("0,1", "0,3", "3,2", "2,1"), "line 1: .* the header that pandas gives"),
        (("a,b", "#7,b", "b,c"), "line 2: this could be a comment"),
        (("u,v,type", "a,b,directed", "b,c,"), "line 3: type must be directed or undirected"),
    ],
)
def test_a_doubtful_edge_list_is_refused(file, lines, message):
    with pytest.raises(InputError, match=message):
        load_world(file(*lines))


def test_a_weighted_graph_is_refused_with_a_way_out_that_works():
    graph = nx.path_graph(4)
    nx.set_edge_attributes(graph, 1.0, "weight")
    assert len(load_world(graph)) == 4
    graph[0][1]["length"] = 30
    with pytest.raises(InputError, match=r"'length'.* networkx.Graph\(graph.edges\(\)\)"):
        load_world(graph)
    assert len(load_world(nx.Graph(graph.edges()))) == 4


@pytest.mark.parametrize(
    ("fields", "message"),
    [("other.map 3 2", "for the map other.map, not for mine"), ("mine.map 4 4", "4 by 4 cells")],
)
def test_a_scenario_for_another_map_is_refused(file, fields, message):
    world = load_world(file("..@", "..@", name="mine.map"))
    right = file("version 1", "0 maps/Mine.map 3 2 0 0 1 1 1.4", name="a.scen")
    assert read_pairs(right, world) == [(0, 3)]
    with pytest.raises(InputError, match=message):
        read_pairs(file("version 1", f"0 {fields} 0 0 1 1 1.4", name="a.scen"), world)


@settings(max_examples=300)
@given(
    st.sampled_from(list(READERS)),
    st.booleans(),
    st.lists(st.sampled_from([*'01a#%",;. \t\n\0', "0,1\n", "{}", "1.000", "u,v\n"])).map("".join),
)
def test_any_text_is_read_or_refused(file, kind, with_header, text):
    read, header, row = READERS[kind]
    try:
        assert read(file(*([header, row] if with_header else []), text)) is not None
    except InputError as error:
        assert "file" in str(error)  # the message names its source


def test_a_table_of_agents_may_have_a_title_and_a_group_any_spelling(file):
    path = file("Agents for the control study", "group,control", "no drug,0", "No\u00a0drug,2")
    agents = striosome.learn("food-drug", agents=path, model="tabular", episodes=1).agents
    assert (agents.group.tolist(), agents.control.tolist()) == (["no drug"] * 2, [0, 2])
    assert read_table(file("group control", "control 2"), ["control"]).text("control") == ["2"]


def test_amounts_may_have_a_currency(file):
    path = file(CHOICES.replace("subjID", "Subject ID"), "a,7,$20,0,5 €,1")
    assert read_choices(path).offers.tolist() == [[7, 20, 0, 5]]


def two_choices(file, state, option):
    return file(
        'start = "side a"\n[[outcome]]\nname = "food"\nreward = 1',
        f'[[option]]\nname = "go on"\nstate = "side a"\nnext = {{ "{state}" = 0.5 }}',
        f'[[option]]\nname = "{option}"\nstate = "{state}"\npays = {{ outcome = "food" }}',
        name="task.toml",
    )


@pytest.mark.parametrize(
    ("state", "option"), [("Side A", "x"), ("b", "Go on"), ("b", "go\u00a0on")]
)
def test_names_in_a_task_that_look_alike_are_refused(file, state, option):
    with pytest.raises(InputError, match="differ only in letter case or in unseen"):
        striosome.load_task(two_choices(file, state, option))


def test_a_no_break_space_makes_no_other_state(file):
    assert striosome.load_task(two_choices(file, "side\u00a0a", "x")).states == ["side a"]
