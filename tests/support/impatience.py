"""Sending a form three times in a browser, before its first answer has arrived."""

import re
from functools import partial
from threading import Event, Lock

from django.core.handlers.wsgi import WSGIHandler
from playwright.sync_api import expect

from .servers import PATIENCE, wait_until


class SlowLine:
    """Handles each form at once, and holds its answer back until the last press has been sent."""

    def __init__(self, monkeypatch):
        self.sent, self.is_open, self.lock = 0, Event(), Lock()
        get_response = WSGIHandler.get_response

        def slowly(handler, request):
            with self.lock:
                self.sent += request.method == "POST"
            response = get_response(handler, request)
            if request.method == "POST":
                assert self.is_open.wait(PATIENCE)
            return response

        monkeypatch.setattr(WSGIHandler, "get_response", slowly)

    def send(self, press):
        expected = self.sent + 1
        press()
        wait_until(lambda: self.sent >= expected, "the form")


def enter_and_double_click(page, entered, button, monkeypatch):
    button.scroll_into_view_if_needed()
    entered.evaluate("element => element.focus({preventScroll: true})")
    box, line = button.bounding_box(), SlowLine(monkeypatch)
    # The mouse and keyboard themselves, since a locator would wait for the answer.
    click = partial(page.mouse.click, box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    try:
        for press in (partial(page.keyboard.press, "Enter"), click, click):
            line.send(press)
    finally:
        line.is_open.set()


def expect_one_answer(page, done):
    expect(page.get_by_text(done).first).to_be_visible()
    page.wait_for_load_state()
    said = page.locator(".messagelist > li").all_inner_texts()
    assert len(said) == len(set(said))
    expect(page.locator(".messagelist .error, .errorlist")).to_have_count(0)
    expect(page.get_by_text(re.compile("nothing was|sent before", re.IGNORECASE))).to_have_count(0)
