"""The rows of `Validated.curves`.

Each row is one point of one curve of a (`plan`, `model`, `part`, `horizon`); `horizon` is null for a flag. Within a
curve the points are in order of `x`, and there are at most 101. A curve that cannot be estimated has no rows, and a
ranking has `roc` alone. The part `corrected` has no curves.

| `curve`        | `x`                         | `y`                           | `lower`, `upper`          |
|----------------|-----------------------------|-------------------------------|---------------------------|
| `calibration`  | a bin's mean predicted risk | its observed risk             | 95% interval, or null     |
| `smooth`       | predicted risk              | observed risk, by the spline  | 95% band, or null         |
| `roc`          | 1 - specificity             | sensitivity; (0, 0) to (1, 1) | null                      |
| `decision`     | threshold                   | the model's net benefit       | null                      |
| `treat_all`    | threshold                   | net benefit of treating all   | null                      |
| `distribution` | the middle of a band of risk| its share of the rows         | the band's edges, along x |

`patients` and `events` count the patients, and those of them with the event by the horizon, behind a point: those of
the bin or band; for `roc` and `decision`, those who lie between this point and the one before (0 at the start of
`roc`); for `smooth` and `treat_all`, the whole part's. A point may be released if none of `patients`, `events` and
`patients - events` is a small count; `distribution` says nothing of outcomes, so its `events` is null.

`calibration` has the bins that the study asks for, so some may have to be hidden. The groups behind `roc`, `decision`
and `distribution` are merged until each of those counts is 0 or over 10, unless the whole part is smaller than that.
No `x` is one patient's risk: each is a round number or a group's mean.
"""
