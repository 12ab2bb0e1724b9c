pytest_plugins = ["tests.accounts.logins", "tests.world"]
