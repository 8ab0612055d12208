"""Terms attached to a CMS's pages, and the coverage report. An app that works with no CMS too.

A `models.PageRule` holds the terms for one page and its descendants. Each `publish()` turns those
into Path blocks, from where the pages are served at that moment. A CMS's app does five things:

1. It subclasses `adapter.Adapter`, and calls `adapter.register()` in `AppConfig.ready()`. The
   adapter names each page by a key: a string that survives renames, moves and translation.
2. It calls `generating.regenerate()` after each change to where pages are served, inside the
   transaction that makes the change. The change and its blocks then commit together, and an error
   undoes both, so it must not be caught. `generating.regenerate_on_commit()` runs once for many
   calls, and is for changes that can only free a path, such as a deletion.
3. It calls `guard.recheck(request, page_id)` once it has found the page for a request, and sends
   any response that this returns. That closes the moment in which other workers still hold the
   terms from before a rename. It reads its pages through `on_primary()`, never from a replica.
4. It links its page editor to `links.rule_url(key)`, for those whom `admin.terms.page.may_edit`.
   Code attaches and detaches with `generating.attach()` and `generating.detach()`.
5. For `coverage.report()`, it lists its APIs and downloads in `Adapter.exposures()`, its
   aliases and copies in `Adapter.originals()`, and its pages' former paths in `Adapter.moves()`.

A section's terms replace a typed `/`. Where another typed rule covers a page, the generated block
is the stricter of the two, line by line.
A typed path that is longer than the generated one decides alone, as always.
"""
