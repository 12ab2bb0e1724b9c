"""The one place where agents and certificates plug into a delivery. Nothing else in bundles imports them."""

from sync.bundles.agents.extension import Agents
from sync.bundles.certificates.extension import Certificates
from sync.bundles.delivery.extension import Extension

# Agents come first, as the objects that they read from a source Secret may ask for certificates.
EXTENSIONS: tuple[Extension, ...] = (Agents(), Certificates())
