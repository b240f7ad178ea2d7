"""Choosing the sizes at which a task is checked, by following its reference without data."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from rewardbox_envs.kernel.exchange.trials import Size
from rewardbox_envs.kernel.settings import Variable

Values = tuple[int, ...]


class Load(NamedTuple):
    """Elements of the largest tensor and of all the weights, and multiplications."""

    tensor: int
    weights: int
    products: int


class Outline(NamedTuple):
    size: Size
    load: Load
    types: set[str]
    output_elements: int
    plan: dict[str, Any]


USUAL_LOAD = Load(1 << 16, 1 << 18, 1 << 24)
LARGEST_LOAD = Load(1 << 22, 1 << 23, 1 << 31)
_ROOMY_LOAD = Load(*(part // 2 for part in LARGEST_LOAD))  # it still fits once it is ragged

# A batch is halved before a length, and a length before a width, which the model is built with.
_PRIORITIES = {"batch": 16, "length": 2, "width": 1}
_LONG = 32
_NARROWEST = 16  # `tl.dot` takes no less, and a kernel may use a width as its block


class Sizing:
    def __init__(self, variables: list[Variable], outline: Callable[[Values], Outline]) -> None:
        self._variables, self._outline = variables, functools.cache(outline)
        self._full = tuple(variable.value for variable in variables)
        self.full = self._outline(self._full)

    def shrinking(self) -> list[Values]:
        """The task's sizes, and then ever smaller ones, down to the usual load."""
        path, open_places = [self._full], set(range(len(self._full)))
        while excess := _excess(self._outline(path[-1]).load, USUAL_LOAD):
            now, load = path[-1], self._outline(path[-1]).load
            for place in sorted(open_places, key=lambda place: -self._priority(place, now)):
                half = _half(now[place])
                halved = self._changed(now, place, half) if half >= self._least(place) else now
                if halved == now:
                    open_places.remove(place)
                elif any(self._outline(halved).load[part] < load[part] for part in excess):
                    path.append(halved)
                    break
            else:
                break
        return path

    def ragged(self, values: Values) -> Values:
        """With each length odd, so that no tile divides it, and unlike the others."""
        changed = values
        for place, (value, full) in enumerate(zip(values, self._full, strict=True)):
            if changed[place] == value < full and self._variables[place].role != "width":
                offset = 1 + 2 * (place % 4) if value >= _LONG else 1
                changed = self._changed(changed, place, min((value + offset) | 1, full))
        return changed

    def ladders(self, base: Values) -> list[list[Size]]:
        """Ever larger sizes: with all of them growing, and with each growing alone."""
        everything = range(len(base))
        ways = [
            (self.ragged(values) for values in self._growing(base, everything, 2)),
            *((self.ragged(v) for v in self._growing(base, [place], 4)) for place in everything),
            self._growing(base, everything, 2),
        ]
        return [[self._outline(values).size for values in way] for way in ways]

    def usable(self, values: Values) -> Outline | None:
        """A size is too small if the reference fails there, or if an axis shrinks to one."""
        try:
            outline = self._outline(values)
        except Exception:
            return None
        assert outline.size.work and self.full.size.work
        return outline if {*outline.size.work.axes} <= {*self.full.size.work.axes} else None

    def _changed(self, values: Values, place: int, value: int) -> Values:
        """With another value in one place, or else in all that are equal to it, or unchanged."""
        together = tuple(value if old == values[place] else old for old in values)
        choices = (_with(values, place, value), together)
        return next(filter(self.usable, choices), values)

    def _growing(self, values: Values, places: Any, factor: int) -> Iterator[Values]:
        while True:
            before = values
            for place in places:
                values = _with(values, place, self._grown(place, values[place] * factor))
            values = self._with_room(values, places)
            outline = self.usable(values) if values != before else None
            if not outline or _excess(outline.load, LARGEST_LOAD):
                return
            yield values

    def _with_room(self, values: Values, growing: Any) -> Values:
        """With the other sizes halved for as long as the load is large, if they can be."""
        others = [place for place in range(len(values)) if place not in growing]
        while others and (outline := self.usable(values)) and _excess(outline.load, _ROOMY_LOAD):
            place = max(others, key=lambda place: self._priority(place, values))
            half = _half(values[place])
            if self._least(place) <= half < values[place] and self.usable(
                _with(values, place, half)
            ):
                values = _with(values, place, half)
            else:
                others.remove(place)
        return values

    def _grown(self, place: int, wanted: int) -> int:
        """The least of the halves of the task's size that is about that large."""
        value = self._full[place]
        while (half := _half(value)) >= 0.9 * wanted and half < value:
            value = half
        return value

    def _priority(self, place: int, values: Values) -> int:
        return values[place] * _PRIORITIES[self._variables[place].role]

    def _least(self, place: int) -> int:
        _, least, role = self._variables[place]
        return max(least, _NARROWEST) if role == "width" else least


def is_heavy(load: Load) -> bool:
    return bool(_excess(load, Load(*(4 * part for part in USUAL_LOAD))))


def _excess(load: Load, limit: Load) -> list[int]:
    return [part for part in range(len(load)) if load[part] > limit[part]]


def _half(size: int) -> int:
    """An odd size stays odd."""
    return size // 2 | size % 2


def _with(values: Values, place: int, value: int) -> Values:
    return (*values[:place], value, *values[place + 1 :])
