"""Ranks and searches a random graph, and compares with NetworkX."""

import cudf
import cugraph
import networkx as nx
import numpy as np

expected = nx.gnm_random_graph(200, 800, seed=1)
graph = cugraph.Graph()
graph.from_cudf_edgelist(cudf.DataFrame(np.array(expected.edges), columns=["a", "b"]), "a", "b")


def by_vertex(frame, column):
    return frame.to_pandas().set_index("vertex")[column].to_dict()


ranks = by_vertex(cugraph.pagerank(graph, tol=1e-7), "pagerank")
for vertex, rank in nx.pagerank(expected, tol=1e-9).items():
    np.testing.assert_allclose(ranks[vertex], rank, rtol=1e-4)
assert by_vertex(cugraph.bfs(graph, 0), "distance") == nx.shortest_path_length(expected, 0)
