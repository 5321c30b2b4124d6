"""Other ways to cluster a world, to stand beside the replay network."""

import warnings

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from sklearn.cluster import KMeans, SpectralClustering

from striosome.tabular import clustering
from striosome.tasks import Replays
from striosome.worlds import Ints, World


def k_means(replays: Replays, walks: Ints, clusters: int, seed: int, *, unit_length: bool) -> Ints:
    """Cluster the same replays by the best of five k-means runs. A state joins the cluster
    that most of the replays through it fall in, which suits k-means better than its own feature.
    """
    x = clustering.traces(replays, walks, unit_length=unit_length)
    found = KMeans(clusters, n_init=5, random_state=seed).fit_predict(x)
    walk, step = np.nonzero(walks >= 0)
    votes = np.zeros((replays.states, clusters))
    np.add.at(votes, (walks[walk, step], found[walk]), replays.decay**step)
    return votes.argmax(axis=1)


def spectral(world: World, clusters: int, seed: int) -> Ints:
    """Cluster the graph itself, which an animal is never shown."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        method = SpectralClustering(clusters, affinity="precomputed", random_state=seed)
        return method.fit_predict(sparse.csr_matrix(world.moves + world.moves.T))


def louvain(world: World, seed: int) -> Ints:
    """Maximise modularity, which also chooses the number of clusters."""
    labels = np.empty(len(world), int)
    graph = nx.from_scipy_sparse_array(world.moves)
    for number, members in enumerate(nx.community.louvain_communities(graph, seed=seed)):
        labels[list(members)] = number
    return labels


def random_partition(world: World, clusters: int, rng: np.random.Generator) -> Ints:
    """Give each state to the nearest of some random centres, with no regard for doors."""
    centres = rng.choice(len(world), clusters, replace=False)
    nearest = csgraph.dijkstra(
        world.moves, indices=centres, min_only=True, return_predecessors=True
    )[2]
    return np.unique(nearest, return_inverse=True)[1]
