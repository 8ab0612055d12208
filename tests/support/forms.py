"""What a browser would send for the forms on a page."""

from html.parser import HTMLParser


class _Fields(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values = {}
        self.open = None

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        name, kind = attributes.get("name"), attributes.get("type")
        if tag in ("select", "textarea"):
            self.open = name
        elif tag == "option" and ("selected" in attributes or self.open not in self.values):
            self.values[self.open] = attributes["value"]
        elif tag == "input" and name and kind not in ("submit", "file"):
            if kind not in ("radio", "checkbox"):
                self.values[name] = attributes.get("value", "")
            elif "checked" in attributes:
                self.values[name] = attributes.get("value", "on")

    def handle_data(self, data):
        if self.lasttag == "textarea" and self.open:
            self.values[self.open] = data.removeprefix("\n")

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self.open = None


def fields_of(page):
    fields = _Fields()
    fields.feed(page.text)
    return fields.values
