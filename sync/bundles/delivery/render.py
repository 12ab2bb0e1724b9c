"""From a revision's content to what one cluster should hold."""

from sync.bundles.agents import sources
from sync.bundles.certificates import issuing
from sync.bundles.core.annotations import service_of, wants_ca
from sync.bundles.delivery.context import Context, Rendered


def render(context: Context) -> Rendered:
    rendered = sources.read(context) if context.content.source else Rendered(context.content.objects)
    if any(service_of(obj) or wants_ca(obj) for obj in rendered.objects):
        return issuing.render(context, rendered)
    return rendered
