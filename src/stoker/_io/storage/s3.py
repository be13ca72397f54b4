"""What S3 needs beyond obstore, by botocore: AWS's credentials, other regions, and any key."""

import asyncio
import inspect
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

import numpy as np

from stoker._io.storage.clients import (
    RequestFailure,
    ResponsePart,
    SetupError,
    check_record,
    library,
)
from stoker._io.storage.locations import Status, Url
from stoker._io.storage.settings import StorageSettings
from stoker._io.storage.threads import MOST_THREADS
from stoker._util.forking import at_fork
from stoker._util.lazy import lazy
from stoker._util.threads import check_wanted

_ALIASES = {
    "endpoint_url": "endpoint",
    "endpoint_url_s3": "endpoint",
    "default_region": "region",
    "token": "session_token",
}
_KEYS = "access_key_id", "secret_access_key", "session_token"
_CREDENTIALS = {*_KEYS, "credential_provider", "profile"}
# With any other option, botocore might go elsewhere than obstore does, or as somebody else.
_SHARED_OPTIONS = _CREDENTIALS | {
    "endpoint",
    "region",
    "request_payer",
    "skip_signature",
    "virtual_hosted_style_request",
}
_NO_CREDENTIALS = (
    "no AWS credentials were found; give them to `stoker.storage.configure`, or "
    "`skip_signature=True` for a public bucket"
)


def _canonical(options: dict[str, Any]) -> dict[str, Any]:
    names = {name.lower().removeprefix("aws_"): value for name, value in options.items()}
    return {_ALIASES.get(name, name): names[name] for name in sorted(names)}


def _is_set(value: object) -> bool:
    return str(value).lower() in ("true", "1", "yes", "y", "on", "requester")


class Redirected(Exception):
    """A gateway refers to the URL of a web server, which botocore does not follow."""


class S3Client:
    """A `Client` of one bucket on botocore, which also tells obstore how to make requests."""

    def __init__(self, bucket: str, settings: StorageSettings) -> None:
        self._bucket, self._settings = bucket, settings
        given = dict(settings.store_options)
        self._given = _canonical(given.pop("config", None) or {}) | _canonical(given)
        inherited = _canonical({k: v for k, v in os.environ.items() if k.startswith("AWS_")})
        inherited.pop("profile", None)  # botocore reads it, and ranks it below the keys
        if self._given.keys() & _CREDENTIALS:
            inherited = {name: it for name, it in inherited.items() if name not in _KEYS}
        self._options = inherited | self._given
        self.is_usable = (
            self._given.keys() <= _SHARED_OPTIONS
            and "root_certificate" not in settings.client_options
        )
        self._is_anonymous = _is_set(self._options.get("skip_signature"))
        self._region: str | None = None  # as the server has told it
        self._common = {"Bucket": bucket}
        if _is_set(self._options.get("request_payer")):
            self._common["RequestPayer"] = "requester"

    def store_options(self) -> tuple[tuple[str, Any], ...]:
        """Returns what obstore must be told besides the settings. It changes as keys expire."""
        found = {}
        has_keys = self._options.keys() & {"access_key_id", "credential_provider"}
        if "profile" in self._given or (self.is_usable and not (has_keys or self._is_anonymous)):
            with self._explaining():
                if (credentials := self._session.get_credentials()) is None:
                    raise RequestFailure(_NO_CREDENTIALS, PermissionError)
                found["keys"] = tuple(credentials.get_frozen_credentials()[:3])
                found["region"] = self._client.meta.region_name
                if not (endpoint := self._client.meta.endpoint_url).endswith(".amazonaws.com"):
                    found["endpoint"] = self._options.get("endpoint", endpoint)
        return tuple((found | ({"region": self._region} if self._region else {})).items())

    def merged(self, extra: tuple[tuple[str, Any], ...]) -> dict[str, Any]:
        """Returns the arguments of obstore's store, given the result of `store_options`."""
        options = {name: it for name, it in self._given.items() if name != "profile"} | dict(extra)
        if keys := options.pop("keys", None):
            names = "access_key_id", "secret_access_key", "token", "expires_at"
            options["credential_provider"] = lambda: dict(zip(names, (*keys, None), strict=True))
        return options

    def connect(self) -> Any:
        """Returns botocore's client. One thread at a time may make it, and then all may use it."""
        with self._explaining():
            return self._client

    def status(self, url: Url) -> Status:
        with self._explaining():
            reply = self._client.head_object(Key=url.path, **self._common)
        return _status(reply, reply["ContentLength"])

    def get(self, url: Url, ends: tuple[int, int] | None, is_record: bool) -> ResponsePart:
        part = {"Range": f"bytes={ends[0]}-{ends[1] - 1}"} if ends else {}
        with self._explaining():
            reply = self._client.get_object(Key=url.path, **part, **self._common)
            with reply["Body"]:
                if ends and not reply.get("ContentRange", "").startswith(f"bytes {ends[0]}-"):
                    raise RequestFailure("its server does not give ranges of a file", OSError)
                size = int(reply["ContentRange"].split("/")[1]) if ends else reply["ContentLength"]
                if is_record:
                    check_record(size)
                return ResponsePart(
                    _status(reply, size), np.frombuffer(reply["Body"].read(), np.uint8)
                )

    def list(self, url: Url) -> list[str]:
        prefix, names = url.path.removesuffix("/") + "/" * bool(url.path), []
        request = {"Prefix": prefix, **self._common}
        while request.get("ContinuationToken", True):
            check_wanted()
            with self._explaining():
                page = self._client.list_objects_v2(**request)
            names += [entry["Key"][len(prefix) :] for entry in page.get("Contents", ())]
            request["ContinuationToken"] = page.get("NextContinuationToken", "")
        return [name.removesuffix("/") for name in names]  # as obstore gives a folder's marker

    @lazy
    def _session(self) -> Any:
        session = library("botocore.session").Session(profile=self._options.get("profile"))
        if provider := self._options.get("credential_provider"):
            session.get_component("credential_provider").insert_before("env", _Provided(provider))
        elif "access_key_id" in self._options:
            session.set_credentials(*map(self._options.get, _KEYS))
        return session

    @lazy
    def _client(self) -> Any:
        options, client_options = self._options, self._settings.client_options
        is_hosted = _is_set(options.get("virtual_hosted_style_request"))
        endpoint, proxy = options.get("endpoint"), client_options.get("proxy_url")
        if endpoint and is_hosted:  # obstore wants the bucket in it, and botocore adds that
            endpoint = endpoint.replace(f"//{self._bucket}.", "//")
        config = library("botocore.config").Config(
            signature_version=library("botocore").UNSIGNED if self._is_anonymous else "s3v4",
            s3={"addressing_style": "virtual" if is_hosted else "path"},
            retries={"mode": "standard", "total_max_attempts": 1},
            connect_timeout=self._settings.timeout,
            read_timeout=self._settings.timeout,
            max_pool_connections=MOST_THREADS,
            proxies=proxy and {"http": proxy, "https": proxy},
            response_checksum_validation="when_required",
        )
        client = self._session.create_client(
            "s3",
            options.get("region") or self._session.get_config_variable("region") or "us-east-1",
            endpoint_url=endpoint,
            verify=False if client_options.get("allow_invalid_certificates") else None,
            config=config,
        )
        client.meta.events.register("before-sign.s3", self._add_headers)
        client.meta.events.register("response-received.s3", self._note_region)
        return client

    def _add_headers(self, request: Any, **_: Any) -> None:
        for name, value in self._settings.headers.items():
            del request.headers[name]
            request.headers[name] = value

    def _note_region(self, response_dict: Any, parsed_response: Any, **_: Any) -> None:
        if response_dict is None or (code := response_dict["status_code"]) not in range(301, 401):
            return
        headers, error = response_dict["headers"], parsed_response.get("Error", {})
        if region := headers.get("x-amz-bucket-region", error.get("Region")):
            self._region = region
        elif code != 400:  # botocore would go on asking for the region for ever
            if "location" in headers:
                raise Redirected(headers["location"])
            raise RequestFailure.of_reply(code, error.get("Code", ""))

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        errors = library("botocore.exceptions")
        try:
            yield
        except errors.ClientError as error:
            facts, reason = error.response["ResponseMetadata"], error.response["Error"].get("Code")
            code, wait = facts["HTTPStatusCode"], facts["HTTPHeaders"].get("retry-after")
            reason = "" if reason in (None, str(code)) else reason
            raise RequestFailure.of_reply(code, reason, wait) from None
        except (errors.ProfileNotFound, errors.ConfigParseError) as error:
            raise SetupError(f"the settings for s3://{self._bucket} are refused: {error}") from None
        except errors.ParamValidationError as error:
            raise RequestFailure(str(error), OSError) from None
        except (errors.BotoCoreError, library("urllib3").exceptions.HTTPError) as error:
            raise RequestFailure(str(error)) from None


class _Provided:
    """A link in botocore's chain of credentials, which calls a provider written for obstore."""

    METHOD = CANONICAL_NAME = "stoker"

    def __init__(self, provider: Callable[[], Any]) -> None:
        self._provider = provider

    def load(self) -> Any:
        deferred = library("botocore.credentials").DeferredRefreshableCredentials
        return deferred(self._fetch, self.METHOD)

    def _fetch(self) -> dict[str, Any]:
        keys = self._provider()
        keys = asyncio.run(keys) if inspect.iscoroutine(keys) else keys
        expiry = keys.get("expires_at") or datetime.now(UTC) + timedelta(days=365)
        return {
            "access_key": keys["access_key_id"],
            "secret_key": keys["secret_access_key"],
            "token": keys.get("token"),
            "expiry_time": expiry.isoformat(),
        }


def _status(reply: dict[str, Any], size: int) -> Status:
    date = reply.get("LastModified")
    return Status.of_object(size, reply.get("ETag") or (date and date.isoformat()))


client_for = lru_cache(maxsize=64)(S3Client)
at_fork(after_in_child=client_for.cache_clear)  # the parent goes on using those sockets
