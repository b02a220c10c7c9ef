"""Limits wrong passwords for each address, beside django-axes's limit for each name there."""

from typing import Any

from axes.handlers.database import AxesDatabaseHandler
from axes.models import AccessAttempt
from django.db.models import Sum
from django.http import HttpRequest
from django.utils import timezone

from fastdoopy.web.settings import AXES_COOLOFF_TIME

MOST_FAILURES_OF_AN_ADDRESS = 50  # which a whole lab may share


class LockoutHandler(AxesDatabaseHandler):
    """This handler also locks out an address that tries one name after another."""

    def is_locked(self, request: HttpRequest, credentials: dict[str, Any] | None = None) -> bool:
        """Say whether a sign-in is to be refused without a look at its password."""
        recent = AccessAttempt.objects.filter(
            ip_address=request.axes_ip_address,  # type: ignore[attr-defined]
            attempt_time__gte=timezone.now() - AXES_COOLOFF_TIME,
        )
        failures = recent.aggregate(total=Sum("failures_since_start", default=0))["total"]
        return bool(
            failures >= MOST_FAILURES_OF_AN_ADDRESS or super().is_locked(request, credentials)
        )
