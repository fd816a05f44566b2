"""What a person does on the tester page."""

import base64
import json
import zlib

from playwright.sync_api import expect

BLOCKS_GPTBOT = "User-agent: GPTBot\nDisallow: /\n"
MISSPELT = "User-agent: CCBo\nDisallow: /\n\nUser-agent: GPTBo\nDisallow: /\n"


def start(page, address="/"):
    page.goto(address)
    settle(page)
    return page


def settle(page):
    expect(page.locator("#stances")).to_have_attribute("aria-busy", "false")


def cell(page, name="OpenAI, Training"):
    return page.locator(f'#stances button[aria-label^="{name}:"]')


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def downloaded(page, name="Download"):
    with page.expect_download() as download:
        page.get_by_text(name, exact=True).click()
    return download.value.path().read_bytes()


def open_file(page, text):
    body = text if isinstance(text, bytes) else text.encode()
    name = f"{zlib.crc32(body)}.txt"
    page.set_input_files("#file", {"name": name, "mimeType": "text/plain", "buffer": body})
    expect(page.locator("#origin")).to_have_text(name)


def fetch(page, target):
    page.get_by_label("Site").fill(target)
    page.keyboard.press("Enter")


def write(page, text):
    page.fill("#robots", text)
    settle(page)


def expect_text(page, text):
    expect(page.locator("#robots")).to_have_value(text)


def copied(page, name):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    press(page, name)
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")


def link_to(state):
    body = state if isinstance(state, bytes) else json.dumps(state).encode()
    return "/#s=" + base64.urlsafe_b64encode(zlib.compress(body)).decode().rstrip("=")
