"""The results that a report presents, in order. A new analysis is one more entry."""

from . import (
    analyses,
    characteristics,
    curves,
    diagnostics,
    flow,
    groups,
    model,
    performance,
    quality,
    risk_groups,
    sample_size,
)

TOPICS = (
    flow.TOPIC,
    characteristics.TOPIC,
    quality.TOPIC,
    model.TOPIC,
    diagnostics.TOPIC,
    sample_size.TOPIC,
    performance.TOPIC,
    groups.TOPIC,
    curves.TOPIC,
    risk_groups.TOPIC,
    analyses.TOPIC,
)
