from typing import Any

from django.apps import AppConfig, apps
from django.db.models.signals import post_migrate

from sync.common.core.roles import Role


class FleetuiConfig(AppConfig):
    name = "fleetui"

    def ready(self) -> None:
        post_migrate.connect(_create_groups, sender=apps.get_app_config("auth"))


def _create_groups(sender: AppConfig, using: str, **_: Any) -> None:
    for role in Role:
        sender.get_model("Group")._default_manager.using(using).get_or_create(name=role.value)
