"""Downloading a bundle's files."""

from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

from django.http import FileResponse, HttpRequest, HttpResponseBase

from fleetui.common.pages import action, reason
from fleetui.common.roles import Role, actor, require
from sync.bundles.actions.export import export


@require(Role.DEPLOYER)
@action
def download(request: HttpRequest, name: str) -> HttpResponseBase:
    found = export(name, actor(request), reason(request), with_secrets="with_secrets" in request.POST)
    archive = BytesIO()
    with ZipFile(archive, "w", ZIP_DEFLATED) as zipped:
        for path, text in found.files.items():
            zipped.writestr(path, text)
    archive.seek(0)
    return FileResponse(archive, as_attachment=True, filename=f"{name}.zip")
