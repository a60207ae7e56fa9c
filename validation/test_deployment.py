"""The Compose file and the image's own commands, as far as they go without a Docker engine."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from tests.checkout import ROOT
from tests.processes import (
    PASSWORD,
    Postgres,
    Process,
    Redis,
    eventually,
    free_port,
    result_of,
)
from tests.workloads import GEOSPIZA, send

SECRETS = {"POSTGRES_PASSWORD": "first", "REDIS_PASSWORD": "second"}


def compose_config(**variables):
    """What Compose makes of its file, beside a `.env` that holds these variables."""
    for compose in (["docker", "compose"], ["docker-compose"]):
        version = [*compose, "version"]
        if shutil.which(compose[0]) and not subprocess.run(version, capture_output=True).returncode:
            arguments = [*compose, "config", "--format", "json"]
            env = {"PATH": os.environ["PATH"], "HOME": str(Path.home())}
            with tempfile.TemporaryDirectory() as here:
                shutil.copy(ROOT / "docker-compose.yml", here)
                Path(here, ".env").write_text("".join(f"{k}={v}\n" for k, v in variables.items()))
                return subprocess.run(arguments, cwd=here, env=env, capture_output=True, text=True)
    pytest.skip("Docker Compose is not installed")


@pytest.fixture(scope="module")
def services():
    return json.loads(compose_config(**SECRETS).stdout)["services"]


@pytest.mark.parametrize("missing", SECRETS)
def test_there_is_no_default_secret(missing):
    done = compose_config(**SECRETS | {missing: ""})
    assert done.returncode != 0
    assert missing in done.stderr


def test_only_the_api_is_published_and_everything_is_checked(services):
    assert [name for name, service in services.items() if "ports" in service] == ["api"]
    assert all("healthcheck" in service for service in services.values())
    assert services["api"]["environment"]["PHYLOPOWER_LOGIN"] == "required"


def test_the_urls_lead_to_its_own_services_unless_they_are_set(services):
    own = {
        "PHYLOPOWER_DATABASE_URL": "postgresql://phylopower@postgres/phylopower",
        "PHYLOPOWER_BROKER_URL": "redis://:second@redis/0",
    }
    others = {
        "PHYLOPOWER_DATABASE_URL": "postgresql://lab:third@db.example.org/lab?sslmode=verify-full",
        "PHYLOPOWER_BROKER_URL": "rediss://:fourth@db.example.org/1?ssl_ca_certs=/authority.pem",
    }
    changed = json.loads(compose_config(**SECRETS | others).stdout)["services"]
    for name in ("api", "worker"):
        assert own.items() <= services[name]["environment"].items()
        assert others.items() <= changed[name]["environment"].items()


@pytest.mark.parametrize(
    ("variables", "published"),
    [
        ({}, "127.0.0.1:8000"),
        ({"PHYLOPOWER_PORT": 9000}, "127.0.0.1:9000"),
        ({"PHYLOPOWER_PORT": 9000, "PHYLOPOWER_HOST": "192.0.2.1"}, "127.0.0.1:9000"),
        ({"PHYLOPOWER_PORT": 9000, "API_ADDRESS": "0.0.0.0:80"}, "0.0.0.0:80"),
    ],
)
def test_the_published_port_leads_to_where_the_server_listens(variables, published):
    api = json.loads(compose_config(**SECRETS | variables).stdout)["services"]["api"]
    (port,) = api["ports"]
    assert f"{port['host_ip']}:{port['published']}" == published
    assert api["environment"]["PHYLOPOWER_PORT"] == str(port["target"])
    assert api["environment"]["PHYLOPOWER_HOST"] == "0.0.0.0"


def instructions(word):
    return re.findall(rf"^{word} (.*)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)


def install_as_the_image_does(folder):
    kept = re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    (folder / "src").mkdir()
    subprocess.run(["cp", "-r", "--parents", *kept, folder / "src"], cwd=ROOT, check=True)
    subprocess.run([sys.executable, "-m", "venv", folder / "env"], check=True)
    env = os.environ | {"PATH": f"{folder}/env/bin:{os.environ['PATH']}"}
    for line in instructions("RUN"):
        if "pip install" in line:
            subprocess.run(line, shell=True, cwd=folder / "src", env=env, check=True)
    shutil.rmtree(folder / "src")


def test_the_images_commands_serve_a_comparison(services):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        install_as_the_image_does(folder)
        postgres = stack.enter_context(Postgres())
        redis = stack.enter_context(Redis())
        port = free_port()
        image = dict(
            pair.replace("=/", f"={folder}/").split("=") for pair in instructions("ENV")[0].split()
        )
        env = (
            image
            | services["api"]["environment"]
            | {"PATH": f"{folder}/env/bin", "HOME": str(folder)}
        )
        env |= {"PHYLOPOWER_DATABASE_URL": postgres.url, "PHYLOPOWER_BROKER_URL": redis.url}
        options = {
            "env": env | {"PHYLOPOWER_PORT": str(port), "PHYLOPOWER_WORKERS": "1"},
            "cwd": folder,
        }

        serve = [
            word.replace("0.0.0.0", "127.0.0.1") for word in json.loads(instructions("CMD")[0])
        ]
        for name, command in [("api", serve), ("worker", services["worker"]["command"])]:
            stack.enter_context(Process(command, **options))
            check = services[name]["healthcheck"]["test"][1:]
            eventually(lambda check=check: not subprocess.run(check, **options).returncode, 600, 5)
        admin = ["phylopower", "create-admin", "ada"]
        subprocess.run(admin, input=PASSWORD, text=True, check=True, **options)

        url = f"http://127.0.0.1:{port}"
        api = httpx.Client(
            base_url=f"{url}/api/v1", headers={"Origin": url}, timeout=60, trust_env=False
        )
        assert api.get("/datasets").status_code == 401
        api.post("/session", json={"name": "ada", "password": PASSWORD})
        assert result_of(api, send(api, GEOSPIZA))["kind"] == "compare"
        assert api.get(f"{url}/api/docs/assets/swagger-ui.css").is_success
