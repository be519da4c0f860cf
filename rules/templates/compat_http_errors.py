"""Each exception of httpx, with the one that the installed SDK raises in its place."""

import httpx

from .compat import _httpx

HTTP_ERRORS: tuple[type[httpx.HTTPError], ...] = (httpx.HTTPError, _httpx.HTTPError)
HTTP_STATUS_ERRORS: tuple[type[httpx.HTTPStatusError], ...] = (httpx.HTTPStatusError, _httpx.HTTPStatusError)
HTTP_REQUEST_ERRORS: tuple[type[httpx.RequestError], ...] = (httpx.RequestError, _httpx.RequestError)
HTTP_TRANSPORT_ERRORS: tuple[type[httpx.TransportError], ...] = (httpx.TransportError, _httpx.TransportError)
HTTP_NETWORK_ERRORS: tuple[type[httpx.NetworkError], ...] = (httpx.NetworkError, _httpx.NetworkError)
HTTP_CONNECT_ERRORS: tuple[type[httpx.ConnectError], ...] = (httpx.ConnectError, _httpx.ConnectError)
HTTP_READ_ERRORS: tuple[type[httpx.ReadError], ...] = (httpx.ReadError, _httpx.ReadError)
HTTP_TIMEOUTS: tuple[type[httpx.TimeoutException], ...] = (httpx.TimeoutException, _httpx.TimeoutException)
HTTP_CONNECT_TIMEOUTS: tuple[type[httpx.ConnectTimeout], ...] = (httpx.ConnectTimeout, _httpx.ConnectTimeout)
HTTP_READ_TIMEOUTS: tuple[type[httpx.ReadTimeout], ...] = (httpx.ReadTimeout, _httpx.ReadTimeout)
