"""From a user's path to a store, with the endpoint and credentials that are set for Spark."""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any

from pyarrow import fs
from pyspark.sql import SparkSession

from meterseg.errors import SettingsError
from meterseg.spark.hadoop import hadoop_location, hadoop_setting
from meterseg.storage import Location, refuse_secret, split_url

Lookup = Callable[[str], str | None]

# With any of these, going round Hadoop's connector would change who reads or how data is kept.
_CONNECTOR_ONLY = (
    "encryption.algorithm",
    "server-side-encryption-algorithm",
    "assumed.role.arn",
    "delegation.token.binding",
    "custom.signers",
    "accesspoint.arn",
    "proxy.host",
    "acl.default",
)
_ORDINARY_PROVIDER = re.compile(
    r"org\.apache\.hadoop\.fs\.s3a\.|com\.amazonaws\.|software\.amazon\.awssdk\."
)
_AWS_ENDPOINT = re.compile(r"(?:https://)?s3(?:[.-]([a-z]+(?:-[a-z]+)+-\d))?\.amazonaws\.com/?")
_KEYS = {
    "access_key": ("access.key", "AWS_ACCESS_KEY_ID"),
    "secret_key": ("secret.key", "AWS_SECRET_ACCESS_KEY"),
    "session_token": ("session.token", "AWS_SESSION_TOKEN"),
}


def remote_location(spark: SparkSession, url: str) -> Location:
    """Shows a wrong address or key at once."""
    scheme, host, path = split_url(url)
    try:
        location = _store(spark, scheme, host, re.sub("/+", "/", path).rstrip("/"))
        location.info()
    except (OSError, ValueError) as error:
        raise SettingsError(
            f"Can't reach {url}: {error}\nCheck the address, and the endpoint and credentials that "
            "are set for Spark (spark.hadoop.fs.*) or in the environment."
        ) from None
    return location


def _store(spark: SparkSession, scheme: str, host: str, path: str) -> Location:
    if scheme in ("s3", "s3a"):
        if not host:
            raise SettingsError(f"An S3 path names its bucket, as in {scheme}://bucket/folder.")
        options = s3_options(host, hadoop_setting(spark), os.environ)
        if options is not None:
            options["region"] = options["region"] or fs.resolve_s3_region(host)
            return Location(fs.S3FileSystem(**options), host + path, f"{scheme}://")
        scheme = "s3a"
    return hadoop_location(spark, f"{scheme}://{host}", path or "/")


def s3_options(
    bucket: str, setting: Lookup, environment: Mapping[str, str]
) -> dict[str, Any] | None:
    """Arguments for pyarrow's S3 client, or None where only Hadoop's connector will do.

    A bucket's own setting wins over the general one, and that over the environment.
    """
    prefixes = (f"fs.s3a.bucket.{bucket}.", "fs.s3a.")

    def value(key: str, *variables: str) -> str:
        given = [*(setting(prefix + key) for prefix in prefixes), *map(environment.get, variables)]
        return next((text.strip() for text in given if text and text.strip()), "")

    providers = value("aws.credentials.provider").replace(",", " ").split()
    if any(map(value, _CONNECTOR_ONLY)) or not all(map(_ORDINARY_PROVIDER.match, providers)):
        return None

    endpoint = value("endpoint")
    if endpoint in ("", "s3.amazonaws.com"):  # Spark 3.5 fills in the latter
        endpoint = environment.get("AWS_ENDPOINT_URL_S3") or environment.get("AWS_ENDPOINT_URL", "")
    region = value("endpoint.region", "AWS_REGION", "AWS_DEFAULT_REGION")
    options: dict[str, Any] = {"region": region, "connect_timeout": 10, "request_timeout": 120}
    if aws := _AWS_ENDPOINT.fullmatch(endpoint):
        options["region"] = aws[1] or region
    elif endpoint:
        protocol, _, address = endpoint.rstrip("/").rpartition("://")
        refuse_secret(f"https://{address}")
        plain = value("connection.ssl.enabled").lower() == "false"
        options |= {
            "endpoint_override": address,
            "scheme": protocol.lower() or ("http" if plain else "https"),
            "region": region or "us-east-1",
            "force_virtual_addressing": value("path.style.access").lower() == "false",
        }

    if providers and "Anonymous" in providers[0]:
        return options | {"anonymous": True}
    if providers and not any(re.search("Simple|Temporary", name) for name in providers):
        return options  # a profile, a role or the like, which pyarrow looks up as AWS's tools do
    return options | _keys(prefixes, setting, environment)


def _keys(
    prefixes: tuple[str, ...], setting: Lookup, environment: Mapping[str, str]
) -> dict[str, str]:
    """A key, its secret and its token come from one place, since a mixture never signs."""
    exported = {name: environment.get(variable) for name, (_, variable) in _KEYS.items()}
    levels = [{name: setting(at + key) for name, (key, _) in _KEYS.items()} for at in prefixes]
    for keys in (*levels, exported):
        if keys["access_key"] and keys["secret_key"]:
            own = keys["access_key"] == exported["access_key"]
            if not own and keys["session_token"] == exported["session_token"]:
                del keys["session_token"]  # Spark copies it from the environment
            return {name: text.strip() for name, text in keys.items() if text}
    return {}
