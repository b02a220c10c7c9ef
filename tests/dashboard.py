"""Starts a real dashboard, and uses it over HTTP or in Chromium, as its users do."""

import html
import os
import random
import re
import shutil
import subprocess
import sys
import time
import zlib
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import psutil
import requests

PASSWORD = "a long enough password"
TIMEOUT = 300  # seconds


def mates(count, name="read"):
    """Return the texts of two FASTQ files of random pairs."""
    rng = random.Random(count)
    return [
        "".join(
            f"@{name}{number}\n{''.join(rng.choices('ACGT', k=80))}\n+\n{'F' * 80}\n"
            for number in range(count)
        ).encode()
        for _ in range(2)
    ]


def eventually(check):
    """Return the first true value of a function."""
    deadline = time.monotonic() + TIMEOUT
    while not (found := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return found


def text_of(response):
    """Return the words of a page."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


class Server:
    """`fastdoopy serve` on a free port, which it keeps when it is started again."""

    def __init__(self, folder, *options, environment=None, data="the data"):
        self.folder, self.options = Path(folder).absolute(), options
        self.data, self._log = self.folder / data, self.folder / "server.log"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.environment = os.environ | (environment or {})
        self.port, self.process = 0, None

    def start(self, *more):
        options = ["--data", self.data, "--port", self.port, *self.options, *more]
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "fastdoopy", "serve", *map(str, options)],
                stdout=subprocess.PIPE,
                stderr=log,
                env=self.environment,
            )
        self.greeting = self.process.stdout.read1().decode()
        assert self.greeting, self.log
        self.url, *self.links = re.findall(r"https?://\S+", self.greeting)
        (listener,) = self._listeners()
        self.address, self.port = listener.laddr
        return self

    def _listeners(self):
        connections = psutil.Process(self.process.pid).net_connections()
        return [each for each in connections if each.status == psutil.CONN_LISTEN]

    def stop(self):
        self.process.terminate()
        self.process.communicate(timeout=TIMEOUT)

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.stop()

    @property
    def log(self):
        return self._log.read_text()

    @property
    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def set_up(self, certificate=True):
        """Make the administrator's account."""
        self.administrator = Client(self.url, "root")
        self.administrator.session.verify = certificate
        fields = {"username": "root", "password1": PASSWORD, "password2": PASSWORD}
        self.administrator.post(self.links[0], fields)
        return self.administrator

    def new_user(self, name, quota=None):
        """Have the administrator make an account, and sign in to it."""
        page = self.administrator.post("administration/", {"username": name})
        client = Client(self.url, name)
        form = client.get(re.search(r"<pre.*>(.*)</pre>", page.text)[1])
        client.post(form.url, {"new_password1": PASSWORD, "new_password2": PASSWORD})
        if quota:
            self.administrator.post(self.account_of(name), {"quota": quota, "is_active": "on"})
        return client

    def account_of(self, name):
        return self.administrator.link("administration/", name)


class Client:
    """One user's session, without a browser."""

    def __init__(self, url, name=None):
        self.url, self.name, self.session = url, name, requests.Session()
        self.session.trust_env = False
        self.session.headers.update({"Connection": "close", "Referer": url})

    def request(self, method, path, headers=None, **options):
        if "fastdoopy_csrf" not in self.session.cookies:
            self.session.get(urljoin(self.url, "sign-in/"))
        token = {"X-CSRFToken": self.session.cookies["fastdoopy_csrf"]}
        url = urljoin(self.url, path)
        return self.session.request(method, url, headers=token | (headers or {}), **options)

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, data=None, **options):
        return self.request("POST", path, data=data, **options)

    def text(self, path):
        return text_of(self.get(path))

    def link(self, path, label):
        """Return the target of the first link of a page that has a label."""
        return html.unescape(
            re.search(rf'href="([^"]*)">{re.escape(label)}<', self.get(path).text)[1]
        )

    def state_of(self, run):
        return re.search(r'class="state (\w+)"', self.get(run).text)[1]

    def add_sample(self):
        """Add the bundled sample, and note its data sets as `reads` and `reference`."""
        self.reads = self.post("data/sample/").url
        self.wait_for("data/")
        self.reference = self.link("data/", "reference")
        return self

    def sign_in(self, password=PASSWORD, **options):
        return self.post("sign-in/", {"username": self.name, "password": password}, **options)

    def announce(self, files, grouping="by-name"):
        described = [
            {"name": name, "size": len(data), "fingerprint": str(zlib.crc32(data))}
            for name, data in files.items()
        ]
        return self.post("data/uploads/", json={"files": described, "grouping": grouping})

    def send(self, target, offset, chunk):
        return self.request("PATCH", target["url"], {"Upload-Offset": str(offset)}, data=chunk)

    def upload(self, files, grouping="by-name"):
        """Upload some files, wait until they are stored or not, and return each data set's path."""
        answer = self.announce(files, grouping).json()
        for target, data in zip(answer["files"], files.values(), strict=True):
            for offset in range(target["received"], len(data), answer["chunkSize"]):
                chunk = data[offset : offset + answer["chunkSize"]]
                self.send(target, offset, chunk).raise_for_status()
        paths = list(dict.fromkeys(each["url"].partition("files/")[0] for each in answer["files"]))
        for path in paths:
            self.wait_for(path)
        return paths

    def wait_for(self, path):
        """Return a data set's or a run's page, once that has nothing more to do."""
        return eventually(
            lambda: (page := self.get(path)) and "data-busy" not in page.text and page
        )

    def submit(self, job, *data_sets, files=None, **fields):
        """Send a job's form, and return the page that follows."""
        return self.post(
            f"jobs/{job}/", {"inputs": [*map(id_in, data_sets)], **fields}, files=files
        )

    def start(self, job, *data_sets, **fields):
        page = self.submit(job, *data_sets, **fields)
        assert "/runs/" in page.url, text_of(page)
        return urlsplit(page.url).path

    def run(self, job, *data_sets, **fields):
        self.wait_for(path := self.start(job, *data_sets, **fields))
        return path

    def results(self, run):
        """Download a run's files, and return them by name."""
        links = re.findall(r'<a class="name" href="([^"]+)">.*?</svg>([^<]+)', self.get(run).text)
        return {html.unescape(name): self.get(path).content for path, name in links}


def id_in(path):
    return path.rstrip("/").rpartition("/")[2]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-quic", "--disable-gpu"]
        )
        yield browser
        browser.close()


def page_for(browser, client, **options):
    """Open a window that is signed in as a client is."""
    context = browser.new_context(base_url=client.url, **options)
    context.set_default_timeout(1000 * TIMEOUT)
    context.add_cookies(
        [
            {"name": each.name, "value": each.value, "url": client.url}
            for each in client.session.cookies
        ]
    )
    return context.new_page()


def names_of(processes):
    """Return the names of those of some processes that are alive."""
    names = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                names.append(process.name())
    return names
