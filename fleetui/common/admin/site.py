"""Django's admin inside the dashboard's frame. It has no login of its own, which would be a way around the throttle."""

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, URLResolver, include, path

from fleetui.common import roles
from fleetui.common.pages import page, show


class Site(admin.AdminSite):
    empty_value_display = "—"

    def has_permission(self, request: HttpRequest) -> bool:
        return roles.Role.VIEWER in roles.caller(request).roles

    def get_urls(self) -> list[URLPattern | URLResolver]:
        lists = [
            path(f"{model._meta.app_label}/{model._meta.model_name}/", include(model_admin.urls))
            for model, model_admin in self._registry.items()
        ]
        return [path("", page(self._index), name="index"), *lists]

    def _index(self, request: HttpRequest) -> HttpResponse:
        admins = sorted(self._registry.values(), key=lambda model_admin: str(model_admin.opts.verbose_name_plural))
        return show(request, "admin/index.html", {"admins": admins})


site = Site()
site.disable_action("delete_selected")
