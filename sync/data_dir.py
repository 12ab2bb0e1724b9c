"""The data folder, and the key that is generated into it."""

import secrets

from sync.common.core.errors import FleetuiError
from sync.config import Config


def secret_key(config: Config) -> str:
    """Prepare the data folder, and return the configured key or the generated one."""
    if config.database_url.startswith("postgres") and not config.secret_key:
        raise FleetuiError("FLEETUI_SECRET_KEY is required with PostgreSQL. Give every replica the same long value.")
    path = config.data_dir / "secret_key"
    try:
        config.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        if config.secret_key:
            return config.secret_key
        if not path.exists():
            from filelock import FileLock

            with FileLock(path.with_suffix(".lock")):
                if not path.exists():
                    draft = path.with_suffix(".new")
                    draft.touch(mode=0o600)
                    draft.write_text(secrets.token_urlsafe(50))
                    draft.rename(path)
        return path.read_text().strip()
    except OSError as error:
        raise FleetuiError(
            f"Cannot use the data folder {config.data_dir}: {error.strerror}. Set FLEETUI_DATA_DIR to a writable one."
        ) from error
