"""Encodes Python values as plain JSON, so that they leave a jail without any behaviour."""

import hashlib
import marshal
import reprlib
from collections import abc
from decimal import Decimal
from fractions import Fraction
from typing import Any

_FIXED_SIZE_TYPES = frozenset({type(None), bool, float})
_INT64_LIMIT = 1 << 63
_MIN_LONG_LIST = 8
_MAX_SHOWN_CHARS = 400


class TooLarge(Exception):
    pass


class Opaque:
    """Stands for an object that is not plain data. It equals nothing."""

    def __init__(self, description: str) -> None:
        self.description = description

    def __repr__(self) -> str:
        return self.description


def encode(value: Any, max_items: int) -> Any:
    """Encodes a value. Lists and simple scalars stay as they are; others become `{kind: content}`.

    A subclass counts as its base, so a `Counter` is a dict and an overridden `__eq__` is lost.
    """
    # Most results are one scalar, which needs no walk.
    kind = type(value)
    if kind in _FIXED_SIZE_TYPES or (kind is int and -_INT64_LIMIT < value < _INT64_LIMIT):
        return value
    if kind is str and len(value) >> 3 <= max_items:
        return value
    return _encode(value, max_items)


def _need_no_walk(items: list[Any]) -> bool:
    """Returns whether a long list holds only scalars of one fixed size, without a Python loop."""
    if len(items) < _MIN_LONG_LIST:
        return False
    kinds = set(map(type, items))
    if kinds == {int}:
        return bool(min(items) > -_INT64_LIMIT and max(items) < _INT64_LIMIT)
    return kinds <= _FIXED_SIZE_TYPES


def _encode(value: object, max_items: int) -> Any:
    remaining = max_items

    def spend(items: int) -> None:
        nonlocal remaining
        remaining -= items
        if remaining < 0:
            raise TooLarge

    def each(items: abc.Collection[Any]) -> list[Any]:
        spend(len(items))
        members = list(items)
        return members if _need_no_walk(members) else [walk(item) for item in members]

    def walk(item: Any) -> Any:
        kind = type(item)
        if kind in _FIXED_SIZE_TYPES or (kind is int and -_INT64_LIMIT < item < _INT64_LIMIT):
            return item
        if kind is str:
            spend(len(item) >> 3)
            return item
        if isinstance(item, int):
            bits = int.bit_length(item)
            spend(bits >> 6)
            # Long integers are sent in hexadecimal, since Python refuses to print them in decimal.
            return int.__int__(item) if bits <= 64 else {"int": hex(item)}
        if isinstance(item, list):
            return each(item)
        if isinstance(item, tuple):
            return {"tuple": each(item)}
        if isinstance(item, abc.Mapping):
            return {"dict": [each(item.keys()), each(item.values())]}
        if isinstance(item, abc.Set):
            return {"frozenset" if isinstance(item, frozenset) else "set": each(item)}
        if isinstance(item, str):
            return walk(str.__str__(item))
        if isinstance(item, float):
            return float.__float__(item)
        if isinstance(item, complex):
            return {"complex": [item.real, item.imag]}
        if isinstance(item, bytes | bytearray):
            spend(len(item) >> 2)
            return {"bytes": item.hex()}
        if isinstance(item, Decimal):
            return {"decimal": str(item)}
        if isinstance(item, Fraction):
            return {"fraction": each((item.numerator, item.denominator))}
        if isinstance(item, range):
            return {"range": each((item.start, item.stop, item.step))}
        if kind.__module__ == "numpy" and kind.__name__ != "ndarray":
            return walk(item.item())
        # The repr is not used, since it can hold an address that differs between gradings.
        return {"opaque": f"<{kind.__name__} object>"}

    return walk(value)


def _decode_each(items: list[Any]) -> list[Any]:
    return [item if type(item) not in (list, dict) else decode(item) for item in items]


_DECODERS: dict[str, abc.Callable[[Any], object]] = {
    "int": lambda text: int(text, 16),
    "tuple": lambda items: tuple(_decode_each(items)),
    "dict": lambda parts: dict(zip(*map(_decode_each, parts), strict=True)),
    "set": lambda items: set(_decode_each(items)),
    "frozenset": lambda items: frozenset(_decode_each(items)),
    "complex": lambda parts: complex(*parts),
    "bytes": bytes.fromhex,
    "decimal": Decimal,
    "fraction": lambda parts: Fraction(*map(int, _decode_each(parts))),
    "range": lambda parts: range(*_decode_each(parts)),
    "opaque": lambda text: Opaque(str(text)),
}


def decode(data: Any) -> Any:
    if type(data) is list:
        return _decode_each(data)
    if type(data) is dict:
        ((kind, content),) = data.items()
        return _DECODERS[kind](content)
    return data


def value_digest(value: Any) -> str | None:
    """Returns a digest of a value made only of built-in types, or None for any other value.

    Equal values can have different digests.
    """
    try:
        # Version 2 is the last that writes a shared object the same way as a repeated one.
        return hashlib.sha256(marshal.dumps(value, 2)).hexdigest()
    except ValueError:
        return None


class _Printer(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlist = self.maxtuple = self.maxset = self.maxfrozenset = self.maxdict = 40
        self.maxstring = self.maxother = self.maxlong = 200

    def repr_int(self, x: int, level: int) -> str:
        bits = x.bit_length()
        return super().repr_int(x, level) if bits < 10_000 else f"<an integer of {bits} bits>"


def show(value: object) -> str:
    return clip(_Printer().repr(value))


def clip(text: str) -> str:
    return text if len(text) <= _MAX_SHOWN_CHARS else text[:_MAX_SHOWN_CHARS] + "..."
