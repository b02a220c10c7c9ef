"""Signing in, registration and administration."""

import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from dashboard import PASSWORD, Client, mates, text_of

pytestmark = pytest.mark.slow

NEW_PASSWORD = {"new_password1": "quite another one", "new_password2": "quite another one"}


def is_signed_in(client):
    return client.get("data/", allow_redirects=False).status_code == 200


def execute(server, statement, *values):
    path = server.data / "dashboard.sqlite3"
    with closing(sqlite3.connect(path, timeout=60)) as database, database:
        return database.execute(statement, values).fetchall()


def test_registration_is_the_administrators_choice(server):
    def register(name, policy):
        server.administrator.post("administration/", {"registration": policy, "quota": "100G"})
        client = Client(server.url, name)
        fields = {"username": name, "password1": PASSWORD, "password2": PASSWORD}
        client.post("register/", fields | {"is_superuser": "on", "is_active": "on"})
        return client

    eager = register("eager", "open")
    assert is_signed_in(eager)
    assert eager.get("administration/").status_code == 404

    patient = register("patient", "approved")
    assert "not active" in patient.sign_in().text
    server.administrator.post(server.account_of("patient") + "approve/")
    patient.sign_in()
    assert is_signed_in(patient)

    assert not is_signed_in(register("late", "closed"))
    assert "late" not in server.administrator.text("administration/").split()


def test_sign_in_attempts_are_limited_until_a_reset(server, user):
    guesser = Client(server.url, user.name)

    def guess(number):
        headers = {"X-Forwarded-For": f"127.0.0.{number}"}
        return Client(server.url, user.name).sign_in("a guess", headers=headers).status_code

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(guess, range(2, 10))) == 4 * [200] + 4 * [429]
    checked = "select sum(failures_since_start) from axes_accessattempt where username = ?"
    assert execute(server, checked, user.name) == [(5,)]
    assert "Too many attempts" in guesser.sign_in().text

    page = server.administrator.post(server.account_of(user.name) + "reset/")
    link = re.search(r"<pre.*>(.*)</pre>", page.text)[1]
    assert not is_signed_in(user)
    user.post(user.get(link).url, NEW_PASSWORD)
    assert is_signed_in(user)
    assert "This link has expired" in Client(server.url).text(link)
    guesser.sign_in(NEW_PASSWORD["new_password1"])
    assert is_signed_in(guesser)


def test_an_address_that_tries_many_names_is_locked_out_for_a_while(server, sampler):
    assert Client(server.url, "nobody").sign_in().status_code == 200
    change = "update axes_accessattempt set {} = ? where username = 'nobody'"
    execute(server, change.format("failures_since_start"), 50)  # real guesses take too long
    newcomer = Client(server.url, sampler.name)
    answer = newcomer.sign_in()
    execute(server, change.format("attempt_time"), "2000-01-01 00:00:00")
    assert (answer.status_code, is_signed_in(newcomer)) == (429, False)
    assert is_signed_in(sampler)
    newcomer.sign_in()
    assert is_signed_in(newcomer)


def test_changing_a_password_signs_out_other_sessions(server, user):
    elsewhere = Client(server.url, user.name)
    elsewhere.sign_in()
    weak = {"old_password": PASSWORD, "new_password1": "short", "new_password2": "short"}
    assert "too short" in user.post("password/", weak).text
    assert is_signed_in(elsewhere)
    user.post("password/", {"old_password": PASSWORD, **NEW_PASSWORD})
    assert (is_signed_in(user), is_signed_in(elsewhere)) == (True, False)


def test_an_account_is_deleted_only_when_disabled_and_named(server, user):
    (data_set,) = user.upload({"a.fq": mates(5)[0]})
    folder = server.data / "data-sets" / data_set.split("/")[2]
    administrator, account = server.administrator, server.account_of(user.name)
    named = {"username": user.name}
    assert "Disable the account first" in administrator.post(f"{account}delete/", named).text
    administrator.post(account, {"quota": ""})
    assert not is_signed_in(user)
    assert "nothing was deleted" in administrator.post(f"{account}delete/", {"username": "x"}).text
    assert folder.exists()
    assert "is deleted" in text_of(administrator.post(f"{account}delete/", named))
    assert not folder.exists()


def test_the_administrator_cannot_shut_themselves_out(server):
    server.administrator.post(server.account_of("root"), {"quota": ""})
    assert server.administrator.get("administration/", allow_redirects=False).status_code == 200


def test_a_form_from_another_site_or_for_another_host_is_refused(server, sampler):
    forged = sampler.post(f"{sampler.reads}delete/", headers={"X-CSRFToken": ""})
    assert (forged.status_code, sampler.get(sampler.reads).status_code) == (403, 200)
    assert "default-src 'none'" in forged.headers["Content-Security-Policy"]
    assert sampler.get("sign-in/", headers={"Host": "other.invalid"}).status_code == 400
    assert "'other.invalid'. If users open that address, give it as --url." in server.log
