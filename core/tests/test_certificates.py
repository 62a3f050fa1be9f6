"""A Python whose OpenSSL has no certificates, as from python.org, trusts those of the system."""

import sys

import pytest

PLUGIN = """
import click
from openclaw import Command, hookimpl

@click.command()
def trust():
    import ssl, aiohttp.connector
    context = aiohttp.connector._SSL_CONTEXT_VERIFIED
    tls = context.wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO(), server_hostname="localhost")
    print(context.verify_mode.name, context.check_hostname, len(tls.context.get_ca_certs()))
    print(type(ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)).__module__)

@hookimpl
def register_commands():
    return [Command("trust", "Count the trusted authorities.", trust)]
"""


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the store cannot be counted")
async def test_the_systems_store_is_found_where_openssl_has_none(claw, tmp_path):
    claw.add_plugin("trust", PLUGIN)
    claw.env |= {"SSL_CERT_FILE": str(tmp_path / "none"), "SSL_CERT_DIR": str(tmp_path / "none")}
    done = await claw.run("trust")
    mode, checks_names, authorities, for_servers = done.stdout.split()
    assert (mode, checks_names, for_servers) == ("CERT_REQUIRED", "True", "ssl")
    assert int(authorities) > 0
