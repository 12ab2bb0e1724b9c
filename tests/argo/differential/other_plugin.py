"""A generator plugin that is not fleetui, so fleetui cannot know its answers."""

import zlib

import orjson

from sync.sandbox.argo import PART_OF_ARGO
from sync.sandbox.kube import manifest
from sync.sandbox.web import WebServer, json_reply

NAME = "releases"


class OtherPlugin(WebServer):
    @staticmethod
    def generator(subject):
        return {"plugin": {"configMapRef": {"name": NAME}, "input": {"parameters": {"subject": subject}}}}

    def install(self, argo):
        data = {"baseUrl": self.url, "token": f"${NAME}:token"}
        argo.hub.apply(manifest("v1", "Secret", NAME, argo.namespace, PART_OF_ARGO, stringData={"token": "unused"}))
        argo.hub.apply(manifest("v1", "ConfigMap", NAME, argo.namespace, PART_OF_ARGO, data=data))

    def answer(self, request):
        subject = orjson.loads(request.body)["input"]["parameters"]["subject"]
        return json_reply({"output": {"parameters": [{"release": f"v{zlib.crc32(subject.encode()) % 3}"}]}})
