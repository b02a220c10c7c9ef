"""The dashboard in Chromium."""

import re
from pathlib import Path

import pytest
from conftest import ROOT, require, save
from dashboard import PASSWORD, chromium, id_in, mates, page_for
from playwright.sync_api import expect

pytestmark = pytest.mark.slow
expect.set_options(timeout=60_000)

FETCH = """async ([path, method, token]) => {
    const headers = { "X-CSRFToken": token, "Upload-Offset": 0 };
    const response = await fetch(path, { method, headers, redirect: "manual" });
    return response.status;
}"""


@pytest.fixture(scope="module")
def browser():
    require("chromium")
    with chromium() as running:
        yield running


@pytest.fixture
def window(browser):
    """It opens windows, in which no script may fail and nothing may come from elsewhere."""
    problems = []

    def open_for(client, **options):
        page = page_for(browser, client, **options)
        page.on("pageerror", problems.append)
        page.on("console", lambda line: "Security Policy" in line.text and problems.append(line))
        page.on("request", lambda each: each.url.startswith(client.url) or problems.append(each))
        return page

    yield open_for
    for context in browser.contexts:
        context.close()
    assert not problems


def tab_to(page, label):
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent.trim()").startswith(label):
            return page.keyboard.press("Enter")
    pytest.fail(f"the keyboard does not reach {label}")


def drop(page, *paths):
    """Drop files and folders on a page, as from a file manager."""
    devtools = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path.absolute()) for path in paths], "dragOperationsMask": 1}
    for event in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": event, "x": 300, "y": 250, "data": data})


def test_a_newcomer_gets_results_by_keyboard_on_a_narrow_screen(window, user):
    user.session.cookies.clear()
    page = window(user, viewport={"width": 360, "height": 700})

    def arrive_at(heading):
        expect(page.locator("h1")).to_contain_text(heading)
        page.wait_for_load_state()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.goto("")
    page.get_by_label("Username").press_sequentially(user.name)
    page.keyboard.press("Tab")
    page.keyboard.type(f"{PASSWORD}\n")
    arrive_at("Welcome")
    tab_to(page, "Try the sample")
    expect(page.frame_locator("iframe").get_by_text("Quality by cycle")).to_be_visible()
    arrive_at("sample")
    expect(page.locator("dl.tiles")).to_contain_text("1,000 reads")
    tab_to(page, "Data")
    expect(page.get_by_text("Ready")).to_have_count(3)
    tab_to(page, "metagenome")
    arrive_at("metagenome")
    tab_to(page, "Run a job")
    tab_to(page, "Bin a metagenome")
    arrive_at("Bin a metagenome")
    tab_to(page, "Run")
    for layout in ("Fruchterman-Reingold", "Kamada-Kawai", "Circular"):
        expect(page.frame_locator("iframe").get_by_text(f"Bin 3, {layout}")).to_be_visible()
    page.wait_for_function("() => document.querySelector('iframe').offsetHeight > 1500")
    arrive_at("Bin a metagenome")
    tab_to(page, "All 2,000 rows")
    arrive_at("bins.tsv")
    for heading in ("History", "Jobs", "Data"):
        tab_to(page, heading)
        arrive_at(heading)


def test_an_upload_resumes_after_a_broken_connection_and_a_closed_window(window, user):
    text = 60 * mates(2000)[0]  # three chunks
    page, offsets = window(user), []

    def break_after_one_chunk(route):
        offsets.append(int(route.request.headers["upload-offset"]))
        route.abort() if len(offsets) in (2, 4, 5) else route.continue_()

    page.context.route("**/chunk/", break_after_one_chunk)
    page.goto("data/")
    page.set_input_files("[name=files]", save("big.fq", text))
    with page.expect_event("requestfailed", lambda _: len(offsets) == 5):
        expect(page.get_by_text("No connection")).to_be_visible()
    context = page.context
    page.close()

    page = context.new_page()
    page.goto("data/")
    page.get_by_role("link", name="big").click()
    expect(page.get_by_text("16.0 MiB of")).to_be_visible()
    page.wait_for_load_state()
    page.set_input_files("[name=files]", "big.fq")
    with page.expect_download() as download:
        page.get_by_role("link", name="FASTQ").click()
    assert Path(download.value.path()).read_bytes() == text
    assert [offset >> 20 for offset in offsets] == [0, 8, 8, 16, 16, 16]


def test_hostile_names_stay_text_and_a_dropped_folder_fails_alone(window, user):
    markup = "<img src=x onerror=alert(1)>\"'$x^$"
    reads, others = mates(40, markup.replace(" ", "/"))
    page = window(user)
    page.goto("data/")
    files = {f"{markup}é_R1.fq": reads, f"{markup}é_R2.fq": others, "b.fq": reads}
    (folder := Path("Reports")).mkdir()
    drop(page, folder, *(save(name, text) for name, text in files.items()))
    name = f"{markup}é".replace("=", "_")
    expect(page.get_by_text("Ready")).to_have_count(2)
    expect(page.get_by_role("alert")).to_have_text(re.compile("Reports.*It may be a folder"))
    other = page.get_by_role("link", name="b", exact=True).get_attribute("href")
    page.get_by_role("link", name=name).click()
    expect(page.frame_locator("iframe").get_by_text(f"{name}.uc").first).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="gzip").last.click()
    assert download.value.suggested_filename.endswith("'$x^$é_R2.fq.gz")

    data_set = page.url
    runs = {
        user.start("search", data_set, product=0, patterns="ACG"): markup.replace(" ", "/"),
        user.start("compare", data_set, other, filter="none"): name,
    }
    for run, cell in runs.items():
        page.goto(run)
        expect(page.get_by_role("cell", name=cell).first).to_be_visible()
        assert page.locator("main img:not([alt])").count() == 0
    page.wait_for_function("() => document.querySelector('main img').naturalWidth > 0")


def test_no_url_reaches_another_users_objects(server, window, sampler, user):
    run = sampler.run("search", sampler.reads, product=0, patterns="GAATTC")
    owned = {"_DATA_SET": sampler.reads, "_RUN": run, "_ACCOUNT": server.account_of("sampler")}
    source = (ROOT / "fastdoopy/web/urls.py").read_text()
    paths = {
        name: [
            start + re.sub("<slug:key>", "patterns", re.sub("<int:number>", "0", each))
            for each in re.findall(r'path\("(.*?)"', source.split(f"{name} = [")[1].split("\n]")[0])
        ]
        for name, start in owned.items()
    }
    assert source.count(":id>") == len(owned)
    private = [*paths["_DATA_SET"], *paths["_RUN"], f"/jobs/search/?like={id_in(run)}"]
    readable = [path for path in private if sampler.get(path).ok]
    assert len(readable) >= 12

    def statuses(client, paths):
        page = window(client)
        page.goto("sign-in/")
        token = page.locator("[name=csrfmiddlewaretoken]").first.input_value()
        requests = ([path, method, token] for path in paths for method in ("GET", "POST", "PATCH"))
        return {page.evaluate(FETCH, each) for each in requests}

    assert statuses(server.administrator, private) == {404, 405}
    assert statuses(user, [*private, *paths["_ACCOUNT"], "/administration/"]) == {404, 405}
    assert "not one of your data sets" in user.add_sample().submit("count", sampler.reads).text
    for path in ("", "data/", "runs/", f"jobs/count/?data={id_in(sampler.reads)}"):
        assert not re.search(f"sampler|{id_in(run)}|{id_in(sampler.reads)}", user.get(path).text)
    user.session.cookies.clear()
    assert statuses(user, [*private, *paths["_ACCOUNT"]]) == {0}  # each is sent to sign in
    assert [path for path in private if sampler.get(path).ok] == readable
