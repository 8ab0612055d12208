"""The entry in the toolbar's Page menu."""

from cms.cms_toolbars import PAGE_MENU_IDENTIFIER, PAGE_MENU_SECOND_BREAK
from cms.toolbar.items import Break
from cms.toolbar_base import CMSToolbar
from cms.toolbar_pool import toolbar_pool
from cms.utils.page_permissions import user_can_change_page
from django.utils.translation import gettext

from ...admin.terms.page import may_edit
from ..pages.links import rule_url
from .tree import key_of


@toolbar_pool.register
class TermsToolbar(CMSToolbar):  # type: ignore[misc]
    # Not populate(): the Page menu is then there, whatever the order of INSTALLED_APPS.
    def post_template_populate(self) -> None:
        page, menu = self.request.current_page, self.toolbar.get_menu(PAGE_MENU_IDENTIFIER)
        if not page or menu is None or not may_edit(self.request):
            return
        if user_can_change_page(self.request.user, page, page.site):
            menu.add_link_item(
                gettext("Terms for crawlers"),
                url=rule_url(key_of(page), language=self.current_lang),
                position=menu.find_first(Break, identifier=PAGE_MENU_SECOND_BREAK),
            )
