"""Each exception of httpx, with the one that the installed SDK raises in its place."""

import httpx

from .compat import sdk_httpx

HTTP_ERRORS: tuple[type[httpx.HTTPError], ...] = (httpx.HTTPError, sdk_httpx.HTTPError)
HTTP_STATUS_ERRORS: tuple[type[httpx.HTTPStatusError], ...] = (httpx.HTTPStatusError, sdk_httpx.HTTPStatusError)
HTTP_REQUEST_ERRORS: tuple[type[httpx.RequestError], ...] = (httpx.RequestError, sdk_httpx.RequestError)
HTTP_TRANSPORT_ERRORS: tuple[type[httpx.TransportError], ...] = (httpx.TransportError, sdk_httpx.TransportError)
HTTP_NETWORK_ERRORS: tuple[type[httpx.NetworkError], ...] = (httpx.NetworkError, sdk_httpx.NetworkError)
HTTP_CONNECT_ERRORS: tuple[type[httpx.ConnectError], ...] = (httpx.ConnectError, sdk_httpx.ConnectError)
HTTP_READ_ERRORS: tuple[type[httpx.ReadError], ...] = (httpx.ReadError, sdk_httpx.ReadError)
HTTP_TIMEOUTS: tuple[type[httpx.TimeoutException], ...] = (httpx.TimeoutException, sdk_httpx.TimeoutException)
HTTP_CONNECT_TIMEOUTS: tuple[type[httpx.ConnectTimeout], ...] = (httpx.ConnectTimeout, sdk_httpx.ConnectTimeout)
HTTP_READ_TIMEOUTS: tuple[type[httpx.ReadTimeout], ...] = (httpx.ReadTimeout, sdk_httpx.ReadTimeout)
