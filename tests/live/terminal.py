"""A terminal for a full-screen program: tmux, on a socket in the test's scratch directory."""

import re
from shlex import quote
from typing import Callable

from tests.live.scenes import await_value
from tests.machine import Machine

TMUX = "env LC_ALL=C.UTF-8 tmux -S tmux.socket -f /dev/null"


class Terminal:
    def __init__(self, machine: Machine, command: str) -> None:
        self._machine = machine
        machine.write("pane.sh", f"""
            stty -g >modes.before
            sh -c {quote(f"echo $$ >pid; exec {command}")}
            status=$?
            stty -g >modes.after
            echo $status >status
            exec cat""")
        self._server = machine.start(f"{TMUX} -D")
        machine.wait_until("[ -S tmux.socket ]")
        self._tmux("new-session -d -x 132 -y 30 sh pane.sh")

    def close(self) -> None:
        self.signal("KILL")
        self._server.stop()

    def press(self, *keys: str) -> None:
        self._tmux(f"send-keys {' '.join(map(quote, keys))}")

    def resize(self, columns: int, lines: int) -> None:
        self._tmux(f"resize-window -x {columns} -y {lines}")

    def signal(self, name: str) -> None:
        self._machine.run(f"[ -s status ] || kill -{name} $(cat pid)")

    def lines(self) -> list[str]:
        return self._tmux("capture-pane -p").splitlines()

    def until(self, condition: Callable[[list[str]], object]) -> list[str]:
        """Returns the first screen that meets the condition."""
        return list(await_value(lambda: condition(lines := self.lines()) and lines,
                                lambda: "\n".join(self.lines())))

    def until_text(self, pattern: str) -> list[str]:
        return self.until(lambda lines: re.search(pattern, "\n".join(lines), re.MULTILINE))

    def status(self) -> int:
        self._machine.wait_until("[ -s status ]", timeout=30)
        return int(self._machine.read("status"))

    def assert_modes_restored(self) -> None:
        assert self._machine.read("modes.after") == self._machine.read("modes.before")

    def assert_restored(self) -> None:
        self.assert_modes_restored()
        state = "display-message -p '#{alternate_on} #{cursor_flag} #{keypad_flag}'"
        await_value(lambda: self._tmux(state) == "0 1 0\n", lambda: self._tmux(state))

    def _tmux(self, command: str) -> str:
        return self._machine.run(f"{TMUX} {command}").stdout
