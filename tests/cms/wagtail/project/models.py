from wagtail.api import APIField
from wagtail.blocks import RichTextBlock
from wagtail.contrib.routable_page.models import RoutablePageMixin, path
from wagtail.fields import RichTextField, StreamField
from wagtail.models import Page


class Article(Page):
    body = RichTextField(blank=True)

    api_fields = (APIField("body"),)
    content_panels = (*Page.content_panels, "body")


class Feature(Page):
    body = StreamField([("text", RichTextBlock())])


class Blog(RoutablePageMixin, Page):
    template = "project/article.html"

    @path("archive/")
    def archive(self, request):
        return self.render(request)
