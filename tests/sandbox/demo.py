"""`fleetui demo`, driven as a visitor would."""

import re
import shlex
import signal
from pathlib import Path

import requests

from sync.sandbox.process import Child


class DemoCommand(Child):
    stop_signal = signal.SIGINT

    def ready(self):
        return re.search(r"  Log .*\n", self.output)

    def printed(self, name):
        return re.search(rf"  {name} +(\S+)", self.output)[1]

    def exported(self):
        """The variables in its shell file."""
        words = shlex.split(Path(self.printed("Environment")).read_text())
        return dict(word.split("=", 1) for word in words if word != "export")


def sign_in(demo):
    """A function that submits a form as the printed user."""
    session, url = requests.Session(), demo.printed("Dashboard")

    def submit(target, page="demo/", **fields):
        form = session.get(url + page)
        token = re.search('name="csrfmiddlewaretoken" value="([^"]+)', form.text)[1]
        reply = session.post(url + target if target else form.url, {"csrfmiddlewaretoken": token, **fields})
        assert reply.status_code == 200

    submit("", username=demo.printed("Login"), password=demo.printed("Password"))
    return submit
