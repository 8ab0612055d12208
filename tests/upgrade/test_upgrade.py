"""What a released version stored opens whole with today's code.

The release's own code runs `populate.py` on an empty database. Today's code then migrates that
database, and runs the tests in upgraded/ on it.
"""

import json
import os
import subprocess
import sys

import pytest

from tests.support.fixtures import skip_if_missing
from tests.support.servers import CHECKOUT, find_program, run

# The commit of each released version.
RELEASES = [
    "9061b334e69c905ab1c4c8a9e0ea131378f37ef9",
]
# Each database once, and each CMS once: their own migrations take most of the time.
SITES = [("sqlite", "wagtail"), ("postgresql", "cms"), ("mariadb", None)]
POPULATE = """
import terms_exchange
from django.test.utils import setup_test_environment
from tests.upgrade.populate import populate

print(terms_exchange.__file__)
setup_test_environment()
populate()
"""

pytestmark = pytest.mark.own_servers


@pytest.fixture(scope="module", params=RELEASES, ids=lambda commit: commit[:7])
def release(request, tmp_path_factory):
    """A folder with the package as it was released."""
    with skip_if_missing():
        git = find_program("git", "git")
    commit, folder = request.param, tmp_path_factory.mktemp("release")
    lookup = [git, "cat-file", "-e", f"{commit}^{{commit}}"]
    if subprocess.run(lookup, cwd=CHECKOUT, capture_output=True, check=False).returncode:
        pytest.skip(f"Commit {commit} is not in this checkout: the test needs a full git clone")
    run(
        git, "archive", f"--output={folder / 'package.tar'}", commit, "terms_exchange", cwd=CHECKOUT
    )
    run("tar", "xf", "package.tar", cwd=folder)
    return folder


@pytest.mark.parametrize(("server", "cms"), SITES)
def test_a_released_sites_data_opens_whole(release, server, cms, request, tmp_path):
    if cms:
        pytest.importorskip(cms, reason=f"{cms} is absent: pip install -r requirements.txt")
    if server == "sqlite":
        database = {"ENGINE": "django.db.backends.sqlite3", "NAME": str(tmp_path / "db.sqlite3")}
    else:
        database = request.getfixturevalue(server).new_database()
    site = {"database": database, "cms": cms, "folder": str(tmp_path)}
    environment = os.environ | {
        "DJANGO_SETTINGS_MODULE": "tests.upgrade.project.settings",
        "UPGRADE_SITE": json.dumps(site),
        "PYTHONPATH": str(CHECKOUT),
    }

    # Python looks in the working folder first, so this imports the release's package.
    shell = sys.executable, "-m", "django", "shell", "--no-imports", "--command", POPULATE
    assert run(*shell, cwd=release, env=environment).startswith(str(release))

    options = ["-q", "--tb=short", "-p", "no:cacheprovider"]
    run(
        *(sys.executable, "-m", "pytest", "tests/upgrade/upgraded", *options),
        cwd=CHECKOUT,
        env=environment,
    )
