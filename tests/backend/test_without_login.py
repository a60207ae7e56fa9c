"""A server without login lets in the account that started it, and holders of its secret link."""

import os
import re
import socket
import struct
import subprocess
import sys
from contextlib import contextmanager, suppress

import httpx
import pytest

from phylopower_backend import socket_owner
from tests.checkout import ROOT
from tests.in_process import ORIGIN, new_dataset, refusal, running_site
from tests.processes import Process, Server, environment, eventually, free_port, program

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux names a socket's owner")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="Only root can act as a second account")

DATASETS = "/api/v1/datasets"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(data_dir=tmp_path_factory.mktemp("data"), workers=0, warm_up=False) as server:
        yield server


def secret_of(process):
    return re.search(r"secret link.*/\?token=([\w-]{20,})", process.log())[1]


def curl(url, *options, user=None):
    """The status, and the headers with the body."""
    arguments = [program("curl"), "--disable", "--silent", "--include", "--noproxy", "*"]
    text = subprocess.check_output([*arguments, *options, url], user=user, cwd="/", text=True)
    return int(text.split()[1]), text


def cookie_in(text):
    return re.search(r"(?i)set-cookie: ([^;]*)", text)[1]


@contextmanager
def listening(port, arguments, **options):
    def answers():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with Process([sys.executable, "-m", *map(str, arguments)], cwd=ROOT, **options) as process:
        eventually(answers)
        yield process


@contextmanager
def relayed(server, *account):
    port = free_port()
    with listening(port, ["tests.relay", port, httpx.URL(server.url).port, *account]):
        yield f"http://127.0.0.1:{port}"


@on_linux
def test_the_owner_needs_no_secret_and_a_stray_token_does_no_harm(server):
    for options in ([], ["-H", "Authorization: Bearer none"], ["-H", "Authorization: Bearer "]):
        assert curl(server.url + DATASETS, *options)[0] == 200


@on_linux
@as_root
def test_another_account_needs_the_secret(server):
    def status(path, *options):
        return curl(server.url + path, *options, user="nobody")[0]

    secret = secret_of(server)
    assert [status(DATASETS), status("/"), status("/examples/compare", "-X", "POST")] == [403] * 3
    assert "open the secret link" in curl(server.url, user="nobody")[1]
    assert [status("/api/v1/health"), status("/api/v1/ready")] == [200, 503]
    assert status(DATASETS, "-H", f"Authorization: Bearer {secret}") == 200
    assert status(DATASETS, "-H", f"Authorization: Bearer {secret[:-1]}") == 403

    link = f"{server.url}/?token={secret}"
    assert status(DATASETS, "--cookie", cookie_in(curl(link, user="nobody")[1])) == 200
    # The owner's browser sends its cookie to any other port too, where someone else may listen.
    assert status(DATASETS, "--cookie", cookie_in(curl(link)[1])) == 403
    assert server.log().count(secret) == 1


@on_linux
@as_root
def test_a_bare_proxy_under_another_account_lets_nobody_in(server):
    with relayed(server, "nobody") as url:
        assert [curl(url + path)[0] for path in (DATASETS, "/")] == [403, 403]
        assert curl(url + DATASETS, "-H", f"Authorization: Bearer {secret_of(server)}")[0] == 200


def test_a_browser_behind_the_owners_own_proxy_is_refused(server):
    with relayed(server) as url:
        for header in (f"Referer: {url}/", f"Origin: {url}"):
            assert curl(url + DATASETS, "-H", header)[0] == 403


@on_linux
def test_plain_uvicorn_is_as_closed_and_logs_no_secret(tmp_path):
    port, env = free_port(), environment(data_dir=tmp_path, workers=0, warm_up=False)
    command = ["uvicorn", "--factory", "phylopower_backend.app:create_app", "--port", port]
    with listening(port, command, env=env) as process:
        url, secret = f"http://127.0.0.1:{port}", secret_of(process)
        assert curl(url + DATASETS)[0] == 200
        assert curl(url + DATASETS, "-H", "X-Forwarded-For: testclient")[0] == 403
        assert curl(f"{url}/workspace?token={secret}&q=last")[0] == 303
        eventually(lambda: "q=last" in process.log())
        assert process.log().count(secret) == 1


@pytest.mark.parametrize("client", [("127.0.0.1", 1), None])
def test_where_the_system_cannot_vouch_everyone_needs_the_link(plain_site, client):
    secret, visitor = plain_site.server.secret, plain_site.client(client=client)
    assert "secret link" in refusal(visitor.get("/datasets"), 403)["detail"]
    assert visitor.get(f"{ORIGIN}/?token=wröng").status_code == 403
    assert not visitor.cookies

    page = visitor.get(f"{ORIGIN}/workspace?q=a+b&token={secret}")
    assert (page.status_code, page.url) == (200, f"{ORIGIN}/workspace?q=a+b")
    cookie = page.history[0].headers["Set-Cookie"]
    assert re.fullmatch(r"phylopower-8000=\w+; HttpOnly; Path=/; SameSite=lax", cookie)
    assert secret not in cookie
    new_dataset(visitor)
    refusal(visitor.get("/datasets", headers={"Origin": "http://127.0.0.1:9000"}), 403)
    away = visitor.get(f"{ORIGIN}//elsewhere.example?token={secret}", follow_redirects=False)
    assert away.headers["Location"] == "/elsewhere.example"


def test_each_start_has_a_new_secret_unless_one_is_set(plain_site, tmp_path):
    def admitted(token, **settings):
        with running_site(data_dir=tmp_path, **settings) as site:
            headers = {"Authorization": f"Bearer {token}"}
            return site.client(client=None, headers=headers).get("/datasets").is_success

    chosen = "a secret that lasts for years"
    assert not admitted(plain_site.server.secret)
    assert admitted(chosen, secret=chosen)
    assert not admitted(chosen, secret=chosen, login="required")


@on_linux
@pytest.mark.parametrize(
    ("listens", "connects"),
    [
        ("127.0.0.1", "127.0.0.1"),
        ("127.0.0.2", "127.0.0.2"),
        ("::1", "::1"),
        ("127.0.0.1", "::ffff:127.0.0.1"),
        ("::ffff:127.0.0.1", "127.0.0.1"),
    ],
)
def test_only_an_open_connection_has_an_owner(listens, connects):
    is_v6 = ":" in listens
    family = socket.AF_INET6 if is_v6 else socket.AF_INET
    with socket.create_server((listens, 0), family=family, dualstack_ipv6=is_v6) as listener:
        client = socket.create_connection((connects, listener.getsockname()[1]))
        with client, listener.accept()[0] as served:
            there, here = served.getpeername()[:2], served.getsockname()[:2]
            assert socket_owner.account_of(there, here) == os.geteuid()
            assert socket_owner.account_of(there, (here[0], 1)) is None
            client.shutdown(socket.SHUT_WR)
            assert socket_owner.account_of(there, here) == os.geteuid()
            client.close()
            assert socket_owner.account_of(there, here) is None


@on_linux
def test_a_listener_on_a_closed_connections_port_is_not_its_owner():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        client = socket.create_connection(listener.getsockname())
        ends = client.getsockname(), client.getpeername()
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        client.close()
        with socket.create_server(ends[0]):
            assert socket_owner.account_of(*ends) is None
