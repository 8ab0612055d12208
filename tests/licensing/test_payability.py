"""Staff are told of a price that cannot be paid, whatever the Payment lines say."""

import pytest

from terms_exchange.testing import publish_terms

from .conftest import file_of

pytestmark = pytest.mark.usefixtures("db", "coupons")

UNPAYABLE = "A price in USD has no way to be paid"
DEAD_LINK = "not set up here, so buyers are not offered it: voucher"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("Path: /; Purpose: agent charge 1 EUR", []),
        ("Payment: coupon https://a.example/; Path: /; Purpose: agent charge 1 USD", [UNPAYABLE]),
        ("Payment: voucher https://a.example/; Path: /; Purpose: agent charge 1 EUR", [DEAD_LINK]),
    ],
)
def test_an_import_and_the_overview_ask_the_methods(ann, run_import, lines, expected):
    preview = ann.submit(ann.open("import/"), {"text": file_of(lines)}).text
    assert (UNPAYABLE in preview) == (UNPAYABLE in expected)
    for text in (run_import(file_of(lines)), ann.open().text):
        assert [each for each in (UNPAYABLE, DEAD_LINK) if each in text] == expected


def test_saving_a_path_says_so(ann):
    publish_terms(file_of("Path: /; Purpose: agent charge 1 EUR"))
    assert UNPAYABLE not in ann.open("edit/", path="/").text
    saved = ann.edit("/", {"agent-currency": "USD"})
    assert any(UNPAYABLE in str(message) for message in saved.context["messages"])
    assert UNPAYABLE in ann.open("edit/", path="/").text
