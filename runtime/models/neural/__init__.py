"""Neural networks. Only `backend` and `compiled` import the extra `neural`, and only when a network is used."""

from .extra import require_extra
from .feeding import Examples, outputs, train
from .network import Network, Weights, hidden_layers
