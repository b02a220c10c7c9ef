"""Setting up, crashes, a full disk, and a TLS proxy."""

import os
import re
import socket
import sqlite3
import stat
import subprocess
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest
from conftest import COMMAND, ROOT, require, save
from dashboard import PASSWORD, Client, Server, eventually, id_in, mates, names_of, text_of

import fastdoopy

pytestmark = pytest.mark.slow

READS = mates(2000)[0]


def refusal(*options):
    command = [*COMMAND, "serve", "--port", "0", *map(str, options)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode
    return done.stderr


def test_it_sets_itself_up_privately():
    Path("the data").mkdir(0o755)
    with Server(".") as server:
        assert server.address == "127.0.0.1"
        stranger, fields = Client(server.url), {"password1": PASSWORD, "password2": PASSWORD}
        assert "open the link that" in stranger.text("")
        for path in ("set-up/guess/", "register/"):
            assert stranger.post(path, {"username": "first", **fields}).status_code == 404
        server.set_up().upload({"a.fq": READS})
        assert stranger.post(server.links[0], {"username": "second", **fields}).status_code == 404
        assert "another dashboard is using this folder" in refusal("--data", server.data)
        for path in (server.data, *server.data.rglob("*")):
            assert not stat.S_IMODE(path.stat().st_mode) & 0o077, path
        server.stop()
        assert (server.process.returncode, server.log) == (0, "")

        server.start("--reset", "root")
        assert "Choose a password" in stranger.text(server.links[0])

    with closing(sqlite3.connect(server.data / "dashboard.sqlite3")) as database, database:
        database.execute("insert into django_migrations values (999, 'web', 'later', '2000-01-01')")
    assert "a later release has used this data folder" in refusal("--data", server.data)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--data", "."], "it holds other files"),
        (["--data", "new", "--offer", "."], "would show every user"),
        (["--data", "new", "--offer", "thesis"], "is not a folder"),
        (["--data", "new", "--host", "127.0.0.2"], "needs --url"),
        (["--data", "new", "--url", "lab.invalid"], "write it like https://"),
        (["--data", "a b", "--engines", "hadoop"], "path without blanks"),
        (["--data", "new", "--engines", "local,hadop"], "did you mean hadoop?"),
    ],
)
def test_a_doubtful_deployment_is_refused(options, message):
    save("thesis", "")
    assert message in refusal(*options)
    assert os.listdir() == ["thesis"]


def test_a_missing_database_driver_is_explained(monkeypatch):
    monkeypatch.setenv("FASTDOOPY_DATABASE_URL", "oracle:///lab")
    assert re.fullmatch("fastdoopy: the dashboard cannot start: .*\n", refusal("--data", "new"))


def test_the_migrations_match_the_models():
    command = [sys.executable, "-m", "django", "makemigrations", "--check", "--dry-run", "web"]
    subprocess.run([*command, "--settings", "fastdoopy.web.settings"], check=True)


def test_a_crash_loses_nothing(own_server):
    server, user = own_server, own_server.administrator.add_sample()
    (target,) = user.announce({"a.fq": READS}).json()["files"]
    user.send(target, 0, READS[:5000])
    fields = {"mapper": "waiting", "reference": id_in(user.reference)}
    running, queued = user.start("align", user.reads, **fields), user.start("count", user.reads)

    def processes_of_the_job():
        eventually(lambda: "waiting-mapper" in names_of(server.descendants))
        return server.descendants

    processes = processes_of_the_job()
    server.kill()
    eventually(lambda: not names_of(processes))
    with next(server.data.glob("data-sets/*/originals/a.fq")).open("ab") as file:
        file.write(b"part of a chunk that was never recorded")

    server.start()
    assert "the run align on sample of root was interrupted, and starts again" in server.log
    worker, *others = processes_of_the_job()
    worker.suspend()  # so that it cannot tidy up
    server.kill()
    worker.kill()
    assert "waiting-mapper" in names_of(others)

    server.start()
    assert not names_of(others)
    save("go", "")
    page = text_of(user.wait_for(running))
    assert "interrupted when the server stopped" in page
    assert "1,000 reads" in page
    assert "bases.tsv" in text_of(user.wait_for(queued))
    assert user.announce({"a.fq": READS}).json()["files"][0]["received"] == 5000
    (data_set,) = user.upload({"a.fq": READS})
    assert user.get(f"{data_set}files/0/text/").content == READS


def test_users_take_turns_and_a_job_is_given_up_after_three_stops(own_server):
    server, first = own_server, own_server.administrator
    second = server.new_user("second")
    (genome,), (reads,) = (
        first.upload({"g.fa": b">g\n" + 99 * b"ACGT"}),
        second.upload({"a.fq": READS}),
    )
    endless = first.start("align", genome, mapper="waiting", reference=id_in(genome))
    earlier, later = first.start("count", genome), second.start("count", reads)
    for _ in range(3):
        eventually(lambda: "waiting-mapper" in names_of(server.descendants))
        processes = server.descendants
        assert (first.state_of(earlier), second.state_of(later)) == ("waiting", "waiting")
        server.stop()
        assert (server.process.returncode, names_of(processes)) == (0, [])
        server.start()
    assert "interrupted 3 times because the server stopped" in first.text(endless)
    assert "bases.tsv" in text_of(first.wait_for(earlier))
    assert "bases.tsv" in text_of(second.wait_for(later))

    fields = {"mapper": "waiting", "reference": id_in(genome)}
    blocking, behind = (first.start("align", genome, **fields) for _ in range(2))
    last = second.start("count", reads)
    eventually(lambda: first.state_of(blocking) == "running")
    first.post(f"{blocking}cancel/")
    assert "bases.tsv" in text_of(second.wait_for(last))  # although `behind` never ends
    first.post(f"{behind}cancel/")


def test_a_full_disk_is_explained_and_loses_nothing():
    Path("the data").mkdir()
    if subprocess.call(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", "the data"]):
        pytest.skip("a small file system cannot be mounted here")
    try:
        with Server(".") as server:
            user = server.set_up()
            (data_set,) = user.upload({"a.fq": READS})
            assert "disk is full" in user.announce({"b.fq": bytes(16 << 20)}).json()["error"]
            (target,) = user.announce({"c.fq": READS}).json()["files"]

            filler = server.data / "filler"
            with suppress(OSError):
                filler.write_bytes(bytes(16 << 20))
            assert "disk is full" in user.send(target, 0, READS).text
            assert "disk is full" in text_of(user.submit("count", data_set))
            assert user.get(f"{data_set}files/0/text/").content == READS

            os.truncate(filler, filler.stat().st_size - (3 << 20))
            run = user.run("kmers", data_set, product=0, strand="both")
            assert "disk is full" in user.text(run)
            assert "2,000 reads" in user.text(*user.upload({"c.fq": READS}))
    finally:
        subprocess.run(["umount", "--lazy", "the data"], check=True)


@pytest.mark.parametrize("prefix", ["/", "/reads/"])
def test_behind_the_manuals_tls_proxy(prefix):
    require("nginx", "openssl")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    certificate += " -addext subjectAltName=IP:127.0.0.1 -keyout lab.key -out lab.pem"
    subprocess.run(["openssl", *certificate.split()], check=True, capture_output=True)

    with Server(".", "--url", f"https://127.0.0.1:{port}{prefix}") as server:
        site = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/dashboard.md").read_text(), re.S)[1]
        site = site.replace("443", f"127.0.0.1:{port}").replace(":8000", f":{server.port}")
        site = site.replace("/etc/ssl/", "").replace("location /", f"location {prefix}")
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        folders = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        main = "daemon off; master_process off; pid pid; events {}"
        save("nginx.conf", f"{main} http {{ access_log off; {folders} {site} }}")
        with subprocess.Popen(["nginx", "-p", ".", "-e", "stderr", "-c", "nginx.conf"]) as nginx:
            try:
                eventually(Path("pid").exists)
                user = server.set_up(certificate="lab.pem")
                page = user.get("")
                assert "max-age=31536000" in page.headers["Strict-Transport-Security"]
                assert all(cookie.secure for cookie in user.session.cookies)
                assert user.get(re.search(r'href="(\S*\.css)"', page.text)[1]).ok
                (data_set,) = user.upload({"a.fq": 30 * READS})
                assert data_set.startswith(f"{prefix}data/")
                assert user.get(f"{data_set}files/0/text/").content == 30 * READS
            finally:
                nginx.terminate()
        plain = user.get(f"http://127.0.0.1:{server.port}{prefix}data/", allow_redirects=False)
        assert plain.headers["Location"] == f"{server.url}data/"
    assert server.log == ""  # which has whatever Django's deployment check finds


def test_stalled_downloads_leave_threads_for_pages(server):
    text = b">a\n" + b"ACGT" * (8 << 20) + b"\n"  # more than the buffers on the way can hold
    fastdoopy.compress(save("a.fa", text), block_size="1M")
    with ExitStack() as stack:
        answers = []
        for number in range(9):
            user = server.new_user(f"slow{number}")
            (path,) = user.upload({"a.fa.uc": Path("a.fa.uc").read_bytes()})
            link = f"{path}files/0/text/"
            answers += [stack.enter_context(user.get(link, stream=True)) for _ in range(4)]
        are_sent = ["Content-Disposition" in each.headers for each in answers]
        assert are_sent == [True] * 32 + [False] * 4
        assert "The server has too many downloads going" in text_of(answers[-1])
    assert eventually(lambda: user.get(link).content == text)
