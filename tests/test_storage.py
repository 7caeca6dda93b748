import pickle

import pytest
from pyarrow import fs

from meterseg.errors import OutputError, SettingsError
from meterseg.spark.catalog import TableName
from meterseg.spark.stores import s3_options
from meterseg.storage import Location, split_url

WITH_SECRETS = [
    "s3a://AKID:hunter2@bucket/lake",
    "s3a://AKID:12/hunter2+x@bucket/lake",
    "S3://hunter2@bucket/lake",
    "s3:/AKID:hunter2@bucket/lake",  # as pathlib spells it
    "ftp://user:hunter2@127.0.0.1/lake",
    "s3://bucket/lake?X-Amz-Signature=hunter2",
    "abfss://box@account/lake?sv=2024&sig=hunter2",
]
EXPORTED = {"AWS_ACCESS_KEY_ID": "e", "AWS_SECRET_ACCESS_KEY": "E", "AWS_SESSION_TOKEN": "t"}


@pytest.mark.parametrize(
    ("where", "parts"),
    [
        ("lake/a:b", ("", "", "lake/a:b")),
        ("file:///lake", ("", "", "/lake")),
        ("file:/lake", ("", "", "/lake")),
        ("S3A://bucket/d?te=2025-01-0?/*", ("s3a", "bucket", "/d?te=2025-01-0?/*")),
        ("hdfs://node:8020/t@v3", ("hdfs", "node:8020", "/t@v3")),
        ("hdfs:///lake", ("hdfs", "", "/lake")),
        ("dbfs:/lake", ("dbfs", "", "/lake")),
        ("abfss://box@account/lake", ("abfss", "box@account", "/lake")),
    ],
)
def test_urls(where, parts):
    assert split_url(where) == parts


@pytest.mark.parametrize("url", WITH_SECRETS)
def test_a_url_with_a_secret_is_refused_and_not_repeated(url):
    with pytest.raises(SettingsError, match="password, key or token") as refusal:
        split_url(url)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("option", [None, "--weather", "--meters", "--end-use-model"])
def test_the_command_line_refuses_it_first(command, tmp_path, option):
    url = WITH_SECRETS[0]
    printed = command(
        "segment", *([tmp_path, tmp_path, option, url] if option else [url, tmp_path])
    )
    assert printed.status == 2 and "password, key or token" in printed.err
    assert "hunter2" not in printed.out + printed.err


def test_a_url_is_never_taken_for_a_local_folder():
    with pytest.raises(SettingsError, match="not on this machine"):
        Location.of("s3://bucket/out")


def test_parents_end_at_the_root_or_the_bucket():
    assert [up.path for up in Location.of("/a/b").parents] == ["/a", "/"]
    remote = Location(fs.LocalFileSystem(), "bucket/a/b", "s3://")
    assert [up.url for up in remote.parents] == ["s3a://bucket/a", "s3a://bucket"]


def test_a_file_appears_whole_or_not_at_all(tmp_path):
    file = pickle.loads(pickle.dumps(Location.of(tmp_path / "new" / "a.json")))
    file.write_json({"a": 1})
    with pytest.raises(KeyError), file.create() as stream:
        stream.write(b"half")
        raise KeyError
    assert file.read_json() == {"a": 1}
    assert [entry.base_name for entry in file.parent.list()] == ["a.json"]
    with pytest.raises(OutputError, match="Can't write"):
        (file / "below").write_text("")


def options(settings, environment=None):
    spark = {f"fs.s3a.{key}": value for key, value in settings.items()}
    return s3_options("b", spark.get, environment or {})


@pytest.mark.parametrize(
    ("settings", "environment", "expected"),
    [
        ({}, EXPORTED, {"access_key": "e", "secret_key": "E", "session_token": "t"}),
        (
            {"access.key": "g", "secret.key": "G", "session.token": "t"},
            EXPORTED,
            {"access_key": "g", "secret_key": "G", "session_token": None},
        ),
        (
            {"access.key": "g", "secret.key": "G", "session.token": "T"}
            | {"bucket.b.access.key": "b", "bucket.b.secret.key": "B"},
            {},
            {"access_key": "b", "secret_key": "B", "session_token": None},
        ),
        ({"bucket.other.endpoint": "x"}, {}, {"endpoint_override": None, "access_key": None}),
        (
            {"endpoint": "store:9000", "connection.ssl.enabled": "false"},
            {"AWS_ENDPOINT_URL": "https://other", "AWS_REGION": "r"},
            {"endpoint_override": "store:9000", "scheme": "http", "region": "r"},
        ),
        (
            {"path.style.access": "false"},
            {"AWS_ENDPOINT_URL": "https://store/"},
            {"endpoint_override": "store", "scheme": "https", "force_virtual_addressing": True},
        ),
        (
            {"endpoint": "s3.eu-west-1.amazonaws.com"},
            {},
            {"endpoint_override": None, "region": "eu-west-1"},
        ),
        (  # Spark 3.5 sets this endpoint where the user has set none
            {"endpoint": "s3.amazonaws.com"},
            {"AWS_ENDPOINT_URL": "http://store"},
            {"endpoint_override": "store"},
        ),
        (
            {"aws.credentials.provider": "com.amazonaws.auth.AnonymousAWSCredentialsProvider"},
            EXPORTED,
            {"anonymous": True, "access_key": None},
        ),
    ],
)
def test_s3_settings(settings, environment, expected):
    found = options(settings, environment)
    assert {key: found.get(key) for key in expected} == expected


@pytest.mark.parametrize(
    "settings",
    [
        {"bucket.b.encryption.algorithm": "SSE-KMS"},
        {"assumed.role.arn": "arn"},
        {"aws.credentials.provider": "com.example.Vault"},
    ],
)
def test_some_s3_settings_leave_the_bucket_to_hadoop(settings):
    assert options(settings) is None


def test_an_endpoint_with_a_secret_is_refused():
    with pytest.raises(SettingsError, match="password, key or token"):
        options({"endpoint": "http://user:hunter2@store"})


def test_table_names_are_identifiers():
    assert TableName.parse("lake.my-db.`a b.c`").quoted == "`lake`.`my-db`.`a b.c`"
    for text in ("", "a..b", "a b", "a;b", "a`b", "`a``b`", "`${env:HOME}`", "a/b", "f(x)"):
        assert TableName.parse(text) is None
