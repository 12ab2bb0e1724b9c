"""Signed-in clients and API tokens, for every test."""

import itertools

import pytest
from django.contrib.auth.models import Group, User
from django.test import Client

from sync.accounts.actions import tokens

PASSWORD = "correct horse battery"


def make_user(name, *roles, **fields):
    user = User.objects.create_user(name, password=PASSWORD, **fields)
    user.groups.set([Group.objects.get(name=role) for role in roles])
    return user


def signed_in(user, **options):
    client = Client(**options)
    client.force_login(user)
    return client


@pytest.fixture
def viewer(db):
    return signed_in(make_user("viewer", "viewer"))


@pytest.fixture
def operator(db):
    return signed_in(make_user("operator", "operator"))


@pytest.fixture
def deployer(db):
    return signed_in(make_user("deployer", "deployer"))


@pytest.fixture
def superuser(db):
    return signed_in(make_user("root", is_superuser=True))


class ApiClient(Client):
    def post(self, path, data=None, content_type="application/json", **options):
        return super().post(path, {} if data is None else data, content_type, **options)

    def put(self, path, data=None, content_type="application/json", **options):
        return super().put(path, {} if data is None else data, content_type, **options)


@pytest.fixture
def api(db):
    """`api("operator")` is a client that sends JSON with a new token. The first one's actor is `token:test-1`."""
    numbers = itertools.count(1)

    def with_token(*roles):
        _, secret = tokens.create(f"test-{next(numbers)}", roles or ["viewer"], "test")
        return ApiClient(headers={"Authorization": f"Bearer {secret}"}, enforce_csrf_checks=True)

    return with_token
