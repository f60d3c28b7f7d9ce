"""The HTTP routes. None takes a path on the server, or a project from the server's environment.

A route's name, docstring and `response_model` go into the OpenAPI document, which is public.
"""
