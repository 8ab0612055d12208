"""Carrying out a form once, however often it is sent and whenever.

A browser sends a form again on a double click or a reload, and shows only the last answer. So a
repeat does nothing, and is given the first one's answer.

In the admin, put `admin.form_routes.FormRoutes` before `ModelAdmin` among a class's bases. That
covers each of its routes, and a session that has ended too. The views keep to three rules:

- A form is sent by POST, with `{% csrf_token %}`. Django masks that token afresh for each page, so
  it tells one copy of a form from the next. A request without it is never taken for a repeat.
- A view that has changed something says so with `django.contrib.messages`, and redirects. A repeat
  gets the same messages and redirect, and waits for them if the first is still running.
- A view that has changed nothing renders a page, raises, or redirects with only error messages.
  A repeat then runs it again.

A secret cannot ride on a redirect, so the view that shows one makes it through `once`.
"""

import json
from base64 import urlsafe_b64encode
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import wraps
from hashlib import sha256
from http import HTTPStatus
from time import monotonic, sleep
from typing import Any, NamedTuple

from cryptography.fernet import Fernet
from django.contrib import messages
from django.contrib.messages.storage.base import Message
from django.core.files.uploadedfile import UploadedFile
from django.db import DatabaseError, connections
from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.formats import date_format
from django.utils.html import conditional_escape, format_html, format_html_join
from django.utils.safestring import mark_safe
from django.utils.translation import gettext
from django.views.decorators.debug import sensitive_variables

from .models import Generation, Submission

View = Callable[..., HttpResponseBase]
State = Submission.State

# For how long a repeat is given the result.
SHOWN_FOR = timedelta(minutes=10)
# For how long, and for how many of a user's forms, a repeat is recognised.
KEPT_FOR = timedelta(days=30)
MAX_PER_USER = 100
# How long a repeat waits for the first one. Many servers end a request after 30 seconds.
WAIT_SECONDS = 20
PAUSE_SECONDS = 0.05
# A later repeat is no double click, and is told that its answer is an old one.
FRESH_FOR = timedelta(minutes=1)

# The admin's buttons that save the same thing, and differ only in where they go next.
_SAVE_BUTTONS = ("_save", "_continue", "_addanother")


class _Answer(NamedTuple):
    status: int
    location: str
    # The level, HTML and extra tags of each message.
    said: list[tuple[int, str, str]]


class _Form:
    """One copy of a form, as one user filled it in."""

    @sensitive_variables()
    def __init__(self, request: HttpRequest, use: str) -> None:
        fields = sorted(each for each in request.POST.lists() if each[0] not in _SAVE_BUTTONS)
        files = sorted((name, [*map(_hash_file, each)]) for name, each in request.FILES.lists())
        user = str(request.user.pk)
        text = json.dumps([use, user, request.get_full_path(), fields, files])
        self.digest, self.sender = _derive("digest", text).hex(), _derive("sender", user).hex()
        # The key comes from the form, which is not stored, so the database alone reveals no result.
        self._cipher = Fernet(urlsafe_b64encode(_derive("key", text)))
        self.row = Submission.objects.filter(digest=self.digest)

    def claim(self) -> Submission | None:
        """Return the earlier submission, or None if this one is to be carried out."""
        deadline = monotonic() + WAIT_SECONDS
        while True:
            self._add_row()
            unclaimed = self.row.filter(state=State.VOID)
            if unclaimed.update(state=State.RUNNING, sent_at=timezone.now()):
                return None
            first = self.row.exclude(state=State.VOID).first()
            if first and (first.state == State.DONE or monotonic() > deadline):
                return first
            sleep(PAUSE_SECONDS)

    def release(self) -> None:
        self.row.update(state=State.VOID)

    @sensitive_variables()
    def finish(self, result: str) -> None:
        self.row.update(state=State.DONE, result=self._cipher.encrypt(result.encode()).decode())

    def result_of(self, first: Submission) -> str | None:
        if first.result and first.sent_at > timezone.now() - SHOWN_FOR:
            return self._cipher.decrypt(first.result).decode()
        return None

    def _add_row(self) -> None:
        # An insert that fails or is ignored takes a shared lock on MariaDB. Under ATOMIC_REQUESTS,
        # two repeats would each keep theirs, and deadlock.
        names_column = connections[self.row.db].features.supports_update_conflicts_with_target
        Submission.objects.bulk_create(
            [Submission(digest=self.digest, sender=self.sender, state=State.VOID)],
            update_conflicts=True,
            update_fields=["sender"],
            unique_fields=["digest"] if names_column else None,
        )


def answer_repeats(view: View) -> View:
    """Give a repeat the first one's messages and redirect. Check the CSRF token before this."""

    @wraps(view)
    def wrapper(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not (_can_repeat(request) and request.user.is_authenticated):
            return view(request, *args, **kwargs)
        form = _Form(request, "answer")
        if first := form.claim():
            return _answer_again(request, first, form.result_of(first))
        try:
            _forget_old(form.sender)
            earlier = len(_unread_messages(request))
            response = view(request, *args, **kwargs)
        except Exception:
            # If the request's transaction is broken, its rollback drops the claim.
            with suppress(DatabaseError):
                form.release()
            raise
        said = _unread_messages(request)[earlier:]
        was_refused = {each.level for each in said} == {messages.ERROR}
        if isinstance(response, HttpResponseRedirect) and not was_refused:
            answer = _Answer(response.status_code, response.url, [*map(_as_html, said)])
            form.finish(json.dumps(answer))
        else:
            form.release()
        return response

    return wrapper


@sensitive_variables()
def once(request: HttpRequest, make: Callable[[], str]) -> str | None:
    """Return what `make` returned when this form was first sent, or None if that was long ago."""
    if not _can_repeat(request):
        return make()
    form = _Form(request, "secret")
    with Generation.locked():
        if first := form.claim():
            return form.result_of(first)
        result = make()
        form.finish(result)
    _forget_old(form.sender)
    return result


def _can_repeat(request: HttpRequest) -> bool:
    return bool(request.POST.get("csrfmiddlewaretoken"))


def _answer_again(request: HttpRequest, first: Submission, result: str | None) -> HttpResponseBase:
    if result is None:
        messages.warning(request, _sent_before(first))
        return HttpResponseRedirect(request.get_full_path())
    answer = _Answer(*json.loads(result))
    said = [Message(level, mark_safe(html), tags) for level, html, tags in answer.said]
    # The form is passed on to another view, which has the last word.
    goes_on = answer.status == HTTPStatus.TEMPORARY_REDIRECT
    if _may_be_outdated(first):
        then = format_html_join(" ", "{}", [(each.message,) for each in said])
        quoted = format_html(gettext("The answer then was: {}"), then) if then else ""
        text = format_html("{} {}", _sent_before(first), quoted)
        said = [] if goes_on else [Message(messages.WARNING, text)]
    # The browser may have taken the first answer's messages, and left before it showed them.
    unread = [_as_html(each) for each in _unread_messages(request)]
    for each in said:
        if _as_html(each) not in unread:
            messages.add_message(request, each.level, each.message, each.extra_tags or "")
    return HttpResponseRedirect(answer.location, preserve_request=goes_on)


def _may_be_outdated(first: Submission) -> bool:
    later = Submission.objects.filter(state=State.DONE, sent_at__gt=first.sent_at)
    return first.sent_at < timezone.now() - FRESH_FOR or later.exists()


def _sent_before(first: Submission) -> str:
    if first.state == State.DONE:
        text = gettext(
            "This form was sent before (%s), and was not carried out again. "
            "To repeat it, open its page afresh."
        )
    else:
        text = gettext(
            "This form was sent before (%s), and that has not finished. "
            "Look at what it has changed before you try again."
        )
    sent_at = first.sent_at.astimezone(timezone.get_current_timezone())
    return text % date_format(sent_at, "DATETIME_FORMAT")


def _unread_messages(request: HttpRequest) -> list[Message]:
    storage: Any = messages.get_messages(request)
    was_used, found = storage.used, list(storage)
    storage.used = was_used
    for each in found:
        # Django does not expect lazy text in a message that has been read, and cannot store it.
        each.message = str(each.message)
    return found


def _as_html(message: Message) -> tuple[int, str, str]:
    return message.level, conditional_escape(message.message), str(message.extra_tags or "")


def _forget_old(sender: str) -> None:
    now = timezone.now()
    rows = Submission.objects.order_by("-sent_at").values_list("pk", flat=True)
    # By their keys, because MariaDB would lock a whole range, into which others are inserting.
    old = [*rows.filter(sent_at__lt=now - KEPT_FOR), *rows.filter(sender=sender)[MAX_PER_USER:]]
    Submission.objects.filter(pk__in=old).delete()
    shown = [*rows.filter(sent_at__lt=now - SHOWN_FOR).exclude(result="")]
    Submission.objects.filter(pk__in=shown).update(result="")


def _hash_file(file: "UploadedFile[bytes]") -> str:
    digest = sha256()
    for chunk in file.chunks():
        digest.update(chunk)
    file.seek(0)
    return digest.hexdigest()


@sensitive_variables()
def _derive(use: str, text: str) -> bytes:
    return salted_hmac(f"terms_exchange.Submission.{use}", text, algorithm="sha256").digest()
