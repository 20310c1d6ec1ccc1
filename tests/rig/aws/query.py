"""EC2's filters and paging, for the records that the front keeps or amends."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache

from rig.aws.wire import AwsError
from rig.common import Json

Fields = Mapping[str, Callable[[Json], str | None]]


def tag_list(tags: Mapping[str, str]) -> list[Json]:
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def tags_of(record: Json) -> dict[str, str]:
    return {tag["Key"]: tag.get("Value", "") for tag in record.get("Tags", [])}


def check_filter_limits(filters: list[Json]) -> None:
    values = [value for entry in filters for value in entry.get("Values", [])]
    if len(filters) > 50 or len(values) > 200:
        raise AwsError("FilterLimitExceeded", "At most 50 filters and 200 filter values are allowed")
    if any(len(value) > 255 for value in values):
        raise AwsError("InvalidParameterValue", "A filter value is longer than 255 characters")


def select(records: Iterable[Json], filters: list[Json], fields: Fields) -> list[Json]:
    """The records that pass every filter. `fields` reads the values of the filters that are not about tags."""
    selected = list(records)
    for entry in filters:
        read = _reader(entry["Name"], fields)
        wanted = _pattern(tuple(entry.get("Values", [])))
        selected = [r for r in selected if any(value is not None and wanted.fullmatch(value) for value in read(r))]
    return selected


def page(records: list[Json], size: int | None, token: str | None) -> tuple[list[Json], str | None]:
    """One page, and the token of the next."""
    start = int(token or 0)
    end = start + (size or len(records))
    return records[start:end], str(end) if end < len(records) else None


def _reader(name: str, fields: Fields) -> Callable[[Json], Iterable[str | None]]:
    if name == "tag-key":
        return tags_of
    if name.startswith("tag:"):
        return lambda record: [tags_of(record).get(name.removeprefix("tag:"))]
    if name in fields:
        return lambda record: [fields[name](record)]
    raise AwsError("InvalidParameterValue", f"The filter '{name}' is invalid")


@cache
def _pattern(values: tuple[str, ...]) -> re.Pattern[str]:
    def translate(token: re.Match[str]) -> str:
        return {"*": ".*", "?": ".?"}.get(token[0]) or re.escape(token[0][-1])

    return re.compile("|".join(re.sub(r"\\.|.", translate, value) for value in values))
