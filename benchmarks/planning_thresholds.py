"""The planning circuits and their references, at full size. It exits with 1 on a miss.

    python benchmarks/planning_thresholds.py

The test suite holds the quicker thresholds: two rays, OFC's weights, and ACC.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from trips import discovered_map, go, go_with_control, outcomes, trips_between

from striosome.agents.backends import Backend
from striosome.agents.clusterers import find_hierarchy
from striosome.circuits import ClusteringAgents
from striosome.experiments import known_clusters as known
from striosome.experiments.checks import at_least, at_most
from striosome.model_files import Models
from striosome.tabular import clustering
from striosome.tasks import make_trips
from striosome.worlds import load_world

TABULAR, RATE = Backend(), Backend(Models.load())


def clusters():
    cases = [known.four_rooms(), known.schapiro(), known.hanoi(3, 1), known.hanoi(4, 1)]
    for case in [*cases, known.hanoi(4, 2), known.tree(2), known.tree(3), known.rooms()]:
        replays, k, rng = case.replays, case.clusters, np.random.default_rng(0)
        training, held_out = (
            clustering.traces(replays, replays.sample(2000 * k, rng)) for _ in "ab"
        )
        best = clustering.objective(held_out, clustering.k_lines(training, k, rng))
        agents = ClusteringAgents(replays, k, 2000 * k, range(30), RATE.models)
        agents.train()
        online = [
            clustering.hebbian(replays, k, 2000 * k, np.random.default_rng(s)) for s in range(30)
        ]
        for model, runs in [
            ("tabular", online),
            ("rate", list(zip(agents.weights, agents.b, strict=True))),
        ]:
            labels = [clustering.assignment(replays, w) for w, _ in runs]
            chosen = np.reshape([b.sum() for _, b in runs], (10, 3)).argmax(axis=1) + 3 * np.arange(
                10
            )
            right = sum(case.agreement(labels[n]) >= 0.99 for n in chosen)
            share = np.mean([clustering.objective(held_out, w) / best for w, _ in runs])
            yield at_least(f"{case.name}: seeds of 10 with ARI 0.99, best of 3", model, 9, right)
            yield at_least(f"{case.name}: J over the batch's", model, 0.98, share)
            yield at_most(
                f"{case.name}: dead units", model, 0, sum(k - len(set(own)) for own in labels)
            )


def printed_rule():
    """Print how the poster's clustering rule does in the circuit, at steady rates of learning."""
    source = RATE.models.sources["clustering"]
    for ours, printed in [
        ("bid = b * response**2", "bid = clip(response, 0, inf)"),
        ("revival * eta * (b + 1e-12) * (y**2 - 1)", "eta * (y**2 - 1)"),
    ]:
        if source.count(ours) != 1:
            raise ValueError(f"models/clustering.py no longer has exactly one '{ours}'.")
        source = source.replace(ours, printed)
    edited = replace(RATE.models, sources=RATE.models.sources | {"clustering": source})
    unaided = edited.changed({"clustering.last_share": 1, "clustering.headroom": 1e6})
    rules = [
        ("the poster's, Kη = 0.05", unaided.changed({"clustering.first_eta": 0.05}), 2000),
        ("the poster's, Kη = 0.002", unaided.changed({"clustering.first_eta": 0.002}), 2000),
        ("the poster's, Kη = 0.002", unaided.changed({"clustering.first_eta": 0.002}), 10_000),
        ("ours", RATE.models, 2000),
    ]
    for case in [known.four_rooms(), known.hanoi(4, 2), known.tree(2), known.rooms()]:
        for name, models, each in rules:
            agents = ClusteringAgents(
                case.replays, case.clusters, each * case.clusters, range(8), models
            )
            agents.train()
            index = np.mean([case.agreement(agents.labels(n)) for n in range(8)])
            print(
                f"{case.name}, {name}, {each} replays a cluster: mean ARI {index:.2f}", flush=True
            )


def success(name, world, counts, distances, noise, count, backend=TABULAR, control=None, budget=3):
    tables = []
    for seed in range(3):
        known_map = discovered_map(world, counts, seed, backend)
        trips = [
            replace(t, limit=budget * t.shortest)
            for t in trips_between(world, count // 3, distances, seed)
        ]
        journeys = (
            go_with_control(known_map, trips, noise, seed, control)
            if control
            else go(known_map, trips, noise, seed, backend)
        )
        tables.append(outcomes(trips, journeys))
    means = pd.concat(tables).mean()
    return (name, "tabular" if backend is TABULAR else "rate"), means.reached, means.stretch


def trips():
    r16, r64 = load_world("rooms:4x4"), load_world("rooms:8x8")
    for world, counts in [
        (r16, [6]),
        (r16, [16, 4]),
        (load_world("tree:6"), [16]),
        (load_world("hanoi:5"), [14]),
    ]:
        label, reached, _ = success(
            f"{world.name} {counts}, no noise", world, counts, (1, 99), 0, 300, budget=50
        )
        yield at_least(*label, 1, reached)
    for backend, count in [(TABULAR, 300), (RATE, 48)]:
        label, reached, _ = success("16 rooms, flat", r16, [], (21, 99), 0.01, count, backend)
        yield at_most(*label, 0.1, reached)
        label, reached, stretch = success(
            "16 rooms, [16]", r16, [16], (21, 99), 0.01, count, backend
        )
        yield at_least(*label, 0.98, reached)
        yield at_most(f"{label[0]}: stretch", label[1], 1.12, stretch)
    for counts, check, bound in [
        ([], at_most, 0.02),
        ([64], at_most, 0.85),
        ([64, 16], at_least, 0.97),
    ]:
        label, reached, stretch = success(f"64 rooms, {counts}", r64, counts, (61, 99), 0.03, 1500)
        yield check(*label, bound, reached)
    yield at_most(f"{label[0]}: stretch", label[1], 1.25, stretch)
    for noise, control in [(0, "none"), (0.1, "multiplicative noise")]:
        label, reached, _ = success(
            f"16 rooms, flat, noise {noise}, {control}",
            r16,
            [],
            (21, 99),
            noise,
            300,
            control=control,
        )
        yield at_least(*label, 0.98, reached)


def changes():
    case, rng = known.rooms(), np.random.default_rng(0)
    world, known_map, arrived = case.world, discovered_map(case.world, [16], 0, TABULAR), []
    for door in np.flatnonzero(case.truth < 0):
        for near, far in (world.neighbours(door), world.neighbours(door)[::-1]):
            labels = known_map.hierarchy.labels[1]
            blocked = known_map.blocked([(door, far if labels[door] == labels[near] else near)])
            goals = np.flatnonzero(world.distances_to(far) + 2 == world.distances_to(near))
            own = make_trips(
                blocked.hierarchy.world, [(near, goal) for goal in rng.choice(goals, 15)], 3
            )
            arrived += outcomes(own, go(blocked, own, 0.01, 0, TABULAR)).reached.tolist()
    yield at_least(f"Blocked door, {len(arrived)} trips", "tabular", 0.98, np.mean(arrived))


def unequal_rooms():
    for sides in [(3, 9, 3), (3, 5, 11), (4, 12, 4, 7), (3, 15, 3, 3)]:
        case = known.unequal_rooms(sides)
        for model, backend in [("tabular", TABULAR), ("rate", RATE)]:
            scores = [
                np.mean(
                    [
                        case.agreement(
                            find_hierarchy(case.world, [len(sides)], s, backend, unequal=u).labels[
                                1
                            ]
                        )
                        for s in range(5)
                    ]
                )
                for u in (False, True)
            ]
            print(
                f"{case.name}, {model}: mean ARI {scores[0]:.2f}, and with merging {scores[1]:.2f}"
            )


if __name__ == "__main__":
    checks = pd.DataFrame([*clusters(), *trips(), *changes()])
    print(checks[["claim", "model", "expected", "measured", "verdict"]].to_string(index=False))
    unequal_rooms()
    printed_rule()
    sys.exit(int((checks.verdict != "pass").any()))
