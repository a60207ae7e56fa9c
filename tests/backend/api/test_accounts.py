import pytest
from argon2 import PasswordHasher, profiles

from phylopower_backend.services import accounts
from phylopower_store.tables import Credential, User
from tests.in_process import ORIGIN, refusal
from tests.processes import PASSWORD

LOGIN = {"name": "Bo", "password": PASSWORD}


@pytest.fixture(autouse=True)
def quick_hashes(monkeypatch):
    monkeypatch.setattr(accounts, "_hasher", PasswordHasher.from_parameters(profiles.CHEAPEST))
    accounts._decoy.cache_clear()


def browser(lab, **options):
    return lab.client(headers={"Origin": ORIGIN}, **options)


def logged_in(lab):
    client = browser(lab)
    client.post("/session", json=LOGIN).raise_for_status()
    return client


@pytest.fixture
def bo(lab):
    accounts.add_user(lab.database, "bo", admin=False, password=PASSWORD)
    return logged_in(lab)


def test_an_invitation_works_once(lab):
    admin, bo = lab.user("ada", admin=True), browser(lab)
    invited = admin.post("/admin/users", json={"name": "Bo"}).json()
    assert invited["link"].startswith(f"{ORIGIN}/invite/")
    refusal(admin.post("/admin/users", json={"name": "BO"}))
    refusal(bo.post("/session", json=LOGIN | {"password": ""}), 401)

    acceptance = {"secret": invited["link"].rpartition("/")[2], "password": PASSWORD}
    refusal(bo.post("/invitations/accept", json=acceptance | {"password": "short"}))
    bo.post("/invitations/accept", json=acceptance).raise_for_status()
    assert bo.get("/me").json()["name"] == "bo"
    refusal(bo.post("/invitations/accept", json=acceptance), 404)
    refusal(bo.post("/admin/users", json={"name": "cy"}), 403)


def test_an_expired_invitation_is_refused(lab, monkeypatch):
    monkeypatch.setattr(accounts, "INVITATION_SECONDS", -1)
    secret = accounts.invite(lab.database, accounts.add_user(lab.database, "bo", admin=False))
    refusal(lab.api.post("/invitations/accept", json={"secret": secret, "password": PASSWORD}), 404)


def test_a_token_is_stored_hashed_and_can_be_revoked(lab, bo):
    made = bo.post("/tokens", json={"name": "laptop"}).json()
    program = lab.client(headers={"Authorization": f"Bearer {made['token']}"})
    assert [token["name"] for token in program.get("/tokens").json()] == ["laptop"]
    with lab.database.reading() as session:
        stored = str([session.execute(t.__table__.select()).all() for t in (User, Credential)])
    assert made["token"] not in stored
    assert PASSWORD not in stored
    bo.delete(f"/tokens/{made['id']}")
    refusal(program.get("/me"), 401)


def test_logging_out_or_a_new_password_ends_a_session_on_the_server(lab, bo):
    copied = lab.client(cookies=dict(bo.cookies))
    assert copied.get("/me").is_success
    bo.delete("/session")
    refusal(copied.get("/me"), 401)

    here, there = logged_in(lab), logged_in(lab)
    change = {"current": PASSWORD, "new": "another long password"}
    assert refusal(here.put("/me/password", json=change | {"current": "?"}))["field"] == "current"
    here.put("/me/password", json=change)
    assert [client.get("/me").status_code for client in (here, there)] == [200, 401]


def test_a_disabled_user_is_out_at_once(lab, bo):
    admin = lab.user("ada", admin=True)
    admin.patch(f"/admin/users/{bo.get('/me').json()['id']}", json={"disabled": True})
    refusal(bo.get("/me"), 401)
    refusal(bo.post("/session", json=LOGIN), 401)
    itself = f"/admin/users/{admin.get('/me').json()['id']}"
    refusal(admin.patch(itself, json={"admin": False}), 409)


def test_logins_are_throttled_by_name_and_by_address(lab, bo, monkeypatch):
    monkeypatch.setattr(accounts, "_TRIES_BY_ADDRESS", 12)
    guesser, elsewhere = browser(lab), browser(lab, client=("192.0.2.1", 1))
    guesses = [guesser.post("/session", json=LOGIN | {"password": "?"}) for _ in range(11)]
    assert [guess.status_code for guess in guesses] == [401] * 10 + [429]
    assert elsewhere.post("/session", json=LOGIN).headers["Retry-After"] == "900"
    guesses = [guesser.post("/session", json=LOGIN | {"name": name}) for name in "xyz"]
    assert [guess.status_code for guess in guesses] == [401, 401, 429]
    monkeypatch.setattr(accounts, "_WINDOW_SECONDS", 0)
    assert guesser.post("/session", json=LOGIN).is_success


def test_another_site_cannot_act_with_the_cookie(lab, bo):
    forger = lab.client(cookies=dict(bo.cookies))
    for headers in [
        {},
        {"Origin": "https://elsewhere.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site", "Origin": "http://127.0.0.1:9000"},
    ]:
        refusal(forger.post("/tokens", json={"name": "x"}, headers=headers), 403)
    foreign = {"Origin": "https://elsewhere.example"}
    refusal(lab.api.post("/session", json=LOGIN, headers=foreign), 403)
    assert bo.get("/tokens").json() == []


def test_the_cookie_is_hidden_from_scripts_and_secure_over_tls(lab, bo):
    tls = lab.client(base_url="https://lab.example/api/v1")
    cookie = tls.post("/session", json=LOGIN).headers["Set-Cookie"]
    assert cookie.endswith("httponly; samesite=lax; secure")


def test_an_admin_sees_the_queue_but_not_what_is_in_it(lab, bo):
    admin = lab.user("ada", admin=True)
    analysis = bo.post("/analyses", json={"kind": "toy", "name": "unpublished"}).json()["id"]
    queue = admin.get("/admin/queue")
    assert [(entry["id"], entry["owner"]) for entry in queue.json()] == [(analysis, "bo")]
    assert "unpublished" not in queue.text
    refusal(admin.get(f"/analyses/{analysis}"), 404)
    admin.post(f"/admin/queue/{analysis}/cancel")
    assert bo.get(f"/analyses/{analysis}").json()["status"] == "cancelled"
