"""Clusters replays by the poster's objective, J = Σ_k λ₁(E[x xᵀ 1_k]): in a batch, and online."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from striosome.tasks import Replays
from striosome.worlds import Floats, Ints

from .compiled import compiled

Indices = NDArray[np.int32]

CONVERGED = 1e-4  # the relative gain in J at which an ascent ends
PATIENCE = 4  # attempts in a row that fail to raise J
CANDIDATES = 6


def traces(replays: Replays, walks: Ints, *, unit_length: bool = True) -> sparse.csr_array:
    """Return φ = Σ_i γ^(i−1) f(s_i) for each walk, shape (walk, feature)."""
    walk, step = np.nonzero(walks >= 0)
    visits = (replays.decay**step, (walk.astype(np.int32), walks[walk, step].astype(np.int32)))
    x = sparse.csr_array(visits, shape=(len(walks), replays.states)) @ replays.features
    if unit_length:
        x.data /= np.repeat(np.sqrt(x.multiply(x).sum(axis=1)), np.diff(x.indptr))
    return x


def objective(x: sparse.csr_array, directions: Floats) -> float:
    """Return E[max_k (u_k·x)²] for `directions` of shape (feature, cluster), which bounds J."""
    return float(((x @ _unit(directions)) ** 2).max(axis=1).mean())


def assignment(replays: Replays, directions: Floats) -> Ints:
    """Return each state's cluster, argmax_k (u_k·f(s))²; −1 for one that is never replayed."""
    scale = 1 / np.maximum(np.sqrt(np.einsum("fk,fk->k", directions, directions)), 1e-30)
    features = replays.features.astype(directions.dtype)
    blocks = (features[n : n + 4096] @ directions for n in range(0, replays.states, 4096))
    labels = np.concatenate([np.abs(block * scale).argmax(axis=1) for block in blocks])
    return np.where(replays.seen, labels, -1)


def _unit(directions: Floats) -> Floats:
    return directions / np.maximum(np.linalg.norm(directions, axis=0), 1e-300)


def k_lines(x: sparse.csr_array, clusters: int, rng: np.random.Generator) -> Floats:
    """Return a local optimum of J, as directions of shape (feature, cluster).

    After the first ascent, the directions that matter least are moved to where replays are
    worst explained, for as long as that raises J.
    """
    u, score = _ascend(x, _spread_out(x, np.zeros((x.shape[1], 0)), clusters, rng))
    failures, moved = 0, max(clusters // 16, 1)
    while failures < PATIENCE and clusters > 1:
        overlap = (x @ u) ** 2
        second, best = np.partition(overlap, -2, axis=1)[:, -2:].T
        loss = np.bincount(overlap.argmax(axis=1), best - second, clusters)
        dropped = np.argsort(loss * rng.lognormal(0, 0.1 * failures, clusters))[:moved]
        trial, gained = _ascend(x, _spread_out(x, np.delete(u, dropped, axis=1), moved, rng))
        failures = 0 if gained > score * (1 + 10 * CONVERGED) else failures + 1
        if gained > score:
            u, score = trial, gained
    return u


def _ascend(x: sparse.csr_array, u: Floats) -> tuple[Floats, float]:
    """Alternate two steps, of which neither lowers J.

    z(x) = argmax_k (u_k·x)²,    u_k = normalise(Σ_{z(x)=k} (u_k·x) x)
    """
    score, previous = 0.0, -np.inf
    while score - previous > CONVERGED * score:
        grown, previous = np.zeros(u.shape), score
        score = _power_step(x.indptr, x.indices, x.data, np.ascontiguousarray(u), grown)
        u = np.where(grown.any(axis=0), _unit(grown), u)
    return u, score


@compiled
def _power_step(
    starts: Indices, features: Indices, amounts: Floats, u: Floats, grown: Floats
) -> float:
    overlap, score = np.empty(u.shape[1]), 0.0
    for n in range(len(starts) - 1):
        _project(starts, features, amounts, n, u, overlap)
        winner = 0
        for k in range(len(overlap)):
            winner = k if abs(overlap[k]) > abs(overlap[winner]) else winner
        score += overlap[winner] ** 2
        for entry in range(starts[n], starts[n + 1]):
            grown[features[entry], winner] += overlap[winner] * amounts[entry]
    return score / (len(starts) - 1)


@compiled
def _project(
    starts: Indices, features: Indices, amounts: Floats, n: int, w: np.ndarray, result: np.ndarray
) -> None:
    """Set `result` to w·x for the sparse row n."""
    result[:] = 0
    for entry in range(starts[n], starts[n + 1]):
        row, amount = w[features[entry]], result.dtype.type(amounts[entry])
        for k in range(len(result)):
            result[k] += row[k] * amount


def _spread_out(x: sparse.csr_array, kept: Floats, more: int, rng: np.random.Generator) -> Floats:
    """Add directions as greedy k-means++ does, on the residual |x|² − max (u·x)²."""
    energy, explained = x.multiply(x).sum(axis=1), ((x @ kept) ** 2).max(axis=1, initial=0)
    by_feature, seeds = x.T.tocsr(), [kept]
    for _ in range(more):
        residual = np.maximum(energy - explained, 1e-12)
        candidates = x[rng.choice(len(residual), CANDIDATES, p=residual / residual.sum())]
        after = np.maximum(explained, (candidates @ by_feature).toarray() ** 2)
        choice = after.sum(axis=1).argmax()
        explained = after[choice]
        seeds.append(candidates[[choice]].toarray().T)
    return _unit(np.hstack(seeds))


def hebbian(
    replays: Replays,
    clusters: int,
    count: int,
    rng: np.random.Generator,
    rates: tuple[float, float] = (0.2, 0.002),
    hear: Callable[[int, Ints], None] = lambda before, walks: None,
) -> tuple[NDArray[np.float32], Floats]:
    """Learn online from `count` replays. Return w, shape (feature, cluster), and b.

    k* = argmax_k (w_k·x)² / b_k,    y = clip(w_k*·x / b_k*, ±3√K), and 0 for the others
    w_k += η (y_k x − w_k),          b_k *= 1 + 4η (y_k² − 1)
    Kη is the first of `rates` for half of the replays, and then falls geometrically to the last.
    `hear` is told of each chunk of replays, and of how many came before it.
    """
    b = np.full(clusters, 0.5 / clusters)
    w = rng.random((replays.features.shape[1], clusters), np.float32)
    w *= 0.2
    w += 0.9
    w *= np.sqrt(b / np.einsum("fk,fk->k", w, w)).astype(np.float32)
    done, shrunk = 0, 1.0
    for walks in replays.stream(count, rng):
        progress = (done + np.arange(len(walks))) / count
        eta = rates[0] / clusters * (rates[1] / rates[0]) ** np.clip(2 * progress - 1, 0, 1)
        hear(done, walks)
        x = traces(replays, walks)
        shrunk = _learn_online(x.indptr, x.indices, x.data, eta, w, b, shrunk)
        done += len(walks)
    w *= shrunk
    return w, b


@compiled
def _learn_online(
    starts: Indices,
    features: Indices,
    amounts: Floats,
    eta: Floats,
    w: NDArray[np.float32],
    b: Floats,
    shrunk: float,
) -> float:
    """The true weights are `shrunk` × w, so the decay of all of them is one multiplication."""
    clusters = len(b)
    drive, bid, limit = np.empty(clusters, np.float32), np.empty(clusters), 3 * np.sqrt(clusters)
    for n in range(len(eta)):
        _project(starts, features, amounts, n, w, drive)
        for k in range(clusters):
            bid[k] = np.float64(drive[k]) ** 2 / b[k]
        winner = bid.argmax()
        y = min(max(shrunk * drive[winner] / b[winner], -limit), limit)
        grown = b[winner] * (1 + 4 * eta[n] * (y * y - 1))
        for k in range(clusters):
            b[k] = max(b[k] * (1 - 4 * eta[n]), 1e-12)
        b[winner] = max(grown, 1e-12)
        shrunk *= 1 - eta[n]
        for entry in range(starts[n], starts[n + 1]):
            w[features[entry], winner] += eta[n] * y * amounts[entry] / shrunk
        if shrunk < 1e-4:
            for row in w:
                for k in range(clusters):  # what has decayed away would turn denormal, and slow
                    row[k] = row[k] * shrunk if abs(row[k] * shrunk) > 1e-25 else 0
            shrunk = 1.0
    return shrunk
