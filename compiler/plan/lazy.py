"""Working a thing out only once."""

from collections.abc import Callable, Hashable
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, TypeVar, TypeVarTuple

T = TypeVar("T")
Parts = TypeVarTuple("Parts")
_MOST_REMEMBERED = 100_000
_remembered: dict[Hashable, Any] = {}

if TYPE_CHECKING:
    lazy = cached_property
else:

    class lazy(cached_property):
        """Python 3.11's `cached_property` takes one lock for all instances, which is slow and makes threads wait."""

        def __get__(self, instance: Any, owner: Any = None) -> Any:
            return self if instance is None else instance.__dict__.setdefault(self.attrname, self.func(instance))


def remembered(key: Hashable, work_out: Callable[[], T]) -> T:
    if (found := _remembered.get(key)) is None:
        if len(_remembered) >= _MOST_REMEMBERED:
            forget()
        found = _remembered[key] = work_out()
    return found


def forget() -> None:
    """Before each study, so that an editor does not hold on to every draft."""
    _remembered.clear()


def shared(build: Callable[[*Parts], T]) -> Callable[[*Parts], T]:
    """For a pure function that builds nodes, so that a repeated part is hashed and checked once.

    Arguments are told apart by identity, since equal nodes may be spelt differently, as code lists can be. They are
    kept with the result, so that their ids are not used again.
    """

    @wraps(build)
    def once(*parts: *Parts) -> T:
        return remembered((build, *map(id, parts)), lambda: (build(*parts), parts))[0]

    return once
