"""Converts between messages and records by their shared names.

A message stands for the class of the same name in `broadsheet.model`, or else for a dict of its fields.
`bytes` fields are vectors. An unset optional field is None.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from operator import attrgetter
from typing import Any, TypeVar

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message

from broadsheet import model
from broadsheet.model.errors import InvalidArgument
from broadsheet.wire import values

M = TypeVar("M", bound=Message)
Getter = Callable[[Any], Any]
Setter = Callable[[Any, Any], None]

_MISTAKES = (TypeError, ValueError, OverflowError)


class _Misfit(Exception):
    """A value that does not fit its field. The field's path grows as this passes up."""

    def __init__(self, step: str, cause: Exception) -> None:
        self.path: str = step + cause.path if isinstance(cause, _Misfit) else step
        self.cause: Exception = cause.cause if isinstance(cause, _Misfit) else cause

    def explained(self) -> InvalidArgument:
        return InvalidArgument(f"{self.path.lstrip('.')}: {self.cause}")


def encode(kind: type[M], source: Any) -> M:
    """A message from a record or a dict. Raises InvalidArgument naming a field that does not fit."""
    message = kind()
    try:
        _writer(kind.DESCRIPTOR)(message, source)
    except _Misfit as misfit:
        raise misfit.explained() from None
    return message


def decode(message: Message) -> Any:
    """The record or dict that a message stands for. Raises InvalidArgument as `encode` does."""
    try:
        return _reader(message.DESCRIPTOR)(message)
    except _Misfit as misfit:
        raise misfit.explained() from None


@cache
def _writer(descriptor: Descriptor) -> Setter:
    """A function that fills an empty message of this type."""
    if descriptor.name in ("Timestamp", "Struct"):
        return values.pack_time if descriptor.name == "Timestamp" else values.pack_json
    record = getattr(model, descriptor.name, None)
    setters = [(field.name, _setter(field)) for field in descriptor.fields]

    def write(message: Message, source: Any) -> None:
        if record and not isinstance(source, record):
            raise TypeError(f"must be of class {record.__name__}, not {type(source).__name__}")
        name = ""
        try:
            for name, put in setters:
                if (value := getattr(source, name) if record else source.get(name)) is not None:
                    put(message, value)
        except (_Misfit, *_MISTAKES) as error:
            raise _Misfit(f".{name}", error) from None

    return write


def _setter(field: FieldDescriptor) -> Setter:
    name = field.name
    write = _writer(field.message_type) if field.message_type else None

    def set_list(message: Message, items: Iterable[Any]) -> None:
        if isinstance(items, str | Mapping) or not isinstance(items, Iterable):
            raise TypeError(f"must be a list, not {type(items).__name__}")
        target = getattr(message, name)
        for position, item in enumerate(items):
            try:
                if write:
                    write(target.add(), item)
                else:
                    target.append(_scalar(field, item))
            except (_Misfit, *_MISTAKES) as error:
                raise _Misfit(f"[{position}]", error) from None

    def set_message(message: Message, value: Any) -> None:
        if write and value != {}:
            write(getattr(message, name), value)

    def set_scalar(message: Message, value: Any) -> None:
        setattr(message, name, value if type(value) is str and text else _scalar(field, value))

    text = field.type == field.TYPE_STRING
    return set_list if field.is_repeated else set_message if write else set_scalar


def _scalar(field: FieldDescriptor, value: Any) -> Any:
    if field.type == field.TYPE_BYTES:
        return values.pack_vector(value)
    if field.type == field.TYPE_STRING and not isinstance(value, str):
        raise TypeError(f"must be text, not {type(value).__name__}")
    return value


@cache
def _reader(descriptor: Descriptor) -> Getter:
    """A function that reads a message of this type."""
    if descriptor.name in ("Timestamp", "Struct"):
        return values.unpack_time if descriptor.name == "Timestamp" else values.unpack_json
    record = getattr(model, descriptor.name, dict)
    getters = [(field.name, _getter(field)) for field in descriptor.fields]

    def read(message: Message) -> Any:
        found, name = {}, ""
        try:
            for name, get in getters:
                found[name] = get(message)
        except (_Misfit, *_MISTAKES) as error:
            raise _Misfit(f".{name}", error) from None
        return record(**found)

    return read


def _getter(field: FieldDescriptor) -> Getter:
    name, raw = field.name, attrgetter(field.name)
    read = _reader(field.message_type) if field.message_type else None
    convert = values.unpack_vector if field.type == field.TYPE_BYTES else read

    def get_list(message: Message) -> list[Any]:
        if not convert:
            return list(raw(message))
        found: list[Any] = []
        try:
            found.extend(map(convert, raw(message)))
        except (_Misfit, *_MISTAKES) as error:
            raise _Misfit(f"[{len(found)}]", error) from None
        return found

    def get_optional(message: Message) -> Any:
        if not message.HasField(name):
            return {} if convert is values.unpack_json else None
        return convert(raw(message)) if convert else raw(message)

    return get_list if field.is_repeated else get_optional if field.has_presence else raw
