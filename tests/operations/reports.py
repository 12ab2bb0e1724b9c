import json
from io import StringIO

from django.core.management import call_command

from sync.common.core.errors import FleetuiError


def report(*arguments):
    """A command's JSON, and whether it would exit with zero."""
    output = StringIO()
    try:
        call_command(*arguments, "-o", "json", stdout=output)
    except FleetuiError:
        if not output.getvalue():
            raise
        return json.loads(output.getvalue()), False
    return json.loads(output.getvalue()), True
