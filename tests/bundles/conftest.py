from tests.bundles.fixtures import *  # noqa: F403
