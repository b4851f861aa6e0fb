"""Page tokens. A token says where the last page ended, so trials or studies that appear meanwhile shift nothing."""

import base64
import json
from typing import Any

from surefoot_service.studies.checks import check_not_negative
from surefoot_service.studies.errors import Invalid, shown


def page_size(asked: int, most: int) -> int:
    check_not_negative("page_size", asked)
    return min(asked or most, most)


def write_token(*position: str | int | float) -> str:
    return base64.urlsafe_b64encode(json.dumps(position).encode()).decode()


def read_token(token: str, *types: type) -> list[Any]:
    try:
        position = json.loads(base64.urlsafe_b64decode(token))
        if [type(part) for part in position] == list(types) and all(map(_is_storable, position)):
            return list(position)
    except (ValueError, TypeError, RecursionError):
        pass
    raise Invalid(f"page_token {shown(token)} is not one of this call's; pass next_page_token as it came")


def _is_storable(part: object) -> bool:
    if isinstance(part, str):
        return b"\0" not in part.encode()
    return not isinstance(part, int) or 0 <= part < 2**63
