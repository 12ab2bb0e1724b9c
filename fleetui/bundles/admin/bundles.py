"""Bundles, their revisions without the content, and their state on each cluster."""

from fleetui.common.admin.base import Admins, ReadOnlyAdmin
from fleetui.fleet.admin import badge_of
from sync.bundles.models.bundles import Bundle, Delivery, Revision


class BundleAdmin(ReadOnlyAdmin):
    summary = "Bundles and their targets, with those that carry grants"
    date_field = "created_at"
    list_display = ["name", "target", "managed_by", "paused_by", "created_at", "deleting_since"]
    search_fields = ["name", "scopes", "selector"]


class RevisionAdmin(ReadOnlyAdmin):
    summary = "Each bundle's revisions, without their content"
    date_field = "created_at"
    list_display = ["__str__", "bundle", "size", "actor", "created_at"]
    list_select_related = ["bundle"]
    search_fields = ["bundle__name", "actor", "reason"]
    exclude = ["sealed", "digest"]


class DeliveryAdmin(ReadOnlyAdmin):
    summary = "The state of each bundle on each cluster"
    date_field = "since"
    list_display = ["cluster", "bundle", badge_of("state"), "since", "checked_at"]
    list_select_related = ["bundle"]
    list_filter = ["state"]
    search_fields = ["cluster", "bundle__name", "reason"]


ADMINS: Admins = {Bundle: BundleAdmin, Revision: RevisionAdmin, Delivery: DeliveryAdmin}
