"""Running a CMS project's tests, which need settings of their own, in a process of their own."""

import os
import sys

from tests.support.fixtures import skip_if_missing
from tests.support.servers import CHECKOUT, run


def run_tests_of(cms, tests, *, packages=None, **environment):
    """`packages` is a folder whose packages take the place of those that are installed here."""
    if packages:
        environment["PYTHONPATH"] = os.pathsep.join(map(str, (CHECKOUT, packages)))
    settings = f"--ds=tests.cms.{cms}.project.settings"
    command = [sys.executable, "-m", "pytest", f"tests/cms/{cms}", settings, "-k", tests]
    options = ["--no-migrations", "-q", "-p", "no:cacheprovider"]
    run(*command, *options, cwd=CHECKOUT, env=os.environ | environment)


def need(server):
    with skip_if_missing():
        server()
