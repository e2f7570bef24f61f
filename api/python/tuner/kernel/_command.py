"""Runs the `tuner` command, and meanwhile serves its workers as their external reference."""

import contextlib
import functools
import json
import mmap
import os
import re
import secrets
import selectors
import socket
import struct
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Any

from tuner import _installation
from tuner.kernel._progress import Progress

MAX_REQUEST_BYTES = 1 << 16
MAX_LOG_LINES = 200  # A kernel's printf may write without end.

Server = Callable[[dict[str, Any], Any], Any]

_FAILURE = re.compile(r"^(error|tuner \w+): ", re.MULTILINE)
_NOTE = re.compile(r"warning: |note: (?!The name )")  # A Kernel is found by its folder, whatever its name stands for.
_PROGRESS = re.compile(r"\[[^]]*\] (.*)")


@dataclass(frozen=True)
class Outcome:
    document: Any  # What it printed with --json, or None.
    failure: str | None


def spell(values: Mapping[str, object]) -> str:
    return ",".join(f"{name}={value}" for name, value in values.items())


def shape_option(shape: Mapping[str, object]) -> list[str]:
    return ["--shape", spell(shape)] if shape else []


@functools.cache
def built_in_names() -> set[str]:
    command = [_installation.command(), "list", "--json"]
    listed = subprocess.check_output(command, stdin=subprocess.DEVNULL, env=os.environ | {"TUNER_PATH": ""})
    return {family["name"] for family in json.loads(listed)["families"]}


class _Worker:
    """One connection, with the file in memory that comes with its requests."""

    def __init__(self, connection: socket.socket, server: Server) -> None:
        self._connection = connection
        self._server = server
        self._memory: mmap.mmap | None = None

    def serve(self) -> bool:
        """False once the worker is gone, as it may be at any moment."""
        try:
            packet, files, _, _ = socket.recv_fds(self._connection, MAX_REQUEST_BYTES, 1, socket.MSG_CMSG_CLOEXEC)
        except ConnectionError:
            return False
        for file in files:
            with open(file, "r+b", buffering=0):
                if os.fstat(file).st_size > len(self._memory or b""):
                    self._memory = mmap.mmap(file, 0)
        if packet:
            reply = json.dumps(self._server(json.loads(packet), self._memory))
            with contextlib.suppress(ConnectionError):
                self._connection.send(reply.encode(), socket.MSG_NOSIGNAL)
        return bool(packet)


class _Run:
    def __init__(self, resources: contextlib.ExitStack, progress: Progress | None) -> None:
        self._resources = resources
        self._selector = resources.enter_context(selectors.DefaultSelector())
        self._progress = progress
        self._rest = b""
        self.log: list[str] = []

    def listen(self, server: Server) -> str:
        """The socket is abstract, so it leaves no file. Anyone can see its name, so only this user is let in."""
        name = f"tuner-{secrets.token_hex(16)}"
        listener = self._resources.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
        listener.bind(f"\0{name}")
        listener.listen()

        def accept() -> bool:
            connection = self._resources.enter_context(listener.accept()[0])
            _, user, _ = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
            if user == os.geteuid():
                self._selector.register(connection, selectors.EVENT_READ, _Worker(connection, server).serve)
            else:
                connection.close()
            return True

        self._selector.register(listener, selectors.EVENT_READ, accept)
        return name

    def follow(self, errors: IO[bytes]) -> None:
        """Until the command, and all that it started, have closed their standard error."""
        self._selector.register(errors, selectors.EVENT_READ, lambda: self._read(errors))
        while not errors.closed:
            for key, _ in self._selector.select():
                if not key.data():
                    self._selector.unregister(key.fileobj)
                    key.fileobj.close()  # type: ignore[union-attr]

    def _read(self, errors: IO[bytes]) -> bool:
        chunk = os.read(errors.fileno(), 1 << 16)
        *lines, self._rest = (self._rest + (chunk or b"\n")).split(b"\n")
        for line in (each.decode(errors="replace") for each in lines):
            if self._progress and (found := _PROGRESS.fullmatch(line)):
                self._progress.show(found[1])
            elif self._progress and _NOTE.match(line):
                self._progress.say(line)
            else:
                self.log = [*self.log[-MAX_LOG_LINES:], line]
        return bool(chunk)


def run(words: Sequence[object], progress: Progress | None = None, server: Server | None = None) -> Outcome:
    """Whatever is raised meanwhile, as by Ctrl-C, ends the command and its workers first. What it has stored stays."""
    with contextlib.ExitStack() as resources:
        session = _Run(resources, progress)
        _installation.announce_cuda_wheels()
        environment = os.environ | {"TUNER_PROGRESS_INTERVAL": "0.2"}
        if server:
            environment["TUNER_REFERENCE"] = session.listen(server)

        # In a group of its own, it gets no signal from the terminal. If this process is killed, SIGPIPE ends it.
        output = resources.enter_context(tempfile.TemporaryFile())
        command = [_installation.command(), *map(str, words), "--json"]
        child = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
            env=environment,
            start_new_session=True,
        )
        resources.enter_context(child)
        assert child.stderr
        try:
            session.follow(child.stderr)
        except BaseException:
            child.kill()
            _drain(child.stderr)
            child.wait()
            raise
        finally:
            if progress:
                progress.clear()

        status = child.wait()
        output.seek(0)
        printed = output.read()

    log = "\n".join(session.log)
    first = _FAILURE.search(log)
    message = _FAILURE.sub("", log[first.start() :] if first else log).strip()
    failure = None if status == 0 else message if status > 0 else f"tuner died with signal {-status}\n{message}"
    return Outcome(json.loads(printed) if printed and status >= 0 else None, failure)


def _drain(errors: IO[bytes]) -> None:
    """The workers die with the command, and then the pipe ends."""
    if not errors.closed:
        errors.read()
