"""OFC's successor values. W[j, i] is the synapse onto j from its successor i: V = r + W V."""

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from striosome.worlds import Bools, Floats, Hierarchy, Ints, World, within

from .compiled import Stream, compiled, stream, uniform


def exact_weights(world: World, labels: Ints, gamma: float) -> sparse.csr_array:
    """Return W[j, i] = E[γ^dwell · 1(next cluster is i) | entered j], under a random walk.

    row j = μ_j (I − γ P_jj)⁻¹ γ P_j,out Z, where μ_j is where the walk enters cluster j.
    """
    size, degree = len(world), world.moves.sum(axis=1)
    step = (sparse.diags_array(1 / np.maximum(degree, 1)) @ world.moves).tocsr()
    inside = within(step, labels)
    outward, identity = step - inside, sparse.eye_array(size, format="csc")
    occupancy = degree
    if world.directed:  # of a walk that very seldom starts afresh, so that there always is one
        occupancy = linalg.spsolve((identity - (1 - 1e-9) * step.T).tocsc(), np.ones(size))
    entries = outward.T @ occupancy
    entries = np.where(np.bincount(labels, entries)[labels] > 0, entries, 1)
    entries /= np.bincount(labels, entries)[labels]
    visits = linalg.spsolve((identity - gamma * inside.T).tocsc(), entries)
    member = sparse.csr_array((np.ones(size), (np.arange(size), labels)))
    weights = (member.T @ sparse.diags_array(gamma * visits) @ outward @ member).tocsr()
    weights.eliminate_zeros()
    return weights


def hierarchy_weights(hierarchy: Hierarchy, gamma: float) -> list[sparse.csr_array]:
    return [exact_weights(hierarchy.world, labels, gamma) for labels in hierarchy.labels]


def values(weights: sparse.csr_array, target: Bools) -> Floats:
    """Solve V = W V off the targets, with V = 1 on them."""
    free = 1.0 * ~target
    if len(target) < 100:  # from there on LAPACK starts threads, which cost more than they save
        return np.linalg.solve(np.eye(len(target)) - free[:, None] * weights.toarray(), 1 - free)
    system = sparse.eye_array(len(target)) - sparse.diags_array(free) @ weights
    return linalg.spsolve(system.tocsc(), 1 - free)


def random_walk(world: World, steps: int, seed: int) -> Ints:
    return _walk(world.moves.indptr, world.moves.indices, steps, stream(seed))


def learned_weights(visited: Ints, gamma: float) -> Floats:
    """Learn W from the clusters of a walk, by the rule that works.

    e_j *= γ; on leaving j for i:  W[j, :] += (e_j · onehot(i) − W[j, :]) / exits from j
    """
    entered = np.flatnonzero(np.diff(visited, prepend=-1))
    left, reached, size = visited[entered[:-1]], visited[entered[1:]], visited.max() + 1
    sums = np.zeros((size, size))  # a rate of 1 / exits makes each row the mean of its samples
    np.add.at(sums, (left, reached), gamma ** np.diff(entered))
    return sums / np.maximum(np.bincount(left, minlength=size), 1)[:, None]


def printed_rule_weights(visited: Ints, gamma: float) -> Floats:
    """Return the fixed point of the rule as the poster prints it, which does not give ΓP.

    e_i ← γ e_i + 1[c_t = i],    ΔW_ij ∝ e_j 1[c_t+1 = i] − W_ij
    """
    return _printed_rule(visited, int(visited.max()) + 1, gamma)


@compiled
def _printed_rule(visited: Ints, size: int, gamma: float) -> Floats:
    trace, total = np.zeros(size), np.zeros((size, size))
    for t in range(len(visited) - 1):
        for j in range(size):
            trace[j] = gamma * trace[j] + (visited[t] == j)
            total[visited[t + 1], j] += trace[j] / (len(visited) - 1)
    return total


@compiled
def _walk(starts: Ints, targets: Ints, steps: int, random: Stream) -> Ints:
    walk = np.zeros(steps, np.int64)
    for t in range(1, steps):
        first, last = starts[walk[t - 1]], starts[walk[t - 1] + 1]
        walk[t] = targets[first + int(uniform(random) * (last - first))] if last > first else 0
    return walk
