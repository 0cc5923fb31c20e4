"""An API server's answers, from a table."""

import json
from urllib.parse import parse_qs, urlsplit

from bootstrap.core.api import ApiError


class FakeApi:
    """`served` gives each API version's resources and their kinds. An answer is a list's items, a status or a body."""

    def __init__(self, version, served=None, answers=None):
        served = served or {}
        self.asked = []
        self.peers = {"cp-1": self}
        self.answers = {
            "/version": {"gitVersion": version},
            "/apis": {"groups": [{"versions": [{"groupVersion": each}]} for each in served]},
            "/metrics": "",
            "/api/v1/secrets": [],
            "/api/v1/configmaps": [],
            "/apis/apiextensions.k8s.io/v1/customresourcedefinitions": [],
        }
        for api_version, kinds in served.items():
            resources = [{"name": name, "kind": kind, "verbs": ["list"]} for name, kind in kinds.items()]
            self.answers[f"/apis/{api_version}"] = {"resources": resources}
            self.answers |= {f"/apis/{api_version}/{name}": [] for name in kinds}
        self.answers |= answers or {}

    def get(self, path):
        url = urlsplit(path)
        self.asked.append(url.path)
        answer = self.answers.get(url.path, 404)
        if isinstance(answer, int):
            raise ApiError(answer, f"refused with {answer}")
        if isinstance(answer, list):
            query = parse_qs(url.query)
            start = int(query.get("continue", [0])[0])
            end = start + int(query["limit"][0])
            # Items of a built-in list carry no type.
            items = [{key: each[key] for key in each.keys() - {"apiVersion", "kind"}} for each in answer[start:end]]
            answer = {"items": items, "metadata": {"continue": str(end) if end < len(answer) else ""}}
        return (answer if isinstance(answer, str) else json.dumps(answer)).encode()

    def servers(self):
        return self.peers
