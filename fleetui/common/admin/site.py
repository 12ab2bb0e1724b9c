"""Django's admin inside the dashboard's frame. It has no login of its own, which would be a way around the throttle."""

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, URLResolver, include, path

from fleetui.common import roles
from fleetui.common.admin.base import Admins
from fleetui.common.pages import page, show


class Site(admin.AdminSite):
    empty_value_display = "—"

    def __init__(self, admins: Admins) -> None:
        super().__init__()
        self.disable_action("delete_selected")
        for model, model_admin in admins.items():
            self.register(model, model_admin)
        self.admins = [self.get_model_admin(model) for model in admins]

    def has_permission(self, request: HttpRequest) -> bool:
        return roles.Role.VIEWER in roles.caller(request).roles

    def get_urls(self) -> list[URLPattern | URLResolver]:
        lists = [path(f"{each.opts.app_label}/{each.opts.model_name}/", include(each.urls)) for each in self.admins]
        return [path("", page(self._index), name="index"), *lists]

    def _index(self, request: HttpRequest) -> HttpResponse:
        admins = sorted(self.admins, key=lambda model_admin: str(model_admin.opts.verbose_name_plural))
        return show(request, "admin/index.html", {"admins": admins})
