"""Generate the secrets of a Compose installation in the directory in argv[1]. Keep existing ones.

Redis and PostgreSQL run as other users, so every container that mounts the volume can read them.
"""

import secrets
import sys
from pathlib import Path

secrets_directory = Path(sys.argv[1])


def write_file(name: str, text: str) -> None:
    temporary_path = secrets_directory / f"{name}.partial"
    temporary_path.write_text(text + "\n", encoding="utf-8")
    temporary_path.replace(secrets_directory / name)


def ensure_secret(name: str, prefix: str = "") -> str:
    if not (secrets_directory / name).exists():
        write_file(name, prefix + secrets.token_hex(24))
    return (secrets_directory / name).read_text(encoding="utf-8").strip()


api_key = ensure_secret("api-key", prefix="ups_")
redis_password = ensure_secret("redis-password")
postgres_password = ensure_secret("postgres-password")
write_file("redis.conf", f"requirepass {redis_password}")
write_file(
    "upstander.toml",
    f'api_key = "{api_key}"\n'
    f'broker_url = "redis://:{redis_password}@redis:6379"\n'
    f'database_url = "postgresql://upstander:{postgres_password}@postgres/upstander"',
)
