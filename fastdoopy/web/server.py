"""Starts the dashboard: Django, its schema, the queue, and Waitress to answer requests."""

import gc
import logging
import os
import secrets
import signal
import socket
import sys
import tempfile
from typing import Any, NoReturn

import dj_database_url
import django
from django.conf import settings
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.db import DatabaseError, connection
from django.db.migrations.loader import MigrationLoader
from django.urls import reverse, set_script_prefix
from waitress.server import create_server

from fastdoopy import storage
from fastdoopy.errors import StorageError, UsageError, VersionError
from fastdoopy.web import data_folder, settings as fixed_settings
from fastdoopy.web.deployment import LOOPBACK_NAMES, Address, Deployment

log = logging.getLogger(__name__)

DATABASE_VARIABLE = "FASTDOOPY_DATABASE_URL"
MOST_CONNECTIONS = 400  # a download of a stored file holds one, and two of 1,024 descriptors
HSTS_SECONDS = 365 * 24 * 3600
_CHECKS_OF_TLS = ["security.W004", "security.W008", "security.W012", "security.W016"]
_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


def serve(deployment: Deployment, reset: str | None) -> None:
    """Serve until a signal arrives, after printing a link for the user called `reset`, if any.

    Raises:
        StorageError: The data folder, the database or the port cannot be used.
        VersionError: A later release has changed the schema.
    """
    os.umask(0o077)
    with data_folder.claimed(deployment.data), _listening(deployment.address) as listener:
        tempfile.tempdir = str(deployment.data / data_folder.SCRATCH)
        if deployment.archives:
            storage.file_system(deployment.archives).make_folder(deployment.archives, 0o700)
        configure(deployment)
        _show_logs_of_libraries()
        for problem in checks.run_checks(include_deployment_checks=True):
            if not problem.is_silenced():
                log.warning("%s", problem)
        _migrate()

        from fastdoopy.web.execution import queue  # models can be imported only now

        server = create_server(
            get_wsgi_application(), sockets=[listener], **_server_options(deployment.address)
        )
        greeting = _greeting(deployment.address, listener.getsockname()[1], reset)

        def end(*_: object) -> NoReturn:
            queue.stopping.set()  # at once, since workers may have been sent the same signal
            sys.exit()

        heeded = [each for each in _ENDING_SIGNALS if signal.getsignal(each) != signal.SIG_IGN]
        with queue.running():
            for number in _ENDING_SIGNALS:  # in place of the handlers that the queue has set
                signal.signal(number, end if number in heeded else signal.SIG_IGN)
            gc.freeze()  # or a page now and then waits while all of Django is searched for garbage
            print(greeting, flush=True)
            server.run()


def configure(deployment: Deployment) -> None:
    """Set up Django for a deployment whose data folder exists."""
    fixed = {name: value for name, value in vars(fixed_settings).items() if name.isupper()}
    own = {
        "DEPLOYMENT": deployment,
        "SECRET_KEY": data_folder.secret_key(deployment.data),
        "SET_UP_TOKEN": secrets.token_urlsafe(24),
        "DATABASES": {"default": _database(deployment)},
    }
    settings.configure(**fixed | own | _settings_for(deployment.address))
    try:
        django.setup()
    except (ImproperlyConfigured, ImportError) as error:  # as for a database without its driver
        raise UsageError(f"the dashboard cannot start: {error}") from None


def _database(deployment: Deployment) -> dict[str, Any]:
    if url := os.environ.pop(DATABASE_VARIABLE, None):  # jobs have no need of its password
        try:
            return dict(dj_database_url.parse(url))
        except ValueError as error:
            raise UsageError(f"{DATABASE_VARIABLE}: {error}") from None
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": deployment.data / data_folder.DATABASE,
        "OPTIONS": {
            # Readers never wait, and a transaction that has checked a quota is the only writer.
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
        },
    }


def _settings_for(address: Address) -> dict[str, Any]:
    hosts = [*LOOPBACK_NAMES, *([str(address.url.hostname)] if address.url else [])]
    chosen: dict[str, Any] = {
        "ALLOWED_HOSTS": [_bracketed(host) for host in hosts],
        "FORCE_SCRIPT_NAME": address.prefix or None,
        "SESSION_COOKIE_PATH": f"{address.prefix}/",
        "CSRF_COOKIE_PATH": f"{address.prefix}/",
    }
    if not (address.url and address.has_tls):
        return chosen | {"SILENCED_SYSTEM_CHECKS": _CHECKS_OF_TLS}
    return chosen | {
        "CSRF_TRUSTED_ORIGINS": [address.origin],
        "CSRF_COOKIE_SECURE": True,
        "SESSION_COOKIE_SECURE": True,
        "SECURE_SSL_REDIRECT": True,
        "SECURE_SSL_HOST": address.url.netloc,
        "SECURE_HSTS_SECONDS": HSTS_SECONDS,
        "SECURE_HSTS_INCLUDE_SUBDOMAINS": True,
        "SECURE_HSTS_PRELOAD": True,
    }


def _server_options(address: Address) -> dict[str, Any]:
    options: dict[str, Any] = {
        "ident": "fastdoopy",
        "threads": fixed_settings.REQUEST_THREADS,
        "connection_limit": MOST_CONNECTIONS,
        "url_prefix": address.prefix,
        "asyncore_use_poll": True,
        "recv_bytes": 1 << 18,
        "max_request_body_size": fixed_settings.LARGEST_FORM,
        # Uploads and downloads pass through memory, and never through a temporary file.
        "inbuf_overflow": 2 * fixed_settings.UPLOAD_CHUNK_SIZE,
        "outbuf_overflow": 64 << 20,
        "outbuf_high_watermark": 4 << 20,
    }
    if address.proxy:
        options["trusted_proxy"] = address.proxy
        options["trusted_proxy_headers"] = {"x-forwarded-for", "x-forwarded-proto"}
    return options


def _listening(address: Address) -> socket.socket:
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        listener = socket.create_server((address.host, address.port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise StorageError(f"cannot listen on {address.host}:{address.port}: {cause}") from None
    if not address.has_tls and address.host not in LOOPBACK_NAMES:
        log.warning("passwords and data cross the network unencrypted; use a TLS proxy")
    return listener


def _show_logs_of_libraries() -> None:
    """Show their errors, and sign-ins that were refused, beside our own messages."""
    for name in ("django", "waitress", "huey", "axes"):
        library = logging.getLogger(name)
        library.setLevel(logging.WARNING if name == "axes" else logging.ERROR)
        library.handlers = logging.getLogger("fastdoopy").handlers
    logging.getLogger("django.security.DisallowedHost").addFilter(_explain_wrong_host)


def _explain_wrong_host(record: logging.LogRecord) -> bool:
    """Replace Django's traceback and its advice, which names a setting that nobody can reach."""
    refusal = record.getMessage().partition(" You may need")[0]
    record.msg, record.args = "%s If users open that address, give it as --url.", (refusal,)
    record.exc_info = None
    return True


def _migrate() -> None:
    try:
        known = MigrationLoader(connection)
        unknown = known.applied_migrations.keys() - known.disk_migrations.keys()
        if any(app == "web" for app, _ in unknown):
            raise VersionError("a later release has used this data folder; upgrade fastdoopy")
        call_command("migrate", verbosity=0)
        call_command("clearsessions")
    except DatabaseError as error:
        raise StorageError(f"the dashboard's database cannot be used: {error}") from None


def _greeting(address: Address, port: int, reset: str | None) -> str:
    """Say where the site is, with any link that only whoever started the server may have."""
    from fastdoopy.web import accounts
    from fastdoopy.web.models import User

    origin = address.origin or f"http://{_bracketed(address.host)}:{port}"
    set_script_prefix(address.prefix)
    lines = [f"The dashboard is at {origin}{reverse('home')}"]
    if reset:
        if not (user := User.objects.filter(username=reset).first()):
            raise UsageError(f"--reset: no user is called {reset}")
        lines.append(f"Set the password of {reset} at {origin}{accounts.password_link(user)}")
    elif not User.objects.exists():
        link = reverse("set-up", args=[settings.SET_UP_TOKEN])
        lines.append(f"Make the administrator's account at {origin}{link}")
    return "\n".join(lines)


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host
