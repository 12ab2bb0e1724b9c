"""Every list in the admin."""

from fleetui.access import admin as access
from fleetui.bundles.admin import bundles, certificates
from fleetui.common.admin.site import Site
from fleetui.fleet import admin as fleet

site = Site(fleet.ADMINS | bundles.ADMINS | certificates.ADMINS | access.ADMINS)
