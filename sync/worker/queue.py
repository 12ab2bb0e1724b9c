"""django-q2's queues. Each has its own workers, so that slow work never delays a poll."""

PASSES, CHORES, DELIVERY = "passes", "chores", "delivery"


def enqueue(function: str, *args: object, queue: str) -> None:
    """The function is named by its dotted path, so that the web process never imports the clients."""
    from django_q.tasks import async_task

    async_task(function, *args, cluster=queue)
