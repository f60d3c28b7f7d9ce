"""The lesson site: pages of inert HTML, which memkb frames itself or hands to a site builder.

`content` reads a base, `sitemap` lists the pages, and each page's module fills a file of
templates/. `build`, `preview` and `plugin` are the three ways to ask for them.
"""
