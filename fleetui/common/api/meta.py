"""The API about itself."""

from typing import Any

from django.http import HttpRequest
from ninja import Router, Schema

from fleetui.common.api.root import api
from fleetui.common.roles import Role, caller

router = Router(tags=["meta"])


class Caller(Schema):
    name: str
    roles: list[Role]


@router.get("/me", response=Caller, summary="Who is calling, and with which roles")
def me(request: HttpRequest) -> Any:
    who = caller(request)
    return {"name": who.name, "roles": sorted(who.roles)}


@router.get("/openapi.json", url_name="openapi", include_in_schema=False)
def openapi(request: HttpRequest) -> Any:
    document = api.get_openapi_schema(path_prefix="/api/v1/")
    for methods in document["paths"].values():
        for parameter in (item for operation in methods.values() for item in operation["parameters"]):
            # A generated client would send that default, and an empty parameter is refused.
            if parameter["schema"].get("default") == "":
                del parameter["schema"]["default"]
    return document
