"""The lesson site: plain Markdown pages of inert HTML, which MkDocs or a successor then builds."""
