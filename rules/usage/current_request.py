"""Helpers that give code far from a handler the request it runs in."""

from ..templates import template

REQUEST_CTX = template("current_request").helper("request_ctx")
TRACK_REQUEST = template("current_request").helper("track_request")
