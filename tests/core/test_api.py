import json
from types import SimpleNamespace

import pytest

from bootstrap.core.api import ApiError, list_all


def test_pages_are_followed_and_the_query_is_kept():
    pages = {
        "/pods?a=b&limit=2": {"items": [1, 2], "metadata": {"continue": "x+/="}},
        "/pods?a=b&limit=2&continue=x%2B%2F%3D": {"items": [3], "metadata": {"continue": ""}},
    }
    api = SimpleNamespace(get=lambda path: json.dumps(pages[path]).encode())
    assert list(list_all(api, "/pods?a=b", 2)) == [1, 2, 3]


def test_answer_of_a_login_page_is_an_error():
    with pytest.raises(ApiError, match="not a JSON object"):
        list(list_all(SimpleNamespace(get=lambda _: b"<html>"), "/pods"))
