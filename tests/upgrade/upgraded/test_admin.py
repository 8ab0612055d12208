import re
from collections import Counter, deque
from html import unescape
from urllib.parse import urldefrag, urljoin, urlsplit

import pytest
from django.urls import resolve

from ..actors import Person

# Enough for each operator, account and statement, and not for every crawler or filter.
PAGES_PER_VIEW = 8


def test_every_page_that_the_admin_links_to_opens():
    owner, opened = Person("owner"), Counter()
    queue, seen = deque(["/admin/"]), set()
    while queue:
        url = queue.popleft()
        view = resolve(urlsplit(url).path).url_name
        if opened[view] == PAGES_PER_VIEW:
            continue
        opened[view] += 1
        for link in re.findall(r'href="([^"]*)"', owner.open(url).getvalue().decode()):
            target = urldefrag(urljoin(url, unescape(link))).url
            if target.startswith("/admin/terms_") and target not in seen:
                seen.add(target)
                queue.append(target)
    assert opened.keys() >= {
        "terms_exchange_pathrule_edit",
        "terms_exchange_pathrule_revision",
        "terms_exchange_dashboard_changelist",
        *(f"terms_exchange_{name}_change" for name in ("operator", "issuer", "receipt")),
        *(f"terms_exchange_{name}_change" for name in ("apitoken", "signingkey", "crawler")),
        *(f"terms_billing_{name}_change" for name in ("account", "statement")),
    }


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("terms_exchange/pathrule/", "/members/"),
        ("terms_exchange/receipt/", "contract.example"),
        ("terms_exchange/operator/", "revoked.example"),
        ("terms_exchange/dashboard/", "unlimited.example"),
        ("terms_billing/account/1/change/", "Bücher &amp; Söhne"),
        ("terms_billing/statement/", "bank.example"),
    ],
)
def test_staff_keep_their_permissions(page, text):
    assert text in Person("editor").open(f"/admin/{page}").text
