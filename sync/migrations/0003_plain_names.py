from django.apps.registry import Apps
from django.db import migrations, models


def mark_leftovers(apps: Apps, _editor: object) -> None:
    """The first release recorded this only in the wording of the reason."""
    items = apps.get_model("sync", "InventoryItem").objects
    items.filter(reason__startswith="it also has fields set by").update(has_leftovers=True)


class Migration(migrations.Migration):
    dependencies = [("sync", "0002_judge_by_effect")]

    operations = [
        migrations.RenameModel("Alignment", "MatchedTargeting"),
        migrations.RenameModel("Item", "InventoryItem"),
        migrations.RenameModel("Lane", "TaskSlot"),
        migrations.RenameModel("Preview", "DryRun"),
        migrations.RenameModel("Spending", "GatewayUsage"),
        migrations.AddField("InventoryItem", "has_leftovers", models.BooleanField(default=False)),
        migrations.RunPython(mark_leftovers, migrations.RunPython.noop),
    ]
