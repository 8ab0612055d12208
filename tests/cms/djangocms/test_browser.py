from tests.cms.browsing import price_a_section_and_follow_its_findings


def test_on_a_phone_by_keyboard(browser, live_server, cms, monkeypatch):
    price_a_section_and_follow_its_findings(browser, live_server.url, cms, monkeypatch)
