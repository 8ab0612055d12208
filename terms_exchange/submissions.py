"""Making a secret or a key once, however often its form is sent.

A browser sends a form again on a reload or a double click, and shows only the last answer. So a
repeat must get the first one's result, or nobody would ever see the secret.
"""

import json
from base64 import urlsafe_b64encode
from collections.abc import Callable
from datetime import timedelta

from cryptography.fernet import Fernet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.views.decorators.debug import sensitive_variables

from .models import Generation, Submission

# For how long a repeat is given the result.
SHOWN_FOR = timedelta(minutes=10)
# For how long, and for how many of a user's forms, a repeat is recognised.
KEPT_FOR = timedelta(days=30)
MAX_PER_USER = 100


@sensitive_variables()
def once(request: HttpRequest, make: Callable[[], str]) -> str | None:
    """Return what `make` returned when this form was first sent, or None if that was long ago.

    Django masks the CSRF token afresh for each page that it renders, so the token tells one copy
    of a form from the next, also in a site's own templates. A request without it is no repeat.
    """
    if not request.POST.get("csrfmiddlewaretoken"):
        return make()
    # The admin's buttons, such as _save and _continue, all make the same thing.
    fields = sorted(field for field in request.POST.lists() if not field[0].startswith("_"))
    user = str(request.user.pk)
    form = json.dumps([user, request.path, fields])
    digest, sender = _derive("digest", form).hex(), _derive("sender", user).hex()
    # The key comes from the form, which is not stored, so the database alone reveals no result.
    cipher = Fernet(urlsafe_b64encode(_derive("key", form)))
    with Generation.locked():
        _forget_old()
        if first := Submission.objects.filter(digest=digest).first():
            return cipher.decrypt(first.result).decode() if first.result else None
        result = make()
        encrypted = cipher.encrypt(result.encode()).decode()
        Submission.objects.create(digest=digest, sender=sender, result=encrypted)
        own = Submission.objects.filter(sender=sender).order_by("-pk")
        own.filter(pk__in=list(own.values_list("pk", flat=True)[MAX_PER_USER:])).delete()
    return result


def _forget_old() -> None:
    now = timezone.now()
    Submission.objects.filter(sent_at__lt=now - KEPT_FOR).delete()
    Submission.objects.filter(sent_at__lt=now - SHOWN_FOR).exclude(result="").update(result="")


@sensitive_variables()
def _derive(use: str, text: str) -> bytes:
    return salted_hmac(f"terms_exchange.Submission.{use}", text, algorithm="sha256").digest()
