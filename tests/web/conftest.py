"""Serves the built site to headless Chromium, whose WebGPU runs on SwiftShader. See scripts/test-web."""

import contextlib
import functools
import http.server
import shutil
import subprocess
import threading
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[2]


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """A copy of the site, to which a test may add files."""
    folder = tmp_path_factory.mktemp("served")
    shutil.copytree(ROOT / "build/web/site", folder, dirs_exist_ok=True)
    (folder / "blank.html").write_text("<!DOCTYPE html><link rel=icon href=data:,>")
    return folder


@pytest.fixture(scope="session")
def address(served):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=served)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        flags = ["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader", "--disable-gpu-watchdog"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture(scope="session")
def open_page(browser):
    """Such a page fails a test that leaves an exception uncaught, or WebGPU with a complaint."""

    @contextlib.contextmanager
    def opened():
        page = browser.new_page(viewport={"width": 1440, "height": 680})
        page.set_default_timeout(300_000)
        complaints = []
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("console", lambda line: "Invalid" in line.text and complaints.append(line.text))
        yield page
        page.close()
        assert complaints == []

    return opened


@pytest.fixture
def page(open_page):
    with open_page() as page:
        yield page


@pytest.fixture
def script(page, address):
    """Runs the body of an async function that sees `faltung`, a `device` with no optional feature, and `given`."""
    page.goto(f"{address}/blank.html")
    page.evaluate("""async () => {
        globalThis.faltung = await import("./faltung.js");
        globalThis.device = await (await navigator.gpu.requestAdapter()).requestDevice();
    }""")
    return lambda body, given=None: page.evaluate(f"async (given) => {{ {body} }}", given)


@pytest.fixture(scope="session")
def tool():
    def run(*words):
        done = subprocess.run([ROOT / "build/faltung", *map(str, words)], cwd=ROOT, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
