import re
from typing import Any

from django.db import migrations, models

_POOLS = {"the fleet's clusters": "memberships", "the fleet's scopes": "scopes", "the fleet's bindings": "bindings"}


def list_other_clusters(apps: Any, _editor: Any) -> None:
    for removal in apps.get_model("sync", "Removal").objects.filter(cluster=""):
        removal.other_clusters = sorted({cluster for cluster, _ in removal.bindings})
        removal.save(update_fields=["other_clusters"])


def name_pools(apps: Any, _editor: Any) -> None:
    for fleet in apps.get_model("sync", "Fleet").objects.all():
        fleet.recent_removals = [
            [at, _POOLS.get(pool) or re.sub("^scope (.*)'s clusters$", r"scope:\1", pool), count]
            for at, pool, count in fleet.recent_removals
        ]
        fleet.save(update_fields=["recent_removals"])


def record_what_was_approved(apps: Any, _editor: Any) -> None:
    """An earlier approval covers what the earlier preview listed, which the copy of Argo CD's objects still tells."""
    survey = apps.get_model("sync", "Survey").objects.first()
    sets = list(apps.get_model("sync", "ApplicationSet").objects.all())
    for removal in apps.get_model("sync", "Removal").objects.exclude(approved_by=""):
        clusters = {removal.cluster, *(cluster for cluster, _ in removal.bindings)} - {""}
        applications = apps.get_model("sync", "Application").objects.all()
        if clusters:
            applications = applications.filter(cluster__in=clusters)
        if removal.kind != "membership":
            label = f"scope.fleetui/{removal.scope}"
            applications = applications.filter(
                application_set__in=[
                    each.name
                    for each in sets
                    if any(scope in (removal.scope, "*") for _, scope, _ in each.asks)
                    or any(key == label for selector in each.selectors for key, _, _ in selector)
                ]
            )
        deliveries = apps.get_model("sync", "Delivery").objects.filter(cluster__in=clusters)
        items = [
            "value None",
            *(f"binding {cluster} {scope}" for cluster, scope in removal.bindings),
            *(f"bundle {name}" for name in deliveries.values_list("bundle__name", flat=True)),
            *([] if survey and not (survey.sets_error or survey.applications_error) else ["unknown"]),
        ]
        removal.approved = dict.fromkeys(items, 1) | {
            f"application {each.name}": 3 if each.cascades and removal.kind != "membership" else 2
            for each in applications
        }
        removal.save(update_fields=["approved"])


def forget_sets(apps: Any, _editor: Any) -> None:
    """The copy lacks their specs. The worker reads them again when it starts."""
    sets = apps.get_model("sync", "ApplicationSet").objects.all()
    apps.get_model("sync", "Caller").objects.filter(application_set__in=sets.values("name")).update(listed=True)
    sets.delete()
    apps.get_model("sync", "Survey").objects.update(sets_error="Argo CD's ApplicationSets have not been read yet.")


def drop_queued_tasks(apps: Any, _editor: Any) -> None:
    """They name modules that have moved. A task holds no work of its own, and the worker queues again what is due."""
    apps.get_model("django_q", "OrmQ").objects.all().delete()


class Migration(migrations.Migration):
    dependencies = [
        ("django_q", "0019_alter_task_options_alter_ormq_key_alter_ormq_lock_and_more"),
        ("sync", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="ClusterSecret",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("secret", models.TextField(unique=True)),
                ("name", models.TextField(db_index=True)),
                ("server", models.TextField()),
                ("labels", models.JSONField(default=dict)),
                ("annotations", models.JSONField(default=dict)),
                ("project", models.TextField(default="")),
            ],
        ),
        migrations.RemoveConstraint(
            model_name="removal",
            name="one_removal",
        ),
        migrations.AddField(
            model_name="application",
            name="terminating_since",
            field=models.DateTimeField(db_index=True, null=True),
        ),
        migrations.AddField(
            model_name="applicationset",
            name="spec",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(model_name="caller", name="details", field=models.BooleanField(default=False)),
        migrations.AddField(model_name="caller", name="from_argo", field=models.BooleanField(default=False)),
        migrations.AddField(
            model_name="caller",
            name="listed",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="fleet",
            name="argo_due_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="fleet",
            name="argo_error",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="fleet",
            name="argo_namespaces",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="fleet",
            name="argo_read_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="removal",
            name="approved",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="removal",
            name="cost",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="removal",
            name="label",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="removal",
            name="new",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="removal",
            name="old",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="survey",
            name="namespaces",
            field=models.JSONField(default=list),
        ),
        migrations.AlterField(
            model_name="problem",
            name="kind",
            field=models.CharField(
                choices=[
                    ("conflict", "Conflict"),
                    ("failed", "Failed"),
                    ("malformed", "Malformed"),
                    ("label", "Label"),
                    ("collision", "Collision"),
                    ("refresh", "Refresh"),
                ],
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="removal",
            name="kind",
            field=models.CharField(max_length=16),
        ),
        migrations.AddConstraint(
            model_name="removal",
            constraint=models.UniqueConstraint(
                fields=("fleet", "kind", "cluster", "scope", "label"), name="one_removal"
            ),
        ),
        migrations.AddField(model_name="removal", name="other_clusters", field=models.JSONField(default=list)),
        migrations.RunPython(list_other_clusters),
        migrations.RunPython(name_pools),
        migrations.RunPython(record_what_was_approved),
        migrations.RunPython(forget_sets),
        migrations.RemoveField(model_name="applicationset", name="asks"),
        migrations.RemoveField(model_name="applicationset", name="deletes"),
        migrations.RemoveField(model_name="applicationset", name="selectors"),
        migrations.RenameModel(old_name="Survey", new_name="ArgoCache"),
        migrations.RunPython(drop_queued_tasks),
    ]
