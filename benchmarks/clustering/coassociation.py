"""The usual consensus, to compare with: average linkage on how often two rows share a cluster."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist


def coassociation(labellings, count):
    """Labels from (members, n) hard labels. It holds a number for every pair of rows."""
    return fcluster(linkage(pdist(np.transpose(labellings), "hamming"), "average"), count, "maxclust")
