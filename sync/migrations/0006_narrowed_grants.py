from typing import Any

import django.utils.timezone
from django.db import migrations, models


def name_grants(apps: Any, schema_editor: Any) -> None:
    grants = apps.get_model("sync", "Grant").objects.exclude(bundle=None)
    for grant in list(grants):
        place = f"in {grant.namespace}" if grant.namespace else "cluster-wide"
        title = f"the grant to {grant.subject_kind} {grant.subject}: {grant.role} {place} on scope {grant.scope}"
        apps.get_model("sync", "Bundle").objects.filter(pk=grant.bundle_id).update(title=title)


class Migration(migrations.Migration):
    dependencies = [
        ("sync", "0005_leases"),
    ]

    operations = [
        migrations.CreateModel(
            name="Submission",
            fields=[
                ("key", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("answer", models.JSONField(null=True)),
            ],
        ),
        migrations.AddField(
            model_name="bundle",
            name="cluster",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="bundle",
            name="title",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="draft",
            name="cluster",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="grant",
            name="cluster",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="grant",
            name="selector",
            field=models.TextField(default=""),
        ),
        migrations.RunPython(name_grants, migrations.RunPython.noop),
    ]
