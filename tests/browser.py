# SPDX-License-Identifier: MIT
"""Drives headless Chromium through its DevTools pipe, for tests of the HTML report."""

import base64
import json
import os
import select
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-back-forward-cache",
    "--remote-debugging-pipe",
]
TIMEOUT_SECONDS = 60

Message = dict[str, Any]


class BrowserError(Exception):
    """Chromium died, timed out or refused a command, or a script threw."""


class Browser:
    """One tab in a browser with an empty profile. Use it in a `with` statement.

    `errors` holds the console errors, uncaught exceptions and policy violations since the last
    open(), and `requests` every URL asked for besides the page itself.
    """

    def __init__(self, width: int = 1400, height: int = 1000) -> None:
        if CHROMIUM is None:
            raise BrowserError("chromium is not installed")
        self.errors: list[str] = []
        self.requests: list[str] = []
        self._url = ""
        self._loaded = False
        self._last_id = 0
        self._session = ""
        self._buffer = bytearray()
        self._profile = tempfile.TemporaryDirectory(
            prefix="kmem-browser-", ignore_cleanup_errors=True
        )
        # Chromium reads commands from descriptor 3 and answers on 4.
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", CHROMIUM, *FLAGS,
             f"--user-data-dir={self._profile.name}", "about:blank"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
        )
        assert self._process.stdin and self._process.stdout
        self._commands, self._answers = self._process.stdin, self._process.stdout
        try:
            self._attach(width, height)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> "Browser":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends Chromium, which quits when its pipe closes."""
        try:
            self._process.communicate(timeout=10)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._profile.cleanup()

    def open(self, path: str | Path, dark: bool = False) -> None:
        """Loads a local file and waits until its scripts have run."""
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self._call("Emulation.setEmulatedMedia", features=[scheme])
        self.errors.clear()
        self.requests.clear()
        self._url = Path(path).resolve().as_uri()
        self._loaded = False
        failure = self._call("Page.navigate", url=self._url).get("errorText")
        if failure:
            raise BrowserError(f"cannot open {path}: {failure}")
        self._await_load()

    def _await_load(self) -> None:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not self._loaded:
            self._receive(deadline)

    def leave_and_return(self) -> None:
        """Goes to a blank page, and then back."""
        self._loaded = False
        self._call("Page.navigate", url="about:blank")
        self._await_load()
        history = self._call("Page.getNavigationHistory")
        self._loaded = False
        self._call("Page.navigateToHistoryEntry",
                   entryId=history["entries"][history["currentIndex"] - 1]["id"])
        self._await_load()

    def press_tab(self) -> None:
        for event in ("keyDown", "keyUp"):
            self._call("Input.dispatchKeyEvent", type=event, key="Tab", windowsVirtualKeyCode=9)

    def type_into(self, selector: str, text: str) -> None:
        self.evaluate(f"document.querySelector({json.dumps(selector)}).focus()")
        self._call("Input.insertText", text=text)

    def tap(self, selector: str) -> None:
        box = self.evaluate(f"{{ const node = document.querySelector({json.dumps(selector)});"
                            "node.scrollIntoView({block: 'center'});"
                            "window.clicked = new Promise(done => addEventListener('click', done));"
                            "node.getBoundingClientRect().toJSON() }")
        point = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        self._call("Emulation.setTouchEmulationEnabled", enabled=True)
        self._call("Input.dispatchTouchEvent", type="touchStart", touchPoints=[point])
        self._call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
        self.evaluate("window.clicked.then(() => true)")
        self._call("Emulation.setTouchEmulationEnabled", enabled=False)

    def evaluate(self, js: str) -> Any:
        """Returns the value of an expression, or of the promise that it gives."""
        answer = self._call(
            "Runtime.evaluate", expression=js, returnByValue=True, awaitPromise=True
        )
        if "exceptionDetails" in answer:
            raise BrowserError(_describe(answer["exceptionDetails"]))
        return answer["result"].get("value")

    def screenshot(self, path: str | Path, whole_page: bool = False) -> None:
        """Writes a PNG of the window, or of the whole page."""
        shot = self._call("Page.captureScreenshot", captureBeyondViewport=whole_page)
        Path(path).write_bytes(base64.b64decode(shot["data"]))

    def _attach(self, width: int, height: int) -> None:
        target = self._call("Target.createTarget", url="about:blank")["targetId"]
        attached = self._call("Target.attachToTarget", targetId=target, flatten=True)
        self._session = attached["sessionId"]
        for domain in ("Page", "Runtime", "Log", "Network"):
            self._call(f"{domain}.enable")
        self._call("Emulation.setFocusEmulationEnabled", enabled=True)
        self._call(
            "Emulation.setDeviceMetricsOverride",
            width=width, height=height, deviceScaleFactor=1, mobile=False,
        )

    def _call(self, method: str, **params: Any) -> Message:
        self._last_id += 1
        command: Message = {"id": self._last_id, "method": method, "params": params}
        if self._session:
            command["sessionId"] = self._session
        self._commands.write(json.dumps(command).encode() + b"\0")
        self._commands.flush()
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while (message := self._receive(deadline)).get("id") != self._last_id:
            pass
        if "error" in message:
            raise BrowserError(f"{method}: {message['error']['message']}")
        result: Message = message["result"]
        return result

    def _receive(self, deadline: float) -> Message:
        while b"\0" not in self._buffer:
            remaining = max(0.0, deadline - time.monotonic())
            if not select.select([self._answers], [], [], remaining)[0]:
                raise BrowserError(f"chromium did not answer in {TIMEOUT_SECONDS} s")
            chunk = os.read(self._answers.fileno(), 1 << 20)
            if not chunk:
                raise BrowserError("chromium exited")
            self._buffer += chunk
        text, _, self._buffer = self._buffer.partition(b"\0")
        message: Message = json.loads(text)
        self._note_event(message.get("method", ""), message.get("params", {}))
        return message

    def _note_event(self, method: str, params: Message) -> None:
        if method == "Page.loadEventFired":
            self._loaded = True
        elif method == "Network.requestWillBeSent" and params["request"]["url"] != self._url:
            self.requests.append(params["request"]["url"])
        elif method == "Runtime.exceptionThrown":
            self.errors.append(_describe(params["exceptionDetails"]))
        elif method == "Runtime.consoleAPICalled" and params["type"] in ("error", "assert"):
            words = (arg.get("value", arg.get("description")) for arg in params["args"])
            self.errors.append(" ".join(map(str, words)))
        elif method == "Log.entryAdded" and params["entry"]["level"] == "error":
            self.errors.append(params["entry"]["text"])


def _describe(details: Message) -> str:
    return str(details.get("exception", {}).get("description", details["text"]))
