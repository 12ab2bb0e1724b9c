from tests.bundles.certificates.objects import clock  # noqa: F401
