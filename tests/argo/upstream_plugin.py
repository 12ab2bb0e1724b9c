"""A stand-in for Google's fleet-argocd-plugin: its answers, faults included, from the simulated fleet's truth."""

import json

from sync.sandbox.web import Reply, WebServer, json_reply
from tests.sandbox import upstream_secrets


class UpstreamPlugin(WebServer):
    def __init__(self, fleet):
        super().__init__()
        self.fleet = fleet
        self.requests = []

    def answer(self, request):
        self.requests.append(request)
        if request.path != "/api/v1/getparams.execute":
            return Reply(404, b"404 page not found\n", "text/plain")
        asked = {key.lower(): value for key, value in json.loads(request.body)["input"]["parameters"].items()}
        if asked["fleetprojectnumber"] != self.fleet.number:
            return Reply(400, b"wrong project number\n", "text/plain")
        scope = asked.get("scopeid")
        names = self.fleet.secret_names(scope) if not scope or scope in self.fleet.scopes() else ()
        if scope and not names:
            return Reply(500, b'unknown scope\n{"output":{"parameters":null}}', "text/plain")
        return json_reply({"output": {"parameters": [_row(name) for name in sorted(names, reverse=True)] or None}})


def _row(name):
    cluster, location, project = name.split(".")
    server = upstream_secrets.secret("", project, location, cluster)["stringData"]["server"]
    return {"server": server, "name": name, "nameShort": cluster}
