"""Where an axis is numbered."""

import math


def even_ticks(low: float, high: float) -> list[float]:
    decade = 10 ** math.floor(math.log10((high - low) / 6))
    step = next(decade * factor for factor in (1, 2, 5, 10) if (high - low) / (decade * factor) <= 6.5)
    slack = 1e-9  # 0.3 / 0.1 falls just short of 3
    return [step * number for number in range(math.ceil(low / step - slack), math.floor(high / step + slack) + 1)]


def ratio_ticks(low: float, high: float) -> list[float]:
    """Between two natural logarithms."""
    if high - low < math.log(5):
        return even_ticks(math.exp(low), math.exp(high))
    first, last = low / math.log(10), high / math.log(10)
    if last - first > 2.5:
        return [10.0**power for power in even_ticks(first, last) if power == round(power)]
    ticks = (factor * 10.0**power for power in range(math.floor(first), math.ceil(last)) for factor in (1, 2, 5))
    return [tick for tick in ticks if low <= math.log(tick) <= high]


def labelled(ticks: list[float]) -> list[tuple[float, str]]:
    """Even ticks, all with the decimals that tell them apart, or with an exponent where those would be too long."""
    power = math.floor(math.log10(ticks[1] - ticks[0]) + 1e-3)
    largest = math.floor(math.log10(max(map(abs, ticks))) + 1e-9)
    labels = [f"{tick:.{max(0, -power)}f}" for tick in ticks]
    short = [f"{tick / 10.0**largest:.{largest - power}f}e{largest}" if tick else "0" for tick in ticks]
    if max(map(len, labels)) > max(6, *map(len, short)):
        labels = short
    return [(tick, label.replace("-", "−")) for tick, label in zip(ticks, labels, strict=True)]
