"""The results that a report presents, in order. A new analysis is one more entry."""

from . import characteristics, curves, flow, model, performance, quality

TOPICS = (flow.TOPIC, characteristics.TOPIC, quality.TOPIC, model.TOPIC, performance.TOPIC, curves.TOPIC)
