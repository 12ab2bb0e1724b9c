"""Clusters' CAs and what they have issued, without any private key."""

from django.contrib import admin

from fleetui.common.admin.base import ReadOnlyAdmin
from fleetui.common.admin.site import site
from sync.bundles.certificates.models import Authority, Certificate


@admin.register(Authority, site=site)
class AuthorityAdmin(ReadOnlyAdmin):
    summary = "Each cluster's CA, without its key"
    date_field = "since"
    list_display = ["cluster", "phase", "since", "expires_at"]
    list_filter = ["phase"]
    search_fields = ["cluster"]
    exclude = ["sealed_key", "other_sealed_key"]


@admin.register(Certificate, site=site)
class CertificateAdmin(ReadOnlyAdmin):
    summary = "The last certificate that was issued for each Secret, without its key"
    date_field = "expires_at"
    list_display = ["__str__", "authority", "name", "expires_at"]
    list_select_related = ["authority"]
    search_fields = ["authority__cluster", "service", "namespace", "name"]
    exclude = ["sealed_key"]
