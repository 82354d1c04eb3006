"""A study's data, as a cluster reads them."""

from ..sources.interface import Root
from ..sources.root import CATALOG, Data, Local, open_root
from .catalog import Catalog
from .files import Hasher
from .session import Cluster


def open_shared(cluster: Cluster, data: Data) -> Root:
    if isinstance(data, str) and data.startswith(CATALOG):
        return Catalog(cluster.session, data.removeprefix(CATALOG))
    if isinstance(root := open_root(data), Local):
        root.hasher = Hasher(cluster.session.sparkContext)
    return root
