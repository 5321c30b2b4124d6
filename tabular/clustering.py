"""Clusters replays by the poster's objective, J = Σ_k λ₁(E[x xᵀ 1_k]): in a batch, and online."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from striosome.tasks import Replays
from striosome.worlds import Floats, Ints

from .compiled import compiled, compiled_in_place

Indices = NDArray[np.int32]

CONVERGED = 1e-4  # the relative gain in J at which an ascent ends
PATIENCE = 4  # attempts in a row that fail to raise J
CANDIDATES = 6
ROUNDING = 1e-12  # more than a bound on an overlap can be off by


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


class _Rows(NamedTuple):
    """A sparse matrix, as compiled code takes it. Unsigned indices need no check of their sign."""

    starts: NDArray[np.uint32]
    columns: NDArray[np.uint32]
    amounts: Floats

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> _Rows:
        return cls(matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32), matrix.data)

    @classmethod
    def of_dense(cls, matrix: Floats) -> _Rows:
        entries = np.flatnonzero(matrix != 0)
        rows, columns = np.divmod(entries, matrix.shape[1])
        starts = np.searchsorted(rows, np.arange(len(matrix) + 1))
        return cls(starts.astype(np.uint32), columns.astype(np.uint32), matrix.take(entries))


class _Matches(NamedTuple):
    """For each replay x: the direction that wins it, u·x of that, and a bound on any other |u·x|."""

    winner: NDArray[np.uint32]
    overlap: Floats
    rival: Floats


def k_lines(x: sparse.csr_array, clusters: int, rng: np.random.Generator) -> Floats:
    """Return a local optimum of J, as directions of shape (feature, cluster).

    After the first ascent, the directions that matter least are moved to where replays are
    worst explained, for as long as that raises J.
    """
    replays, by_feature = _Rows.of(x), _Rows.of(x.T.tocsr())
    energy = x.multiply(x).sum(axis=1)

    def ascend_with(kept: Floats, more: int) -> tuple[Floats, float]:
        explained = _matches(replays, kept).overlap ** 2 if kept.size else np.zeros(len(energy))
        added = _spread_out(replays, by_feature, energy, explained, more, rng)
        return _ascend(replays, _unit(np.hstack([kept, added])))

    u, score = ascend_with(np.zeros((x.shape[1], 0)), clusters)
    failures, moved = 0, max(clusters // 16, 1)
    while failures < PATIENCE and clusters > 1:
        winner, best, second = _matches(replays, u)
        loss = np.bincount(winner, best**2 - second**2, clusters)
        dropped = np.argsort(loss * rng.lognormal(0, 0.1 * failures, clusters))[:moved]
        trial, gained = ascend_with(np.delete(u, dropped, axis=1), moved)
        failures = 0 if gained > score * (1 + 10 * CONVERGED) else failures + 1
        if gained > score:
            u, score = trial, gained
    return u


def _matches(x: _Rows, u: Floats) -> _Matches:
    """Match each replay afresh, so that `rival` is exactly the second best |u·x|."""
    count, u = len(x.starts) - 1, np.ascontiguousarray(u)
    matches = _Matches(np.zeros(count, np.uint32), np.zeros(count), np.full(count, np.inf))
    _match(x, u, _Rows.of_dense(u), np.zeros(len(u)), matches, np.zeros(u.shape[1]))
    return matches


def _ascend(x: _Rows, u: Floats) -> tuple[Floats, float]:
    """Alternate two steps, of which neither lowers J.

    z(x) = argmax_k (u_k·x)²,    u_k = normalise(Σ_{z(x)=k} (u_k·x) x)
    """
    u = np.array(u, order="C")
    grown, drift, previous = np.zeros(u.shape), np.zeros(len(u)), 0.0
    matches = _matches(x, u)
    while True:
        score = _turn(x, matches, u, drift, grown, np.zeros(u.shape[1]))
        if score - previous <= CONVERGED * score:
            return u, score
        previous = score
        _match(x, u, _Rows.of_dense(u), drift, matches, np.zeros(u.shape[1]))


@compiled_in_place
def _match(
    x: _Rows, u: Floats, sparse_u: _Rows, drift: Floats, matches: _Matches, overlaps: Floats
) -> None:
    """Bring `matches` up to date, now that no weight of feature f has moved more than drift[f].

    No rival has gained more than |x|·drift, so most replays keep their winner without a contest.
    """
    for n in range(len(matches.winner)):
        winner, overlap, rival = matches.winner[n], 0.0, matches.rival[n]
        for entry in range(x.starts[n], x.starts[n + 1]):
            overlap += u[x.columns[entry], winner] * x.amounts[entry]
            rival += drift[x.columns[entry]] * abs(x.amounts[entry])
        if abs(overlap) <= rival + ROUNDING:
            _add_product(x, n, sparse_u, overlaps)
            matches.winner[n], overlap, rival = 0, 0.0, 0.0
            for k in range(len(overlaps)):
                if abs(overlaps[k]) > rival:
                    rival = min(abs(overlaps[k]), abs(overlap))
                    if abs(overlaps[k]) > abs(overlap):
                        matches.winner[n], overlap = k, overlaps[k]
                overlaps[k] = 0
        matches.overlap[n], matches.rival[n] = overlap, rival


@compiled_in_place
def _turn(
    x: _Rows, matches: _Matches, u: Floats, drift: Floats, grown: Floats, lengths: Floats
) -> float:
    """Turn each direction toward the replays that it wins, and return the mean (u·x)² before.

    `drift` gets each feature's largest change. `grown` and `lengths` are zeros to work in.
    """
    score = 0.0
    for n in range(len(matches.winner)):
        winner, overlap = matches.winner[n], matches.overlap[n]
        score += overlap**2
        for entry in range(x.starts[n], x.starts[n + 1]):
            grown[x.columns[entry], winner] += overlap * x.amounts[entry]
    for feature in range(len(u)):
        for k in range(len(lengths)):
            lengths[k] += grown[feature, k] ** 2
    for k in range(len(lengths)):
        lengths[k] = np.sqrt(lengths[k])
    for feature in range(len(u)):
        drift[feature] = 0
        for k in range(len(lengths)):
            if (grown[feature, k] != 0 or u[feature, k] != 0) and lengths[k] > 0:
                turned = grown[feature, k] / lengths[k]
                drift[feature] = max(drift[feature], abs(turned - u[feature, k]))
                u[feature, k], grown[feature, k] = turned, 0
    return score / len(matches.winner)


@compiled_in_place
def _add_product(x: _Rows, n: int, w: _Rows, result: Floats) -> None:
    """Add row n of the product x w to `result`."""
    for entry in range(x.starts[n], x.starts[n + 1]):
        feature, amount = x.columns[entry], x.amounts[entry]
        for weight in range(w.starts[feature], w.starts[feature + 1]):
            result[w.columns[weight]] += w.amounts[weight] * amount


def _spread_out(
    x: _Rows,
    by_feature: _Rows,
    energy: Floats,
    explained: Floats,
    more: int,
    rng: np.random.Generator,
) -> Floats:
    """Return `more` directions, chosen as by greedy k-means++, on the residual |x|² − max (u·x)²."""
    added = np.zeros((len(by_feature.starts) - 1, more))
    after = np.empty((CANDIDATES, len(energy)))
    for direction in added.T:
        residual = np.maximum(energy - explained, 1e-12)
        candidates = rng.choice(len(residual), CANDIDATES, p=residual / residual.sum())
        after.fill(0)
        for candidate, overlaps in zip(candidates, after, strict=True):
            _add_product(x, candidate, by_feature, overlaps)
        np.maximum(explained, np.square(after, out=after), out=after)
        choice = after.sum(axis=1).argmax()
        explained = after[choice].copy()
        entries = slice(x.starts[candidates[choice]], x.starts[candidates[choice] + 1])
        direction[x.columns[entries]] = x.amounts[entries]
    return added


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
