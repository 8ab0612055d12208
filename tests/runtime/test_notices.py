from django.contrib.auth.models import User

from terms_exchange.runtime.notices import notify
from terms_exchange.testing import run_housekeeping


def test_staff_are_mailed_once(db, mailoutbox):
    User.objects.create_superuser("ann", "ann@news.example")
    for _ in range(2):
        notify("sign-up", "a", "Hello", "Text")
        run_housekeeping()
    assert [(mail.to, mail.body) for mail in mailoutbox] == [(["ann@news.example"], "Text")]
