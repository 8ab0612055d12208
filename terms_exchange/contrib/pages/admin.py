from typing import Any

from django.contrib import admin
from django.urls import URLPattern, path

from ...admin.terms import TermsAdmin
from .coverage_page import CoveragePage
from .models import PageRule
from .rule_page import EditRule


@admin.register(PageRule)
class PageRuleAdmin(TermsAdmin):
    def get_urls(self) -> list[URLPattern]:
        site = self.admin_site
        edit = site.admin_view(EditRule.as_view(admin_site=site))
        coverage = site.admin_view(CoveragePage.as_view(admin_site=site))
        return [
            path("", coverage, name="terms_pages_pagerule_changelist"),
            path("edit/", edit, name="terms_pages_pagerule_edit"),
        ]

    def has_add_permission(self, request: Any) -> bool:
        return False
