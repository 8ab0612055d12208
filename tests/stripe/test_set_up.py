import os
import subprocess
import sys

import pytest

from tests.checks.conftest import problems
from tests.support.servers import CHECKOUT

LIVE = {"SECRET_KEY": "rk_live_secret", "WEBHOOK_SECRET": "whsec_secret"}


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"SECRET_KEY": None}, "lacks STRIPE.SECRET_KEY"),
        ({"SECRET_KEY": "pk_live_secret"}, "a secret or restricted key"),
        ({"SECRET_KEY": "sk_live_secret\n"}, "a secret or restricted key"),
        ({"WEBHOOK_SECRET": ""}, "signing secret"),
        ({"API_BASE": "http://stripe.example"}, "https"),
        ({"TIMEOUT": 0}, "seconds"),
        ({"ALLOW_TEST_MODE": "false"}, "True or False"),
        ({"WEBHOOK": "whsec_secret"}, "unknown key, STRIPE.WEBHOOK"),
    ],
)
def test_a_bad_setting_is_named_and_not_quoted(settings, changes, named):
    settings.TERMS_EXCHANGE = {"STRIPE": LIVE | changes}
    message = problems(include_deployment_checks=True)["terms_stripe.E001"].msg
    assert named in message
    assert "_secret" not in message


def test_a_test_key_is_a_deployment_warning(settings):
    settings.TERMS_EXCHANGE = {"STRIPE": LIVE}
    assert problems(include_deployment_checks=True) == {}

    test = LIVE | {"SECRET_KEY": "sk_test_secret"}
    settings.TERMS_EXCHANGE = {"STRIPE": test}
    assert list(problems(include_deployment_checks=True)) == ["terms_stripe.W004"]

    settings.TERMS_EXCHANGE = {"STRIPE": test | {"ALLOW_TEST_MODE": True}}

    assert problems() == {}
    assert list(problems(include_deployment_checks=True)) == ["terms_stripe.W003"]


def test_without_the_billing_app_a_check_says_so(tmp_path):
    (tmp_path / "without.py").write_text(
        "from tests.settings import *\nINSTALLED_APPS.remove('terms_exchange.contrib.billing')"
    )
    done = subprocess.run(
        [sys.executable, "-m", "django", "check", "--settings=without"],
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(CHECKOUT)])},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert "terms_stripe.E002" in done.stderr
