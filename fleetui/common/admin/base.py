"""The base of every admin: read-only for everyone, and as quick with a million rows as with ten."""

from typing import Any

import orjson
from django.contrib import admin
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.contrib.admin.utils import label_for_field, lookup_field, unquote
from django.core.exceptions import PermissionDenied, ValidationError
from django.core.validators import ProhibitNullCharactersValidator
from django.db.models import BinaryField, Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.views.decorators.http import require_http_methods

from fleetui.common import roles
from fleetui.common.admin import actions, filters, search
from fleetui.common.admin.changelist import ChangeList
from fleetui.common.pages import page, show
from sync.common.core.errors import FleetuiError, NotFound, Refused

MAX_SEARCH_LENGTH = 200


class ReadOnlyAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    summary = ""
    # An indexed time, by which the list is ordered and filtered.
    date_field = ""
    # Indexed columns of a long table. A search then matches their starts, and reads `search_fields` only after a "*".
    prefix_fields: tuple[str, ...] = ()

    # Enter in the form presses the first button, so that one changes nothing.
    actions = [actions.export, actions.prune_preview, actions.force_resync]
    list_per_page = 50
    show_facets = admin.ShowFacets.NEVER
    preserve_filters = False

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.admin_site.has_permission(request)

    has_module_permission = has_view_permission

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    has_add_permission = has_delete_permission = has_change_permission

    def has_operator_permission(self, request: HttpRequest) -> bool:
        return roles.Role.OPERATOR in roles.caller(request).roles

    def get_urls(self) -> list[URLPattern]:
        """There is no address at which to add, change or delete. A list takes POSTs; each action has its role."""
        name = f"{self.opts.app_label}_{self.opts.model_name}"
        listing = require_http_methods(["GET", "HEAD", "POST"])(self._list)
        return [
            path("", roles.require(roles.Role.VIEWER)(listing), name=f"{name}_changelist"),
            path("<path:object_id>/change/", page(self._record), name=f"{name}_change"),
        ]

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return ChangeList

    def get_ordering(self, request: HttpRequest) -> Any:
        return [f"-{self.date_field}", "-pk"] if self.date_field else super().get_ordering(request)

    def get_sortable_by(self, request: HttpRequest) -> Any:
        return [self.date_field]

    def get_list_filter(self, request: HttpRequest) -> Any:
        chosen = {field.name for field in self.opts.fields if field.choices}
        own: dict[Any, Any] = {"fleet": filters.FleetFilter} | {name: filters.choices_of(name) for name in chosen}
        return [*([filters.DateFilter] if self.date_field else []), *(own.get(item, item) for item in self.list_filter)]

    def get_search_results(self, request: HttpRequest, queryset: QuerySet[Any], search_term: str) -> Any:
        term = search_term.strip()
        if len(term) > MAX_SEARCH_LENGTH:
            raise Refused(f"Search for at most {MAX_SEARCH_LENGTH} characters.")
        if term and not self.search_fields:
            raise Refused("This list cannot be searched.")
        if self.prefix_fields and term and not term.startswith("*"):
            return search.by_prefix(queryset, self.prefix_fields, term.lower()), False
        return super().get_search_results(request, queryset, term.removeprefix("*"))

    def shown_fields(self) -> list[str]:
        """What a record's page and the export hold: `fields`, or else every column that `exclude` does not name."""
        columns = [field.name for field in self.opts.fields if not isinstance(field, BinaryField)]
        return [str(name) for name in self.fields or columns if name not in (self.exclude or ())]

    def value_of(self, row: Any, name: str) -> Any:
        key = f"{name}_id"
        value = vars(row)[key] if key in vars(row) else lookup_field(name, row, self)[2]
        return orjson.dumps(value).decode() if isinstance(value, dict | list) else value

    def _list(self, request: HttpRequest) -> Any:
        try:
            changelist = self.get_changelist_instance(request)
            if request.method == "POST":
                return self._act(request, changelist.queryset) or redirect(request.get_full_path())
        except FleetuiError as error:
            return show(request, "error.html", {"title": "That request cannot work", "cause": error}, 400)
        changelist.formset = None
        context = {"cl": changelist, "opts": self.opts, "actions": self.get_action_choices(request, [])}
        return show(request, "admin/list.html", context)

    def _act(self, request: HttpRequest, rows: QuerySet[Any]) -> Any:
        name = request.POST.get("action", "")
        if name not in self.get_actions(request):
            raise PermissionDenied(f"{roles.actor(request)} has no action {name[:50]!r} here.")
        ticked = request.POST.getlist(ACTION_CHECKBOX_NAME)
        if ticked and request.POST.get("select_across") != "1":
            rows = rows.filter(pk__in=[self._key(text) for text in ticked])
        return self.get_actions(request)[name][0](self, request, rows)

    def _key(self, text: str) -> Any:
        try:
            ProhibitNullCharactersValidator()(text)
            key = self.opts.pk.to_python(text)
            self.opts.pk.run_validators(key)
        except ValidationError:
            raise NotFound(f"There is no {self.opts.verbose_name} {text[:50]!r}.") from None
        return key

    def _record(self, request: HttpRequest, object_id: str) -> HttpResponse:
        row = self.get_object(request, unquote(object_id))
        if row is None:
            raise NotFound(f"There is no such {self.opts.verbose_name}. It may have been trimmed.")
        facts = [
            (name, label_for_field(name, self.model, self), self.value_of(row, name)) for name in self.shown_fields()
        ]
        return show(request, "admin/record.html", {"row": row, "opts": self.opts, "facts": facts})


Admins = dict[type[Model], type[ReadOnlyAdmin]]
