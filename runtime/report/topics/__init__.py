"""The results that a report presents, in order. A new analysis is one more entry."""

from . import (
    analyses,
    characteristics,
    curves,
    deviations,
    diagnostics,
    flow,
    groups,
    model,
    performance,
    quality,
    risk_groups,
    sample_size,
)

OF_MODELS = (
    model.TOPIC,
    diagnostics.TOPIC,
    sample_size.TOPIC,
    performance.TOPIC,
    groups.TOPIC,
    curves.TOPIC,
    risk_groups.TOPIC,
)
TOPICS = (deviations.TOPIC, flow.TOPIC, characteristics.TOPIC, quality.TOPIC, *OF_MODELS, analyses.TOPIC)
