import base64
import io
import os

import numpy as np
import pytest
from PIL import Image


def settle(page):
    page.wait_for_selector("body[aria-busy=false]")


def shown(page):
    address = page.locator("canvas").first.evaluate("canvas => canvas.toDataURL()")
    return np.array(Image.open(io.BytesIO(base64.b64decode(address.split(",")[1]))))[..., :3].astype(int)


def edit(page, text):
    replace = "(e, text) => { e.CodeMirror.execCommand('selectAll'); e.CodeMirror.replaceSelection(text) }"
    page.locator(".CodeMirror").evaluate(replace, text)
    settle(page)


@pytest.fixture(scope="module")
def playground(open_page, address):
    """One for all, since software is slow to draw the first picture. Only the first test finds it untouched."""
    with open_page() as page:
        page.goto(address)
        settle(page)
        assert page.locator("#error").is_hidden(), page.text_content("#error")
        yield page


def test_blooms_a_picture_as_the_tool_does_and_follows_a_slider(playground, tool, tmp_path):
    page = playground
    if screenshot := os.environ.get("FALTUNG_SCREENSHOT"):
        page.screenshot(path=screenshot)
    assert "kernel" in page.text_content("#plan")

    picture, psf, result = tmp_path / "mine.png", tmp_path / "psf.npy", tmp_path / "result.png"
    tool("run", "examples/demo/night.fal", "H=123", f"picture={picture}")
    tool("run", "examples/demo/star.fal", "K=151", f"psf={psf}")

    def expected(*params):
        tool("run", "examples/demo/bloom.fal", f"image={picture}", f"psf={psf}", f"result={result}", *params)
        return np.array(Image.open(result)).astype(int)

    def check(want):
        off = np.abs(shown(page) - want)
        assert off.max() <= 1 and off.mean() < 0.01

    page.set_input_files("#picture", picture)
    settle(page)
    check(usual := expected())
    assert np.abs(usual - np.array(Image.open(picture))).mean() > 1

    page.locator("#param-gain").fill("3")
    settle(page)
    check(brighter := expected("gain=3"))
    assert brighter.mean() > usual.mean() + 1


def test_underlines_a_typo_and_never_takes_text_for_markup(playground):
    page = playground
    page.locator(".CodeMirror").click()
    page.keyboard.press("Control+End")
    page.keyboard.type("output more = maximun(image, 0)")
    settle(page)
    assert "did you mean `maximum`?" in page.text_content("#error")
    assert page.locator(".mistake").all_text_contents() == ["maximun"]

    edit(page, "input x: f32[H, W]\nparam a = 1  # <img src=x onerror=alert(1)>\noutput y = a * x[:8, :8]")
    assert page.locator("#error").is_hidden() and page.locator(".mistake").count() == 0
    assert page.text_content(".comment") == "<img src=x onerror=alert(1)>"

    edit(page, "input x: f32[H, W]\noutput y = x + one  # <img src=x>\noutput z = x + two")
    assert "<img src=x>" in page.text_content("#error")
    assert page.locator(".mistake").all_text_contents() == ["one", "two"]
    assert page.locator("main img").count() == 0
    edit(page, "output y = \N{ROCKET} + 1")
    assert page.locator(".mistake").all_text_contents() == ["\N{ROCKET}"]


def test_takes_a_dropped_picture_in_any_type_and_says_what_it_cannot_read(playground):
    page = playground
    edit(page, "input x: u8[H, W, 3]\noutput y: u8 = 255 - x")
    pixels = np.random.default_rng(0).integers(0, 256, (9, 7, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(png := io.BytesIO(), "png")
    drop = """bytes => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], "mine.png"));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
    }"""
    page.evaluate(drop, list(png.getvalue()))
    settle(page)
    assert np.array_equal(shown(page), 255 - pixels)
    page.evaluate(drop, [1, 2, 3])
    settle(page)
    assert page.text_content("#error") == "cannot read mine.png: it is no picture that this browser knows"


def test_each_lesson_shows_a_result(playground, tool, tmp_path):
    page = playground
    tool("run", "examples/demo/night.fal", "H=36", f"picture={tmp_path / 'small.png'}")
    page.set_input_files("#picture", tmp_path / "small.png")
    for index in range(1, page.locator("#lesson option").count()):
        page.select_option("#lesson", index=index)
        settle(page)
        assert page.locator("#error").is_hidden(), page.text_content("#error")
        assert shown(page).std() > 3, index


def test_says_so_without_webgpu(page, address):
    page.add_init_script("delete Navigator.prototype.gpu")
    page.goto(address)
    assert "This browser has no WebGPU" in page.wait_for_selector("#error:not([hidden])").text_content()
