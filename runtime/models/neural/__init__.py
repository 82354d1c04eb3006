"""Neural networks. Only `backend` and `compiled` import the extra `neural`, and only when a network is used."""

from .extra import require_extra
from .network import Examples, Network, Weights, hidden_layers, outputs, train
