"""Headless Firefox, driven through its Marionette protocol, since Playwright needs a patched build."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager

from tests.support.data import require_program

TIMEOUT_SECONDS = 120
# With the port 0, Firefox binds a free one and writes it to its profile.
_PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "fission.autostart": False}
_PREFERENCES |= {"dom.ipc.processPrelaunch.enabled": False, "browser.startup.page": 0}


class Firefox:
    def __init__(self, connection):
        self._stream = connection.makefile("rwb")
        self._read_message()
        self.send_command("WebDriver:NewSession", timeouts={"script": 1000 * TIMEOUT_SECONDS})

    def _read_message(self):
        length = b""
        while (character := self._stream.read(1)).isdigit():
            length += character
        return json.loads(self._stream.read(int(length)))

    def send_command(self, name, **parameters):
        message = json.dumps([0, 1, name, parameters]).encode()
        self._stream.write(b"%d:%b" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._read_message()
        assert error is None, error
        return result

    def open(self, path, fragment=""):
        self.send_command("WebDriver:Navigate", url=f"{path.resolve().as_uri()}#{fragment}")
        script = """const timer = setInterval(() => {
            if (document.body.dataset.rendered !== location.hash) return;
            clearInterval(timer);
            arguments[0]();
        }, 50);"""
        self.send_command("WebDriver:ExecuteAsyncScript", script=script)

    def evaluate(self, expression):
        return self.send_command("WebDriver:ExecuteScript", script=f"return {expression}")["value"]


@contextmanager
def launch_firefox(profile_directory):
    profile_directory.mkdir()
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in _PREFERENCES.items())
    (profile_directory / "user.js").write_text("".join(lines))
    command = [require_program("firefox-esr"), "--headless", "--marionette", "--profile", profile_directory]
    port_file, deadline = profile_directory / "MarionetteActivePort", time.monotonic() + TIMEOUT_SECONDS
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while not (port_file.exists() and port_file.read_text()):
                assert process.poll() is None and time.monotonic() < deadline, "Firefox did not start"
                time.sleep(0.1)
            with socket.create_connection(("127.0.0.1", int(port_file.read_text())), TIMEOUT_SECONDS) as connection:
                yield Firefox(connection)
        finally:
            process.terminate()
