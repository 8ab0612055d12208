import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import requests

from demo_site.buying import ARCHIVE, LICENSING
from demo_site.seed import OPERATOR
from demo_site.walk import MEMBERS, STEPS
from tests.support.servers import PATIENCE, wait_until

ROOT = Path(__file__).parents[2]
DEMO = [sys.executable, "-m", "demo_site.run"]


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    env = os.environ | {
        "DJANGO_SETTINGS_MODULE": "demo_site.settings",
        "DEMO_STATE_DIR": str(tmp_path_factory.mktemp("demo")),
    }
    return {"cwd": ROOT, "env": env, "text": True, "stdout": subprocess.PIPE}


@pytest.fixture(scope="module")
def first_run(options):
    return subprocess.run(
        [*DEMO, "--once"], **options, stderr=subprocess.PIPE, timeout=5 * PATIENCE
    )


def test_the_walk_goes_as_expected(first_run):
    assert (first_run.returncode, first_run.stderr) == (0, ""), first_run.stdout
    assert f"{len(STEPS)} of {len(STEPS)} steps went as expected" in first_run.stdout
    assert "SIMULATED: the site's address has received 5.005 USDC" in first_run.stdout


@pytest.mark.usefixtures("first_run")
def test_a_second_run_serves_members_until_it_is_stopped(options):
    with subprocess.Popen(DEMO, **options) as demo, requests.Session() as browser:
        try:
            output = ""
            while (line := demo.stdout.readline()) and not line.startswith("Serving"):
                output += line
            site = re.search(r"Site: +(\S+)/", output)[1]
            username, password = re.search(r"Sign in: (\S+) / (\S+)", output).groups()
            browser.trust_env = False
            assert MEMBERS in browser.get(site).text
            assert browser.get(f"{site}/static/news/site.css").status_code == 200
            teaser = browser.get(site + MEMBERS).text
            assert "Sign in to read on" in teaser
            pages = [site + MEMBERS + form for form in ("", "text/", "json/")]
            assert not any("Divide the range" in browser.get(page).text for page in pages)

            token = browser.get(f"{site}/login/").cookies["csrftoken"]
            form = {"username": username, "password": password, "csrfmiddlewaretoken": token}
            assert "Divide the range" in browser.post(f"{site}/login/?next={MEMBERS}", form).text
            assert all("Divide the range" in browser.get(page).text for page in pages)
            assert OPERATOR in browser.get(f"{site}/terms/agents/").text

            dashboard = browser.get(re.search(r"Dashboard: (\S+)", output)[1], params={"days": 7})
            assert "no visitor came from scraper.example" in dashboard.text
            assert "no visitor came from search.example" not in dashboard.text
            assert "A search engine is being refused" not in dashboard.text

            # Each run earns 0.121 USD, of which 0.005 is the wallet's and 0.002 is prepaid.
            wait_until(lambda: "0.242 USD" in browser.get(dashboard.url).text, "the revenue")
            wait_until(lambda: "stranger-2.example" in browser.get(dashboard.url).text, "the buyer")
            assert "Wind does far more" in browser.get(site + ARCHIVE).text
            assert "are simulated" in browser.get(site + LICENSING).text

            demo.terminate()
            assert demo.wait(timeout=PATIENCE) == 0, output
        finally:
            demo.kill()


@pytest.mark.usefixtures("first_run")
def test_a_step_that_goes_wrong_fails_the_run(options):
    def limit_rate(limit):
        arguments = ["terms_trust", "operator", OPERATOR, "--rate-limit", limit]
        subprocess.run([sys.executable, "manage.py", *arguments], **options, check=True)

    limit_rate("1")
    try:
        run = subprocess.run([*DEMO, "--once"], **options, timeout=5 * PATIENCE)
    finally:
        limit_rate("default")
    assert run.returncode == 1
    assert "found 429" in run.stdout


@pytest.mark.usefixtures("first_run")
def test_each_commit_waits_for_the_disk(options):
    code = (
        "from django.db import connection;"
        "print(*connection.cursor().execute('PRAGMA synchronous').fetchone())"
    )
    full = "2\n"
    assert subprocess.run([sys.executable, "-c", code], **options, check=True).stdout == full


@pytest.mark.usefixtures("first_run")
def test_a_restart_keeps_what_staff_changed(options):
    script = """
from demo_site.seed import PRETENDER, OPERATOR, manage, seed_site
manage("terms_trust", "operator", PRETENDER, "--revoke")
manage("terms_account", OPERATOR, "--credit-limit=7")
seed_site()
print(manage("terms_trust", "operator", PRETENDER), manage("terms_account", OPERATOR))
manage("terms_trust", "operator", PRETENDER, "--approve")
"""
    run = subprocess.run(
        [sys.executable, "manage.py", "shell", "-c", script], **options, check=True
    )
    assert "is revoked" in run.stdout
    assert "a credit limit of 7 USD" in run.stdout
