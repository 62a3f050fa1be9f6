"""On real MinIO."""

import asyncio
import json
import os
import random
import shutil
import subprocess
import time
import urllib.request
from email.message import Message
from urllib.error import HTTPError
from uuid import uuid4

import boto3
import pytest

from openclaw import ClawError, ConfigError
from openclaw_testkit import Answer
from openclaw_testkit.contracts import BlobStoreContract
from openclaw_testkit.ports import free_port

pytestmark = pytest.mark.heavy("real server")

USER, PASSWORD = "claw-test-user", "claw-test-password"
KEY = "0123456789abcdef" * 2


def fetch(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=30) as got:
        return got.headers, got.read()


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    if not shutil.which("minio"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("minio is not on PATH")
    folder, address = tmp_path_factory.mktemp("minio"), f"127.0.0.1:{free_port()}"
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "MINIO_CI_CD": "1"}
    env |= {"MINIO_ROOT_USER": USER, "MINIO_ROOT_PASSWORD": PASSWORD}
    env |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    argv = ["minio", "server", folder / "data", "--address", address, "--quiet"]
    with subprocess.Popen(argv, env=env) as server:
        try:
            while True:
                assert server.poll() is None, "minio did not start"
                try:
                    fetch(f"http://{address}/minio/health/cluster")
                    break
                except OSError:
                    time.sleep(0.1)
            endpoint = f"http://{address}"
            yield boto3.Session(USER, PASSWORD).client("s3", "us-east-1", endpoint_url=endpoint)
        finally:
            server.kill()


@pytest.fixture(autouse=True)
def no_cloud(claw, monkeypatch):
    """boto3 would otherwise look for this machine's role."""
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    claw.env["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture
def bucket(minio):
    name = uuid4().hex
    minio.create_bucket(Bucket=name)
    return name


@pytest.fixture
def configure(claw, minio, bucket):
    def write(store="s3", **changes):
        s3 = {"endpoint": minio.meta.endpoint_url, "bucket": bucket}
        s3 |= {"accessKeyId": USER, "secretAccessKey": PASSWORD} | changes
        claw.configure({"nodes": {"attachments": {"store": store, "s3": s3}}})

    return write


@pytest.fixture
def start(claw, configure):
    async def run(**changes):
        configure(**changes)
        return (await claw.start()).registry.blob_stores["s3"]

    return run


def names(minio, bucket):
    return [each["Key"] for each in minio.list_objects_v2(Bucket=bucket).get("Contents", [])]


class TestS3(BlobStoreContract):
    store = "s3"

    @pytest.fixture
    def config(self, configure):
        configure()
        return {}


async def test_keys_go_under_the_prefix(start, minio, bucket):
    store, data = await start(prefix="/团队 a+b"), b"data"

    await store.put(KEY, data)

    assert names(minio, bucket) == [f"团队 a+b/{KEY}"]
    assert fetch(await store.url(KEY, "big.bin", 60))[1] == data
    await store.delete(KEY)
    with pytest.raises(ClawError, match="no longer there"):
        await store.get(KEY)


async def test_a_link_downloads_under_any_name(start):
    store = await start()
    await store.put(KEY, b"<script>alert(1)</script>")
    same = ["page.html", "年报 ré+s%41;é&=.pdf", 'it\'s "so".txt']
    for given, saved in {
        **{name: name for name in same},
        "a\r\nSet-Cookie: b": "a__Set-Cookie: b",
        "../..\\etc/passwd": "passwd",
        "gpj.\u202eexe\ud800": "gpj._exe_",
        "..": "attachment",
        "": "attachment",
        "猫" * 5000 + ".txt": "猫" * 196 + ".txt",
    }.items():
        headers, _ = fetch(await store.url(KEY, given, 60))
        kind, plain, encoded = headers["Content-Disposition"].split("; ")
        parsed = Message()
        parsed["Content-Disposition"] = f"{kind}; {encoded}"
        assert (kind, parsed.get_filename()) == ("attachment", saved) and plain.isascii()
        assert headers["Content-Type"] == "application/octet-stream"


async def test_a_link_cannot_be_changed(start):
    store = await start()
    await store.put(KEY, b"x")
    lasting = await store.url(KEY, "a", 600)

    assert fetch(lasting)[1] == b"x" and PASSWORD not in lasting
    for url in (
        lasting.partition("?")[0],
        lasting.replace("Expires=600", "Expires=6000"),
        lasting.replace("=attachment", "=inline"),
    ):
        with pytest.raises(HTTPError, match="403"):
            fetch(url)
    with pytest.raises(ClawError, match="7 days"):
        await store.url(KEY, "a", 8 * 86_400)
    with pytest.raises(ClawError, match="not the key"):
        await store.get(f"../{KEY}")


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"secretAccessKey": "a-wrong-secret"}, "credentials were refused"),
        ({"accessKeyId": "a-wrong-id"}, "credentials were refused"),
        ({"accessKeyId": "a-wrong\nid"}, "credentials were refused"),
        ({"bucket": "missing"}, "missing: there is no such bucket"),
        ({"endpoint": None}, "cannot be reached"),
    ],
)
async def test_a_mistake_is_named_and_mended_without_a_restart(claw, start, configure, change, why):
    if "endpoint" in change:
        change = {"endpoint": f"http://127.0.0.1:{free_port()}"}
    store = await start(**change)
    with pytest.raises(ClawError, match=why) as failure:
        await store.put(KEY, b"x")
    assert "a-wrong" not in str(failure.value)

    configure()
    await claw.hooks.wait_for("config_changed")
    await store.put(KEY, b"x")


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"endpoint": "127.0.0.1:9000"}, "write it as https"),
        ({"secretAccessKey": None}, "both"),
        ({"bucket": "s3://claw"}, "bucket"),
    ],
)
async def test_wrong_settings_are_refused(start, change, why):
    with pytest.raises(ConfigError, match=why):
        await start(**change)


async def test_the_doctor_tries_the_bucket_with_the_usual_credentials(
    claw, configure, minio, bucket
):
    async def doctor():
        return (await claw.run("doctor")).stdout

    configure(store="disk", accessKeyId=None, secretAccessKey=None)
    assert "is set but not used" in await doctor()
    configure(accessKeyId=None, secretAccessKey=None)
    assert "there are no credentials" in await doctor()

    dotenv = claw.paths.state / ".env"
    dotenv.write_text(f"AWS_ACCESS_KEY_ID={USER}\nAWS_SECRET_ACCESS_KEY={PASSWORD}\n")
    assert "by signed links only" in await doctor()

    dotenv.unlink()
    (claw.paths.home / ".aws").mkdir()
    (claw.paths.home / ".aws/credentials").write_text(
        f"[default]\naws_access_key_id={USER}\naws_secret_access_key={PASSWORD}\n"
    )
    anyone = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject"}
    statement = anyone | {"Resource": f"arn:aws:s3:::{bucket}/*"}
    policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    minio.put_bucket_policy(Bucket=bucket, Policy=policy)
    assert "bucket is public" in await doctor()
    assert names(minio, bucket) == []


async def test_a_file_reaches_a_node_through_the_bucket(claw, start, fleet, model, minio, bucket):
    await start()
    node = await fleet.join("tower", model.config)
    model.add("Got it.")
    file = claw.paths.home / "年报 a+b%.bin"
    file.write_bytes(random.Random(2).randbytes(20_000_000))

    result = await claw.run("agent", "-m", "look", "--node", "tower", "--file", str(file))

    assert result.stdout == "Got it.\n", result.stderr
    (received,) = node.claw.paths.state.rglob("*.bin")
    (name,) = names(minio, bucket)
    stored = minio.get_object(Bucket=bucket, Key=name)["Body"].read()
    assert {received.read_bytes(), stored} == {file.read_bytes()}


async def test_files_reach_a_node_and_come_back_through_the_bucket(
    claw, fleet, model, start, minio, bucket
):
    await start()
    office, me = (await fleet.join("office", model.config)).claw, await claw.connect()
    (office.workspace / "answer é.txt").write_text("from the node")
    model.add(Answer(calls=[("share_file", {"path": "answer é.txt"})]), "Here.")
    sent = [{"fileName": "question.txt", "content": "QUJD"}]

    reply = await me.ask("see", targetNodeId="office", attachments=sent)

    assert [each.read_text() for each in office.workspace.glob("attachments/*/*")] == ["ABC"]
    link = reply.removesuffix(")").rpartition("](")[2]
    assert link.startswith(minio.meta.endpoint_url)
    assert (await asyncio.to_thread(fetch, link))[1] == b"from the node"
    assert len(names(minio, bucket)) == 2 and not (claw.paths.data / "attachments").exists()

    await me.call("sessions.delete", key="main")

    assert not names(minio, bucket)
