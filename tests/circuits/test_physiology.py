"""Dale's law, the answer to a cue, and the physiological set of models."""

import contextlib
import functools

import brian2
import numpy as np
import pytest
from striosome.circuits.probing import for_a_while
from twins import replay

import striosome
from striosome import InputError, Option, Outcome, Task
from striosome.circuits import SpiralAgents
from striosome.model_files import Models
from striosome.tasks import conditions_of, load_task, tabulate

# Between them these need every population of the loops but OFC.
TASKS = {
    "corridor": load_task("food-drug").changed(episodes=12),
    "lever": Task(
        start="light",
        episodes=6,
        learning_rate=0.5,
        trace=0.6,
        temperature=5,
        control="soft",
        control_cost=1,
        outcome=[Outcome(name="drug", reward=15, drug=True), Outcome(name="shock", reward=-10)],
        option=[
            Option(name="seek", state="light", steps=3, cost=0.4, next="lever"),
            Option(name="take", state="lever", pays=["drug", "shock"]),
            Option(name="rest", state=["light", "lever"]),
        ],
    ),
}
CIRCUITS = [("plain", "corridor"), ("plain", "lever"), ("physiological", "lever")]
AGENTS = 16
NUDGE = 1e-4  # Hz
# Dopamine changes synapses, and this projection sets a gain. Neither has a sign of its own.
MODULATORY = {("dopamine", "d1"), ("dopamine", "d2"), ("cortex", "relay")}


@functools.cache
def built(models, task):
    tables, conditions = tabulate(TASKS[task]), conditions_of(TASKS[task])
    agents = SpiralAgents(tables, range(AGENTS), Models.load(models), [conditions], threads=1)
    agents.prepare([conditions] * AGENTS)
    return agents


@contextlib.contextmanager
def trained(models, task, changes=()):
    """Yield agents at the end of their episodes, with their experiences. Then make them naive."""
    agents = built(models, task)
    with for_a_while(agents.ensemble, dict(changes)):
        yield agents, agents.train(agents.conditions)


def run(agents, ticks):
    """Run on past the last episode, with the kernel that trained the agents."""
    agents.ensemble["world.done"] = False
    agents.ensemble.run(ticks * agents.circuit.dt, until="world.done")


def open_every_phase(agents):
    """Let the agents sense, choose, look ahead and be taught at once, so that any synapse can act."""
    ensemble, number = agents.ensemble, np.arange(AGENTS)
    for name, value in {"began_at": 0, "go_at": 1e9, "action": 0, "onward": 1}.items():
        ensemble[f"world.{name}"] = value
    ensemble["cortex.heading"] = 0
    run(agents, 40)
    for name in ("go_at", "cue_at", "teach_at"):
        ensemble[f"world.{name}"] = ensemble.time - float(agents.circuit.dt)
    ensemble["world.look_until"] = ensemble.time + number % 2
    ensemble["world.control"] = number % 5 - 1  # the arbiter, each level, and the planner
    ensemble["levels.taught"] = 1


def signs(agents):
    """Return, for each population of the Network, which others it excites and which it inhibits.

    Half of a population's units are nudged for two ticks. All other rates are put back after the
    first, so only direct effects show, even those that pass through a variable of the target's own.
    """
    ensemble = agents.ensemble
    groups = [g for g in agents.circuit.built.objects if isinstance(g, brian2.NeuronGroup)]
    names = [group.name for group in groups if "r" in group.equations]
    open_every_phase(agents)

    def rates():
        return {name: ensemble[f"{name}.r"] for name in names}

    def after(*starts):
        with for_a_while(ensemble, {}):
            for start in starts:
                for name, values in start.items():
                    ensemble[f"{name}.r"] = values
                run(agents, 1)
            return rates()

    first, second, usual = rates(), after({}), after({}, {})
    rng, found = np.random.default_rng(0), {}
    for source in names:
        chosen = rng.permutation(first[source].size).reshape(first[source].shape) % 2 == 0
        nudged = after(*(now | {source: now[source] + NUDGE * chosen} for now in (first, second)))
        effects = {name: nudged[name] - usual[name] for name in names}
        effects[source] *= ~chosen
        heard = [name for name in names if (source, name) not in MODULATORY]
        found[source] = {
            sign: {name for name in heard if (sign * effects[name] > NUDGE / 1e4).any()}
            for sign in (1, -1)
        }
    return found


def mixed(found):
    return {name: targets for name, targets in found.items() if targets[1] and targets[-1]}


@pytest.mark.parametrize(("models", "task"), CIRCUITS)
def test_no_population_both_excites_and_inhibits(models, task):
    with trained(models, task) as (agents, _):
        found = signs(agents)
    assert mixed(found) == {}
    assert [name for name, targets in found.items() if not any(targets.values())] == ["dopamine"]
    assert all(found[name][1] for name in ("cortex", "thalamus", "premotor", "hold"))
    assert all(found[name][-1] for name in ("d1", "d2", "gpe", "gpi", "relay", "pv"))


def test_a_synapse_of_the_wrong_sign_is_found():
    with trained("plain", "corridor", {"cortex_to_relay.w": -1}) as (agents, _):
        assert mixed(signs(agents)).keys() == {"d1", "gpe"}


def gap_from_the_reference(changes=()):
    with trained("physiological", "lever", changes) as (agents, experiences):
        pairs = zip(experiences[:8], agents.values, strict=False)
        gaps = [replay(agents.tables, agents.conditions[0], e)[1] - values for e, values in pairs]
    return np.abs(gaps).max() / 15, {experience.fault for experience in experiences}


def test_the_physiological_set_follows_the_reference():
    gap, faults = gap_from_the_reference()
    assert gap < 0.01  # of the reward, as the plain set does
    assert faults == {""}


def test_it_does_not_if_a_step_ends_before_dopamine_is_cleared():
    assert gap_from_the_reference({"world.tail_time": 0.02})[0] > 0.05


def test_dopamine_answers_a_cue_in_proportion_to_each_levels_value():
    with trained("plain", "corridor") as (agents, _):
        ensemble, tables, dt = agents.ensemble, agents.tables, agents.circuit.dt
        offered = agents.values[0, tables.unit[:, tables.start]]
        run(agents, (ensemble["world.cue_at"][0, 0] - ensemble.time[0]) // float(dt))
        spikes = 0
        while ensemble.time[0] < ensemble["world.teach_at"][0, 0] - float(dt):
            run(agents, 1)
            spikes += (ensemble["dopamine.r"][0] - float(agents.models["dopamine.tonic"])) * float(
                dt
            )
    values = offered.mean(axis=1) * agents.scale[0]
    assert np.ptp(values) > 0.5
    # The answer starts just before the values have settled.
    assert spikes / float(agents.models["world.teach_time"]) == pytest.approx(values, rel=0.02)


@pytest.mark.parametrize(
    ("run", "use"),
    [
        (lambda **options: striosome.learn("food-drug", model="spiking", **options), "spiking"),
        (lambda **options: striosome.plan("corridor:4", **options), "plan"),
        (lambda **options: striosome.planner("corridor:4", 0, 3, **options), "plan"),
        (lambda **options: striosome.discover("corridor:4", **options), "discover"),
    ],
)
def test_what_the_set_cannot_do_is_refused_by_name(run, use):
    with pytest.raises(InputError, match=f"refuse `{use}`"):
        run(models="physiological")
