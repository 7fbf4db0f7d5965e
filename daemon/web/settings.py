"""The `http` block."""

from pydantic import Field

from daemon.config.paths import ConfigPath
from pipeline.settings import Settings


class HttpSettings(Settings):
    host: str = "127.0.0.1"
    """On any address but loopback, changing state needs the token."""
    port: int = Field(default=9470, ge=0, le=65535)
    """0 takes any free port."""
    token_file: ConfigPath | None = None
    """A file that holds only the token."""
    token_env: str | None = None
    """The environment variable that holds the token."""
