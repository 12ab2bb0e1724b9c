"""A second copy of a form gets the first one's answer, and does nothing."""

import re

from django.urls import reverse

from fleetui.common.middleware import once
from sync.accounts.models import OperatorAction, Submission


def rendered(client):
    token = re.search('name="csrfmiddlewaretoken" value="([^"]+)"', client.get("/prune/").text)[1]
    return {"csrfmiddlewaretoken": token, "reason": "drill", "next": "/prune/"}


def freezes():
    return OperatorAction.objects.filter(action="freeze").count()


def test_a_copy_changes_nothing_even_after_its_effect_was_undone(operator):
    form = rendered(operator)
    first = operator.post(reverse("freeze"), form, follow=True)
    operator.post(reverse("unfreeze"), form, follow=True)
    second = operator.post(reverse("freeze"), form, follow=True)
    assert freezes() == 1 and second.redirect_chain == first.redirect_chain
    assert list(second.context["messages"]) == list(first.context["messages"]) != []
    operator.post(reverse("freeze"), rendered(operator))
    assert freezes() == 2


def test_a_copy_of_a_form_whose_server_died_says_so(operator, monkeypatch):
    monkeypatch.setattr(once, "_WAIT_SECONDS", 0.1)
    form = rendered(operator)
    operator.post(reverse("freeze"), form, follow=True)
    Submission.objects.update(answer=None)
    assert "may have taken effect" in operator.post(reverse("freeze"), form, follow=True).text
    assert freezes() == 1
