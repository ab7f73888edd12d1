"""Secrets in parsed data, where a field's name, or a neighbouring value, names them."""

from typing import Any

from jev_plugin.privacy.detection.names import Evidence, SecretName, read_name
from jev_plugin.privacy.detection.scanning import regex
from jev_plugin.privacy.detection.values import MASK, is_secret

# The two halves of a record such as {"name": "DB_PASSWORD", "value": …}.
_NAME_FIELDS = frozenset(
    ("name", "key", "setting", "variable", "parameter", "property", "field", "header", "parameterkey", "option_name")
)
_VALUE_FIELDS = frozenset(("value", "values", "val", "default", "defaultvalue", "parametervalue", "option_value"))


def names_for_fields(record: dict[str, Any], outer: SecretName | None) -> dict[str, SecretName]:
    """The telling name of each field that has one. `outer` is the name of the record itself."""
    names = {}
    for field in record:
        if field.lower() in _VALUE_FIELDS:
            name = _named_by_neighbour(record) or outer
        else:
            name = _read(field) or _inherited(outer, field)
        if name:
            names[field] = name
    return names


def name_for_item(previous: Any, length: int) -> SecretName | None:
    """The name that an item gets from the one before it, as in `["--password", …]` or a header's pair."""
    if not isinstance(previous, str) or " " in previous:
        return None
    is_flag = previous.startswith("--") and "=" not in previous
    name = _read(previous) if is_flag or length == 2 else None
    if name is None or not name.is_direct:
        return None
    return name._replace(needs=max(name.needs, Evidence.MIXED))


def holds_a_secret(name: SecretName, value: str) -> bool:
    if name.words[-1] == "authorization" and value.count(" ") == 1:
        value = value.partition(" ")[2]  # after a scheme, such as Bearer
    return is_secret(name, value.strip())


def _read(field: str) -> SecretName | None:
    name = read_name(field)
    return None if name is None or regex(MASK).search(field) else name


def _named_by_neighbour(record: dict[str, Any]) -> SecretName | None:
    for field, value in record.items():
        if field.lower() in _NAME_FIELDS and isinstance(value, str) and (name := _read(value)):
            return name
    return None


def _inherited(outer: SecretName | None, field: str) -> SecretName | None:
    """In {"api_keys": {"billing": …}} a random value is a key, unless it is the key's id."""
    if outer is None or field.lower().endswith(("id", "name", "arn", "version")):
        return None
    return outer._replace(needs=Evidence.GENERATED) if outer.kind != "pin" else None
