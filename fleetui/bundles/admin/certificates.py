"""Clusters' CAs and what they have issued, without any private key."""

from fleetui.common.admin.base import Admins, ReadOnlyAdmin
from sync.bundles.certificates.models import Authority, Certificate


class AuthorityAdmin(ReadOnlyAdmin):
    summary = "Each cluster's CA, without its key"
    date_field = "since"
    list_display = ["cluster", "phase", "since", "expires_at"]
    list_filter = ["phase"]
    search_fields = ["cluster"]
    exclude = ["sealed_key", "other_sealed_key"]


class CertificateAdmin(ReadOnlyAdmin):
    summary = "The last certificate that was issued for each Secret, without its key"
    date_field = "expires_at"
    list_display = ["__str__", "authority", "name", "expires_at"]
    list_select_related = ["authority"]
    search_fields = ["authority__cluster", "service", "namespace", "name"]
    exclude = ["sealed_key"]


ADMINS: Admins = {Authority: AuthorityAdmin, Certificate: CertificateAdmin}
